import io
import json
from datetime import UTC, datetime

import geopandas
import numpy as np
import pytest

from odograph.reading import ReadOptions, read_fixes, read_roster
from tests.reading import samples
from tests.reading.samples import (
    CSV,
    FILES,
    LAT,
    LON,
    TIME_S,
    N,
    assert_drive,
    lines,
    read,
    refusal,
)


@pytest.mark.parametrize("kind", FILES)
def test_each_format_gives_the_same_drive(kind):
    fixes, rejected, _ = read(FILES[kind], name="007.dat", default_timezone="UTC")
    assert_drive(fixes)
    assert set(fixes.vehicle_id) == {"007"}
    assert rejected.empty


def test_frames_geoparquet_and_geopackage_in_any_system(tmp_path):
    frame = samples.frame()
    points = geopandas.points_from_xy(frame.pop("lon"), frame.pop("lat"), crs=4326)
    projected = geopandas.GeoDataFrame(frame, geometry=points).to_crs(32633)
    for source in (samples.frame(), samples.frame().set_index("time"), projected):
        assert_drive(read(source)[0])
    for encoding in ("WKB", "geoarrow"):
        projected.to_parquet(file := io.BytesIO(), geometry_encoding=encoding)
        assert_drive(read(file)[0])
    projected.to_file(tmp_path / "drive.gpkg")
    assert_drive(read(tmp_path / "drive.gpkg")[0])
    table = frame.assign(x=projected.geometry.x, y=projected.geometry.y).to_csv()
    assert refusal(table).code == "crs_needed"
    assert_drive(read(table, crs="EPSG:32633")[0])


def test_porto_polylines():
    line = json.dumps(samples.LINE["coordinates"])
    rows = [f'1372636858620000589,7,{TIME_S[0]:.0f},False,"{line}"', '2,7,1715688157,False,"[]"']
    rows += ['3,7,1715688157,True,"[[1,2]]"']
    fixes, rejected, _ = read("\n".join(["TRIP_ID,TAXI_ID,TIMESTAMP,MISSING_DATA,POLYLINE", *rows]))
    assert_drive(fixes, speed=False)
    assert set(fixes.trip_id) == {"1372636858620000589"}
    assert dict(zip(rejected.row, rejected.reason, strict=True)) == {
        3: "missing_position",
        4: "unreliable_time",
    }


def test_headerless_tables():
    fixes = read(lines("", "1,{t},116.5,39.9", samples.PLAIN))[0]
    np.testing.assert_array_equal(fixes.time_s, TIME_S - 8 * 3600)
    assert_drive(read(lines("", "1,{t},{lon},{lat}"))[0], speed=False)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("lat,lon", "33°30'00\"S,70°15'W"),
        ("lat,lon", "33.5 S,W70.25"),
        ("lat,N/S,lon,E/W", "33.5,S,70.25,W"),
        ("lat,lon", "−33.5,−70.25°"),
        ("latitudeE7,longitudeE7", "-335000000,-702500000"),
        ("Coordinates", '"-33.5, -70.25"'),
        ("geom", "POINT (-70.25 -33.5)"),
        ("location", "POINT (-70.25 -33.5)"),
        ("lat_lon", "POINT (-33.5 -70.25)"),
        ("point", '"-33.5°, -70.25°"'),
        ("Latitude,Hemisphere,Longitude,Hemisphere", "33.5,S,70.25,W"),
        ("lat,N/S,lon,E/W", "3330.0006,S,07015.0006,W"),
        ("lat,lon", "3330.0006S,07015.0006W"),
        ("lat,lon", "-33500000,-70250000"),
        ("position_lat,position_long", "-399670568,-838115146"),
    ],
)
def test_spellings_of_a_position(header, cells):
    fixes = read(f"time,{header}\n" + f"2024-05-14T12:00:00Z,{cells}\n" * 3)[0]
    assert (fixes.lat[0], fixes.lon[0]) == pytest.approx((-33.5, -70.25), abs=2e-5)


def test_mapping_signals_and_defaults():
    text = lines("Wann;A;B;Tempo;Engine RPM", "{t};{lat};{lon};31.09;1,234")
    columns = {"time": "wann", "lat": "A", "lon": "B", "speed_mph": "Tempo"}
    fixes = read(text, columns=columns, signals=["engine rpm"], vehicle_type="van")[0]
    assert_drive(fixes)
    assert (fixes.signal_engine_rpm[0], fixes.vehicle_type[0]) == (1234, "van")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
def test_short_names_keep_their_letters(encoding):
    for letter in "üéñøßÅçã€°½ž":
        for name in (letter, f"<{letter}>?#", f"Jo{letter}o Pe{letter}a", letter * 4):
            assert set(read(CSV.replace("007", name).encode(encoding))[0].vehicle_id) == {name}


@pytest.mark.parametrize("name", ["Ş. Öztürk", "Łódź żółć", "Иванов Пётр", "京A 12345"])
def test_utf_8_is_never_taken_for_a_code_page(name):
    for text in (CSV.replace("007", name), f"{name}\n{CSV.replace('007', name)}"):
        assert set(read(text)[0].vehicle_id) == {name}


def test_letters_beyond_the_start_and_other_code_pages():
    late = CSV + f"{CSV.splitlines()[1]}\n" * 8_000 + CSV.splitlines()[1].replace("007", "Иван")
    assert set(read(late)[0].vehicle_id) == {"007", "Иван"}
    assert list(read(late.encode("cp1251"))[1].reason) == ["bad_encoding"]
    assert set(read(late.encode("cp1251"), encoding="cp1251")[0].vehicle_id) == {"007", "Иван"}
    assert "`encoding`" in read(CSV.replace("007", "Иван").encode("cp1251"))[2].notes[0]


def test_ascii_is_not_taken_for_a_code_page():
    text = lines("vehicle,time,lat,lon", "van-0,{t},{lat},{lon}", "%m/%d/%Y %I:%M:%S %p")
    assert not any("encoding" in note for note in read(text, timezone="UTC")[2].notes)


def test_zeros_after_the_last_row_are_padding():
    fixes, rejected, _ = read(CSV + "\0" * 4_096)
    assert_drive(fixes)
    assert rejected.empty


def test_utf_8_is_not_mistaken_for_a_code_page():
    assert set(read(CSV.replace(",13.4,", ",−13.4,"))[0].lon) == {-13.4}


def test_archive_members_stay_apart_and_failures_are_told():
    members = {
        "a/mon.gpx": samples.GPX,
        "b/mon.gpx": samples.GPX,
        "c.json": "{]",
        "README": "Hello",
    }
    fixes, rejected, layout = read(samples.zipped(members))
    assert fixes.vehicle_id.value_counts().to_dict() == {"a/mon": N, "b/mon": N}
    assert rejected[["source", "reason"]].values.tolist() == [
        ["drive.dat/c.json", "unreadable_member"]
    ]
    assert layout.format == "skipped"


def test_nmea_midnight_modes_and_checksums():
    place = "5230.0,N,01324.0,W"
    bodies = [f"GPGGA,235958,{place},1,8,1,0,M", f"GPRMC,235959,A,{place},0,0,140524,,,E"]
    bodies += [f"GPGGA,000001,{place},1,8,1,0,M", f"GPRMC,000002,V,{place},0,0,150524,,"]
    text = "\n".join(map(samples.sentence, bodies)) + f"\n$GPGGA,000003,{place},1,8,1,0,M*00"
    fixes, rejected, _ = read(text)
    assert list(fixes.time_s - 1715731200) == [-2, -1, 1]
    assert (list(fixes.dead_reckoning), fixes.lon[0]) == ([0, 1, 0], -13.4)
    assert list(rejected.reason) == ["invalid_fix", "bad_checksum"]


def test_nmea_without_a_lock_says_so():
    bodies = [f"GPRMC,08000{s},V,5230.0,N,01324.0,E,0,,140524,,,N" for s in range(3)]
    assert list(read("\n".join(map(samples.sentence, bodies)))[1].reason) == ["invalid_fix"] * 3


@pytest.mark.parametrize("addresses", [["", "High St", "1 High St, Ely, 12"], ["High St, 12"]])
@pytest.mark.parametrize("alarm_first", [True, False])
@pytest.mark.parametrize("end", ["", ","])
def test_traccars_unquoted_alarms_and_addresses_shift_no_cell(addresses, alarm_first, end):
    order = 1 if alarm_first else -1
    head = "deviceId,protocol,fixTime,latitude,longitude,address,accuracy,"
    rows = [head + ",".join(["alarm", "odometer", "driverUniqueId", "ignition"][::order])]
    for k, (time, lat) in enumerate(samples.points()):
        alarm = ["", "sos", "hardBraking,overspeed", "sos,tow,door"][k % 4]
        rest = ",".join([alarm, "81234", "ann", "true"][::order])
        rows.append(f"7,h02,{time},{lat},{LON},{addresses[k % len(addresses)]},4.0,{rest}")
    fixes = read("\n".join(row + end for row in rows))[0]
    assert_drive(fixes, speed=False)
    kept = fixes[["accuracy_m", "driver_id", "ignition"]].drop_duplicates()
    assert kept.to_numpy().tolist() == [[4, "ann", 1]]


def test_json_arrays_of_different_layouts_are_all_read():
    recent = [{"fix": {"ts": t, "latitude": lat, "longitude": LON}} for t, lat in samples.UNIX[4:]]
    body = {"history": samples.FIXES[:4], "recent": recent, "log": [{"text": "x" * 9000}]}
    assert_drive(read(json.dumps(body))[0].sort_values("time_s"), speed=False)
    nested = [{"vehicle": "7", "out": samples.FIXES[:4], "back": samples.FIXES[4:]}]
    assert_drive(read(json.dumps(nested))[0])


def test_tracks_without_times_say_so():
    kml = "<kml><Placemark><LineString><coordinates>1,2 3,4</coordinates>"
    kml += "</LineString></Placemark></kml>"
    for text in (kml, '<gpx><trk><trkseg><trkpt lat="1" lon="2"/></trkseg></trk></gpx>'):
        assert refusal(text).code == "no_times"


def test_samsara_ignition_and_python_nan():
    body = json.loads(FILES["samsara"])
    vehicle = body["data"][0]
    vehicle["gps"][0]["speedMilesPerHour"] = float("nan")
    vehicle["engineStates"] = [
        {"time": vehicle["gps"][i]["time"], "value": v} for i, v in ((0, "On"), (N - 1, "Off"))
    ]
    fixes = read(json.dumps(body))[0]
    assert list(fixes.ignition) == [1] * (N - 1) + [0]
    assert np.isnan(fixes.speed_mps[0])


def test_traccar_cut_off_and_week_year():
    head = "Valid,Time,Latitude,Longitude,Speed,Address,Attributes\n"
    row = f"true,{{}} 10:00:00,{LAT[0]},{LON},0 kn,,\n"
    text = head + row.format("2024-12-20") * 2 + row.format("2025-12-30")
    assert np.ptp(read(text, timezone="UTC")[0].time_s) == 10 * 86_400
    layout = read(head + row.format("2024-05-14") * 50_000, timezone="UTC")[2]
    assert "exactly 50,000 rows" in layout.notes[-1]


def test_roster():
    text = b"Vehicle;Driver;From;To\n007;Ann;01/03/2024;31/03/2024\n\n007;Bo;01/04/2024 08:00;\n"
    first, second = read_roster(io.BytesIO(text), timezone="Europe/Berlin")
    assert (str(first["start"]), str(first["end"])) == (
        "2024-02-29 23:00:00+00:00",
        "2024-03-31 22:00:00+00:00",
    )
    assert (second["vehicle_id"], second["driver_id"], second["end"]) == ("007", "Bo", None)
    with pytest.raises(ValueError, match="row 5"):
        read_roster(io.BytesIO(text + b"007;Cy;soon;\n"), timezone="UTC")


def test_a_workbook_s_times_keep_their_fractions_and_its_blank_rows_their_numbers():
    times = [datetime(2024, 5, 14, 12, 0, s, 250_000 * (s % 2), UTC) for s in range(4)]
    rows = [[time.replace(tzinfo=None), 48.1 + 1e-4 * n, 11.5] for n, time in enumerate(times)]
    rows[2:2] = [[], [rows[1][0], 0, 0]]
    content = samples.workbook({"Sheet1": [["time", "lat", "lon"], *rows]})
    (chunk,) = read_fixes(io.BytesIO(content), ReadOptions(timezone="UTC"))
    assert chunk.fixes["time_s"].to_pylist() == [time.timestamp() for time in times]
    assert chunk.rejected["row"].to_pylist() == [5]
