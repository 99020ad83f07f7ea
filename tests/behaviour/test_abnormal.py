import re

import numpy as np
import pandas as pd
import pytest

from odograph.behaviour import BehaviourModel
from odograph.behaviour.measures import _held
from odograph.behaviour.norms import QUANTILES, Norms
from odograph.geo import METRES_PER_DEGREE
from odograph.squares import square_code
from tests.behaviour.drives import drives, ramp, town


def steady(speed_mps, length_m=3000):
    return np.full(int(length_m / speed_mps), float(speed_mps))


def crowd(speed_mps, **options):
    speeds = [steady(speed_mps + offset) for offset in np.linspace(-0.7, 0.7, 24)]
    return BehaviourModel().fit(drives(speeds, **options))


def alone(speed, **options):
    slices = drives([speed], **options)
    return BehaviourModel().fit(slices).label(slices)


def all_reasons(labels):
    return {reason for reasons in labels["reasons"] for reason in reasons}


@pytest.mark.parametrize("seed", range(20))
def test_held_level_matches_a_slow_version(seed):
    rng = np.random.default_rng(seed)
    x, length = rng.choice([-np.inf, *range(9)], 32), int(rng.integers(1, 10))
    lows = [min(x[i : i + length]) for i in range(33 - length)]
    assert _held(x, 32, length) == (max(lows), np.argmax(lows))


def test_norms_are_quantiles_in_which_drivers_weigh_the_same():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"context": rng.geometric(0.1, 900), "driver": rng.integers(0, 4, 900)})
    frame["value"] = np.where(rng.random(900) < 0.2, np.nan, rng.exponential(size=900))
    values = frame[["value"]].to_numpy(np.float32)
    norms = Norms.fit(frame["context"].to_numpy(), frame["driver"].to_numpy(), values, 5, 4)
    kept = frame.dropna().groupby("context").filter(lambda g: len(g) > 4 == g["driver"].nunique())
    assert norms.contexts.tolist() == sorted(set(kept["context"]))
    for found, (_, rows) in zip(norms.quantiles[:, 0], kept.groupby("context"), strict=True):
        weights = 1 / rows.groupby("driver")["value"].transform("size")
        low, high = (
            np.quantile(rows["value"], np.add(QUANTILES, e), weights=weights, method="inverted_cdf")
            for e in (-1e-6, 1e-6)
        )
        assert (np.isclose(found, low) | np.isclose(found, high)).all()


@pytest.mark.parametrize("lat", [0.0, 48.0, -78.0])
def test_places_are_100_m_long_and_have_a_direction(lat):
    east = np.arange(0, 2000, 5) / METRES_PER_DEGREE / np.cos(np.radians(lat))
    assert 20 <= len({square_code(lat, 20 + lon, 90.0) for lon in east}) <= 21
    north, east_of_north, south = (square_code(lat, 20.0, deg) for deg in (359.0, 1.0, 180.0))
    assert north == east_of_north != south


def test_a_lone_trip_over_the_limit_gets_its_figures():
    speed = ramp((0, 12), (60, 12), (70, 24.44), (150, 24.44), (160, 12), (260, 12))
    labels = alone(speed, limit_mps=50 / 3.6)
    assert "38 km/h over the limit for 32 s" in all_reasons(labels)
    assert not labels["abnormal"].iloc[[0, 1, -2, -1]].any()
    assert (labels["abnormal"] == (labels["anomaly_score"] >= 1)).all()
    assert (labels["abnormal"] == labels["reasons"].map(bool)).all()


def test_reasons_come_in_mph_too():
    slices = drives([steady(25)], limit_mps=25 - 8.94)
    labels = BehaviourModel().fit(slices).label(slices, speed_unit="mph")
    assert "20 mph over the limit for 32 s" in all_reasons(labels)


@pytest.mark.parametrize("start", [(48.0, 11.0), (-16.8, 179.99), (78.0, 15.0)])
@pytest.mark.parametrize("options", [{}, {"every_s": 15, "device": False}])
def test_fast_is_judged_by_the_place_and_slow_is_never_abnormal(start, options):
    options = options | {"start": start}
    model, fast = crowd(15, **options), drives([steady(25)], **options)
    labels = model.label(fast)
    assert labels["abnormal"].mean() > 0.7
    assert "held 90 km/h; 54 km/h is usual here" in all_reasons(labels)
    assert not crowd(25, **options).label(fast)["abnormal"].any()
    assert not model.label(drives([steady(3), steady(15)], **options))["abnormal"].any()


def test_keeping_to_the_limit_is_not_too_fast_for_a_jam():
    slices = drives([steady(27)], limit_mps=27.8)
    assert not crowd(10, limit_mps=27.8).label(slices)["abnormal"].any()


def test_going_with_the_traffic_is_speeding_but_not_abnormal():
    labels = crowd(20, limit_mps=13.9).label(drives([steady(20), steady(27)], limit_mps=13.9))
    assert labels["speeding"].all()
    assert labels.groupby("trajectory")["abnormal"].mean().round().tolist() == [0, 1]


def test_other_rates_and_heavy_vehicles_are_not_comparable():
    fast = drives([steady(25)])
    for model in (crowd(15, every_s=30), crowd(15, trips={"vehicle_type": "truck"})):
        labels = model.label(fast)
        assert not labels["abnormal"].any()
        assert {each["speed"] for each in labels["not_measurable"]} == {"nothing_comparable"}


def test_one_drivers_places_are_not_kept():
    assert len(crowd(15, trips={"driver_id": "only"}).baselines.places) == 0


BRAKE = ramp((0, 22), (70, 22), (74, 2), (90, 2), (110, 15), (200, 15))


def test_harsh_braking_is_found_only_where_the_rate_can_show_it():
    assert all_reasons(alone(BRAKE)) == {"braked at 5.0 m/s²"}
    sparse = alone(BRAKE, every_s=15)
    assert not sparse["abnormal"].any()
    assert sparse["anomaly_score"].isna().all()
    assert {each["braking"] for each in sparse["not_measurable"]} == {"too_sparse"}


def test_measured_acceleration_is_judged():
    sensed = np.where(np.abs(np.arange(200) - 100) < 2, -4.5, 0.0)
    assert all_reasons(alone(steady(15), acceleration_mps2=sensed)) == {"braked at 4.5 m/s²"}


def test_poor_accuracy_is_not_the_drivers_fault():
    labels = alone(steady(25), limit_mps=13.9, device=False, accuracy_m=60.0)
    assert not labels["abnormal"].any()
    assert {each["over_limit"] for each in labels["not_measurable"]} == {"poor_gps"}


@pytest.mark.parametrize("every_s", [1, 5, 15])
def test_a_lost_fix_or_a_wild_one_is_not_speeding(every_s):
    for wrong_m in ([200], [150, *[0] * every_s, -150]):
        speed = steady(13, 4000)
        speed[104 : 104 + len(wrong_m)] += wrong_m
        assert not alone(speed, limit_mps=13.9, device=False, every_s=every_s)["abnormal"].any()


def test_noisy_positions_raise_no_alarm():
    rng = np.random.default_rng(0)
    speeds = [0.7 * speed + np.diff(rng.normal(0, 5, len(speed) + 1)) for speed in town(0)]
    slices = drives(speeds, limit_mps=13.9, device=False)
    assert len(slices) > 300
    assert not BehaviourModel().fit(slices).label(slices)["abnormal"].any()


def test_a_harsh_reason_gives_the_fence_and_names_no_road_where_none_is_known():
    model = BehaviourModel().fit(drives([steady(15)] * 30))
    elsewhere = drives([ramp((0, 5), (60, 5), (64, 21), (120, 21))], start=(40.0, 3.0))
    (reason,) = all_reasons(model.label(elsewhere))
    found = re.fullmatch(
        r"accelerated at (.*) m/s²; (.*) m/s² or more counts as harsh (.*)", reason
    )
    assert 2.7 <= float(found[2]) <= float(found[1])
    assert found[3] == "in this fleet"
