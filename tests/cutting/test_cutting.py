import numpy as np
import pandas as pd
import pytest

import odograph
from odograph.cutting import CONTEXT_S, CutParams, stays
from odograph.geo import METRES_PER_DEGREE
from odograph.matching import as_matched
from tests.cutting.drives import START, fixes, itinerary, random_day


def spans(frame, **options):
    """Each trip's start and end, in seconds from START."""
    trips = odograph.read_trajectories(frame, **options).fixes
    ends = np.stack([trips.first("time_s"), trips.last("time_s")], axis=1)
    return ends - START.timestamp()


@pytest.mark.parametrize("interval_s", [1, 10, 60])
def test_a_long_stop_ends_a_trip_and_a_red_light_does_not(interval_s):
    legs = (300, 12), (120, 0), (300, 12), (660, 0), (600, 12)
    frame = itinerary(*legs, interval_s=interval_s, noise_m=3)
    np.testing.assert_allclose(spans(frame), [[0, 720], [1380, 1980]], atol=max(interval_s, 5))
    (stop,) = odograph.read_trajectories(frame).stops().itertuples()
    assert stop.kind == "parked"
    assert (stop.end - stop.start).total_seconds() == pytest.approx(660, abs=2 * interval_s + 5)


@pytest.mark.parametrize("interval_s", [1, 30, 120, 600])
@pytest.mark.parametrize("seed", range(4))
def test_parked_drift_is_one_stay_and_no_trip(interval_s, seed):
    frame = itinerary((8 * 3600, 0), interval_s=interval_s, noise_m=30, seed=seed)
    frame.loc[np.linspace(5, len(frame) - 5, 6).astype(int), "lat"] += 2000 / METRES_PER_DEGREE
    read = odograph.read_trajectories(frame)
    assert len(read) == 0
    assert (read.stops().end - read.stops().start).tolist() == [pd.Timedelta(hours=8)]


def test_underground_parking_ends_the_trip_at_its_last_fix():
    frame = itinerary((600, 4), (9 * 3600, 40 / 32400, "silent"), (600, 10), ignition=1)
    assert spans(frame).tolist() == [[0, 600], [33_000, 33_600]]
    assert odograph.read_trajectories(frame).trips.arrived.tolist() == [True, False]


def test_missing_days_are_not_driven_and_teach_no_destination():
    frame = itinerary((600, 25), (2 * 86400, 300_000 / 172_800, "silent"), (600, 25), (900, 0))
    read = odograph.read_trajectories(frame)
    assert read.trips.arrived.tolist() == [False, True]
    assert as_matched(read).distance_m.sum() == pytest.approx(30_000, rel=0.01)
    assert read.stops().kind.tolist() == ["silent", "parked"]


@pytest.mark.parametrize("silence_s", [100, 900])
def test_a_tunnel_does_not_end_a_trip(silence_s):
    assert len(spans(itinerary((300, 20), (silence_s, 20, "silent"), (300, 20)))) == 1


def test_a_tracker_that_reports_every_quarter_hour_still_makes_trips():
    frame = itinerary((3600, 0), (7200, 10), (3600, 0), (5400, 9), interval_s=900)
    assert spans(frame).tolist() == [[3600, 10_800], [14_400, 19_800]]


def test_the_ignition_ends_a_trip_at_a_short_stop_and_holds_it_through_a_long_one():
    frame = itinerary((300, 10), (120, 0), (300, 10), (900, 0), (300, 10), ignition=1)
    seconds = (frame.time - START).dt.total_seconds()
    frame.loc[seconds.between(310, 400) | (seconds == 500), "ignition"] = 0
    assert spans(frame).tolist() == [[0, 310], [405, 1920]]


@pytest.mark.parametrize("speed", [{}, {"speed_kmh": 54}])
@pytest.mark.parametrize(("interval_s", "flap_s"), [(1, 25), (10, 40), (30, 30), (60, 180)])
def test_movement_outranks_an_ignition_that_flaps(interval_s, flap_s, speed):
    frame = itinerary((1260, 15), interval_s=interval_s, noise_m=2, **speed)
    frame["ignition"] = 1 - frame.index * interval_s // flap_s % 2
    assert spans(frame).tolist() == [[0, 1260]]


def test_an_ignition_that_flaps_does_not_end_the_trip_at_a_red_light():
    frame = itinerary((300, 15), (120, 0), (300, 15))
    frame["ignition"] = 1 - frame.index // 6 % 2
    assert spans(frame).tolist() == [[0, 720]]


@pytest.mark.parametrize("speed_mps", [4, 8, 12.5])
def test_an_outage_at_town_speed_loses_no_distance(speed_mps):
    read = odograph.read_trajectories(itinerary((300, 12), (900, speed_mps, "silent"), (300, 12)))
    assert as_matched(read).distance_m == pytest.approx([7200 + 900 * speed_mps], rel=0.01)


def test_a_receiver_that_is_slow_to_find_itself_does_not_hide_a_stop():
    assert len(spans(itinerary((300, 12), (900, 1, "silent"), (300, 12)))) == 2


@pytest.mark.parametrize("pause", [(1900, 0), (1900, 0, "silent"), (86_400, 0, "silent")])
def test_half_an_hour_stopped_or_silent_splits_a_trip_id(pause):
    frame = itinerary((300, 10), pause, (300, 10), noise_m=2, trip_id="7")
    read = odograph.read_trajectories(frame)
    assert read.trips[["trip_id", "arrived"]].to_numpy().tolist() == [["7", True]] * 2
    resumed_s = 300 + pause[0]
    np.testing.assert_allclose(spans(frame), [[0, 300], [resumed_s, resumed_s + 300]], atol=5)
    assert spans(frame, cutting=CutParams(split_trip_ids=False)).tolist() == [[0, resumed_s + 300]]


def test_the_parked_hours_of_a_trip_id_are_no_trips():
    frame = itinerary((7200, 0), (300, 10), (4 * 3600, 0), trip_id="7")
    seconds = (frame.time - START).dt.total_seconds()
    assert spans(frame).tolist() == [[7200, 7500]]
    hourly = frame[seconds.between(7200, 7500) | (seconds % 3600 == 0)]
    assert spans(hourly).tolist() == [[7200, 7500]]


def test_a_trip_id_that_never_moves_does_not_vanish():
    assert spans(itinerary((2700, 0), trip_id="7")).tolist() == [[0, 2700]]


def test_a_trip_id_reported_once_an_hour_stays_whole():
    assert spans(itinerary((18_000, 20), interval_s=3600, trip_id="7")).tolist() == [[0, 18_000]]


def test_fixes_between_two_uses_of_a_trip_id_make_their_own_trips():
    rest = (20_000, 0, "silent")
    frame = itinerary((300, 10), rest, (300, 10), rest, (300, 10), trip_id="1")
    frame.loc[61:121, "trip_id"] = None
    assert odograph.read_trajectories(frame).trips.given.tolist() == [True, False, True]


def test_an_unwired_ignition_loses_no_driving():
    assert spans(itinerary((600, 10), ignition=0)).tolist() == [[0, 600]]


def test_creeping_in_a_queue_is_not_parking():
    frame = itinerary((300, 10), *[(100, 0), (5, 1.5)] * 7, (300, 10))
    frame["speed_kmh"] = (frame.lon.diff() > 0) * 5.4
    assert len(spans(frame)) == 1


def test_a_change_of_driver_begins_a_trip():
    frame = itinerary((600, 10), driver_id=None)
    frame.loc[[0, 60], "driver_id"] = "first", "second"
    assert odograph.read_trajectories(frame).trips.driver_id.tolist() == ["first", "second"]


def test_a_vehicle_does_not_stand_in_under_the_id_of_a_person():
    drive = itinerary((300, 10))
    pairs = ("12", "7"), ("7", None), ("8", None)
    frames = [drive.assign(vehicle_id=vehicle, driver_id=driver) for vehicle, driver in pairs]
    assert odograph.read_trajectories(frames).trips.driver_id.tolist() == ["7", "vehicle:7", "8"]


def test_trip_ids_are_honoured_and_late_fixes_join_them():
    frame = itinerary((300, 10), (1500, 0), (300, 10), trip_id="7", driver_id="d")
    frame.loc[20:40, ["trip_id", "driver_id"]] = None
    other = frame[:1].assign(vehicle_id="bus")
    read = odograph.read_trajectories(pd.concat([frame, other]))
    assert read.trips[["vehicle_id", "trip_id"]].to_numpy().tolist() == [["bus", "7"], ["van", "7"]]
    assert read.fixes.lengths.tolist() == [1, len(frame)]


def test_a_drive_round_a_small_block_is_a_trip():
    seconds = np.arange(0, 97, 2)
    corners = np.arange(0, 97, 24)
    east_m = np.interp(seconds, corners, [0, 120, 120, 0, 0])
    north_m = np.interp(seconds, corners, [0, 0, 120, 120, 0])
    assert spans(fixes(seconds, east_m, north_m)).tolist() == [[0, 96]]


@pytest.mark.parametrize("wild", [[0], [-1], [1], [10, 12]])
def test_wild_fixes_of_a_seldom_reporting_parked_vehicle_make_no_trip(wild):
    frame = itinerary((8 * 3600, 0), interval_s=300, noise_m=30)
    frame.loc[frame.index[wild], "lat"] += 0.018
    assert len(spans(frame)) == 0


def test_a_frame_in_place_of_trajectories_gets_a_hint():
    with pytest.raises(odograph.InputError, match="read_trajectories"):
        odograph.slices(itinerary((60, 10)))


def test_fractions_of_a_second_survive():
    read = odograph.read_trajectories(itinerary((60, 15), interval_s=0.2))
    assert read.duplicates == 0
    np.testing.assert_allclose(np.diff(read.fixes["time_s"]), 0.2, atol=1e-6)


def test_trips_and_stays_work_across_the_antimeridian():
    seconds = np.arange(0, 2000, 10)
    noise_m = np.random.default_rng(0).normal(0, 5, 200)
    east_m = np.interp(seconds, [0, 400, 1600, 2000], [-4000, 0, 0, 4000]) + noise_m
    frame = fixes(seconds, east_m, lat=-16.8, lon=180.0)
    np.testing.assert_allclose(spans(frame), [[0, 400], [1600, 1990]], atol=21)


def test_the_length_of_a_stop_is_a_parameter():
    frame = itinerary((300, 10), (200, 0), (300, 10))
    assert [len(spans(frame, cutting=CutParams(stop_s=s))) for s in (120, 300)] == [2, 1]
    with pytest.raises(odograph.InputError, match="stop_s"):
        CutParams(stop_s=86_400)


@pytest.mark.parametrize("seed", range(8))
def test_order_and_repeats_change_nothing(seed):
    frame = random_day(seed)
    messy = pd.concat([frame, frame.sample(200, random_state=seed)]).sample(frac=1, random_state=1)
    read = odograph.read_trajectories([messy[:500], messy[500:]])
    pd.testing.assert_frame_equal(read.frame(), odograph.read_trajectories(frame).frame())
    assert read.duplicates == 200


@pytest.mark.parametrize("seed", range(8))
def test_a_trip_depends_only_on_the_fixes_near_it(seed):
    frame = random_day(seed).query("vehicle_id == 'a'").assign(trip_id="t" if seed % 2 else None)
    seconds = (frame.time - START).dt.total_seconds()
    whole = spans(frame).tolist()
    assert whole
    for start, end in whole:
        near = frame[seconds.between(start - CONTEXT_S, end + CONTEXT_S)]
        assert [start, end] in spans(near).tolist()


@pytest.mark.parametrize("seed", range(10))
def test_parked_fixes_agree_with_trying_every_spell(seed):
    rng = np.random.default_rng(seed)
    time_s = np.cumsum(rng.choice([4.0, 30, 70], 120))
    north_m = np.cumsum(rng.choice([0, 3, 150], 120, p=[0.6, 0.33, 0.07]))
    active = rng.random(120) < 0.03
    frame = pd.DataFrame({"t": time_s, "m": north_m, "active": active})
    cell = (time_s // stays.CELL_S).astype(int)
    cells = frame.groupby(cell).agg(a=("t", "min"), b=("t", "max"), m=("m", "mean"))
    cells["active"] = frame.groupby(cell).active.any()
    rules = (300.0, 60.0), (900.0, 240.0)
    expected = np.zeros(120, bool)
    for (least_s, radius_m), heeds_activity in zip(rules, (True, False), strict=True):
        for key, first in cells.iterrows():
            reached = cells.index[cells.b - first.a >= least_s]
            spell = cells.loc[key : reached.min()]
            still = (spell.m - first.m).abs().max() <= radius_m
            if len(reached) and still and not (heeds_activity and spell.active.any()):
                expected |= np.isin(cell, spell.index)
    positions = time_s, north_m / METRES_PER_DEGREE, np.zeros(120)
    assert expected.any()
    assert stays._parked(*positions, active, *rules).tolist() == expected.tolist()
