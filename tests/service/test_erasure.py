import io
import re
import time
import zipfile

import pandas as pd
import pytest

from app.db.engine import transaction
from app.services.privacy import erasure
from tests.cutting.drives import START, itinerary
from tests.service import live, town, traces
from tests.service.harness import new_fleet

NAME = "Zeta Quux"


def far_north(data):
    """Whether the subject's home is there, as floats or as text."""
    numbers = traces.numbers_in(data)
    both = all(((numbers > at - 1e-4) & (numbers < at + 1e-4)).any() for at in (69.65, 18.96))
    return both or bool(re.search(rb"\b69\.(649|650)\d", data))


def holding_the_subject(fleet):
    rows = traces.rows_of(fleet)
    return {name for name, data in rows if NAME.encode() in data or far_north(data)}


def subject(day, **columns):
    legs = (600, 12), (900, 0), (600, -12), (900, 0)
    frame = itinerary(*legs, lat=69.65, lon=18.96, noise_m=2, speed_kmh=None, **columns)
    return frame.assign(time=frame.time + pd.Timedelta(days=day))


@pytest.mark.parametrize("by", ["fixes", "roster", "vehicle"])
def test_an_erased_driver_is_in_no_table(fleet, by):
    others = town.driving(2, 2)
    columns = {"fixes": {"driver_id": NAME}, "roster": {}, "vehicle": {"vehicle_id": NAME}}[by]
    theirs = pd.concat([subject(day, **columns) for day in range(3)])
    if by == "roster":
        entry = {"vehicle_id": "van", "driver_id": NAME, "start": "2024-01-01T00:00:00Z"}
        fleet.result(fleet.post("/v1/roster", json={"items": [entry]}))
    spoilt = theirs[:2].assign(lon=999)
    fleet.upload(pd.concat([others, theirs, spoilt]), name=f"{NAME}.csv" if columns else "a.csv")
    fleet.upload(theirs, dry_run=True)
    town.settle(fleet)
    assert fleet.items(f"/v1/drivers/{NAME}/states")
    before = [trip for trip in fleet.items("/v1/trajectories") if trip["driver_id"] != NAME]
    assert {"fix_batches", "trajectories", "rejected_rows", "jobs"} <= holding_the_subject(fleet)

    result = fleet.result(
        fleet.delete(f"/v1/{'vehicles' if by == 'vehicle' else 'drivers'}/{NAME}")
    )
    town.settle(fleet)
    assert (result["fixes"], result["discarded_uploads"]) == (len(theirs), 1)
    assert holding_the_subject(fleet) == set()
    assert fleet.items("/v1/trajectories") == before
    assert fleet.get(f"/v1/drivers/{NAME}/states").status_code == 404


def test_erasing_a_driver_keeps_the_others_of_a_shared_vehicle(fleet):
    day = itinerary((600, 12), (3000, 0), (600, 12), (3000, 0), (600, 12), driver_id="kept")
    seconds = (day.time - START).dt.total_seconds()
    day.loc[seconds.between(2000, 6000), "driver_id"] = NAME
    fleet.upload(day)
    before = [(t["id"], t["fixes"]) for t in fleet.items("/v1/trajectories", driver_id="kept")]
    fleet.result(fleet.delete(f"/v1/drivers/{NAME}"))
    assert [(t["id"], t["fixes"]) for t in fleet.items("/v1/trajectories")] == before
    assert len(before) == 2


def test_erasing_a_period_leaves_what_uploading_the_rest_would(fleet, service):
    frame = town.driving(2, 3)
    since, until = frame.time.quantile([0.3, 0.6])
    fleet.upload(frame)
    fleet.result(fleet.post("/v1/erasures", json={"from": str(since), "to": str(until)}))
    with new_fleet(service) as clean:
        clean.upload(frame[(frame.time < since) | (frame.time >= until)])
        assert town.without_ids(fleet.items("/v1/trajectories")) == town.without_ids(
            clean.items("/v1/trajectories")
        )
    assert fleet.post("/v1/erasures", json={}).status_code == 422


def test_retention_erases_old_days(fleet):
    today = (time.time() - START.timestamp()) // 86400
    fleet.upload(pd.concat([subject(today - 40), subject(today - 20)]))
    fleet.result(fleet.patch("/v1/settings", json={"retention_days": 30}))
    with transaction() as db:
        erasure.enforce_retention(db)
    town.settle(fleet)
    starts = {trip["start"][:10] for trip in fleet.items("/v1/trajectories")}
    assert starts == {str((START + pd.Timedelta(days=today - 20)).date())}


def test_a_drivers_export_holds_their_data_and_nobody_elses(fleet):
    frame = town.driving(2, 2)
    fleet.upload(frame)
    reply = fleet.get("/v1/drivers/car-01/export")
    with zipfile.ZipFile(io.BytesIO(reply.content)) as archive:
        assert not any(b"car-02" in archive.read(name) for name in archive.namelist())
        fixes, trips = (pd.read_csv(archive.open(f"{n}.csv")) for n in ("fixes", "trajectories"))
    theirs = frame[frame.vehicle_id == "car-01"]
    assert fixes.lat.tolist() == theirs.lat.tolist()
    assert trips.trip_id.tolist() == theirs.trip_id.unique().tolist()


def test_erasing_every_visit_to_a_named_place_erases_its_name(fleet):
    elsewhere = itinerary((600, 12), (900, 0), driver_id="d")
    later = elsewhere.assign(time=elsewhere.time + pd.Timedelta(days=3))
    fleet.upload(pd.concat([subject(0, driver_id="d"), later]))
    for place in fleet.items("/v1/drivers/d/places"):
        name = NAME if place["lat"] > 60 else "kept"
        fleet.patch(f"/v1/drivers/d/places/{place['place_id']}", json={"name": name})
    assert "place_names" in holding_the_subject(fleet)
    fleet.result(fleet.post("/v1/erasures", json={"to": "2024-05-16T00:00:00Z"}))
    assert "place_names" not in holding_the_subject(fleet)
    assert [place["name"] for place in fleet.items("/v1/drivers/d/places")] == ["kept", "kept"]
    assert fleet.delete("/v1/drivers/typo").status_code == 404
    far = {"fixes": [{"time": "2024-06-01T08:00:00Z", "lat": -33, "lon": 151}]}
    answer = fleet.post("/v1/drivers/d/predictions", json=far).json()
    assert (answer["items"], answer["elsewhere"]) == ([], 1)


def test_a_trip_under_way_is_exported_whole_and_outlasts_the_last_drivers_erasure(fleet):
    drive = itinerary((2000, 12), driver_id=NAME)
    drive.loc[200:, "driver_id"] = "second"
    drive["time"] += pd.Timestamp.now("UTC").floor("s") - drive.time.max()
    for first in range(0, len(drive), 50):
        live.send(fleet, drive[first : first + 50])
        live.followed(fleet)
    with zipfile.ZipFile(io.BytesIO(fleet.get("/v1/drivers/second/export").content)) as archive:
        assert len(pd.read_csv(archive.open("fixes.csv"))) == 201
    fleet.result(fleet.delete(f"/v1/drivers/{NAME}"))
    assert fleet.json("/v1/live/vehicles/van")["driver_id"] == "second"
    live.fall_silent(fleet)
    trips = fleet.items("/v1/trajectories")
    assert [(t["driver_id"], t["fixes"], t["provisional"]) for t in trips] == [
        ("second", 201, False)
    ]


def test_a_vehicle_that_stands_in_is_not_the_driver_with_its_id(fleet):
    drive = itinerary((600, 12), (900, 0))
    fleet.upload(drive.assign(vehicle_id="7"))
    assert [card["driver_id"] for card in fleet.items("/v1/scorecards")] == ["7"]
    fleet.upload(drive.assign(vehicle_id="12", driver_id="7"))
    assert {card["driver_id"] for card in fleet.items("/v1/scorecards")} == {"7", "vehicle:7"}
    fleet.result(fleet.delete("/v1/drivers/7"))
    trips = fleet.items("/v1/trajectories")
    assert [(trip["vehicle_id"], trip["driver_id"]) for trip in trips] == [("7", "7")]


def test_only_unread_uploads_that_hold_the_subject_or_cannot_be_read_are_discarded(fleet):
    fleet.upload(subject(0, driver_id=NAME))
    files = {
        "theirs.csv": subject(1, driver_id=NAME),
        "others.csv": itinerary((600, 12), driver_id="other", vehicle_id="car"),
        "garbled.csv": "no,table\nof,fixes\n",
    }
    for name, content in files.items():
        fleet.ended(fleet.post_file(content, name=name, dry_run=True))
    result = fleet.result(fleet.delete(f"/v1/drivers/{NAME}"))
    reasons = {upload["name"]: upload["reason"] for upload in result["discarded"]}
    assert reasons == {"theirs.csv": "holds_subject", "garbled.csv": "unreadable"}
    (kept,) = fleet.items("/v1/uploads")
    assert fleet.result(fleet.post(f"/v1/uploads/{kept['id']}/retry"))["trajectories"] == 1


def test_a_driver_whose_trips_the_roster_gives_to_another_can_be_erased(fleet):
    fleet.upload(itinerary((600, 12), driver_id=NAME))
    entry = {"vehicle_id": "van", "driver_id": "other", "start": "2024-01-01T00:00:00Z"}
    fleet.result(fleet.post("/v1/roster", json={"items": [entry]}))
    assert fleet.result(fleet.delete(f"/v1/drivers/{NAME}"))["fixes"] == 0
    assert holding_the_subject(fleet) == set()
    assert [trip["driver_id"] for trip in fleet.items("/v1/trajectories")] == ["other"]
