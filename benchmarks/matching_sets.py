"""The trips that matchers are measured on, with their true routes where those are known."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.harness import DATA
from odograph.roads import read_ways
from odograph.simulation import Noise, simulate_drives
from odograph.trajectories import Trajectories

SIMULATED_ON = ("monaco", "liechtenstein", "baltimore", "helsinki", "north-bayreuth")
SIMULATED_NOISE = Noise(position_m=6.0)


class Case(NamedTuple):
    extract: Path
    trips: Trajectories
    truth: list | None = None  # for each trip, rows of latitude and longitude


@cache
def read_traces(path):
    return trips_of(pd.read_csv(path, dtype={"trip_id": str}))


def trips_of(frame):
    """Times and positions as they are, so that all matchers get the same fixes."""
    time = pd.to_datetime(frame.time, utc=True, format="ISO8601")
    frame = frame.assign(time_s=(time - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
    frame = frame.drop_duplicates(["trip_id", "time_s"]).sort_values(["trip_id", "time_s"])
    lengths = frame.groupby("trip_id").size()
    return Trajectories.from_arrays(
        frame.time_s,
        frame.lat,
        frame.lon,
        lengths=list(lengths),
        trips={"trip_id": list(lengths.index)},
    )


def thin(trips, interval_s):
    """Fixes at least this far apart, and each trip's first and last."""
    time_s, keep = trips.fixes["time_s"], np.zeros(trips.fixes.rows, bool)
    for row, end in zip(trips.fixes.offsets[:-1], trips.fixes.offsets[1:], strict=True):
        keep[end - 1] = True
        while row < end:
            keep[row] = True
            row += max(1, time_s[row:end].searchsorted(time_s[row] + interval_s))
    return Trajectories(trips.trips, trips.fixes.where(keep))


def every(trips, step):
    return trips.take(np.arange(0, len(trips), step))


def true_routes(path, trips):
    frame = pd.read_csv(path, dtype={"trip_id": str}).sort_values("seq")
    by_trip = frame.groupby("trip_id")[["lat", "lon"]]
    return [by_trip.get_group(trip).to_numpy() for trip in trips.trips.trip_id]


def kubicka():
    for folder in sorted((DATA / "kubicka").glob("0*")):
        trips = read_traces(folder / "traces.csv.gz")
        yield Case(folder / "network.osm.pbf", trips, true_routes(folder / "truth.csv.gz", trips))


def sumo_fleet():
    """Every sixth trip. The truth is the noise-free position in the lane, once a second."""
    trips = every(read_traces(DATA / "sumo_fleet/traces.csv.gz"), 6)
    truth = true_routes(DATA / "sumo_fleet/truth.csv.gz", trips)
    yield Case(DATA / "osm/north-bayreuth.osm.pbf", trips, truth)


def simulated():
    for seed, name in enumerate(SIMULATED_ON):
        extract = DATA / f"osm/{name}.osm.pbf"
        drives = simulate_drives(read_ways(extract), 20, noise=SIMULATED_NOISE, seed=seed)
        positions = drives.trajectories.fixes.select(["time_s", "lat", "lon"])
        route = drives.routes
        truth = np.split(np.column_stack([route["lat"], route["lon"]]), route.offsets[1:-1])
        yield Case(extract, Trajectories(drives.trajectories.trips, positions), truth)


def city(name):
    yield Case(DATA / name / "network.osm.pbf", read_traces(DATA / name / "traces.csv.gz"))
