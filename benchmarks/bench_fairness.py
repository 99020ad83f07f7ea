"""Do scores describe the driver, or the circumstances? And do slices and events give one verdict?

The constants were chosen on every other car and cab, from the first. The rest are reported here.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import odograph
from benchmarks.harness import DATA, say, scorer, table, target
from odograph.events import KINDS, EventParams, VehicleRules
from odograph.events.detection import examine
from odograph.matching import as_matched
from odograph.scoring import reference
from odograph.scoring.comparison import manoeuvre_cases

TARGETS = {
    "night": {"at_least": -2, "at_most": 2},
    "noise": {"at_least": -1.5, "at_most": 1.5},
    "season": {"at_most": 0.15},
    "stale": {"at_most": 0.1},
    "simulated harsh events": {"at_least": 0.9 * 465},
    "changed": {"at_least": 0.75},
    "gentle": {"at_most": 0},
    "alone, held": {"at_least": 0.8},
    "alone, scored": {"at_least": 0.8},
    "alone, width": {"at_most": 30},
    "alone with roads, held": {"at_least": 0.8},
    "alone with roads, scored": {"at_least": 0.8},
    "alone with roads, width": {"at_most": 20},
    "alone with roads, correlation": {"at_least": 0.85},
}


def half(name, first):
    frame = pd.read_csv(DATA / name / "traces.csv.gz")
    return frame[frame["vehicle_id"].isin(sorted(frame["vehicle_id"].unique())[first::2])]


def held_out():
    scorer("score_destinations")  # which the other imports
    with tempfile.TemporaryDirectory() as folder:
        cars, cabs = Path(folder, "ved"), Path(folder, "cabspotting")
        for path in (cars, cabs):
            path.mkdir()
            packing = {"method": "gzip", "compresslevel": 1}
            half(path.name, 1).to_csv(path / "traces.csv.gz", index=False, compression=packing)
        roads = DATA / "osm" / "ann-arbor-junctions.osm.pbf"
        found = scorer("score_fairness").measure(cars, cabs, DATA / "sumo_fleet", roads)
    for name, value in found.items():
        if name in TARGETS:
            target(f"fairness, {name}", value, **TARGETS[name])
        else:
            say(f"{name}: {value:.2f}")


def one_verdict():
    trips = odograph.read_trajectories(DATA / "ved" / "traces.csv.gz")
    harsh = odograph.find_events(trips).frame().query("kind != 'speeding'")
    brakings = (harsh["kind"] == "harsh_braking").sum()
    target("harsh brakings of all VED's cars", brakings, at_least=0.7 * 55)
    labels = odograph.BehaviourModel().fit([]).label(odograph.slices(trips))
    pairs = harsh.reset_index().merge(labels, on="trajectory", suffixes=("", "_slice"))
    pairs = pairs.query("start_slice < end and end_slice > start")
    within = pairs.groupby("index")["abnormal"].any().mean()
    target("harsh events with a slice that lie in an abnormal one", within, at_least=1)


def above_reference(events):
    """The manoeuvres' mean logarithm over the reference, by kind."""
    table, cases = events.manoeuvres, manoeuvre_cases(events, np.zeros(len(events.table), bool))
    above = cases.values[0] - reference.usual(events)
    own = (table["kind"] == kind for kind in reference.COEFFICIENTS)
    return [np.average(above[rows], weights=cases.weight[rows]) for rows in own]


def shipped_reference():
    """Fit it again, and hold other real driving against it."""
    events = examine(as_matched(odograph.read_trajectories(half("ved", 0))))
    cases = manoeuvre_cases(events, np.zeros(len(events.table), bool))
    device = events.motion.device[events.manoeuvres["peak"]]
    for kind, shipped in reference.COEFFICIENTS.items():
        root = np.sqrt(cases.weight) * device * (events.manoeuvres["kind"] == kind)
        terms = reference.terms(events) * root[:, None]
        fitted = np.linalg.lstsq(terms, cases.values[0] * root)[0].round(3)
        say(f"{KINDS[kind]}: {tuple(fitted.tolist())}")
        target(
            f"reference, {KINDS[kind]}: off a fresh fit", abs(fitted - shipped).max(), at_most=0.01
        )
    others = {"ved, the other half": half("ved", 1)}
    others |= {name: DATA / name / "traces.csv.gz" for name in ("driveplot", "iowa", "polidriving")}
    rows = [
        [
            name,
            *(
                f"{np.expm1(above):+.0%}"
                for above in above_reference(
                    examine(as_matched(odograph.read_trajectories(source)))
                )
            ),
        ]
        for name, source in others.items()
    ]
    table("Real driving above the shipped reference", ["Set", "Acceleration", "Braking"], rows)


def instruments():
    """Hard braking by the car's own speed, and corners by a gyroscope, at thresholds of 3 m/s²."""
    params = EventParams(car=VehicleRules(harsh_braking_mps2=3, harsh_cornering_mps2=3))
    for name, kind, least in (("iowa", "harsh_braking", 3), ("driveplot", "harsh_cornering", 2)):
        events = odograph.find_events(
            odograph.read_trajectories(DATA / name / "traces.csv.gz"), params
        )
        target(f"{name}: {kind} at 3 m/s²", (events.frame()["kind"] == kind).sum(), at_least=least)


def main():
    for part in (shipped_reference, instruments, one_verdict, held_out):
        part()
