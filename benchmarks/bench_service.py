"""The headline: a day of a large fleet through HTTP, beside the fastest peer only matching it."""

import tempfile
import time
from datetime import datetime
from pathlib import Path
from statistics import median

from benchmarks import fleets, harness, peers, uploads
from benchmarks.harness import CORES, target
from tests.service.harness import Api, serving
from tests.service.topology import apart

ROUND_TRIPS = 15
SCALING_ROUNDS = 3
TRIP_FIXES = 43  # the mean of Porto's trips
SECOND_WORKER_S = 10  # to wait for it: readiness tells of one worker only


def main():
    with tempfile.TemporaryDirectory() as folder:
        day = fleets.write_csv(Path(folder, "day.csv"), [fleets.porto_day()])
        with serving(workers=CORES) as server, Api(server) as api:
            api.upload(fleets.PORTO_ROADS, "/v1/networks")
            result, ours_s = harness.timed(lambda: upload(api, day))
            uploads.describe("Porto's day", api, result, ours_s, uploads.peak_mb(server))
            one_trip(api)
        peer_s = peers.side_by_side_seconds(day, CORES)
        name = f"a day's upload ({ours_s:.1f} s) over the peer's match ({peer_s:.1f} s)"
        target(name, ours_s / peer_s, at_most=1)
        scaling(day)


def upload(api, file):
    with file.open("rb") as content:
        return api.result(api.post("/v1/trajectories", files={"file": content}))


def one_trip(api):
    days = range(20, 20 + ROUND_TRIPS)
    trips = [fleets.porto_day(day, TRIP_FIXES, vehicles=1).to_csv(index=False) for day in days]
    trip_s = median(harness.timed(lambda trip=trip: api.upload(trip))[1] for trip in trips)
    no_op_s = median(harness.timed(lambda: no_op(api))[1] for _ in days)
    name = f"a one-trip upload ({1e3 * trip_s:.0f} ms) over a no-op job ({1e3 * no_op_s:.0f} ms)"
    target(name, trip_s / no_op_s, at_most=20)


def no_op(api):
    """An upload that a worker takes up and at once finds nothing in."""
    assert api.ended(api.post_file(b"\n"))["state"] == "failed"


def scaling(file):
    """Medians of runs in turn, since the time to write a gigabyte varies much from run to run."""
    rounds = [[with_workers(workers, file) for workers in (1, 2)] for _ in range(SCALING_ROUNDS)]
    shown = [[f"{s:.1f}" for s in seconds] for seconds in rounds]
    harness.table("Seconds in the shared stages", ("One worker", "Two workers"), shown)
    one_s, two_s = map(median, zip(*rounds, strict=True))
    target(
        f"two workers' rate over one's ({one_s:.1f} to {two_s:.1f} s)", one_s / two_s, at_least=1.7
    )


def with_workers(workers, file):
    with apart(workers, processes=1) as server, Api(server) as api:
        api.upload(fleets.PORTO_ROADS, "/v1/networks")
        time.sleep(SECOND_WORKER_S * (workers - 1))
        upload(api, file)
        return shared_stage_seconds(server)


def shared_stage_seconds(server):
    """Wall time in the stages that are split into steps."""
    spans = {}
    for step in uploads.steps(server):
        end_s = datetime.fromisoformat(step["time"]).timestamp()
        spans.setdefault(step["stage"], []).append((end_s - step["seconds"], end_s))
    shared = [times for times in spans.values() if len(times) > 1]
    return sum(max(end for _, end in times) - min(start for start, _ in times) for times in shared)
