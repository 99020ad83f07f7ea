"""What history costs: sixty daily uploads, a running month that lags, and a very long trip."""

import time
from statistics import median

import numpy as np
import pandas as pd

from app.services.intake.windows import MOST_FIXES_OF_TRIP
from app.services.scoring.fitting import LAG
from benchmarks import fleets, harness, uploads
from benchmarks.harness import CORES, say, target
from tests.service import town
from tests.service.harness import Api, serving

DAY_FIXES, VEHICLES = 20_000, 50
COMPARED_DAYS = 7
MOST_MB = 1024


def main():
    daily_uploads()
    running_month()
    for fixes, trip_id in ((MOST_FIXES_OF_TRIP, None), (2_000_000, None), (2_000_000, "one")):
        long_trip(fixes, trip_id)


def daily_uploads():
    """From 1 July to 29 August. A day's cost includes its follow-up jobs."""
    with serving(workers=CORES) as server, Api(server) as api:
        api.upload(fleets.PORTO_ROADS, "/v1/networks")
        seconds = []
        for day in range(60):
            table = fleets.porto_day(day, DAY_FIXES, VEHICLES).to_csv(index=False)
            _, job_s = harness.timed(lambda table=table: api.upload(table))
            seconds.append((job_s, job_s + harness.timed(lambda: town.settle(api))[1]))
    for k, what in enumerate(("job", "job and follow-ups")):
        july_s, august_s = (
            median(day[k] for day in seconds[stop - COMPARED_DAYS : stop]) for stop in (29, 60)
        )
        name = f"a day's {what}, 23 to 29 August ({august_s:.2f} s) over July ({july_s:.2f} s)"
        target(name, august_s / july_s, at_most=1.2)


def running_month():
    """The last trips come in an upload too small to have the standard fitted again."""
    day = fleets.porto_day(0, 3 * DAY_FIXES, VEHICLES)
    month_start = pd.Timestamp.now("UTC").normalize().replace(day=1)
    day["time"] += month_start - day.time.min().normalize()
    late = day.trip_id >= day.trip_id.max() * (1 - 0.9 * LAG)
    scores = []
    for parts in ([day[~late], day[late]], [day]):
        with serving(workers=CORES) as server, Api(server) as api:
            api.upload(fleets.PORTO_ROADS, "/v1/networks")
            for part in parts:
                api.upload(part)
            town.settle(api)
            scores.append({c["driver_id"]: c["score"] for c in api.items("/v1/scorecards")})
    lagging, clean = (pd.Series(some, dtype=float) for some in scores)
    name = "points by which any driver's running month differs from a clean import"
    target(name, (lagging - clean).abs().max(), at_most=0.5)


def long_trip(fixes, trip_id):
    """A simulated vehicle circles at 12 m/s, with a fix each second."""
    angle = np.arange(fixes) * 12 / 3000
    frame = pd.DataFrame({"vehicle_id": "van", "time": 1.7e9 + np.arange(fixes)})
    frame["lat"], frame["lon"] = 41.16 + 0.027 * np.sin(angle), -8.61 + 0.036 * np.cos(angle)
    with serving(workers=1) as server, Api(server) as api:
        api.upload(fleets.PORTO_ROADS, "/v1/networks")
        began = time.perf_counter()
        job = api.ended(api.post_file(frame.round(6).assign(trip_id=trip_id)))
        what = f"one trip of {fixes:,} fixes {'with' if trip_id else 'without'} a trip id"
        say(f"{what}: {job['error'] or job['state']}, after {time.perf_counter() - began:.0f} s")
        town.settle(api)
        target(f"{what}: MB of the largest process", uploads.peak_mb(server), at_most=MOST_MB)
