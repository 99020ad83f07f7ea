import numpy as np
import pandas as pd
import pytest

from odograph.arrays import offsets_of
from odograph.errors import InputError
from odograph.events import Dismissal, Review, VehicleRules
from odograph.matching.matched import Matched, matched_blocks
from odograph.scoring import (
    PARTS,
    ScoreModel,
    ScoreParams,
    Weights,
    apportion,
    scorecards,
    series,
    summarise,
)
from odograph.scoring.baselines import Baseline, Cases
from odograph.trajectories import Trajectories
from tests.events.drives import fleet, limited, roadless
from tests.slicing.drives import START_S, drive

CALM = {f"calm {k}": (46 + k, 1.3 + 0.05 * k, 1.7 + 0.05 * k) for k in range(5)}
MIXED = CALM | {"fast": (62, 1.4, 1.8), "hard": (48, 2.8, 4.0)}


def cards(source, *options, **named):
    return scorecards(source, *options, **named).set_index("driver_id")


def test_each_fault_shows_in_its_own_parts():
    found = cards(fleet(MIXED))
    assert set(found.index[-2:]) == {"fast", "hard"}
    assert found.loc["fast", "pace_above_usual"] == pytest.approx(0.22, abs=0.06)
    assert found.loc["hard", "braking_events"] > 10 > found["braking_events"].drop("hard").sum()
    assert found.loc["hard", "acceleration_points"] > 5 > found.loc["hard", "pace_points"]
    points = found[[f"{part}_points" for part in PARTS]].sum(axis=1)
    assert (points + found["score"]).to_numpy() == pytest.approx(100, abs=0.051)
    assert found["speeding_score"].isna().all()


@pytest.mark.parametrize("every", [15, 30, 60])
@pytest.mark.parametrize("origin", [(45.0, 7.0), (78.0, 179.999)])
def test_sparse_positions_without_roads_are_scored(every, origin):
    found = cards(fleet(MIXED, 6, every, device=False, origin=origin))
    assert found["ranked"].all()
    assert found.index[-1] == "fast"
    assert found[["braking_score", "braking_events"]].isna().all(axis=None)


def test_hard_driving_shows_in_slow_zones_from_sparse_positions():
    styles = {name: (48, *style[1:]) for name, style in CALM.items()} | {"hard": MIXED["hard"]}
    assert cards(fleet(styles, 8, 15, device=False))["slow_zones_score"].idxmin() == "hard"


@pytest.mark.parametrize("every", [15, 30, 60])
def test_a_slower_tracker_shows_the_same_pace(every):
    dense = cards(fleet(MIXED))
    mixed = cards(fleet(MIXED, every={"fast": every, "calm 2": every}))
    moved = (mixed["pace_above_usual"] - dense["pace_above_usual"]).abs()
    assert moved["fast"] < 0.25 * dense.loc["fast", "pace_above_usual"]
    # Those who keep their trackers are still compared with the whole fleet.
    assert moved.drop("fast").max() < 0.015


def test_working_in_batches_changes_nothing(monkeypatch):
    trips = fleet(MIXED)
    whole = scorecards(trips)
    monkeypatch.setattr("odograph.blocks.BLOCK_FIXES", trips.fixes.rows // 5)
    assert len(list(matched_blocks(trips))) >= 5
    pd.testing.assert_frame_equal(scorecards(trips), whole)


def test_good_drivers_score_well_among_good_drivers():
    assert cards(fleet(CALM))["score"].min() > 85
    lawful = {"a": 40, "b": 41, "c": 42, "d": 49}
    trips = [limited([(0, kmh), (2000, kmh)]) for kmh in lawful.values()]
    for trip, name in zip(trips, lawful, strict=True):
        trip.trajectories.trips["driver_id"] = name
    found = cards(Matched.concat(trips))
    assert found["pace_share"].min() > 0.8
    assert (found["score"] == 100).all()


def test_a_lone_driver_gets_what_is_absolute():
    speeder = cards(limited([(0, 65), (1500, 65)], every=30)).iloc[0]
    assert speeder["ranked"]
    assert speeder["score"] < 30
    harsh = cards(fleet({"hard": MIXED["hard"]})).iloc[0]
    assert harsh["score"] < 75
    assert (harsh["ranked"], harsh["reason"]) == (False, "speed_not_judged")


def test_unmeasured_is_not_safe_and_thin_evidence_is_shrunk():
    blind = cards(roadless([(0, 60), (3000, 60)], every=60)).iloc[0]
    assert blind[["score", "low", "high", "rank"]].isna().all()
    assert blind["reason"] == "nothing_measurable"
    for kmh in (48, 70):
        thin, thick = (cards(limited([(0, kmh), (s, kmh)])).iloc[0] for s in (60, 3000))
        assert (thin["ranked"], thick["ranked"]) == (False, True)
        assert abs(thin["score"] - 85) < 0.5 * abs(thick["score"] - 85)
    assert thin["high"] - thin["low"] > 20


def test_the_interval_of_one_short_trip_holds_the_long_run_score():
    trips = fleet(MIXED, 8)
    ledger = ScoreModel.fit(trips).assess(trips).frame().query("driver_id == 'fast'")
    overall = summarise(ledger)["score"].item()
    days = summarise(ledger, by="trip_id")
    assert ((days["low"] < overall) & (overall < days["score"]) & (days["score"] < 85)).all()


@pytest.mark.parametrize("days", [2, 8])
def test_a_periods_days_average_out_to_its_score(days):
    trips = fleet(MIXED, days)
    for _, ledger in ScoreModel.fit(trips).assess(trips).frame().groupby("driver_id"):
        overall, steps = summarise(ledger)["score"].item(), series(ledger, None, "trip_id")
        assert steps["score"].mean() == pytest.approx(overall, abs=0.5)
        lost = steps[[f"{part}_points" for part in PARTS]].sum(axis=1)
        assert (lost + steps["thin_evidence_points"]).tolist() == pytest.approx(
            (100 - steps["score"]).tolist(), abs=0.051
        )


def test_intervals_cover_the_long_run_score():
    rng = np.random.default_rng(0)
    trips = [limited([(0, kmh), (600, kmh)], every=5) for kmh in rng.uniform(50, 60, 30)]
    params = ScoreParams(weights=Weights(1, 0, 0, 0, 0, 0, 0))
    ledger = ScoreModel.fit([]).assess(Matched.concat(trips), params).frame()
    truth = summarise(ledger, params)["score"].item()
    samples = ledger.sample(6000, replace=True, random_state=0)
    found = summarise(samples.assign(driver_id=np.arange(6000) // 12), params)
    assert 0.85 <= ((found["low"] <= truth) & (truth <= found["high"])).mean() <= 0.99


def test_a_trend_needs_a_clear_change():
    model, trends = ScoreModel.fit([]), []
    for speeds in (np.linspace(64, 50, 12), np.linspace(50, 64, 12), np.tile([50, 60, 60, 50], 3)):
        ledger = model.assess(Matched.concat([limited([(0, v), (400, v)]) for v in speeds])).frame()
        ledger["start"] += pd.to_timedelta(np.arange(12), "D")
        trends.append(summarise(ledger)["trend"].item())
    assert trends == ["improving", "worsening", "steady"]


def test_a_frozen_model_gives_the_same_in_any_batch_or_order():
    trips = fleet(MIXED, every={"fast": 15})
    model = ScoreModel.fit(trips)
    order = np.random.default_rng(0).permutation(len(trips))
    refitted = ScoreModel.fit(trips.take(part) for part in np.array_split(order, 3))
    whole = model.assess(trips).frame()
    again = ScoreModel.from_bytes(refitted.to_bytes()).assess(trips.take(order[:5])).frame()
    expected = whole.iloc[order[:5]].reset_index(drop=True)
    pd.testing.assert_frame_equal(again.iloc[:, 1:], expected.iloc[:, 1:], atol=1e-3)


def test_evidence_adds_up_and_a_dismissal_takes_its_share_away():
    trips, params = fleet(MIXED), ScoreParams(car=VehicleRules(cap_kmh=50))
    model = ScoreModel.fit(trips)
    fast = trips.take(trips.trips["driver_id"].eq("fast").to_numpy())
    found = model.assess(fast, params)
    score = summarise(found.frame(), params)["score"].item()
    assert apportion(found.frame(), params)["points"].sum() == pytest.approx(100 - score, abs=0.051)
    places = found.comparisons().query("part == 'pace'")
    assert places["excess"].sum() == pytest.approx(found.ledger["pace_excess"].sum())

    review = Review([Dismissal("fast", "speeding", START_S, START_S + 3600)])
    ledger = model.assess(fast, params, review).ledger
    assert ledger["speeding_severity"][0] == ledger["pace_excess"][0] == 0
    assert ledger["pace_excess"][1] == found.ledger["pace_excess"][1] > 0


def test_trucks_are_compared_with_trucks():
    cars, trucks = (
        fleet(dict.fromkeys("abc", (70,))),
        fleet({"x": (45,), "y": (46,), "z": (55,)}),
    )
    trucks.trips["vehicle_type"] = "truck"
    pace = cards(Trajectories.concat([cars, trucks]))["pace_above_usual"]
    assert pace["z"] > 0.08 > pace[list("abc")].abs().max()
    # Naming the class after the fit leaves a fleet of one class as it was.
    named = cards(cars, ScoreParams("truck"), model=ScoreModel.fit(cars))
    assert named["pace_share"].min() > 0.8


def test_no_trip_and_one_fix():
    one_fix = drive([0], [0])
    assert scorecards(one_fix.take([])).empty
    assert cards(one_fix)["reason"].item() == "nothing_measurable"
    with pytest.raises(InputError):
        Weights(*[0] * len(PARTS))


def test_baselines_recover_places_whoever_drives_there():
    rng = np.random.default_rng(0)
    place, habit = rng.normal(2.5, 0.3, 30), np.linspace(-0.15, 0.15, 20)
    driver = np.repeat(np.arange(20), 300)
    # Fast drivers keep to the last places, so a plain mean overrates those.
    context = np.where(rng.random(6000) < 0.4, rng.integers(30, size=6000), driver * 3 // 2)
    values = place[context] + habit[driver] + rng.normal(0, 0.05, 6000)
    cases = Cases(offsets_of(np.ones(6000, int)), context, values[None], np.ones(6000))
    design = np.hstack([np.eye(30)[context], np.eye(20)[driver]])
    solved = np.linalg.lstsq(design, values)[0]
    usual = Baseline.fit(cases, driver, (0.07,)).usual[0]
    assert usual == pytest.approx(solved[:30] + solved[30:].mean(), abs=0.012)
    assert abs(values[context == 28].mean() - place[28]) > 0.05
    assert not Baseline.fit(cases, driver % 2, (0.07,)).contexts.size


def test_a_noisy_receiver_does_not_make_its_driver_unsteady():
    trips = fleet(dict.fromkeys("abcdef", (48,)), 8, 15, device=False)
    poor = trips.trips["driver_id"].eq("a").to_numpy()[trips.fixes.group]
    error_deg = poor * np.random.default_rng(0).normal(0, 15, poor.size) / 111_000
    noisy = trips.fixes.assign(lat=trips.fixes["lat"] + error_deg)
    told = noisy.assign(accuracy_m=np.where(poor, 15, 4).astype(np.float32))
    silent, owned = (
        cards(Trajectories(trips.trips, fixes)).loc["a", "steadiness_above_usual"]
        for fixes in (noisy, told)
    )
    assert owned < 0.02
    assert np.isnan(silent)  # nothing tells its noise from unsteady driving
