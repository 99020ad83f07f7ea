"""Columns whose names say nothing, or mislead."""

import json

import numpy as np
import pandas as pd
import pytest

from tests.reading.samples import (
    FIXES,
    LAT,
    LON,
    PLAIN,
    TIME_S,
    assert_drive,
    lines,
    points,
    read,
    refusal,
)


@pytest.mark.parametrize(
    ("head", "row", "spelling"),
    [
        ("Aika,Leveys,Pituus,Korkeus", "{t},{lat},{lon},34.1275", "%Y-%m-%dT%H:%M:%SZ"),
        ("Pvm;Klo;P;L", "{t};{lon};{lat}", "%d.%m.%Y;%H:%M:%S"),
        ("Logged,Where", '{t},"{lat}, {lon}"', PLAIN),
        ("Logged,Shape", "{t},POINT({lon} {lat})", PLAIN),
        ("lat,Pituus,UpdateUtc", "{lat},{lon},{t}", PLAIN),
        ("vehicle_position_latitude,vehicle_position_longitude,posTime", "{lat},{lon},{t}", PLAIN),
        ("", "{lat} {lon} 0 {t}", "%Y%m%d%H%M%S"),
        ("time,lonRaw,x,stopLat", "{t},{lon},1,{lat}", PLAIN),
        ("time,A,B", "{t},{lon}00E,{lat}00N", PLAIN),
        ("time,timestamp,lat,lon", "12,{t},{lat},{lon}", PLAIN),
        ("time,Logged,lat,lon", ",{t},{lat},{lon}", PLAIN),
        ("time,Logged,lat,lon", "2024-05-20 08:00:00,{t},{lat},{lon}", PLAIN),
        ("time,lat,long,lon", "{t},{lat},no,{lon}", PLAIN),
        ("time,location,Leveys,Pituus", "{t},High St,{lat},{lon}", PLAIN),
        ("time,lat,lon,latitude,longitude", "{t},,,{lat},{lon}", PLAIN),
    ],
)
def test_the_cells_show_the_time_and_the_position(head, row, spelling):
    assert_drive(read(lines(head, row, spelling), default_timezone="UTC")[0], speed=False)


def test_the_choice_is_shown_and_can_be_overruled():
    text = lines("Aika,A,B", "{t},{lat},{lon}")
    layout = read(text)[2]
    assert layout.columns == {"time": "Aika", "lat": "A", "lon": "B"}
    assert "'A' as `lat` and 'B' as `lon`" in layout.notes[0]
    assert set(read(text, columns={"lat": "B", "lon": "A"})[0].lat) == {LON}


def test_an_order_of_coordinates_that_nothing_shows_is_asked_for():
    error = refusal(
        lines("time,A,B", "{t},9.5214,{lat}").replace("52.5", "47.1")
    )  # Somalia, or Liechtenstein
    assert error.code == "ambiguous_columns"
    assert '{"lon": "A", "lat": "B"}' in error.detail


def test_only_what_is_missing_is_asked_for():
    assert "plainly the lat or lon." in refusal(lines("Aika,Polttoaine", "{t},41.25")).detail


@pytest.mark.parametrize("own", ["data.measured", "measured"])
@pytest.mark.parametrize("seed", range(5))
def test_a_fixs_own_time_beats_that_of_its_envelope(own, seed):
    arrived_s = TIME_S + np.random.default_rng(seed).integers(1, 14, len(TIME_S))
    columns = {"time": arrived_s, own: TIME_S, "data.lat": LAT, "data.lon": LON}
    assert_drive(read(json.dumps(pd.DataFrame(columns).to_dict("records")))[0], speed=False)


def test_geolife_is_in_utc_and_its_folders_are_people():
    head = (
        "Geolife trajectory\nWGS 84\nAltitude is in Feet\nReserved 3\n0,2,255,My Track,0,0,2,1\n0"
    )
    text = lines(head, "{lat},{lon},0,130,45426.5,{t}", "%Y-%m-%d,%H:%M:%S")
    fixes, rejected, _ = read(text, name="Data/007/Trajectory/20240514.plt")
    assert_drive(fixes, speed=False)
    assert (set(fixes.vehicle_id), len(rejected)) == ({"007"}, 0)


def keyed(fixes):
    return {f"-N{k}": fix for k, fix in enumerate(fixes)}


MAST = [{"location": {"latitude": 50, "longitude": 10}, "time": FIXES[0]["time"]}] * 2


@pytest.mark.parametrize(
    "body",
    [
        {"locations": keyed(FIXES)},
        {name: [fix[name] for fix in FIXES] for name in FIXES[0]},
        {name: keyed(fix[name] for fix in FIXES) for name in FIXES[0]},
        [FIXES[:5], FIXES[5:]],
        [fix | {"heard_by": MAST} for fix in FIXES],
        [FIXES[0] | {"points": FIXES}],
        [fix | {"speed": 0, "time": FIXES[0]["time"], "seen": fix["time"]} for fix in FIXES],
        [fix | {"lat": 0, "lon": 0, "gps_lat": fix["lat"], "gps_lon": LON} for fix in FIXES],
    ],
)
def test_the_fixes_are_found_among_what_merely_looks_like_them(body):
    assert_drive(read(json.dumps(body))[0])


def test_a_time_in_parts_and_an_accelerometer_s_x_and_y():
    head = "year,month,day,hour,minute,second,x,y,north,east"
    text = lines(head, "{t},0.0312,-0.1,{lat},{lon}", "%Y,%-m,%-d,%-H,%-M,%-S")
    assert_drive(read(text, timezone="UTC")[0], speed=False)


@pytest.mark.parametrize("name", ["participantCode", "driver", "Plaka"])
def test_people_far_apart_who_take_turns_are_two_vehicles(name):
    rows = [
        f"{who},{t},{lat + k},{LON + lat % 1}"
        for t, lat in points() * 2
        for k, who in enumerate("ab")
    ]
    fixes = read("\n".join([f"{name},Tarih,Enlem,Boylam", *rows]))[0]
    assert fixes.groupby("vehicle_id").lat.min().to_dict() == {"a": 52.5, "b": 53.5}


@pytest.mark.parametrize(
    ("head", "row", "columns"),
    [
        ("id,time,place", "7,{t},POINT({lat} {lon})", {"lat_lon": "place"}),
        ("imei,time,lat,lon", "3.52094E+14,{t},{lat},{lon}", {"vehicle_id": "imei"}),
        ("time,lat,lon", "{t},-73.9,41.{lat:.0f}", {"lat": "lon", "lon": "lat"}),
    ],
)
def test_following_the_advice_of_a_refusal_reads_the_file(head, row, columns):
    text = lines(head, row).replace("52.5", "41.8")
    assert json.dumps(columns) in refusal(text).detail
    assert read(text, columns=columns)[0].lat.between(41, 42).all()


@pytest.mark.parametrize("point", ["POINT({lat} 4.9)", "SRID=4326;POINT ({lat} 4.9)"])
def test_points_that_are_on_land_only_with_the_latitude_first_are_asked_about(point):
    text = lines("time,geom", "{t}," + point)
    error = refusal(text)
    assert (error.code, '{"lat_lon": "geom"}' in error.detail) == ("swapped_coordinates", True)
    assert set(read(text, columns={"lat_lon": "geom"})[0].lon) == {4.9}
    assert set(read(text, columns={"lon_lat": "geom"})[0].lat) == {4.9}
