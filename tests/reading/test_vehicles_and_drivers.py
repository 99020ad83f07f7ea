import io
import json

import numpy as np
import pandas as pd
import pytest

from odograph.reading import read_roster
from tests.cutting.drives import itinerary
from tests.reading.samples import lines, read, refusal


def two_vehicles(header, fixes=30):
    step = np.tile(np.arange(fixes), 2)
    columns = {header: np.repeat(["A", "B"], fixes), "time": 1715688157 + 3 * step}
    return pd.DataFrame(columns | {"lat": np.repeat([52.5, 52.52], fixes), "lon": step / 2000})


@pytest.mark.parametrize(
    "header",
    ["Unit", "Object", "Vehicle Reg", "Fleet Number", "Call Sign", "Tracker IMEI", "Asset No."],
)
def test_usual_names_for_a_vehicle(header):
    assert set(read(two_vehicles(header).to_csv(index=False))[0].vehicle_id) == {"A", "B"}


def test_a_unit_of_measurement_is_no_vehicle():
    text = lines("time,lat,lon,speed,unit", "{t},{lat},{lon},50,km/h")
    assert set(read(text, vehicle_id="van")[0].vehicle_id) == {"van"}


@pytest.mark.parametrize("fixes", [30, 120_000])
def test_several_places_at_once_need_a_vehicle_column(fixes):
    frame = two_vehicles("Wagon", fixes).assign(shift="early")
    text = frame.to_csv(index=False)
    found, _, layout = read(text)
    assert (set(found.vehicle_id), layout.columns["vehicle_id"]) == ({"A", "B"}, "Wagon")
    error = refusal(text, vehicle_id="van")
    assert (error.code, "'Wagon'" in error.detail) == ("ambiguous_vehicles", True)
    assert refusal(frame.drop(columns="Wagon")).code == "ambiguous_vehicles"


@pytest.mark.parametrize("header", ["uid", "user", "Participant"])
def test_two_people_on_different_days_are_two_vehicles(header):
    frame = two_vehicles(header)
    frame.loc[30:, "time"] += 86_400
    assert set(read(frame)[0].vehicle_id) == {"A", "B"}


def test_two_devices_that_seldom_report_are_two_vehicles():
    frame = two_vehicles("phone model")
    frame["time"] = 1715688157 + 300 * np.r_[0:60:2, 1:60:2]
    assert set(read(frame)[0].vehicle_id) == {"A", "B"}


def test_a_model_name_gives_way_to_the_column_that_parts_the_tracks():
    assert set(read(two_vehicles("Wagon").assign(device="iPhone"))[0].vehicle_id) == {"A", "B"}


def test_cell_tower_fixes_are_not_a_second_vehicle():
    frame = two_vehicles("origin").assign(accuracy=np.repeat([5, 1500], 30))
    assert set(read(frame, name="van")[0].vehicle_id) == {"van"}


@pytest.mark.parametrize(
    "columns",
    [
        {"name": np.repeat(["High St", "Mill Rd", "Ely Rd"], 10)},
        {"uid": np.arange(30)},
        {"bus": 12 + np.arange(30) / 32},
        {"trip": 40 * np.arange(30), "driver": 1000.25 + np.arange(30)},
    ],
)
def test_streets_row_numbers_and_measurements_are_no_ids(columns):
    fixes = read(two_vehicles("x")[:30].drop(columns="x").assign(**columns), name="van")[0]
    assert set(fixes.vehicle_id) == {"van"}
    assert fixes[["trip_id", "driver_id"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("names", "vehicles"),
    [("ab", {"a", "b"}), ("aa", {"a 1", "a 2"}), (["", ""], {"drive 1", "drive 2"})],
)
def test_simultaneous_gpx_tracks_are_vehicles(names, vehicles):
    point = '<trkpt lat="{0.lat}" lon="{0.lon}"><time>{0.time}</time></trkpt>'
    tracks = (
        f"<trk><name>{name}</name><trkseg>{''.join(map(point.format, rows.itertuples()))}"
        "</trkseg></trk>"
        for name, (_, rows) in zip(names, two_vehicles("v").groupby("v"), strict=True)
    )
    text = f"<gpx>{''.join(tracks)}</gpx>"
    assert set(read(text)[0].vehicle_id) == vehicles
    assert "Leave out `vehicle_id`" in refusal(text, vehicle_id="van").detail


@pytest.mark.parametrize(
    ("shape", "vehicles"),
    [
        (lambda a, b: {"A": a, "B": b}, {"A", "B"}),
        (lambda a, b: {"cars": {"A": {"log": a}, "B": {"log": b}}}, {"A", "B"}),
        (lambda a, b: {"1": {"plate": "A", "log": a}, "2": {"plate": "B", "log": b}}, {"A", "B"}),
        (
            lambda a, b: {"2024-05-14": a, "2024-05-15": [f | {"time": 1.7158e9} for f in a]},
            {"drive"},
        ),
    ],
)
def test_json_arrays_under_keys_are_all_read(shape, vehicles):
    rows = two_vehicles("v").drop(columns="v").to_dict("records")
    fixes = read(json.dumps(shape(rows[:30], rows[30:])))[0]
    assert (len(fixes), set(fixes.vehicle_id)) == (60, vehicles)


def test_position_jumps_are_not_a_second_vehicle_and_unused_columns_are_noted():
    frame = two_vehicles("Wagon", 1000)[:1000]
    frame.loc[::10, "lat"] += 1
    fixes, _, layout = read(frame.to_csv(index=False))
    assert len(fixes) == 1000
    assert "Columns not used: 'Wagon'." in layout.notes


def driver_read(text, header="Driver"):
    return read(lines(f"{header},time,lat,lon", text + ",{t},{lat},{lon}"))[0].driver_id


@pytest.mark.parametrize(
    "text",
    ["No Driver", "UNKNOWN", "Unassigned", "-----", "000000000000", "00-00-00", "<Unknown driver>"],
)
def test_placeholders_are_no_driver(text):
    assert driver_read(text).isna().all()


def test_real_drivers_are_kept():
    for text in ("Noah", "0", "007", "Na", "0000000000000A01"):
        assert set(driver_read(text)) == {text}
    assert driver_read("0", "iButton").isna().all()


def test_a_roster_leaves_out_placeholders():
    text = b"vehicle,driver,from\na,Ann,2024-05-14\nb,Unassigned,2024-05-14\n"
    assert [row["driver_id"] for row in read_roster(io.BytesIO(text), timezone="UTC")] == ["Ann"]


def test_two_loggers_on_neighbouring_streets_are_two_vehicles_with_their_own_speeds():
    one = itinerary((600, 11), speed=39.6, run=1).drop(columns="vehicle_id")
    other = one.assign(run=2, lat=one.lat + 0.001, time=one.time + pd.Timedelta(seconds=2))
    fixes, _, layout = read(pd.concat([one, other]))
    assert (set(fixes.vehicle_id), layout.speed_unit) == ({"1", "2"}, "kmh")


def test_a_tracker_that_falls_back_on_a_mast_is_one_vehicle():
    drive = itinerary((600, 11)).drop(columns="vehicle_id")
    drive.loc[::2, ["lat", "lon"]] = 48.13, 11.55
    said = drive.assign(how=np.where(drive.index % 2, "GPS", "cell"))
    assert list(read(said)[1].reason) == ["invalid_fix"] * 61
    assert '{"vehicle_id": null}' in refusal(drive).detail
    assert len(read(drive, columns={"vehicle_id": None})[0]) == len(drive)


def northward(box, every_s, lon):
    seconds = np.arange(0, 900, every_s)
    columns = {"time": 1715688157 + seconds, "lat": 48.1 + seconds / 9000, "lon": lon}
    return pd.DataFrame(columns | {"box": box})


@pytest.mark.parametrize("trip", [{}, {"trip": 1}])
@pytest.mark.parametrize("rates_s", [(5, 5), (5, 60), (1, 90)])
def test_two_devices_are_two_vehicles_at_any_rates_and_within_one_trip(rates_s, trip):
    frame = pd.concat([northward("A", rates_s[0], 11.5), northward("B", rates_s[1], 11.7)])
    assert set(read(frame.assign(**trip))[0].vehicle_id) == {"A", "B"}


@pytest.mark.parametrize("trip", [{}, {"trip": 1}, {"trip": np.arange(180) // 60}])
@pytest.mark.parametrize("noise", ["mast", "scatter", "offset", "unmarked"])
def test_a_trackers_wild_fixes_are_no_second_vehicle(noise, trip):
    frame = northward("A", 5, 11.5).assign(**trip)
    wild = frame.index % 15 == 7
    frame.loc[wild, "box"] = "B"
    if noise == "mast":
        frame.loc[wild, ["lat", "lon"]] = 48.1, 11.7
    elif noise == "scatter":
        frame.loc[wild, "lon"] = np.random.default_rng(0).normal(11.7, 0.02, wild.sum())
    elif noise == "offset":
        frame.loc[wild, "lon"] = 11.52
    else:
        frame.loc[wild, "lon"], frame["box"] = 11.6, frame.index % 20
    assert set(read(frame, name="van")[0].vehicle_id) == {"van"}


@pytest.mark.parametrize("box", [np.arange(180) % 5 == 0, np.arange(180) % 23])
def test_a_trip_that_often_falls_back_on_a_mast_is_one_vehicle(box):
    frame = northward(box, 5, 11.5).assign(trip=1)
    frame.loc[::5, ["lat", "lon"]] = 48.1, 11.55
    assert set(read(frame, name="van")[0].vehicle_id) == {"van"}
