"""Large inputs: days of a fleet, made from Porto's taxi trips or simulated in Baltimore."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from app.cli.sample import sample_roads
from benchmarks.harness import DATA, HAS_DATA, SCALE
from odograph.arrays import ranges
from odograph.roads import read_ways
from odograph.simulation import simulate_fleet
from odograph.units import DAY_S

DAY_FIXES, DAY_VEHICLES = round(978_000 * SCALE), round(2638 * SCALE)  # the behaviour paper's day
JITTER_DEG = 2e-5  # about 2 m

PORTO_ROADS = DATA / "porto/network.osm.pbf" if HAS_DATA else sample_roads()
PORTO_FIRST_DAY_S = 1_372_636_800  # 2013-07-01
PORTO_INTERVAL_S = 15
LATEST_START_S, SHORTEST_BREAK_S = 600, 300  # of a trip, within its slot of the day

COMMUTER_ROADS = DATA / "osm/baltimore.osm.pbf" if HAS_DATA else sample_roads()
COMMUTER_INTERVALS_S = (1, 3, 5, 15, 30)
COMMUTERS_PER_INTERVAL = 10
SPEEDS_UP_TO_S = 5  # sparser trackers send positions alone


def porto_day(number=0, fixes=DAY_FIXES, vehicles=DAY_VEHICLES):
    """Trips drawn at random, dealt out to the vehicles in turn, shifted and jittered."""
    porto, rng = porto_trips(), np.random.default_rng(number)
    starts = np.flatnonzero(porto.trip_id != porto.trip_id.shift())
    lengths = np.diff(starts, append=len(porto))

    more_than_enough = 2 * fixes * len(starts) // len(porto) + 9
    drawn = rng.integers(len(starts), size=more_than_enough)
    drawn = drawn[: np.searchsorted(lengths[drawn].cumsum(), fixes) + 1]
    rows = ranges(starts[drawn], lengths[drawn])[:fixes]
    trip = np.repeat(np.arange(len(drawn)), lengths[drawn])[:fixes]

    slot = np.arange(len(drawn)) // vehicles
    longest_s = PORTO_INTERVAL_S * lengths.max() + LATEST_START_S + SHORTEST_BREAK_S
    leaves_s = slot * max(DAY_S // (slot[-1] + 1), longest_s)
    leaves_s += rng.integers(0, LATEST_START_S, len(drawn))
    driven_s = PORTO_INTERVAL_S * (rows - starts[drawn][trip])
    time_s = PORTO_FIRST_DAY_S + DAY_S * number + leaves_s[trip] + driven_s
    columns = {
        "vehicle_id": trip % vehicles,
        "trip_id": number * 10**6 + trip,
        "time": pd.to_datetime(time_s, unit="s", utc=True),
        **jittered(porto.iloc[rows], rng),
    }
    return pd.DataFrame(columns)


def commuter_days(count):
    """Working days of simulated commuters, whose trackers report at different rates.

    Each simulated driver is copied, with jitter, until the day has `DAY_FIXES`.
    """
    for number, day in enumerate(_commuters_by_day()[:count]):
        copy, rows = np.divmod(np.arange(DAY_FIXES), len(day))
        fixes = day.iloc[rows].reset_index(drop=True)
        suffix = "-" + pd.Series(copy).astype(str)
        yield fixes.assign(
            vehicle_id=fixes.vehicle_id + suffix,
            trip_id=fixes.trip_id + suffix,
            **jittered(fixes, np.random.default_rng(number)),
        )


@cache
def porto_trips():
    """Without the data, simulated trips at the same rate."""
    if HAS_DATA:
        return pd.read_csv(DATA / "porto/traces.csv.gz")
    fleet = simulate_fleet(read_ways(PORTO_ROADS), drivers=30, interval_s=PORTO_INTERVAL_S)
    return fleet.drop(columns="speed_kmh")


@cache
def _commuters_by_day():
    """Ten working days, in each of which the drivers take turns by their rate."""
    ways, fleets = read_ways(COMMUTER_ROADS), []
    for interval_s in COMMUTER_INTERVALS_S:
        fleet = simulate_fleet(
            ways, drivers=COMMUTERS_PER_INTERVAL, days=12, interval_s=interval_s, seed=interval_s
        )
        fleet.attrs.clear()
        fleet[["vehicle_id", "trip_id"]] += f"-{interval_s}s"
        fleets.append(fleet if interval_s <= SPEEDS_UP_TO_S else fleet.drop(columns="speed_kmh"))
    fixes = pd.concat(fleets, ignore_index=True).sort_values("vehicle_id", kind="stable")
    start = fixes.groupby("trip_id").time.transform("first").dt.tz_convert("America/New_York")
    return [day for date, day in fixes.groupby(start.dt.normalize()) if date.weekday() < 5]


def jittered(fixes, rng):
    return {
        name: (fixes[name].to_numpy() + rng.normal(0, JITTER_DEG, len(fixes))).round(6)
        for name in ("lat", "lon")
    }


def write_csv(path, frames):
    with path.open("wb") as file:
        for number, frame in enumerate(frames):
            options = pyarrow.csv.WriteOptions(include_header=not number)
            pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), file, options)
    return path
