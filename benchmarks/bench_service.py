"""The headline: a day of a large fleet through HTTP, beside the fastest peer only matching it."""

import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
import psycopg

from app.embedded.servers import running_servers
from benchmarks import fleets, harness, peers, uploads
from benchmarks.harness import CORES, target
from tests.service import town
from tests.service.harness import Api, serving

ROUND_TRIPS = 15
TRIP_FIXES = 43  # the mean of Porto's trips


def main():
    with tempfile.TemporaryDirectory() as folder:
        day = fleets.write_csv(Path(folder, "day.csv"), [fleets.porto_day()])
        with serving(workers=CORES) as server, Api(server) as api:
            api.upload(fleets.PORTO_ROADS, "/v1/networks")
            town.settle(api)
            empty_bytes, before_s = stored_bytes(server), cpu_seconds(server)
            result, ours_s = harness.timed(lambda: upload(api, day))
            spent_s = cpu_seconds(server) - before_s
            uploads.describe("Porto's day", api, result, ours_s, uploads.peak_mb(server))
            api.get("/v1/changes")  # as a chore soon would, this numbers the feed
            grown = (stored_bytes(server) - empty_bytes) / result["accepted"]
            target("bytes by which each fix grows the vacuumed database", grown, at_most=150)
            name = f"PostgreSQL's share of the {spent_s.total():.1f} CPU s"
            target(name, spent_s["postgres"] / spent_s.total(), at_most=0.2)
            one_trip(api)
        peer_s = peers.side_by_side_seconds(day, CORES)
        name = f"a day's upload ({ours_s:.1f} s) over the peer's match ({peer_s:.1f} s)"
        target(name, ours_s / peer_s, at_most=0.4)


def stored_bytes(server):
    with psycopg.connect(running_servers(server.data_dir).database_url, autocommit=True) as db:
        db.execute("VACUUM")
        return db.execute("SELECT pg_database_size(current_database())").fetchone()[0]


def cpu_seconds(server):
    """So far, by the name of the program. A process that has ended counts as its parent."""
    api, spent_s = psutil.Process(server.process.pid), Counter()
    for process in (api, *api.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            spent_s[process.name()] += sum(process.cpu_times()[:4])
    return spent_s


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
