"""Every route of the OpenAPI document, called with one fleet's ids and another fleet's key."""

import re

import pandas as pd
import pytest
from sqlalchemy import text

from app.db.engine import transaction
from app.db.tables.all_tables import metadata
from app.db.tables.notifications import job_changes
from tests.service import live, town
from tests.service.harness import new_fleet
from tests.service.people import invited, with_key
from tests.service.test_access import OPERATIONS

# Nothing of the owner's may show: its names, or a position in its town.
THEIRS = re.compile(r"car-0|Helsinki|\b60\.1[67]\d|\b24\.9[345]\d")
# Calls that act by a name or a place, which the other fleet may use too.
BY_NAME = ("change_vehicle", "predict_destination", "get_map_tile", "change_driver")
QUERY = {"part": "pace"}
BODIES = {
    "change_vehicle": {"type": "bus"},
    "merge_vehicles": {"other_id": "car-02"},
    "predict_destination": {"fixes": [{"time": "2024-05-14T08:00Z", "lat": 60.17, "lon": 24.94}]},
    "dismiss_event": {},
    "change_driver": {"team": "north"},
    "set_role": {"role": "admin"},
    "record_talk": {"subject": "x"},
    "dispute_event": {"note": "x"},
    "name_place": {"name": "x"},
    "erase": {"from": "2000-01-01T00:00:00Z"},
}


def writes(fleet):
    """Changes whenever any row of the fleet does: each row's writer is a later transaction."""
    query = "SELECT count(*), sum(xmin::text::bigint) FROM {} WHERE fleet_id = {}"
    with transaction() as db:
        names = [table.name for table in metadata.sorted_tables if "fleet_id" in table.c]
        return {name: db.execute(text(query.format(name, fleet.fleet_id))).one() for name in names}


def writes_at_rest(fleet):
    """Once its jobs have ended and been announced. Even a GET may have started one."""
    town.settle(fleet)
    live.until(lambda: not live.waiting(fleet, job_changes))
    return writes(fleet)


@pytest.fixture(scope="module")
def owner(service):
    with new_fleet(service) as fleet, live.receiver() as hook:
        webhook = fleet.post("/v1/webhooks", json={"url": hook.url, "types": ["trip.closed"]})
        network = fleet.ended(fleet.post_file(town.ROADS, "/v1/networks"))
        upload = fleet.upload(town.driving())
        entry = {"vehicle_id": "car-04", "driver_id": "car-04", "start": "2024-01-01T00:00:00Z"}
        fleet.result(fleet.post("/v1/roster", json={"items": [entry]}))
        later = town.driving(seed=1).query("trip_id == 'car-01-0001'").drop(columns="trip_id")
        live.send(fleet, later.assign(time=later.time + pd.Timedelta(days=30)))
        live.fall_silent(fleet)
        live.until(lambda: hook.received)

        def first(path, field="id", **params):
            return fleet.items(f"/v1/{path}", **params)[0][field]

        fleet.ids = {
            "job_id": network["id"],
            "upload_id": upload["upload_id"],
            "network_id": first("networks"),
            "trajectory_id": first("trajectories"),
            "model_id": first("behaviour-models"),
            "other_id": first("behaviour-models"),
            "webhook_id": webhook.json()["id"],
            "plot": "clusters",
            **{"zoom": 12, "x": 2331, "y": 1185},
            "key_id": first("keys"),
            "entry_id": first("roster"),
            "event_id": (event_id := first("events")),
            "driver_id": "car-01",
            "vehicle_id": "car-01",
            "state_id": first("drivers/car-01/states", kind="road"),
            "place_id": first("drivers/car-01/places", "place_id"),
        }
        event, driver = (
            f"/v1/events/{event_id}",
            with_key(fleet, "read", driver_id=first("events", "driver_id")),
        )
        fleet.ids |= {
            "person_id": invited(fleet, "viewer")["id"],
            "dispute_id": driver.post(f"{event}/dispute", json={"note": "x"}).json()["id"],
            "confirmation_id": fleet.post(f"{event}/confirmation").json()["id"],
            "talk_id": fleet.post("/v1/drivers/car-01/talks", json={"subject": "x"}).json()["id"],
            "schedule_id": fleet.post("/v1/report-schedules", json={}).json()["id"],
        }
        fleet.result(fleet.post(f"{event}/dismissal", json={}))
        limit = {
            "way_id": first(f"trajectories/{fleet.ids['trajectory_id']}/edges", "way_id"),
            "direction": "both",
            "limit_kmh": 50,
        }
        fleet.result(fleet.post("/v1/limit-corrections", json=limit))
        fleet.ids |= {
            "dismissal_id": first("dismissals"),
            "correction_id": first("limit-corrections"),
            "way_id": limit["way_id"],
        }
        town.settle(fleet)
        fleet.json("/v1/changes")  # or a chore might number them during a test
        yield fleet


def position_on(fleet, trajectory_id):
    fix = fleet.json(f"/v1/trajectories/{trajectory_id}/fixes", limit=1)["items"][0]
    return {"lat": fix["lat"], "lon": fix["lon"], "within_m": 5000}


@pytest.mark.parametrize(("method", "path", "operation"), OPERATIONS)
def test_another_fleets_key_reaches_nothing(owner, fleet, method, path, operation):
    name, url = operation["operationId"], path.format_map(owner.ids)
    if name == "stream_events":
        assert live.heard(owner)
        assert live.heard(fleet) == []
        return
    needed = [
        p["name"]
        for p in operation.get("parameters", ())
        if p["in"] == "query" and p.get("required")
    ]
    params = {name: (QUERY | owner.ids).get(name, owner.ids["state_id"]) for name in needed}
    if name == "list_destinations_from":
        params = position_on(owner, owner.ids["trajectory_id"])
    if method == "get" and not name.startswith("ingest_"):
        mine = owner.get(url, params=params)  # also fills any cache that could leak
        assert mine.status_code < 400, mine.text
    before = writes_at_rest(owner)

    reply = fleet.request(method, url, params=params, json=BODIES.get(name))
    town.settle(fleet)
    assert not THEIRS.search(reply.text.replace(f"'{owner.ids['driver_id']}'", ""))
    if "{" in path and name not in BY_NAME:
        assert reply.status_code == (403 if "dispute" in name else 404), (
            reply.text
        )  # for drivers only
    if name == "get_map_tile":
        assert len(reply.content) < 100 < len(mine.content)
    assert writes(owner) == before
