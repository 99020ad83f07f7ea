import numpy as np
import pandas as pd
import pytest

from odograph.errors import InputError
from odograph.feature_extraction import feature_matrix
from odograph.matching.matched import Matched
from odograph.ragged import Ragged
from odograph.slicing import Checkpoints, SliceFlag, SliceParams, Slices, fix_speeds, resume, slices
from odograph.slicing.dtrb import BATCH_FIXES
from odograph.trajectories import Trajectories
from tests.slicing.drives import drive, ends, on_road


def rough_trip(seed):
    """A winding drive with gaps, fixes too close, frozen positions, bursts and bad speeds."""
    rng = np.random.default_rng(seed)
    usual_s = [0.1, 0.98, 1, 3, 15][seed % 5]
    step_s = rng.choice([usual_s, 0.3, 20, 40], 600, p=[0.95, 0.02, 0.02, 0.01])
    time_s = step_s.cumsum()
    speed_mps = np.maximum(10 + 14 * np.sin(time_s / 25), 0)
    along_m = np.cumsum(speed_mps * step_s * rng.choice([1, 2.5], 600, p=[0.96, 0.04]))
    for start in rng.integers(0, 600, 6):
        along_m[start : start + rng.integers(2, 45)] = along_m[start]
    reported = speed_mps * rng.choice([1, np.nan, 2], 600, p=[0.94, 0.04, 0.02])
    channels = {"speed_mps": reported, "acceleration_mps2": np.cos(time_s)} if seed % 2 else {}
    heading = rng.normal(0, 0.5, 2000).cumsum()
    corners = np.cumsum(80 * np.stack([np.sin(heading), np.cos(heading)], axis=1), axis=0)
    flags = rng.choice([0, 16], 2000, p=[0.99, 0.01])
    limits = rng.choice([10, 20, np.nan], 2000)
    return on_road(time_s, along_m, corners - corners[0], limits, flags, **channels)


def fixes_between(matched, from_s, to_s):
    time_s = matched.trajectories.fixes["time_s"]
    keep = (from_s <= time_s) & (time_s <= to_s)
    trips = Trajectories(matched.trajectories.trips, matched.trajectories.fixes.where(keep))
    return Matched(trips, matched.fixes.where(keep), matched.path, matched.edges)


def assert_same_rows(parts, whole):
    for name in ("table", "series"):
        joined = Ragged.concat([getattr(part, name) for part in parts])
        for column, values in getattr(whole, name).columns.items():
            np.testing.assert_array_equal(joined[column], values, err_msg=column)


@pytest.mark.parametrize("params", [SliceParams(), SliceParams.preset("paper")])
@pytest.mark.parametrize("seed", range(20))
def test_feeding_in_pieces_gives_the_batch_result_from_a_small_state(seed, params):
    trip, state, parts, held_s = rough_trip(seed), Checkpoints.fresh(1), [], []
    time_s = trip.trajectories.fixes["time_s"]
    cuts = np.random.default_rng(seed).choice([1, 1, 2, 30], 600).cumsum()
    for now_s in [*time_s[cuts[cuts < 600]], time_s[-1]]:
        part, state = resume(fixes_between(trip, state.keep_from_s[0], now_s), state, params)
        parts.append(part)
        held_s.append(now_s - state.keep_from_s[0])
    whole = slices(trip, params)
    assert len(whole) >= 3
    assert_same_rows(parts, whole)
    assert Slices.concat(parts).dropped == whole.dropped
    assert np.median(held_s) < 200


@pytest.mark.parametrize("seed", range(40))
def test_any_allowed_parameters_give_finite_series_within_their_ranges(seed):
    rng = np.random.default_rng(seed)
    least_s = rng.choice([0.1, 1, 4])
    params = SliceParams.preset(
        rng.choice(["default", "paper"]),
        min_fixes=rng.integers(3, 7),
        min_interval_s=least_s,
        max_interval_s=rng.choice([5, 32, 100]),
        sample_interval_s=least_s * rng.choice([1, 2]),
        samples=rng.choice([3, 32, 100]),
        stride_s=rng.choice([0, 5, 60]),
    )
    found = slices(Matched.concat([rough_trip(seed + k) for k in range(5)]), params)
    assert len(found) > 0
    assert np.isfinite(feature_matrix(found)).all()
    assert 0 <= np.nanmin(found.series["speed_mps"]) < np.nanmax(found.series["speed_mps"]) <= 55.5
    for name in ("lat", "lon", "weight_s", "speed_noise_mps", "resolution_s"):
        assert np.isfinite(found.table[name]).all()


def test_a_trip_gives_the_same_alone_as_in_a_batch():
    trips = [rough_trip(seed) for seed in range(6)]
    batch = Matched.concat(trips)
    assert_same_rows([slices(trip) for trip in trips], slices(batch))
    alone = np.concatenate([fix_speeds(trip)["speed_mps"] for trip in trips])
    np.testing.assert_array_equal(alone, fix_speeds(batch)["speed_mps"])


def test_the_batches_of_a_scan_leave_no_seams():
    trips = [rough_trip(seed) for seed in range(30)]
    matched = Matched.concat(trips)
    assert matched.fixes.rows > 2 * BATCH_FIXES
    whole, parts = slices(matched), [slices(trip) for trip in trips]
    assert_same_rows(parts, whole)
    assert Slices.concat(parts).summary().equals(whole.summary())


@pytest.mark.parametrize("max_gap_s", [0, -1, np.nan])
def test_fix_speeds_refuses_a_gap_that_means_nothing(max_gap_s):
    with pytest.raises(InputError, match="max_gap_s"):
        fix_speeds(rough_trip(0), max_gap_s=max_gap_s)


def test_slices_survive_storage_and_reordering():
    found = slices(Matched.concat([rough_trip(seed) for seed in range(3)]))
    tables = (Ragged.unpack(t.pack()[::-1]) for t in (found.table, found.series, found.outcomes))
    rebuilt = Slices(found.trajectories.take([2, 1, 0]), *tables).take([2, 1, 0])
    pd.testing.assert_frame_equal(rebuilt.frame(), found.frame())
    pd.testing.assert_frame_equal(rebuilt.summary(), found.summary())


@pytest.mark.parametrize("interval_s", [0.1, 0.2, 0.98, 1, 3, 15, 30])
def test_any_rate_is_covered_once_and_weighs_about_the_same(interval_s):
    time_s = np.arange(0, 900, interval_s)
    table = slices(drive(time_s, 12 * time_s)).table
    assert 26 <= table.rows <= 57
    assert table["weight_s"].sum() == pytest.approx(table["end_s"][-1] - table["start_s"][0])
    assert table["distance_m"].sum() == pytest.approx(12 * table["weight_s"].sum(), rel=1e-4)
    np.testing.assert_allclose(table["mean_speed_mps"], 12, rtol=1e-4)


@pytest.mark.parametrize("interval_s", [1, 15])
@pytest.mark.parametrize("speed_mps", [3, 8, 15])
@pytest.mark.parametrize(("onward", "turn_deg"), [((1, 0), 90), ((-1, 0), -90), ((0.01, -1), 179)])
def test_junction_turns_and_u_turns_survive(onward, turn_deg, speed_mps, interval_s):
    time_s, corner = np.arange(0, 200, interval_s), np.array([0, 90.3 * speed_mps])
    corners = [(0, 0), corner, corner + 5000 * np.array(onward)]
    found = slices(on_road(time_s, speed_mps * time_s, corners))
    assert not any(found.dropped.values())
    turned_deg = np.nansum(found.series["turn_rate_dps"], axis=1)
    assert turned_deg[np.argmax(np.abs(turned_deg))] == pytest.approx(turn_deg, abs=2)
    assert found.table["heading_deg"][-1] == pytest.approx(turn_deg % 360, abs=1)


@pytest.mark.parametrize("origin", [(45, 7), (-16.8, 179.9995), (78, 15)])
def test_a_circle_has_its_turn_rate_anywhere_on_earth(origin):
    time_s = np.arange(120.0)
    angle = 15 * time_s / 150
    found = slices(drive(time_s, 150 * np.sin(angle), 150 * (1 - np.cos(angle)), origin))
    np.testing.assert_allclose(found.series["turn_rate_dps"][2:, 5:-5], np.degrees(0.1), rtol=0.02)
    np.testing.assert_allclose(found.table["mean_speed_mps"], 15, rtol=0.01)
    assert (np.abs(found.table["lon"]) <= 180).all()


def test_measured_acceleration_is_used_and_thinned_fixes_are_averaged_in():
    time_s = np.arange(0, 60, 0.1)
    trip = drive(time_s, 10 * time_s, acceleration_mps2=0.5 + (-1.0) ** np.arange(600))
    found = slices(trip)
    assert (found.table["flags"] == SliceFlag.MEASURED_ACCELERATION).all()
    np.testing.assert_allclose(found.series["acceleration_mps2"][-1], 0.5, atol=1e-5)
    assert np.nanmax(np.abs(slices(trip, preset="paper").series["acceleration_mps2"])) < 1e-3


def test_gps_quality_is_the_mean_of_what_is_known():
    trip = drive([0, 15, 30, 45], [0, 150, 300, 450], accuracy_m=[10, 20, np.nan, 60], satellites=7)
    row = slices(trip).frame().iloc[0]
    assert (row.accuracy_m, row.satellites, row.matched_share) == (30, 7, 0)
    assert row.speed_noise_mps == pytest.approx(np.sqrt(2) * 30 / 15)


def test_a_trajectory_without_slices_says_why():
    times = [[0], [0, 1, 2], [0, 50, 110, 180, 260], [0, 1, 2, 3, 100, 101], [0, 1, 2, 3, 4, 5]]
    summary = slices(Trajectories.concat([drive(t, 10 * np.array(t)) for t in times])).summary()
    assert summary.reason[:4].tolist() == ["too_few_fixes"] * 2 + ["too_sparse", "too_short"]
    assert pd.isna(summary.reason[4])
    np.testing.assert_array_equal(summary.median_interval_s, [np.nan, 1, 65, 1, 1])
    assert "65 s apart" in summary.explanation[2]


def test_no_trajectories_give_no_slices():
    nothing = drive([0], [0]).take([])
    found = slices(nothing)
    assert ends(found) == []
    assert len(found.frame()) == len(found.summary()) == fix_speeds(nothing).rows == 0
