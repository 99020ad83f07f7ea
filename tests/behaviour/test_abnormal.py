import numpy as np
import pytest

import odograph
from odograph.behaviour import BehaviourModel
from odograph.events import Correction, Dismissal, Review, limits_in_force
from odograph.geo import METRES_PER_DEGREE
from odograph.squares import square_code
from tests.behaviour.drives import drives, ramp, town
from tests.events.drives import limited

WORDS = BehaviourModel().fit([])


def steady(speed_mps, length_m=3000):
    return np.full(int(length_m / speed_mps), float(speed_mps))


def crowd(speed_mps, **options):
    """Labels slices by the standard of 24 drivers at about this speed."""
    speeds = [steady(speed_mps + offset) for offset in np.linspace(-0.7, 0.7, 24)]
    standard = odograph.ScoreModel.fit(drives(speeds, **options).matched)
    return lambda slices: WORDS.label(slices, standard=standard)


def alone(speed, **options):
    return WORDS.label(drives([speed], **options))


def all_reasons(labels):
    return {reason for reasons in labels["reasons"] for reason in reasons}


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("every_s", [1, 3])
def test_a_slice_is_abnormal_for_just_the_events_that_it_overlaps(seed, every_s):
    rng = np.random.default_rng(seed)
    speeds = [
        ramp(*zip(np.r_[0, rng.integers(3, 25, 29).cumsum()], levels, strict=True))
        for levels in rng.choice([2, 10, 20], (4, 15)).repeat(2, axis=1)
    ]
    slices = drives(speeds, limit_mps=13.9, every_s=every_s, trips={"driver_id": "one"})
    events, labels = odograph.find_events(slices.matched).frame(), WORDS.label(slices)
    words = {"speeding": "up to", "harsh_acceleration": "accel", "harsh_braking": "brake"}
    assert events["kind"].nunique() > 1
    for row in labels.itertuples():
        met = events.query(
            "trajectory == @row.trajectory and start < @row.end and end > @row.start"
        )
        assert {reason[:5] for reason in row.reasons} == {words[kind] for kind in met["kind"]}
        assert row.abnormal == (len(met) > 0)


def test_a_correction_or_a_dismissal_clears_the_slices_too():
    trip = limited([(0, 70), (200, 70)])
    assert WORDS.label(odograph.slices(trip))["abnormal"].all()
    review = Review(corrections=[Correction(1, False, 80 / 3.6)])
    labels = WORDS.label(odograph.slices(limits_in_force(trip, review=review)))
    assert not labels[["abnormal", "speeding"]].any(axis=None)
    review = Review([Dismissal("vehicle", "speeding", 0, 2e9)])
    assert not WORDS.label(odograph.slices(trip), review=review)["abnormal"].any()


def test_no_verdict_depends_on_the_clusters_or_on_the_order_of_months():
    slices = drives([steady(15 + k / 5) for k in range(8)] + [steady(25)])
    fixes = slices.trajectories.fixes
    time_s = fixes["time_s"] + 40 * 86400 * (fixes.group % 2)
    trips = odograph.Trajectories(slices.trajectories.trips, fixes.assign(time_s=time_s))
    slices = odograph.slices(trips)
    plain, fitted = (m.label(slices) for m in (WORDS, BehaviourModel(preset="paper").fit(slices)))
    assert plain["reasons"].equals(fitted["reasons"])
    assert set(plain.loc[plain["abnormal"], "vehicle_id"]) == {"v8"}


@pytest.mark.parametrize("lat", [0.0, 48.0, -78.0])
def test_places_are_100_m_long_and_have_a_direction(lat):
    east = np.arange(0, 2000, 5) / METRES_PER_DEGREE / np.cos(np.radians(lat))
    assert 20 <= len({square_code(lat, 20 + lon, 90.0) for lon in east}) <= 21
    north, east_of_north, south = (square_code(lat, 20.0, deg) for deg in (359.0, 1.0, 180.0))
    assert north == east_of_north != south


def test_a_lone_trip_over_the_limit_gets_its_figures():
    speed = ramp((0, 12), (60, 12), (70, 24.44), (150, 24.44), (160, 12), (260, 12))
    labels = alone(speed, limit_mps=50 / 3.6)
    assert all_reasons(labels) == {"up to 38 km/h over the limit for 96 s"}
    assert not labels["abnormal"].iloc[[0, 1, -2, -1]].any()
    assert (labels["abnormal"] == (labels["anomaly_score"] >= 1)).all()
    assert (labels["abnormal"] == labels["reasons"].map(bool)).all()


def test_reasons_come_in_mph_too():
    slices = drives([steady(25)], limit_mps=25 - 8.94)
    labels = BehaviourModel().fit(slices).label(slices, speed_unit="mph")
    assert "up to 20 mph over the limit for 119 s" in all_reasons(labels)


@pytest.mark.parametrize("start", [(48.0, 11.0), (-16.8, 179.99), (78.0, 15.0)])
@pytest.mark.parametrize("options", [{}, {"every_s": 15, "device": False}])
def test_fast_is_judged_by_the_place_and_slow_is_never_abnormal(start, options):
    options = options | {"start": start}
    model, fast = crowd(15, **options), drives([steady(25)], **options)
    labels = model(fast)
    assert labels["abnormal"].mean() > 0.7
    assert all_reasons(labels) <= {
        f"held 90 km/h; {kmh} km/h is usual here" for kmh in (53, 54, 55)
    }
    assert not crowd(25, **options)(fast)["abnormal"].any()
    assert not model(drives([steady(3), steady(15)], **options))["abnormal"].any()


def test_keeping_to_the_limit_is_not_too_fast_for_a_jam():
    slices = drives([steady(27)], limit_mps=27.8)
    assert not crowd(10, limit_mps=27.8)(slices)["abnormal"].any()


def test_slower_trackers_and_a_single_driver_set_no_standard():
    fast = drives([steady(25)])
    for model in (crowd(15, every_s=30), crowd(15, trips={"driver_id": "only"})):
        labels = model(fast)
        assert not labels["abnormal"].any()
        assert {each["speed"] for each in labels["not_measurable"]} == {"nothing_comparable"}


BRAKE = ramp((0, 22), (70, 22), (74, 2), (90, 2), (110, 15), (200, 15))


def test_harsh_braking_is_found_only_where_the_rate_can_show_it():
    assert all_reasons(alone(BRAKE)) == {"braked at 5.0 m/s²"}
    sparse = alone(BRAKE, every_s=15)
    assert sparse[["abnormal", "anomaly_score"]].isna().all(axis=None)
    assert {each["braking"] for each in sparse["not_measurable"]} == {"too_sparse"}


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
