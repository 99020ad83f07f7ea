"""Do scores tell drivers apart, whatever their tracker and their roads, and are events real?"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import sem
from sklearn.metrics import roc_auc_score

import odograph
from benchmarks.harness import DATA, cpu_seconds, table, target
from odograph.events import EventParams, VehicleRules, find_events
from odograph.geo import distances_m
from odograph.matching import Matched, as_matched
from odograph.scoring import ScoreModel, scorecards, summarise
from odograph.simulation import simulate_fleet

RATES = {"1 Hz": 1, "15 s": 15, "30 s": 30, "60 s": 60}


@cache
def fixes(name):
    return pd.read_csv(DATA / name / "traces.csv.gz")


@cache
def roads():
    return odograph.read_roads(DATA / "osm" / "north-bayreuth.osm.pbf")


@cache
def drivers():
    return pd.read_csv(DATA / "sumo_fleet" / "drivers.csv", index_col="vehicle_id")


def thinned(frame, every):
    """Positions alone, unless every fix is kept."""
    if every == 1:
        return frame
    return frame[frame.groupby("trip_id").cumcount() % every == 0].drop(columns="speed_kmh")


def prepared(frame, with_roads):
    trips = odograph.read_trajectories(frame)
    return odograph.match(roads(), trips) if with_roads else as_matched(trips)


@cache
def sumo(every, with_roads):
    return prepared(thinned(fixes("sumo_fleet"), every), with_roads)


@cache
def sumo_ledger(every, with_roads):
    return ledger(sumo(every, with_roads))


def ledger(matched):
    return ScoreModel.fit(matched).assess(matched).frame()


def cards(rows):
    return summarise(rows).set_index("driver_id").sort_index()


def auc(score, types):
    known = types[types != "calm"]
    return roc_auc_score(known == "aggressive", -score[known.index])


def auc_error(score, types):
    """The AUC's standard error, by DeLong's method."""
    normal, aggressive = (score[types.index[types == kind]] for kind in ("normal", "aggressive"))
    ordered = normal.to_numpy()[:, None] > aggressive.to_numpy()
    return np.hypot(sem(ordered.mean(axis=0)), sem(ordered.mean(axis=1)))


def halves(rows):
    return [cards(rows[rows.groupby("driver_id").cumcount() % 2 == half]) for half in (0, 1)]


def overlap(a, b):
    """The share of drivers whose intervals on two sets of cards overlap."""
    return ((a["low"] <= b["high"]) & (b["low"] <= a["high"])).mean()


def separated(card):
    """The share of calm and aggressive pairs whose intervals lie apart, the right way round."""
    calm, aggressive = (card[drivers()["type"] == kind] for kind in ("calm", "aggressive"))
    return (calm["low"].to_numpy()[:, None] > aggressive["high"].to_numpy()).mean()


def shifts(dense, sparse, before):
    """Each driver's change in score, in SDs, when their half of the fleet is thinned."""
    found = []
    for names in (before.index[::2], before.index[1::2]):
        kept, swapped = (m.trajectories.trips["driver_id"].isin(names) for m in (dense, sparse))
        mixed = Matched.concat([dense.take(~kept), sparse.take(swapped)])
        found.append((cards(ledger(mixed))["score"] - before)[names])
    return pd.concat(found) / before.std()


def figures_of(trips):
    card, types, both = cards(trips), drivers()["type"], halves(trips)
    within = card["score"] - card["score"].groupby(types).transform("mean")
    by_road_mix = within.groupby(drivers()["road_mix"]).transform("mean")
    return {
        "AUC": auc(card["score"], types),
        "its standard error": auc_error(card["score"], types),
        "variance from road_mix": by_road_mix.var() / within.var(),
        "halves' intervals overlap": overlap(*both),
        "calm parted from aggressive": separated(card),
        "halves part calm from aggressive": np.mean([separated(half) for half in both]),
        "share scored": card["score"].notna().mean(),
    }


def targets_at(interval_s):
    if interval_s > 15:
        return {"share scored": {"at_least": 1}}
    return {
        "AUC": {"at_least": 0.95 if interval_s == 1 else 0.9},
        "variance from road_mix": {"at_most": 0.1},
        "halves' intervals overlap": {"at_least": 0.9},
        "halves part calm from aggressive": {"at_least": 0.5},
    }


def simulated_fleet():
    for with_roads, where in ((True, "with roads"), (False, "without roads")):
        found = {rate: figures_of(sumo_ledger(every, with_roads)) for rate, every in RATES.items()}
        rows = pd.DataFrame(found).map("{:.3f}".format).itertuples()
        table(f"Scores on sumo_fleet (simulated), {where}", ["", *RATES], rows)
        for rate, every in RATES.items():
            for name, bound in targets_at(every).items():
                target(f"sumo_fleet, {rate}, {where}: {name}", found[rate][name], **bound)
        before = cards(sumo_ledger(1, with_roads))["score"]
        moved = shifts(sumo(1, with_roads), sumo(15, with_roads), before)
        target(f"thinning, {where}: median move in SDs", moved.abs().median(), at_most=1 / 3)
        target(f"thinning, {where}: mean shift in SEs", abs(moved.mean()) / moved.sem(), at_most=2)


def speeding_precision():
    """An event is true if the noise-free speed was over the tagged limit for most of it."""
    truth = pd.read_csv(DATA / "sumo_fleet" / "truth.csv.gz")
    truth["time"] = pd.to_datetime(fixes("sumo_fleet")["time"], utc=True)
    by_trip, rows = dict(list(truth.groupby("trip_id"))), []
    for rate, every in RATES.items():
        events = find_events(sumo(every, True))
        over = []
        for event in events.frame().query("kind == 'speeding'").itertuples():
            trip = by_trip[event.trip_id]
            during = trip[trip["time"].between(event.start, event.end)]
            over.append((during["speed_kmh"] > during["limit_kmh"]).mean() > 0.5)
        share = events.measured_m[:, 0].sum() / sumo(every, True).distance_m.sum()
        rows.append([rate, len(over), f"{np.mean(over):.3f}", f"{share:.0%}"])
    table("Speeding on sumo_fleet", ["Rate", "Events", "Precision", "Distance measured"], rows)


def second_simulator():
    frame = simulate_fleet(roads(), drivers=60, days=4, interval_s=1, distance_m=5000)
    styles, rows = pd.Series(frame.attrs["styles"]), []
    for rate, every in RATES.items():
        scores = (cards(ledger(prepared(thinned(frame, every), r)))["score"] for r in (True, False))
        rows.append([rate, *(f"{auc(score, styles):.3f}" for score in scores)])
    table("AUC on our own simulated fleet", ["Rate", "With roads", "Without"], rows)


def real_drivers():
    """Nobody labelled them, so this asks whether a score is a lasting trait of its driver."""
    dense, sparse = (prepared(thinned(fixes("ved"), every), False) for every in (1, 5))
    trips = ledger(dense)
    a, b = halves(trips)
    moved = shifts(dense, sparse, cards(trips)["score"])
    figures = a["score"].corr(b["score"]), overlap(a, b), moved.abs().median(), moved.mean()
    header = "Halves' correlation", "Halves overlap", "Thinned: median move, SDs", "Mean shift, SDs"
    table("Scores on ved (real cars)", header, [[f"{figure:.3f}" for figure in figures]])


def jumps():
    frame = fixes("polidriving")
    before = frame.groupby("trip_id")[["lat", "lon"]].shift().fillna(frame)
    step_m = distances_m(before["lat"], before["lon"], frame["lat"], frame["lon"])
    times = pd.to_datetime(frame["time"], utc=True)
    margin, params = pd.Timedelta(10, "s"), EventParams(car=VehicleRules(cap_kmh=90))
    for name, source in (
        ("with speeds", frame),
        ("positions alone", frame.drop(columns="speed_kmh")),
    ):
        events, caused = find_events(odograph.read_trajectories(source), params).frame(), 0
        for event in events.itertuples():
            near = times.between(event.start - margin, event.end + margin)
            near &= frame["trip_id"] == event.trip_id
            # Speeding beside a jump is not its doing if the car's own speedometer agrees.
            true = event.kind == "speeding" and frame["speed_kmh"][near].max() > 90
            caused += step_m[near].max() > 100 and not true
        label = f"polidriving, {name}: of {len(events)} events, due to a jump"
        target(label, caused, at_most=0)


def speed():
    trips = odograph.read_trajectories(fixes("porto"))
    porto = odograph.match(odograph.read_roads(DATA / "porto" / "network.osm.pbf"), trips)
    rows = []
    for name, matched in (("porto", porto), ("sumo_fleet", sumo(1, True))):
        model = ScoreModel.fit(matched)
        calls = lambda m=matched: ScoreModel.fit(m), lambda m=matched, f=model: f.assess(m)
        rows.append([name, *(f"{cpu_seconds(c) * 1e6 / matched.fixes.rows:.2f}" for c in calls)])
    table("CPU seconds per million fixes", ["Set", "Fit baselines", "Events and evidence"], rows)


def good_fleet():
    matched = sumo(1, True)
    calm = matched.trajectories.trips["driver_id"].map(drivers()["type"]) == "calm"
    score = scorecards(matched.take(calm))["score"]
    table(
        "Calm drivers on their own", ["Lowest", "Median"], [[score.min(), f"{score.median():.1f}"]]
    )


def main():
    simulated_fleet()
    for part in (good_fleet, speeding_precision, second_simulator, real_drivers, jumps, speed):
        part()
