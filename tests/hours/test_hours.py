"""Hand-built days, in Lisbon unless a test says otherwise."""

from datetime import time

import numpy as np
import pandas as pd
import pytest

from odograph.errors import InputError
from odograph.geo import METRES_PER_DEGREE
from odograph.hours import HoursParams, find_episodes, idle_spells, totals
from odograph.localtime import local_seconds
from odograph.ragged import Ragged

ZONE, LAT, LON = "Europe/Lisbon", 38.72, -9.14
NO_SPELLS = idle_spells(np.array([]), Ragged([0], {}))


def at(text):
    return pd.Timestamp(text, tz=ZONE).timestamp()


def trips(*spans, driver="ana", vehicle="van", has_ignition=True):
    frame = pd.DataFrame(
        [(at(a), at(b)) for a, b in spans], columns=["start_s", "end_s"], dtype=float
    )
    named = {"driver_id": driver, "vehicle_id": vehicle, "has_ignition": has_ignition}
    return frame.assign(lat=LAT, lon=LON, **named)


def hours_of(kind, driven, spells=NO_SPELLS, timezone=ZONE, **params):
    found = find_episodes(driven, spells, HoursParams(**params), timezone)
    return (found[found["kind"] == kind]["duration_s"] / 3600).round(2).tolist()


def track(*legs, step_s=10, start="2024-05-14 09:00", noise_m=0, speeds=True):
    """Each leg is minutes, metres a second and the ignition."""
    speed, ignition = (
        np.concatenate([np.full(round(leg[0] * 60 / step_s), leg[k], np.float32) for leg in legs])
        for k in (1, 2)
    )
    north_m = np.append(0, np.cumsum(speed * step_s)[:-1])
    north_m += np.random.default_rng(0).normal(0, noise_m, len(speed))
    columns = {"time_s": at(start) + step_s * np.arange(len(speed)), "ignition": ignition}
    columns |= {"lat": LAT + north_m / METRES_PER_DEGREE, "lon": np.full(len(speed), LON)}
    return columns | ({"speed_mps": speed} if speeds else {})


def spells_of(columns):
    return idle_spells(np.array(["van"]), Ragged([0, len(columns["lat"])], columns))


def idle_minutes(columns):
    spells = spells_of(columns)
    return ((spells["end_s"] - spells["start_s"]) / 60).tolist()


def test_six_hours_overnight_are_night_a_long_stint_and_out_of_hours():
    driven = trips(("2024-05-14 21:00", "2024-05-15 03:00"))
    assert hours_of("night", driven) == [5]
    assert hours_of("long_stint", driven) == hours_of("out_of_hours", driven) == [6]


@pytest.mark.parametrize(
    ("eve", "day", "night_h"), [("03-30", "03-31", 6), ("10-26", "10-27", 8), ("05-14", "05-15", 7)]
)
def test_a_night_is_as_long_as_the_clock_makes_it(eve, day, night_h):
    driven = trips((f"2024-{eve} 21:00", f"2024-{day} 06:00"))
    assert hours_of("night", driven) == [night_h]
    assert hours_of("long_stint", driven) == [night_h + 2]


def test_without_a_zone_each_trip_goes_by_its_own_clock():
    lisbon = trips(("2024-05-14 12:00", "2024-05-14 13:00"))
    auckland = lisbon.assign(lat=-36.85, lon=174.76, driver_id="kiri")
    found = find_episodes(pd.concat([lisbon, auckland]), NO_SPELLS, HoursParams())
    assert found[found["kind"] == "night"]["driver_id"].tolist() == ["kiri"]


def test_a_night_shift_belongs_to_the_day_on_which_it_starts():
    shift = {"work_from": time(22), "work_to": time(6)}
    saturday, monday = (trips((f"2024-05-{d} 04:00", f"2024-05-{d} 07:00")) for d in (18, 20))
    assert hours_of("out_of_hours", saturday, **shift) == [1]
    assert hours_of("out_of_hours", monday, **shift) == [3]
    assert hours_of("out_of_hours", monday, work_from=time(0), work_to=time(0)) == []


@pytest.mark.parametrize("seed", range(8))
def test_the_clock_agrees_with_a_count_of_minutes(seed):
    rng = np.random.default_rng(seed)
    zone = str(rng.choice([ZONE, "Australia/Lord_Howe", "America/St_Johns", "Pacific/Kiritimati"]))
    start_s = at("2024-03-25") + 60.0 * rng.integers(0, 20_000, 30)
    driven = trips(*[("2024-01-01",) * 2] * 30)
    driven = driven.assign(start_s=start_s, end_s=start_s + 60 * rng.integers(1, 3000, 30))
    minutes = np.concatenate([np.arange(a, b, 60) for a, b in driven[["start_s", "end_s"]].values])
    local = pd.to_datetime(local_seconds(minutes, zone), unit="s")
    night = (local.hour >= 22) | (local.hour < 5)
    working = (local.day_of_week < 5) & (local.hour >= 6) & (local.hour < 20)
    (row,) = totals(find_episodes(driven, NO_SPELLS, HoursParams(), zone), driven).itertuples()
    assert (row.night_s, row.out_of_hours_s) == (60 * night.sum(), 60 * (~working).sum())


def test_only_a_real_break_ends_a_stint_and_a_change_of_vehicle_does_not():
    first = trips(("2024-05-14 08:00", "2024-05-14 11:00"))
    for resumes, expected in (("11:29", [5.02]), ("11:30", [])):
        second = trips((f"2024-05-14 {resumes}", "2024-05-14 13:30"), vehicle="truck")
        assert hours_of("long_stint", pd.concat([second, first])) == expected
    relieved = trips(("2024-05-14 11:00", "2024-05-14 14:00"), driver="rui")
    assert hours_of("long_stint", pd.concat([first, relieved])) == []
    assert hours_of("long_stint", pd.concat([first, first.assign(vehicle_id="phone")])) == []


@pytest.mark.parametrize("speeds", [True, False])
@pytest.mark.parametrize("step_s", [1, 10, 60, 300])
def test_45_minutes_with_the_engine_on_are_idling_at_any_rate(step_s, speeds):
    legs = (10, 12, 1), (45, 0, 1), (30, 0, 0), (10, 12, 1)
    columns = track(*legs, step_s=step_s, noise_m=4, speeds=speeds)
    assert idle_minutes(columns) == [pytest.approx(45, abs=0.5)]


def test_what_is_not_idling():
    assert idle_minutes(track((60, 0, 0))) == idle_minutes(track((60, 0, np.nan))) == []
    assert idle_minutes(track((20, 2, 1), step_s=1, speeds=False)) == []
    placeholder = track((20, 8, 1), step_s=1)
    assert idle_minutes(placeholder | {"speed_mps": 0 * placeholder["speed_mps"]}) == []
    unpowered = track((5, 10, 1), (0.5, 0, 1), (5, 10, 1))  # silent while its engine is off
    unpowered["time_s"][31:] += 600
    assert idle_minutes(unpowered) == []
    assert idle_minutes(track((1 / 6, 0, 1))) == []


def test_a_wild_fix_does_not_end_a_spell_but_switching_off_does():
    columns = track((20, 0, 1), (1, 0, 0), step_s=1)
    columns["lat"][600] += 0.01
    assert idle_minutes(columns) == [20]
    assert idle_minutes(track((4, 0, 1), (0.5, 0, 0), (4, 0, 1), (1, 0, 0))) == [4, 4]


def test_an_ignition_that_is_reported_only_when_it_changes():
    columns = track((1 / 6, 0, 1), (45 - 1 / 6, 0, np.nan), (1 / 6, 0, 0), (30, 0, np.nan))
    assert idle_minutes(columns) == [45]


def test_idling_across_midnight_goes_to_the_nearest_trip_and_a_stuck_ignition_to_nobody():
    spells = spells_of(track((45, 0, 1), (1, 0, 0), start="2024-05-14 23:30"))
    before = trips(("2024-05-14 20:00", "2024-05-14 21:00"))
    after = trips(("2024-05-15 00:20", "2024-05-15 01:00"), driver="rui")
    blind = trips(("2024-05-15 10:00", "2024-05-15 11:00"), driver="eva", vehicle="car")
    driven = pd.concat([before, after, blind.assign(has_ignition=False)])
    table = totals(find_episodes(driven, spells, HoursParams(), ZONE), driven)
    assert table["idling_s"].fillna(-1).to_dict() == {"ana": 0, "eva": -1, "rui": 2700}
    assert hours_of("idling", driven, spells, idling_s=3000) == []
    assert hours_of("idling", driven, spells_of(track((13 * 60, 0, 1), step_s=60))) == []
    alone = find_episodes(trips(), spells, HoursParams())
    assert alone["driver_id"].isna().tolist() == [True]
    assert totals(alone, trips()).empty


@pytest.mark.parametrize(
    "wrong", [{"idling_s": 5}, {"stint_s": np.nan}, {"night_to": time(22)}, {"work_days": ("x",)}]
)
def test_settings_have_bounds(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        HoursParams(**wrong)
