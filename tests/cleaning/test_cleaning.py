from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest

import odograph
from odograph.cleaning import jumps
from odograph.cleaning.merge import merge
from odograph.geo import METRES_PER_DEGREE
from odograph.matching import as_matched
from odograph.ragged import Ragged
from tests.cutting.drives import LAT, LON, fixes, itinerary


def km(frame):
    return as_matched(odograph.read_trajectories(frame)).distance_m.sum() / 1000


def northwards(time_s, north_m):
    columns = {"time_s": time_s, "lat": north_m / METRES_PER_DEGREE, "lon": 0.0 * north_m}
    return Ragged([0, len(time_s)], columns)


@pytest.mark.parametrize("trip_id", ["t", None])
@pytest.mark.parametrize("length", [1, 2, 5, 40])
def test_a_receiver_that_falls_back_to_an_old_position_adds_no_distance(trip_id, length):
    frame = itinerary((1500, 20), interval_s=1, trip_id=trip_id)
    for first in range(100, 1400, 130):
        frame.loc[first : first + length - 1, ["lat", "lon"]] = LAT + 0.01, LON
    assert km(frame) == pytest.approx(30, abs=0.05)
    assert odograph.read_trajectories(frame).trips.set_aside.tolist() == [10 * length]


@pytest.mark.parametrize("trip_id", ["t", None])
@pytest.mark.parametrize(("interval_s", "phase_s"), [(1, 0), (10, 3), (10, 0), (30, 7)])
@pytest.mark.parametrize("seed", range(3))
def test_a_second_source_stamped_to_the_minute_adds_no_distance(trip_id, interval_s, phase_s, seed):
    def journey(seconds):
        east_m = np.interp(seconds, [0, 400, 900], [0, -5600, -5600])
        return fixes(seconds, east_m, np.interp(seconds, [400, 900], [0, -7000]), trip_id=trip_id)

    true_s = np.arange(0, 900, 60) + np.random.default_rng(seed).uniform(0, 60, 15)
    rounded = journey(true_s)
    rounded["time"] = rounded.time.dt.floor("min") if seed else rounded.time.dt.round("min")
    fine = journey(np.arange(phase_s, 901, interval_s))
    assert km([fine, rounded]) == pytest.approx(km(fine), rel=0.04)
    assert km(rounded) > 10


@pytest.mark.parametrize("interval_s", [1, 15, 120])
def test_placeholder_zeros_are_unknown_speeds_and_real_zeros_are_kept(interval_s):
    real = itinerary((600, 10), (240, 0), (600, 10), interval_s=interval_s)
    real["speed_kmh"] = (real.lon.diff().fillna(1) > 0) * 36.0
    unmeasured = real.assign(vehicle_id="z", speed_kmh=np.where(real.index == 3, 36.0, 0))
    speeds = odograph.read_trajectories(pd.concat([real, unmeasured])).frame()
    speeds = speeds.groupby("vehicle_id").speed_mps.agg(["min", "count"])
    assert speeds.to_numpy().tolist() == [[0, len(real)], [10, 1]]


def test_one_source_keeps_its_fixes_on_the_minute():
    frame = itinerary(*[(120, 14), (120, -14)] * 4, interval_s=10, noise_m=3, trip_id="t")
    assert odograph.read_trajectories(frame).fixes.rows == len(frame)


def test_a_wild_first_or_last_fix_is_dropped():
    frame = itinerary((300, 10), trip_id="t")
    frame.loc[[0, len(frame) - 1], "lat"] += 0.5
    assert km(frame) == pytest.approx(2.9, abs=0.01)


def test_a_lost_fix_that_looks_like_a_burst_of_speed_costs_no_driving():
    east_m = np.arange(80) * 200.0
    east_m[30:] += 1100
    east_m[55:] += 1100
    assert (
        odograph.read_trajectories(fixes(np.arange(80) * 15, east_m, trip_id="t")).fixes.rows == 80
    )


def test_a_real_turn_back_is_not_a_spike():
    frame = itinerary((150, 14), (150, -14), interval_s=30, trip_id="t")
    assert odograph.read_trajectories(frame).fixes.rows == len(frame)


def test_cell_tower_fixes_are_set_aside_unless_they_are_all_there_is():
    frame = itinerary((300, 10), trip_id="t", accuracy_m=5.0)
    frame.loc[20:24, "accuracy_m"] = 1500
    assert odograph.read_trajectories(frame).trips.set_aside.tolist() == [5]
    assert odograph.read_trajectories(frame.assign(accuracy_m=900)).fixes.rows == len(frame)


@pytest.mark.parametrize("seed", range(40))
def test_the_pieces_kept_are_the_cheapest_of_all_choices(seed):
    rng = np.random.default_rng(seed)
    time_s = np.arange(14.0)
    north_m = np.cumsum(rng.uniform(5, 30, 14)) + rng.choice([0, 400, 9000], 14, p=[0.7, 0.2, 0.1])

    def excess(i, j):
        return abs(north_m[j] - north_m[i]) - jumps.TOP_SPEED_MPS * (j - i) - jumps.SLACK_M

    pieces = np.split(np.arange(14), [j for j in range(1, 14) if excess(j - 1, j) > 0])

    def cost(choice):
        kept = [piece for piece, keep in zip(pieces, choice, strict=True) if keep]
        lost = [piece for piece, keep in zip(pieces, choice, strict=True) if not keep]
        over = [excess(a[-1], b[0]) for a, b in pairwise(kept)]
        return sum(
            np.abs(np.diff(north_m[piece])).sum() + jumps.COST_PER_FIX_M * len(piece)
            for piece in lost
        ) + sum(min(m + jumps.COST_PER_JUMP_M, jumps.COST_CAP_M) for m in over if m > 0)

    left = jumps.without_jumps(northwards(time_s, north_m))["time_s"]
    best = min(cost(c) for c in product([False, True], repeat=len(pieces)) if any(c))
    assert cost([piece[0] in left for piece in pieces]) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(10))
def test_merging_agrees_with_a_sorted_group_by_in_any_order(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "stream": rng.integers(0, 3, 200),
            "time_s": rng.integers(0, 40, 200).astype(float),
            "accuracy_m": rng.choice([np.nan, 3, 9], 200),
            "lat": rng.integers(0, 3, 200).astype(float),
            "lon": rng.integers(0, 2, 200).astype(float),
            "speed_mps": rng.choice([np.nan, 1, 2], 200),
            "origin": rng.integers(0, 5, 200),
        }
    )
    by_instant = frame.sort_values(list(frame.columns)).groupby(["stream", "time_s"])
    expected = by_instant.first().assign(origin=by_instant.origin.min()).reset_index()
    merged = merge(frame.pop("stream").to_numpy(), 3, {n: c.to_numpy() for n, c in frame.items()})
    found = pd.DataFrame({"stream": merged.group, **merged.columns})
    pd.testing.assert_frame_equal(found, expected)


def test_only_a_trip_of_nothing_but_coarse_fixes_is_spared():
    trips = Ragged([0, 3, 5], {"accuracy_m": np.float32([5, 900, np.nan, 900, 900])})
    assert list(jumps.without_coarse(trips).lengths) == [2, 0]
    assert list(jumps.without_coarse(trips, spare_trips=True).lengths) == [2, 2]
