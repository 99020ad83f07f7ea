"""Simulated drivers with routines of every shape, from clockwork to loose.

Weights that learn from one shape alone are sure of themselves, and wrong, on any other.
"""

import numpy as np

from odograph.geo import METRES_PER_DEGREE
from odograph.trajectories import Trajectories
from odograph.units import DAY_S, HOUR_S

ORIGIN, FIRST_DAY_S = (48.0, 11.0), 1_704_067_200
TOWN_M, SHARED_PLACES = 9000, 12


def drivers(count, seed=0):
    """Each driver's trips."""
    rng = np.random.default_rng(seed)
    shared = rng.uniform(0, TOWN_M, (SHARED_PLACES, 2))
    return [_driven(_journeys(shared, rng), f"routine-{k}", rng) for k in range(count)]


def _between(low, high, rng):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def _journeys(shared, rng):
    """Rows of the start time, and of east and north of each end, from a cycle of days' plans."""
    home, reach_m = rng.uniform(0, TOWN_M, 2), _between(1200, 5000, rng)

    def somewhere():
        return (
            shared[rng.integers(len(shared))] if rng.random() < 0.2 else rng.normal(home, reach_m)
        )

    places = [home, *(somewhere() for _ in range(rng.integers(2, 9)))]

    def outing():
        """The hour at which it starts, its chance, its stops and how long each is."""
        stops = rng.integers(1, len(places), rng.choice([1, 1, 1, 2, 3]))
        chance = rng.choice([1, 1, rng.uniform(0.2, 1)])
        return (
            rng.uniform(5, 19),
            chance,
            stops,
            [_between(0.4, 9 / stops.size, rng) for _ in stops],
        )

    daily = [outing() for _ in range(rng.choice([0, 1, 1, 1, 2]))]
    cycle = [[outing() for _ in range(rng.integers(not daily, 3))] for _ in range(_cycle_days(rng))]
    late_h, novel, astray = (
        _between(*span, rng) for span in ((0.01, 1), (0.003, 0.15), (0.003, 0.1))
    )
    rests = rng.random() < 0.5
    rows, free_h, trips = [], 0.0, rng.integers(60, 140)
    for day in range(150):
        plans = (daily if day % 7 < 5 or not rests else []) + cycle[day % len(cycle)]
        for hour, chance, stops, stays_h in sorted(plans, key=lambda plan: plan[0]):
            if rng.random() > chance or len(rows) >= trips:
                continue
            here, at_h = home, max(free_h, 24 * day + rng.normal(hour, late_h))
            for stop, stay_h in zip([*stops, 0], [*stays_h, 0.5], strict=True):
                there = places[rng.integers(len(places)) if rng.random() < astray else stop]
                there = home if stop == 0 else somewhere() if rng.random() < novel else there
                if np.hypot(*(there - here)) > 400:
                    rows.append((FIRST_DAY_S + at_h * HOUR_S, *here, *there))
                    here, at_h = there, at_h + max(0.5, rng.normal(stay_h, late_h / 2))
            free_h = at_h
    found = np.array(rows)
    found[:, 0] += DAY_S * rng.integers(7) * (not rests)
    return found[rng.random(len(found)) > rng.choice([0, 0, 0.1, 0.4])]


def _cycle_days(rng):
    return rng.choice([1, 2, 2, 3, 4, 7, 7, 7])


def _driven(journeys, name, rng):
    """To a main road, along two of them, and off again."""
    block_m, speed_mps = _between(400, 2000, rng), rng.uniform(7, 15)
    interval_s, detours = rng.choice([5, 15, 30, 60]), _between(0.005, 0.3, rng)
    unsteady, noise_m, parking_m = (_between(*s, rng) for s in ((0.005, 0.25), (3, 15), (1, 50)))
    trips = []
    for start_s, *ends in journeys:
        start, end = np.reshape(ends, (2, 2))
        on, off = (np.round(point / block_m) * block_m for point in (start, end))
        turn = (on[0], off[1]) if (on[0] < off[0]) ^ (rng.random() < detours) else (off[0], on[1])
        way = np.array([start, on, turn, off, rng.normal(end, parking_m)])
        at_m = np.r_[0, np.hypot(*np.diff(way, axis=0).T).cumsum()]
        pace_mps = speed_mps * rng.lognormal(0, unsteady)
        driven_m = np.r_[np.arange(0, at_m[-1] - 1, pace_mps * interval_s), at_m[-1]]
        east, north = (rng.normal(np.interp(driven_m, at_m, axis), noise_m) for axis in way.T)
        lat = ORIGIN[0] + north / METRES_PER_DEGREE
        lon = ORIGIN[1] + east / METRES_PER_DEGREE / np.cos(np.radians(ORIGIN[0]))
        trips.append((start_s + driven_m / pace_mps, lat, lon))
    lengths = [len(time_s) for time_s, *_ in trips]
    columns = map(np.concatenate, zip(*trips, strict=True))
    return Trajectories.from_arrays(*columns, lengths=lengths, trips={"driver_id": name})
