"""Hand-made trips on a street plan in metres east and north of a corner."""

import numpy as np

from odograph.geo import METRES_PER_DEGREE, distances_m
from odograph.trajectories import Trajectories

MONDAY_S = 1_704_067_200  # 2024-01-01, 00:00 UTC
HOME, WORK, SHOP, GYM = (0, 0), (3000, 1000), (3000, -1000), (0, 1500)
FORK, CORNER = (3000, 0), (1000, 0)
TO_WORK, TO_SHOP = [HOME, FORK, WORK], [HOME, FORK, SHOP]
GYM_TO_SHOP = [GYM, (1000, 1500), CORNER, FORK, SHOP]


def position(east, north, origin=(51.5, -0.02)):
    lon = origin[1] + np.asarray(east) / METRES_PER_DEGREE / np.cos(np.radians(origin[0]))
    return origin[0] + np.asarray(north) / METRES_PER_DEGREE, (lon + 180) % 360 - 180


def drive(corners, day=0, hour=8.0, interval_s=3.0, share=1.0, origin=(51.5, -0.02), **trips):
    """At 10 m/s, with 4 m of noise. `share` cuts it short."""
    corners = np.array(corners, float)
    at_m = np.r_[0, np.hypot(*np.diff(corners, axis=0).T).cumsum()]
    driven_m = np.unique(np.r_[np.arange(0, share * at_m[-1], 10 * interval_s), share * at_m[-1]])
    noise = np.random.default_rng(int(day * 24 + hour)).normal(0, 4, (2, driven_m.size))
    east, north = (np.interp(driven_m, at_m, corners[:, axis]) + noise[axis] for axis in (0, 1))
    time_s = MONDAY_S + 86400 * day + 3600 * hour + driven_m / 10
    trips = {"trip_id": f"{day}-{hour}"} | trips
    return Trajectories.from_arrays(time_s, *position(east, north, origin), trips=trips)


def routine(days, first=0, **options):
    """To work and back each day, and to the shop and back every other evening."""
    trips = []
    for day in range(first, first + days):
        trips += [drive(TO_WORK, day, 8, **options), drive(TO_WORK[::-1], day, 16, **options)]
        if day % 2:
            trips += [drive(TO_SHOP, day, 19, **options), drive(TO_SHOP[::-1], day, 20, **options)]
    return Trajectories.concat(trips)


def rota(days):
    """To each of five places in turn, at one hour, with no trip back."""
    ends = [WORK, SHOP, (3000, 2000), (3000, -2000), (4500, 0)]
    trips = [drive([HOME, FORK, ends[day % 5]], day, interval_s=15) for day in range(days)]
    return Trajectories.concat(trips)


def colleagues(drivers=8, **options):
    """All go to work each morning, and to the shop each evening."""
    return Trajectories.concat(
        [
            drive(way, day, hour + driver / 30, 15, driver_id=f"d{driver}", **options)
            for driver in range(drivers)
            for day in range(3)
            for way, hour in ((TO_WORK, 8), (TO_SHOP, 19))
        ]
    )


def wanderings(seed, count=30):
    """Random walks on a lattice, with loops, of which some break off."""
    rng = np.random.default_rng(seed)
    steps = np.array([(400, 0), (-400, 0), (0, 400), (0, -400)])
    trips = []
    for day in range(count):
        moves = np.r_[400 * rng.integers(0, 2, (1, 2)), rng.choice(steps, rng.integers(1, 7))]
        trips.append(drive(moves.cumsum(0), day, arrived=rng.random() < 0.8))
    return Trajectories.concat(trips)


def state_at(model, point, kind="road", heading_deg=90, origin=(51.5, -0.02)):
    states = model.states().query("kind == @kind")
    apart_m = distances_m(*position(*point, origin), states["lat"], states["lon"])
    turn_deg = ((states["heading_deg"] - heading_deg + 180) % 360 - 180).fillna(0).abs()
    return int(states["state"].iloc[np.argmin(apart_m + 3 * turn_deg)])


def metres_from(point, lat, lon, origin=(51.5, -0.02)):
    return distances_m(*position(*point, origin), lat, lon)


def streets(side_m=500):
    """A grid over the whole plan, as lines of lat and lon with their tags."""
    easts, norths = np.arange(-1000, 4001, side_m), np.arange(-2000, 2001, side_m)
    lines = [(position(easts, north + 0 * easts), f"Street {north}") for north in norths]
    lines += [(position(east + 0 * norths, norths), f"Avenue {east}") for east in easts]
    return [
        (list(zip(*line, strict=True)), {"highway": "residential", "name": name})
        for line, name in lines
    ]
