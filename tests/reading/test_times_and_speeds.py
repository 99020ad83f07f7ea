import re
import time
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from odograph.reading import check_fix
from odograph.reading.fixes.rules import ROLLOVER_S
from tests.reading.samples import (
    KMH,
    KNOTS,
    LAT,
    MPH,
    MPS,
    PLAIN,
    TIME_S,
    assert_drive,
    lines,
    read,
    refusal,
)


def table(times):
    return "time,lat,lon\n" + "".join(f"{t},52.5,13.4\n" for t in times)


@pytest.mark.parametrize(
    "text",
    [
        *("2024-05-14T14:02:37.2+0200", "14.05.2024 14:02:37.2", "5/14/2024 2:02:37.2 PM"),
        *("14-May-24 14:02:37.2", "Tue May 14 14:02:37.2 CEST 2024", "14 mai 2024 14:02:37.200"),
        *("Tue May 14 2024 13:02:37.2 GMT+0100", "20240514T120237.2Z", "2024/05/14 07:02:37.2 -05"),
        *("1715688157.2", "1715688157200", "2024-05-14T12:02:37.2000000Z", "14:02:37.2 14/05/2024"),
    ],
)
def test_spellings_of_a_time(text):
    assert list(read(table([text]), timezone="Europe/Berlin")[0].time_s) == [1715688157.2]


@pytest.mark.parametrize(
    ("text", "option", "value"),
    [
        ("2024-05-14 12:00:00", "timezone", "UTC"),
        ("01/02/2024 12:00:00Z", "date_order", "dmy"),
        ("12:00:00Z", "date", "2024-05-14"),
        ("120", "start_time", "2024-05-14T12:00Z"),
        ("737380952", "start_time", "2001-01-01T00:00Z"),
    ],
)
def test_an_ambiguity_names_row_value_and_option(text, option, value):
    detail = refusal(table([text])).detail
    assert all(part in detail for part in ("row 2", text, f"`{option}`"))
    assert len(read(table([text, text.replace("2", "1", 1)]), **{option: value})[0]) >= 1


def test_a_late_date_settles_the_order_for_every_chunk():
    fixes = read(table(["01/02/2024 12:00:00"] * 30_000 + ["13/02/2024 12:00:00"]), timezone="UTC")[
        0
    ]
    assert (len(fixes), np.ptp(fixes.time_s)) == (30_001, 12 * 86_400)


def local_drive(start, minutes, step=1):
    utc = pd.date_range(start, periods=minutes, freq="min", tz="UTC")[::step]
    return table(utc.tz_convert("Europe/Berlin").strftime(PLAIN)), [t.timestamp() for t in utc]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("start", "minutes"),
    [
        ("2024-03-31 00:50", 21),
        ("2024-10-26 23:30", 200),
        ("2024-10-27 00:50", 21),
        ("2024-10-26 23:55", 20),
        ("2024-10-27 01:50", 20),
    ],
)
def test_row_order_resolves_daylight_saving(start, minutes, step):
    text, expected = local_drive(start, minutes, step)
    assert sorted(read(text, timezone="Europe/Berlin")[0].time_s) == sorted(expected)


def test_an_unresolved_or_skipped_hour_is_reported():
    text, expected = local_drive("2024-10-27 01:20", 10)
    assert list(read(text, timezone="Europe/Berlin")[1].reason) == ["ambiguous_time"] * 10
    assert list(read(text, timezone="Europe/Berlin", repeated_hour="second")[0].time_s) == expected
    assert (
        read(table(["2024-03-31 02:30:00"]), timezone="Europe/Berlin")[1].reason[0]
        == "nonexistent_time"
    )


def test_week_rollover():
    now = float(int(time.time()) - 60)
    old = table([now - ROLLOVER_S])
    assert refusal(old).code == "week_rollover"
    assert read(old, week_rollover="correct")[0].time_s[0] == now
    assert read(old, week_rollover="keep")[0].time_s[0] == now - ROLLOVER_S
    assert list(read(table([TIME_S[0], TIME_S[1] - ROLLOVER_S]))[0].time_s) == list(TIME_S[:2])
    assert check_fix(now - ROLLOVER_S, 51.5, 0.0, now_s=now) == (now, None)
    assert check_fix(now + 1e8, 51.5, 0.0, now_s=now)[1] == "future_time"
    assert check_fix(now, 0.0, 0.0, now_s=now)[1] == "zero_position"


def with_speed(header, speed):
    return lines(f"time,lat,lon,{header}", f"{{t}},{{lat}},{{lon}},{speed}")


@pytest.mark.parametrize(
    ("unit", "speed"), [("kmh", KMH), ("mph", MPH), ("knots", KNOTS), ("mps", MPS)]
)
def test_positions_show_an_unlabelled_unit(unit, speed):
    fixes, _, layout = read(with_speed("speed", speed))
    assert_drive(fixes)
    assert layout.speed_unit == unit


def test_trips_that_overlap_in_time_do_not_mislead_about_the_unit():
    seconds = np.tile(np.arange(40), 2)
    east = seconds * 11.1 / 67_700 + np.repeat([0, 0.0015], 40)
    frame = pd.DataFrame({"time": TIME_S[0] + seconds, "lat": 52.5, "lon": east, "speed": 40})
    assert read(frame.assign(trip_id=np.repeat(["A", "B"], 40)))[2].speed_unit == "kmh"


@pytest.mark.parametrize("header", ["Speed (GPS)(km/h)", "GPS Speed (Kilometers/hour)"])
def test_a_unit_may_stand_in_any_brackets(header):
    assert_drive(read(with_speed(header, KMH))[0])
    assert not any("no unit" in note for note in read(with_speed(header, KMH))[2].notes)


@pytest.mark.parametrize(
    ("head", "spelling", "options"),
    [
        ("DATE,TIME", "%y%m%d,%H%M%S", {"date_order": "ymd"}),
        ("DATE,TIME", "%d%m%y,%H%M%S.00", {"date_order": "dmy"}),
        ("DATE,TIME", "%m%d%y,%H%M%S", {}),
        ("DATE,TIME", "%Y%m%d,%H%M%S", {}),
        ("DATE,TIME", "%d%m%Y,%H:%M:%S", {}),
        ("TIME", "%y%m%d%H%M%S", {"date_order": "ymd"}),
        ("TIME", "%H%M%S", {"date": "2024-05-14"}),
    ],
)
def test_dates_and_times_without_separators(head, spelling, options):
    text = lines(f"{head},lat,lon", "{t},{lat},{lon}", spelling)
    assert_drive(read(text, timezone="UTC", **options)[0], speed=False)
    for option in options:
        detail = refusal(text, timezone="UTC").detail
        assert f"`{option}`" in detail
        assert "`time_unit`" not in detail


def test_elapsed_time_counts_from_the_start_and_never_from_1970():
    rows = [f"{15 * k},{lat},13.4" for k, lat in enumerate(LAT)]
    text = "\n".join(["Time (sec),lat,lon", *rows])
    assert refusal(text).code == "start_time_needed"
    assert_drive(read(text, start_time="2024-05-14T12:02:37Z")[0], speed=False)
    titled = f"# StartTime = 05/14/2024 02:02:37.0000 PM\n{text}"
    assert_drive(read(titled, timezone="Europe/Berlin")[0], speed=False)
    stopwatch = re.sub(r"(?m)^\d+(?=,)", lambda s: str(timedelta(seconds=int(s[0]))), titled)
    assert_drive(read(stopwatch.replace(" (sec)", ""), timezone="+02:00")[0], speed=False)
    assert refusal(titled).code == "timezone_needed"


def test_a_spreadsheets_day_numbers_are_read():
    days = 25_569 + TIME_S / 86_400
    assert list(read(table(days), timezone="UTC")[0].time_s) == list(TIME_S)


def test_a_wrong_unit_is_doubted():
    fixes, _, layout = read(with_speed("speed", MPS), speed_unit="knots")
    note = layout.notes[-1]
    assert "speed_mps" not in fixes
    assert "about half" in note
    assert "m/s" in note
    assert "delete this upload before" in note
    for wrong in (with_speed("speed_mph", KMH), with_speed("speed_kmh", 0)):
        fixes, _, layout = read(wrong)
        assert "speed_mps" not in fixes
        assert "from the positions" in layout.notes[-1]


@pytest.mark.parametrize(
    "time", ["1.71568E+12", "1.72E+09", '"1,71568E+18"', "2.02405E+13", "1715680000000"]
)
def test_times_that_a_spreadsheet_rounded_are_refused_as_such(time):
    assert "spreadsheet rounded" in refusal(lines("time,lat,lon", time + ",{lat},{lon}")).detail


def test_scientific_times_with_all_their_digits_are_read():
    rows = (f"{t:.9E},{lat},13.4" for t, lat in zip(TIME_S, LAT, strict=True))
    assert_drive(read("\n".join(["time,lat,lon", *rows]))[0], speed=False)


def test_each_row_is_read_in_the_zone_that_it_names():
    hours = {"Europe/Berlin": 2, "America/New_York": -4, "UTC+05:30": 5.5, "PDT": -7, "-3": -3}
    hours |= {"UTC": 0, "9": 9, "+0100": 1, "Asia/Tokyo": 9, "CEST": 2}
    rows = [f"{k},2024-05-14 12:00:00,{zone},52,13" for k, zone in enumerate([*hours, "Mars"])]
    text = "\n".join(["Vehicle,Time,Time Zone,Lat,Lon", *rows])
    fixes, rejected, _ = read(text, default_timezone="Asia/Dubai")
    assert ((1715688000 - fixes.time_s) / 3600).tolist() == list(hours.values())
    assert rejected.reason.tolist() == ["bad_time"]
    assert read(text, timezone="UTC")[0].time_s.tolist() == [*fixes.time_s, 1715688000]


def test_a_zone_column_resolves_the_repeated_hour_by_row_order():
    clocks = ["01:55", "02:00", "02:30", "02:59", "02:01", "02:30", "03:00"]
    rows = [f"2024-10-27 {clock}:00,Europe/Berlin,52,13" for clock in clocks]
    time_s = read("\n".join(["time,tz,lat,lon", *rows]))[0].time_s
    assert (np.diff(np.sort(time_s)) / 60).tolist() == [5, 30, 29, 2, 29, 30]


@pytest.mark.parametrize("zone", ["IST", "-300", "(UTC+01:00) Amsterdam"])
def test_an_unclear_zone_in_a_column_is_named(zone):
    text = lines("time,timezone,lat,lon", f"{{t}},{zone},{{lat}},{{lon}}", "%Y-%m-%d %H:%M:%S")
    assert repr(zone) in refusal(text, default_timezone="UTC").detail


@pytest.mark.parametrize(
    ("head", "spelling"),
    [
        ("LOCAL DATE,LOCAL TIME,UTC DATE,UTC TIME", "2024/05/15,01:%M:%S,%Y/%m/%d,%H:%M:%S"),
        ("Date,Time,Date (UTC),Time (UTC)", "2024/05/15,01:%M:%S,%Y/%m/%d,%H:%M:%S"),
        ("Time,timestamp_utc", "2024-05-15 01:%M:%S,%Y-%m-%d %H:%M:%S"),
        ("Time (UTC),Time Zone", "%Y-%m-%d %H:%M:%S,Asia/Tokyo"),
        ("Time,Time Zone", "%Y-%m-%dT%H:%M:%SZ,Asia/Tokyo"),
    ],
)
def test_utc_comes_before_local_time(head, spelling):
    text = lines(f"{head},lat,lon", "{t},{lat},{lon}", spelling)
    assert_drive(read(text, default_timezone="Europe/Berlin")[0], speed=False)
