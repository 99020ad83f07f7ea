import gzip

import numpy as np
import pandas as pd
import pytest

import odograph
from odograph.errors import InputError
from odograph.geo import distances_m
from odograph.weather import VARIABLES, Weather, read_weather, table
from tests.slicing.drives import START_S, drive

NOON_S = 1_715_688_000  # 2024-05-14T12:00Z


def read(tmp_path, content, **options):
    (tmp_path / "weather").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_weather(tmp_path / "weather", **options)


@pytest.mark.parametrize("centre", [(45, 7), (-17, 180), (89.5, 0)])
@pytest.mark.parametrize("places", [1, 8, 150])
def test_the_join_is_the_nearest_place_then_the_nearest_time(centre, places):
    rng = np.random.default_rng(places)
    spots = rng.uniform(-0.5, 0.5, (places, 2)) + centre
    reports = pd.DataFrame(spots[rng.integers(places, size=200)], columns=["lat", "lon"])
    reports["time_s"] = rng.uniform(0, 300_000, 200)
    reports[list(VARIABLES)] = np.where(rng.random((200, 4)) < 0.3, np.nan, rng.random((200, 4)))
    time_s, (lat, lon) = rng.uniform(-2e4, 3.2e5, 60), (rng.uniform(-0.5, 0.5, (60, 2)) + centre).T
    found = Weather(reports).at(time_s, lat, lon)
    for name in VARIABLES:
        known, expected = reports.dropna(subset=name), []
        for query in range(60):
            away_m = distances_m(lat[query], lon[query], known.lat, known.lon)
            pairs = zip(away_m, abs(known.time_s - time_s[query]), known[name], strict=True)
            near = [pair for pair in pairs if pair[0] <= 50_000 and pair[1] <= 5400]
            expected.append(min(near)[2] if near else np.nan)
        np.testing.assert_allclose(found[name], expected, rtol=1e-6)
    assert 0 < found.notna().mean(axis=None) < 1


def test_slices_get_a_row_each():
    given = {"time": [START_S], "lat": [45.1], "lon": [7.0], "temperature_c": [12.5]}
    weather, slices = (
        read_weather(pd.DataFrame(given)),
        odograph.slices(drive(range(40), range(40))),
    )
    assert weather.join(slices).temperature_c.tolist() == [12.5] * 3
    assert weather.join(slices, max_distance_m=1000).isna().all(axis=None)
    assert weather.join(slices.take([])).shape == (0, 4)


def test_units_spellings_and_a_local_clock(tmp_path):
    text = (
        "Time;Latitude;Longitude;Temp (°F);Wind speed (km/h);precip_in;WDIR;Station\r\n"
        "2024-05-14 15:00;37,98;23,73;68;36;0,1;270;Αθήνα\r\n"
    )
    for content in (text.encode("utf-8-sig"), gzip.compress(text.encode())):
        row = read(tmp_path, content, timezone="Europe/Athens").observations.iloc[0]
        assert row.tolist() == pytest.approx([NOON_S, 37.98, 23.73, 2.54, 20, 10, 270], abs=1e-6)


@pytest.mark.parametrize(
    "time", [NOON_S, "2024-05-14T14:00+02:00", pd.Timestamp(NOON_S, unit="s", tz="Asia/Tokyo")]
)
def test_parquet_with_any_kind_of_time(tmp_path, time):
    frame = pd.DataFrame({"time": [time], "lat": 1.0, "lon": 350.0, "rain_mm": 0.0, "note": "x"})
    row = read(tmp_path, frame.to_parquet()).observations.iloc[0]
    assert row.dropna().tolist() == [NOON_S, 1, -10, 0]


def test_every_row_is_accounted_for(tmp_path):
    weather = read(
        tmp_path,
        "time,lat,lon,temperature_c,wind_speed_mps\n"
        "2024-05-14T12:00Z,1,2,10,3\n2024-05-14T12:00Z,1,2,11,\n"
        "soon,1,2,10,3\n2024-05-14T12:00Z,91,2,10,3\n2024-05-14T13:00Z,1,2,999.9,calm\nshort,row\n",
    )
    assert weather.observations.iloc[0].dropna().tolist() == [NOON_S, 1, 2, 11, 3]
    assert (len(weather.observations), weather.duplicates) == (1, 1)
    assert weather.rejected == {"bad_time": 2, "bad_position": 1, "no_values": 1}


def test_a_header_alone_is_no_weather(tmp_path):
    assert read(tmp_path, "time,lat,lon,temp_c\n").at(0, 0, 0).isna().all(axis=None)


@pytest.mark.parametrize(
    ("content", "options", "code"),
    [
        ("", {}, "empty_file"),
        ("time,lat,lon,humidity\n", {}, "columns_missing"),
        ("time,lat,lon,wind_speed\n", {}, "unit_needed"),
        ("time,lat,lon,temp_c\n2024-05-14 12:00,1,2,3\n", {}, "timezone_needed"),
        ("time,lat,lon,temp_c\n2024-05-14,1,2,3\n", {"timezone": "Mars"}, "bad_option"),
        (b"PAR1 and nothing", {}, "damaged_file"),
        (gzip.compress(b"time,lat,lon,temp_c\n")[:-9], {}, "damaged_file"),
        ("time,lat,lon,temp_c\n" + "1,1,2,3\n" * 11, {}, "too_large"),
    ],
)
def test_what_cannot_be_read_says_what_to_change(tmp_path, monkeypatch, content, options, code):
    monkeypatch.setattr(table, "MAX_ROWS", 10)
    with pytest.raises(InputError) as refusal:
        read(tmp_path, content, **options)
    assert refusal.value.code == code


def test_the_option_that_an_unclear_date_asks_for_exists(tmp_path):
    text = "time,lat,lon,temperature_c\n01/02/2024 12:00,52,13,4\n"
    with pytest.raises(InputError, match="`date_order`"):
        read(tmp_path, text, timezone="UTC")
    weather = read(tmp_path, text, timezone="UTC", date_order="dmy")
    assert list(weather.observations.time_s) == [pd.Timestamp("2024-02-01T12:00Z").timestamp()]


@pytest.mark.parametrize("time", ["45426.5", "12:00"])
def test_a_time_without_a_date_says_what_to_change_in_the_file(tmp_path, time):
    with pytest.raises(InputError, match=f"row 2: '{time}' is not a date. Write times like"):
        read(tmp_path, f"time,lat,lon,temperature_c\n{time},52,13,4\n", timezone="UTC")
