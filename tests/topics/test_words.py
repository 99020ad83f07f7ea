"""Signals and their quantisation."""

from datetime import UTC, datetime

import numpy as np
import pytest
from sklearn.cluster import KMeans

from odograph.errors import InputError
from odograph.geo import METRES_PER_DEGREE
from odograph.topics import SIGNALS, TopicModel
from odograph.topics.signals import measure
from odograph.topics.vocabulary import Bins, Vocabulary
from odograph.trajectories import Trajectories


@pytest.mark.parametrize(("lat", "lon"), [(0, 0), (78, 15), (-17, 180)])
def test_signals_of_a_car_speeding_up_round_a_circle(lat, lon):
    time_s = np.arange(30.0)
    speed_mps = 5 + 0.5 * time_s
    angle = (5 * time_s + 0.25 * time_s**2) / 200
    north, east = 200 * np.array([np.cos(angle), np.sin(angle)]) / METRES_PER_DEGREE
    lons = (lon - 0.001 + east / np.cos(np.radians(lat)) + 180) % 360 - 180
    trip = Trajectories.from_arrays(time_s, lat + north, lons)
    speed, _, acceleration, turn = measure(trip, SIGNALS, "UTC")[2:-2].T
    assert speed == pytest.approx(3.6 * speed_mps[2:-2], rel=0.1)
    assert acceleration == pytest.approx(0.5, rel=0.02)
    assert turn == pytest.approx(np.degrees(speed_mps[2:-2] / 200), rel=0.02)


def test_a_devices_readings_come_first():
    trip = Trajectories.from_arrays(
        [0, 1, 2],
        np.arange(3) * 10 / METRES_PER_DEGREE,
        np.zeros(3),
        speed_mps=[9, 10, 11],
        acceleration_mps2=[3, np.nan, 3],
        signal_rpm=[1, 2, 3],
    )
    values = measure(trip, ["speed_kmh", "acceleration_mps2", "signal_rpm"])
    assert values == pytest.approx(np.array([[32.4, 3, 1], [36, 1, 2], [39.6, 3, 3]]))


def test_nothing_is_derived_across_trips_or_long_gaps():
    trips = Trajectories.from_arrays([0, 1, 1000], [0, 1, 2], [0, 0, 0], lengths=[1, 2])
    assert np.isnan(measure(trips, ["speed_kmh", *SIGNALS[2:]])).all()


def test_time_of_day_is_local_to_each_trip_in_summer_and_winter():
    noons = [datetime(2024, month, 15, 12, tzinfo=UTC).timestamp() for month in (1, 7, 7)]
    trips = Trajectories.from_arrays(
        noons, [42.3, 42.3, 35.7], [-83.7, -83.7, 139.7], lengths=[1] * 3
    )
    assert measure(trips, ["time_of_day_h"]).ravel().tolist() == [7, 8, 21]
    assert measure(trips, ["time_of_day_h"], "Asia/Kolkata").ravel().tolist() == [17.5] * 3


@pytest.mark.parametrize("seed", range(5))
def test_bins_are_those_of_k_means(seed):
    values = np.random.default_rng(seed).gamma(2, 20, 1600)
    start = np.sort(values)[100::200, None]
    slow = KMeans(8, init=start, n_init=1, tol=0, max_iter=1000).fit(values[:, None])
    bins = Bins.fit("speed_kmh", values, 8, True)
    assert bins.values == pytest.approx(slow.cluster_centers_.ravel())
    assert np.array_equal(bins.index(values), slow.labels_)


def test_a_flag_gets_two_bins_however_many_are_allowed():
    assert Bins.fit("signal_wipers", np.array([0.0] * 99 + [1]), 5, True).centres == [0, 1]


def test_a_night_shift_is_cut_at_midnight_only_by_the_paper():
    hours = np.concatenate([np.linspace(23, 25, 100) % 24, np.linspace(8, 9, 100)])
    around_midnight = np.array([23.9, 0.1])
    ours, papers = (Bins.fit("time_of_day_h", hours, 2, quiet) for quiet in (True, False))
    assert len(set(ours.index(around_midnight))) == 1
    assert len(set(papers.index(around_midnight))) == 2


def test_words_number_the_cells_and_skip_unknown_values():
    vocabulary = Vocabulary([Bins("speed_kmh", [0, 50, 100]), Bins("signal_a", [0, 1])])
    values = np.array([[60, 0.9], [999, -5], [np.nan, 0], [0, np.inf]])
    assert vocabulary.words(values).tolist() == [3, 4, -1, -1]
    assert vocabulary.frame().iloc[3].tolist() == [3, 50, 1]


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"signals": ["rpm"]}, "unknown_signal"),
        ({"signals": []}, "bad_parameter"),
        ({"signals": [f"signal_{i}" for i in range(8)]}, "too_many_words"),
        ({"bins": {"speed_kmh": 0}}, "bad_parameter"),
        ({"timezone": "Mars/Olympus"}, "unknown_timezone"),
        ({"topics": 2.5}, "bad_parameter"),
        ({"kappa": 0.3}, "bad_parameter"),
        ({"topics": 10**6}, "bad_parameter"),
        ({"passes": 100_000}, "bad_parameter"),
        ({"batch_size": 10**9}, "bad_parameter"),
        ({"alpha": 1e300}, "bad_parameter"),
        ({"tolerance": float("nan")}, "bad_parameter"),
        ({"new_word_visits": 1e300}, "bad_parameter"),
        ({"preset": "other"}, "bad_parameter"),
    ],
)
def test_bad_settings_are_refused(settings, code):
    with pytest.raises(InputError) as refusal:
        TopicModel(**settings)
    assert refusal.value.code == code
