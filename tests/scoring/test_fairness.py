"""Scores must follow the driver, and not the hour, the week or the size of the fleet."""

from pathlib import Path

import numpy as np
import pytest

from odograph.matching.matched import Matched
from odograph.scoring import PARTS, ScoreModel, scorecards
from odograph.trajectories import Trajectories
from odograph.units import DAY_S, HOUR_S
from tests.events.drives import fleet, limited
from tests.events.test_limits import road
from tests.scoring.test_months import later


def cards(source, **options):
    return scorecards(source, **options).set_index("driver_id").sort_index()


def crew(name, kmh, count=8, **options):
    return fleet({f"{name} {k}": (kmh + 0.2 * k, 1.3, 1.7, 4) for k in range(count)}, **options)


def test_empty_roads_at_night_are_not_the_drivers_doing():
    nights = later(crew("night", 58), 0.125)
    racer = later(fleet({"racer": (58, 1.3, 1.7, 4)}), 0.5)
    found = cards(Trajectories.concat([later(crew("day", 46), 0.5), nights, racer]))["score"]
    assert found.filter(like="night").median() > found.filter(like="day").median() - 2
    assert found["racer"] < found.filter(like="night").min() - 10


def test_breaking_a_limit_costs_the_same_at_night():
    def points(hours):
        trips = []
        for name in "abcde":
            trip = limited([(0, 65), (1500, 65)], every=5)
            moved = later(trip.trajectories, hours * HOUR_S / DAY_S)
            named = Trajectories(moved.trips.assign(driver_id=name), moved.fixes)
            trips.append(Matched(named, trip.fixes, trip.path, trip.edges))
        return cards(Matched.concat(trips))["speeding_points"].mean()

    assert points(3) == pytest.approx(points(15))
    assert points(3) > 10


def test_a_trend_is_against_the_fleet_in_the_same_weeks():
    weeks = []
    for week, kmh in enumerate((40, 46, 52)):
        styles = dict.fromkeys("abcdefg", (kmh, 1.3, 1.7, 4))
        styles["hurried"] = (kmh * (1 + 0.1 * week), 1.3, 1.7, 4)
        weeks.append(later(fleet(styles, 3, seed=week), 7 * week - 7.5))
    trend = cards(Trajectories.concat(weeks))["trend"]
    assert trend.pop("hurried") == "worsening"
    assert set(trend) == {"steady"}


def test_a_part_that_is_gentler_than_usual_costs_nothing():
    found = cards(
        fleet({n: (48 + k, 1.9 + 0.1 * k, 2 + 0.1 * k) for k, n in enumerate("abcdefghij")})
    )
    for part in PARTS[1:-1]:
        gentler = found[f"{part}_above_usual"] < 0
        assert gentler.any()
        assert (found.loc[gentler, f"{part}_points"] == 0).all()


def test_a_car_alone_is_held_to_ordinary_driving_with_a_wide_interval():
    calm, brisk = (cards(fleet({"a": (50, *rates)})).iloc[0] for rates in ((1.2, 1.5), (2.8, 3.3)))
    assert brisk["acceleration_events"] == brisk["braking_events"] == 0
    assert brisk["score"] < calm["score"] - 15
    assert calm["high"] - calm["low"] > 12
    truck = fleet({"a": (50, 1.2, 1.5)})
    truck.trips["vehicle_type"] = "truck"
    assert np.isnan(cards(truck)["braking_above_usual"].item())


@pytest.mark.parametrize("factor", [np.nan, 1.609])
@pytest.mark.parametrize("peers", [0, 2])
def test_manoeuvres_from_positions_are_compared_only_with_their_like(factor, peers):
    style = (50, 1.9, 2.2)
    doubted = fleet(dict.fromkeys("abc"[: 1 + peers], style))
    fixes = doubted.fixes.assign(speed_mps=doubted.fixes["speed_mps"] * np.float32(factor))
    sound = fleet(dict.fromkeys("xyz", (50, 1.2, 1.5)))
    card = cards(Trajectories.concat([Trajectories(doubted.trips, fixes), sound])).loc["a"]
    for part in ("acceleration", "braking"):
        above = pytest.approx(0 if peers else np.nan, abs=0.03, nan_ok=True)
        assert card[f"{part}_above_usual"] == above
        assert not card[f"{part}_points"] > 0


@pytest.mark.parametrize(("inferred", "compared"), [(True, True), (False, False)])
def test_pace_is_compared_below_a_ceiling_but_not_below_a_limit(inferred, compared):
    trips = [road(kmh, 80, inferred) for kmh in (45, 46, 47, 48, 70)]
    for trip, name in zip(trips, "abcde", strict=True):
        trip.trajectories.trips["driver_id"] = name
    fast = cards(Matched.concat(trips)).loc["e"]
    assert (fast["pace_points"] > 0) == np.isnan(fast["speeding_score"]) == compared


def test_a_model_of_the_first_release_is_one_frozen_standard():
    model = ScoreModel.load(Path(__file__).parent / "released" / "score.model")
    trips = fleet({n: (46 + 4 * k, 1.3 + 0.3 * k, 1.7 + 0.3 * k, 2) for k, n in enumerate("abcd")})
    found = cards(trips, model=ScoreModel.from_bytes(model.to_bytes()))
    assert found["pace_above_usual"].tolist() == pytest.approx(
        [-0.11, -0.034, 0.037, 0.121], abs=0.005
    )
    assert found["braking_above_usual"].tolist() == pytest.approx(
        [-0.183, -0.039, 0.102, 0.246], abs=0.005
    )
