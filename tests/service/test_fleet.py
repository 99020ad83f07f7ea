import pandas as pd
import pytest

from tests.cutting.drives import itinerary

# Trips start at 08:00, 10:00 and 12:00.
DAY = itinerary((600, 12), (6600, 0), (600, -12), (6600, 0), (600, 12), interval_s=10)


def drivers(fleet):
    return [trip["driver_id"] for trip in fleet.items("/v1/trajectories")]


def entry(driver_id, start, end=None):
    times = {"start": f"2024-05-14T{start}Z", "end": end and f"2024-05-14T{end}Z"}
    return {"vehicle_id": "van", "driver_id": driver_id, **times}


def assign(fleet, *entries, **params):
    return fleet.post("/v1/roster", json={"items": entries}, params=params)


def test_the_roster_says_who_drove_and_correcting_it_moves_the_trips(fleet):
    fleet.result(assign(fleet, entry("A", "07:00:00", "09:00:00")))
    fleet.upload(DAY)
    assert drivers(fleet) == ["A", "van", "van"]
    fleet.result(assign(fleet, entry("B", "07:00:00"), entry("C", "09:30:00", "11:00:00")))
    assert drivers(fleet) == ["B", "C", "B"]
    fleet.result(fleet.delete(f"/v1/roster/{fleet.items('/v1/roster')[1]['id']}"))
    assert [(d["driver_id"], d["trajectories"]) for d in fleet.items("/v1/drivers")] == [("B", 3)]
    fleet.result(assign(fleet, replace=True))
    assert drivers(fleet) == ["van"] * 3


def test_a_roster_can_be_a_table(fleet):
    fleet.upload(DAY)
    fleet.result(fleet.patch("/v1/vehicles/van", json={"name": "Blue Škoda", "team": "North"}))
    table = "Vehicle;Driver;From;To\nblue škoda;A;14.05.2024 11:30;\nbus;B;14.05.2024 11:30;\n"
    fleet.upload(table, "/v1/roster", timezone="Europe/Berlin")
    assert drivers(fleet) == ["van", "A", "A"]
    listed = [(one["vehicle_id"], one["has_trips"]) for one in fleet.items("/v1/roster")]
    assert listed == [("bus", False), ("van", True)]
    key = {"name": "x", "scopes": ["read"]}
    for known, reply in (
        ("A", fleet.post("/v1/people", json={"name": "x", "role": "driver", "driver_id": "a"})),
        ("A", fleet.post("/v1/keys", json=key | {"driver_id": "A "})),
        ("North", fleet.post("/v1/keys", json=key | {"team": "NORTH"})),
        ("North", fleet.patch("/v1/drivers/A", json={"team": "north "})),
        ("North", fleet.patch("/v1/vehicles/bus", json={"team": "north"})),
    ):
        assert f"there is '{known}'" in reply.json()["detail"]
    assert fleet.post("/v1/keys", json=key | {"team": "South"}).status_code == 201
    fleet.result(fleet.patch("/v1/vehicles/bus", json={"name": "Blue Škoda"}))
    unclear = entry("A", "09:00:00") | {"vehicle_id": "Blue Škoda"}
    assert assign(fleet, unclear).json()["code"] == "ambiguous_vehicle"


@pytest.mark.parametrize(
    "entries",
    [[entry("A", "09:00:00", "08:00:00")], [entry("A", "09:00:00"), entry("B", "09:00:00")]],
)
def test_a_roster_that_contradicts_itself_is_refused(fleet, entries):
    refusal = assign(fleet, *entries).json()
    assert refusal["code"] == "bad_roster"
    assert "2024-05-14 09:00 (UTC)" in refusal["detail"]
    assert fleet.items("/v1/roster") == []


def test_late_fixes_join_the_first_drivers_trip_and_leave_the_second_alone(fleet):
    hour = DAY.time.dt.hour
    day = DAY.assign(driver_id=hour.map({8: "A", 10: "B"}))[hour < 12]
    late = day.time.between("2024-05-14T08:03Z", "2024-05-14T08:06Z")
    fleet.upload(day[~late])
    first, second = fleet.items("/v1/trajectories")
    fleet.upload(day[late].drop(columns="driver_id"))
    grown, same = fleet.items("/v1/trajectories")
    assert (grown["id"], grown["driver_id"]) == (first["id"], "A")
    assert grown["fixes"] == first["fixes"] + late.sum()
    assert same == second


def test_two_ids_of_one_vehicle_merge_for_past_and_future_fixes(fleet):
    fleet.upload(pd.concat([DAY[:30], DAY[30:900].assign(vehicle_id="imei")]))
    assert len(drivers(fleet)) == 3
    fleet.result(fleet.post("/v1/vehicles/van/merge", json={"other_id": "imei"}))
    fleet.upload(DAY[900:].assign(vehicle_id="imei"))
    trips = fleet.items("/v1/trajectories")
    assert [(t["vehicle_id"], t["driver_id"], t["fixes"]) for t in trips] == [
        ("van", "van", 61)
    ] * 3
    assert fleet.post("/v1/vehicles/imei/merge", json={"other_id": "van"}).status_code == 409


def test_settings_apply_to_what_is_stored_and_to_what_comes(fleet):
    frame = itinerary((300, 10), (200, 0), (300, 10))
    fleet.result(fleet.patch("/v1/settings", json={"timezone": "Asia/Tokyo"}))
    fleet.upload(frame.assign(time=frame.time.dt.tz_localize(None)))
    (trip,) = fleet.items("/v1/trajectories")
    assert trip["start"] == "2024-05-13T23:00:00Z"
    fleet.result(fleet.patch("/v1/settings", json={"slicing": {"stride_s": 60}}))
    assert fleet.items("/v1/trajectories")[0]["slices"] < trip["slices"] / 2
    fleet.result(fleet.patch("/v1/settings", json={"cutting": {"stop_s": 120}}))
    assert len(drivers(fleet)) == 2
    fleet.result(fleet.patch("/v1/settings", json={"cutting": None, "slicing": None}))
    assert fleet.items("/v1/trajectories") == [trip]


@pytest.mark.parametrize("patch", [{"timezone": "Mars"}, {"cutting": {"stop_s": 1}}, {"stop": 1}])
def test_a_bad_setting_is_refused_by_name(fleet, patch):
    before = fleet.json("/v1/settings")
    assert next(iter(patch)) in fleet.patch("/v1/settings", json=patch).json()["detail"]
    assert fleet.json("/v1/settings") == before
