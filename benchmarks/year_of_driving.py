"""Any day of one simulated fleet, as Parquet: ten working days that repeat, with fresh jitter.

Each vehicle drives two of a commuter's days in one, so that about 270 make the volume.
"""

from itertools import count

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import fleets
from benchmarks.harness import SCALE
from odograph.roads import read_ways
from odograph.simulation import simulate_fleet

DAY_FIXES = round(274_000 * SCALE)  # 100 million a year
COMMUTE_M = 8000
SIMULATED_DAYS, WORKING_DAYS = 12, 10
BETWEEN_STARTS = pd.Timedelta(minutes=100)
DRIVERS_AT_ONCE = 4  # of each rate


def working_days():
    """Each one's fixes, with `time` counted from its midnight."""
    fixes = _commuters()
    start = fixes.groupby("trip_id").time.transform("first")
    # On the sun's clock, so that no evening's trip falls to the next day.
    midnight = (start + pd.Timedelta(hours=round(fixes.lon.median() / 15))).dt.normalize()
    fixes = fixes.assign(time=fixes.time - midnight, trip_id=pd.factorize(fixes.trip_id)[0])
    days = [day for date, day in fixes.groupby(midnight) if date.weekday() < 5][:WORKING_DAYS]
    days = [_in_one_day(day, days[k - WORKING_DAYS // 2]) for k, day in enumerate(days)]
    sizes = pd.concat(days).groupby("order").size().cumsum() / WORKING_DAYS
    last = sizes.index[min(sizes.searchsorted(DAY_FIXES), len(sizes) - 1)]
    return [day[day.order <= last].drop(columns="order") for day in days]


def _in_one_day(first, second):
    """Each vehicle's trips of both, at even intervals from its usual first start."""
    fixes = pd.concat([first, second], ignore_index=True)
    trips = fixes.groupby("trip_id", sort=False)[["vehicle_id", "time"]].first()
    own = trips.groupby("vehicle_id", observed=True).time
    shift = own.transform("first") + own.cumcount() * BETWEEN_STARTS - trips.time
    return fixes.assign(time=fixes.time + fixes.trip_id.map(shift))


def _commuters():
    """Enough for `DAY_FIXES` a day. In `order`, the vehicles take turns by their rate."""
    ways, parts = read_ways(fleets.COMMUTER_ROADS), []
    for turn in count():
        for rate, interval_s in enumerate(fleets.COMMUTER_INTERVALS_S):
            part = simulate_fleet(
                ways,
                drivers=DRIVERS_AT_ONCE,
                days=SIMULATED_DAYS,
                interval_s=interval_s,
                distance_m=COMMUTE_M,
                seed=len(parts),
            )
            part.attrs.clear()
            number = turn * DRIVERS_AT_ONCE + pd.factorize(part.vehicle_id)[0]
            part["order"] = (number + 1) * len(fleets.COMMUTER_INTERVALS_S) - rate
            part[["vehicle_id", "trip_id"]] += f"-{turn}-{interval_s}s"
            parts.append(
                part if interval_s <= fleets.SPEEDS_UP_TO_S else part.drop(columns="speed_kmh")
            )
        if 2 * sum(map(len, parts)) >= DAY_FIXES * SIMULATED_DAYS:
            return pd.concat(parts, ignore_index=True).astype({"vehicle_id": "category"})


def write(folder, days, dates):
    """One file of these dates. The same day of any month has the same trips."""
    path, tables = folder / f"{dates[0].date()}.parquet", []
    for date in dates:
        day, rng = days[date.day % len(days)], np.random.default_rng(date.toordinal())
        trip_id = day.trip_id + date.toordinal() * 10**6
        day = day.assign(time=date + day.time, trip_id=trip_id, **fleets.jittered(day, rng))
        tables.append(pa.Table.from_pandas(day, preserve_index=False))
    pq.write_table(pa.concat_tables(tables), path, use_dictionary=["vehicle_id", "trip_id"])
    return path
