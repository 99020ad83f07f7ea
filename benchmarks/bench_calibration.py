"""Predictions' calibration on four kinds of fleet, and what the fleet's model gives a new driver.

`python -m benchmarks.bench_calibration [shipped] [left_out] [first_trips]` runs some of the parts.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd

import odograph
from benchmarks import destination_weights, harness
from benchmarks.bench_destinations import TAXIS_EVERY, fixes_of
from odograph.destinations import DriverModel, FleetModel, PredictionWeights
from odograph.destinations.fleet.tracks import tracks_of
from odograph.destinations.fleet.weights import FleetWeights
from odograph.destinations.hmm import by_driver, in_time_order
from odograph.geo import distance_m

FLEETS = ("VED", "taxis", "Athens", destination_weights.COMMUTERS)
FIRST_TRIPS = 20
LEFT_OUT_SHARE = 0.15  # of the moments that the shipped weights are fitted on


def main(parts=None):
    known = {part.__name__: part for part in (shipped, left_out, first_trips)}
    for name in parts or known:
        known[name]()


def shipped():
    for name in FLEETS:
        score = _score(name, FleetWeights.default(), PredictionWeights.default())
        harness.target(f"calibration error on {name}", score.ece, at_most=0.03)


def left_out():
    """Both sets of weights are fitted again, on all the other fleets."""
    fleets = destination_weights.training_fleets()
    for name in FLEETS:
        score = _score(name, *destination_weights.fit(fleets, name, LEFT_OUT_SHARE))
        harness.target(f"calibration error on {name}, left out", score.ece, at_most=0.05)


def first_trips():
    """Each VED driver joins a fleet of the others, and knows only their own trips so far."""
    scorer = harness.scorer("score_destinations")
    drivers = [*map(in_time_order, by_driver(odograph.read_trajectories(_split("VED")[0])))]
    tracks, rows = [*map(tracks_of, drivers)], []
    for number, trips in enumerate(drivers):
        others, model = FleetModel().learn(tracks[:number] + tracks[number + 1 :]), DriverModel()
        for k in range(FIRST_TRIPS):
            fixes = trips.fixes.take([k])
            end = fixes["lat"][-1], fixes["lon"][-1]
            for percent in scorer.PERCENTS:
                shown = fixes.where(np.arange(fixes.rows) < max(1, fixes.rows * percent // 100))
                for name, fleet in (("alone", None), ("with the fleet", others)):
                    found = model.predict(shown, fleet=fleet)
                    right = [distance_m(*i[1:3], *end) <= scorer.RADIUS_M for i in found.items]
                    error_km = found.estimate and distance_m(*found.estimate[:2], *end) / 1000
                    stated = found.items[0].probability if found.items else 0.0
                    rows.append((name, k + 1, 100 * any(right[:1]), 100 * stated, error_km))
            model.update(trips.take([k]))
    found = pd.DataFrame(rows, columns=["", "trip", "top-1 %", "stated %", "estimate, km"])
    spans = pd.cut(found.pop("trip"), [0, 1, 5, 10, FIRST_TRIPS])
    means = found.groupby([spans, ""], observed=True).mean().round(2).reset_index()
    harness.table("VED's drivers in their first trips", [*means], means.itertuples(index=False))
    harness.say(str(found.groupby("").mean().round(2)))


_split = cache(destination_weights.split)


def _score(name, fleet_weights, weights):
    scorer, (train, test) = harness.scorer("score_destinations"), _split(name)
    if name == "taxis":
        test = test[test["trip_id"].isin(test["trip_id"].unique()[::TAXIS_EVERY])]
    trips, rows = odograph.read_trajectories(train), []
    fleet = FleetModel(fleet_weights).fit(trips)
    models = {own.trips["driver_id"][0]: DriverModel().fit(own) for own in by_driver(trips)}
    for query in scorer.queries(test):
        model = models.get(query.vehicle_id, DriverModel())
        found = model.predict(fixes_of(query), weights=weights, fleet=fleet)
        rows += [(query.trip_id, query.percent, *item[1:4]) for item in found.items[:1]]
    score = scorer.score(test, pd.DataFrame(rows, columns=scorer.PREDICTION_COLUMNS))
    stated = np.array([row[-1] for row in rows])
    by_chance = _error_by_chance(stated, scorer.BINS)
    harness.say(f"{name}: {score}; stated {100 * stated.mean():.1f}; by chance {by_chance:.3f}")
    return score


def _error_by_chance(stated, bins):
    """The mean calibration error of so many independent answers, if each were exactly as likely."""
    which = np.minimum((stated * bins).astype(int), bins - 1)
    spread = np.sqrt(np.bincount(which, stated * (1 - stated)))
    return np.sqrt(2 / np.pi) * spread.sum() / stated.size


if __name__ == "__main__":
    main(sys.argv[1:])
