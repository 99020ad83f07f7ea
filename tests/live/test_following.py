"""Following fixes as they come, against the batch path on all of them."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest

import odograph
from odograph.events import Correction, Review
from odograph.live import Rules
from odograph.roads.graph import Roads
from odograph.simulation import grid_ways, simulate_fleet
from tests.cutting.drives import itinerary, random_day
from tests.events.drives import roadless
from tests.live.feeding import Feed, agreement
from tests.slicing.drives import START_S, on_road

WORDS = Rules(odograph.BehaviourModel().fit_observed([]))


@cache
def town():
    roads = Roads.build(grid_ways(12))
    frame = simulate_fleet(roads, drivers=4, days=1, interval_s=3, distance_m=1500, seed=1)
    frame = frame.drop(columns="trip_id").astype({"vehicle_id": str})
    slices = odograph.slices(odograph.match(roads, odograph.read_trajectories(frame)))
    model = odograph.BehaviourModel().fit(slices)
    rules = Rules(
        model,
        match=partial(odograph.match, roads),
        standard=odograph.ScoreModel.fit(slices.matched),
    )
    return frame, rules, model.label(slices)


@pytest.mark.parametrize("late_share", [0, 0.1])
def test_labels_fix_by_fix_agree_with_the_final_ones(late_share):
    frame, rules, final = town()
    late = np.random.default_rng(0).random(len(frame)) < late_share
    frame = frame.iloc[np.argsort(frame.time + pd.to_timedelta(20 * late, "s"), kind="stable")]
    feed = Feed(frame.vehicle_id.unique(), rules).one_by_one(frame)
    assert agreement(feed.slices, final, ["label", "abnormal"]) > 0.97
    assert agreement(feed.slices.assign(label="standing"), final) < 0.5


@pytest.mark.parametrize("seed", range(3))
def test_trips_end_where_cutting_all_the_fixes_ends_them(seed):
    frame = random_day(seed).drop(columns="trip_id")
    feed = Feed(["a", "b"], WORDS)
    for _, step in frame.groupby(frame.groupby("vehicle_id").cumcount().to_numpy() // 25):
        feed.push(step)
    still = zip(feed.names, feed.progress, strict=True)
    found = sorted(feed.closed + [(v, p["start_s"], p["end_s"]) for v, p in still if p["open"]])
    trips = odograph.read_trajectories(frame)
    assert [trip[0] for trip in found] == trips.trips.vehicle_id.tolist()
    expected = np.column_stack([trips.fixes.first("time_s"), trips.fixes.last("time_s")])
    np.testing.assert_allclose([trip[1:] for trip in found], expected, rtol=0, atol=120)


def test_what_is_kept_of_a_vehicle_is_bounded():
    feed, sizes = Feed(["van"], WORDS), []
    drive = itinerary((10 * 3600, 12), (3 * 3600, 0), interval_s=1)
    for first in range(0, len(drive), 1800):
        feed.push(drive[first : first + 1800])
        sizes.append(len(feed.recent[0]))
    assert max(sizes) < 500
    assert sizes[-1] < 300
    assert len(feed.closed) == 1


@pytest.mark.parametrize("change", [{"accuracy_m": 900}, {"lat": 89.9}, {"lon": 179.99}])
def test_coarse_fixes_and_far_places_are_taken(change):
    drive = itinerary((200, 12), **change)
    feed = Feed(["van"], WORDS).one_by_one(drive)
    assert feed.progress["open"][0] == ("accuracy_m" not in change)


@pytest.mark.parametrize(
    ("kmh", "reads", "limit_kmh", "alerts"),
    [(70, 1, 50, True), (70, 1, 80, False), (49, 1.151, 50, False)],
)
def test_alerts_follow_a_corrected_limit_and_spare_a_device_that_reads_high(
    kmh, reads, limit_kmh, alerts
):
    def on_the_road(trips):
        time_s, speed_mps = trips.fixes["time_s"] - START_S, trips.fixes["speed_mps"]
        return on_road(time_s, time_s * kmh / 3.6, limit_mps=30 / 3.6, speed_mps=speed_mps)

    frame = roadless([(0, kmh), (150, kmh)], every=3).frame()
    frame["speed_mps"] *= reads
    review = Review(corrections=[Correction(1, False, limit_kmh / 3.6)])
    rules = WORDS._replace(match=on_the_road, review=lambda _: review)
    feed = Feed(frame.vehicle_id.unique(), rules).one_by_one(frame)
    assert len(feed.events) == alerts
    assert set(feed.slices["abnormal"]) == set(feed.slices["speeding"]) == {alerts}
