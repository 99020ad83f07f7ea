"""What the first release stored opens whole. `released/make_backup.py` says what that is."""

import hashlib
import json
from pathlib import Path

import pandas as pd
import pytest

from app.db import backup, schema
from app.services import access
from tests.service import live, stepped, town
from tests.service.stepped import Stepped

RELEASED = Path(__file__).with_name("released")
SERVED = json.loads((RELEASED / "served.json").read_text())
KEY = "the-key-of-the-first-fleet-of-the-upgrade-test"
FIRST_MIGRATION = "09fc20acd2fc55fcf74d1aeb7dce6f0f6bd7ce376e958af63689e6aa02d40c06"


@pytest.fixture(scope="module")
def server(service):
    """`before` is the first fleet's list of scorecards, before any worker has run."""
    with stepped.idle_database():
        with (RELEASED / "backup.zip").open("rb") as source:
            backup.restore(source)
        with stepped.api_alone(service, KEY) as found:
            with Stepped(found) as fleet:
                found.before = fleet.get("/v1/scorecards")
            stepped.drain()
            yield found


def fleet_named(server, name):
    key = access.create_key(access.fleet_named(name), "test", ["admin"])["key"]
    return Stepped(server, key)


@pytest.fixture
def first(server):
    with Stepped(server) as api:
        yield api


def test_the_released_migration_is_unchanged():
    files = sorted((schema.MIGRATIONS / "versions").glob("0001_*"))
    assert hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest() == FIRST_MIGRATION


def test_replies_say_that_results_are_being_rebuilt_until_they_are(server, first):
    assert server.before.headers["odograph-rebuilding"] == "true"
    live.until(lambda: "odograph-rebuilding" not in first.get("/v1/scorecards").headers)
    cards = first.items("/v1/scorecards")
    assert {card["driver_id"] for card in cards} == {"car-01", "driver-12", "car-03"}
    assert first.items("/v1/jobs", state="failed") == []


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("trajectories", ("id", "trip_id", "vehicle_id", "driver_id", "start", "end", "fixes")),
        ("uploads", ("id", "name", "retryable")),
        ("networks", ("id", "name", "ways")),
        *((name, ()) for name in ("vehicles", "roster", "dismissals", "limit-corrections", "keys")),
    ],
)
def test_facts_and_ids_survive(first, name, fields):
    def shown(items):
        return [{key: item[key] for key in fields or SERVED[name][0]} for item in items]

    assert shown(first.items(f"/v1/{name}")) == shown(SERVED[name])


def test_settings_place_names_and_decisions_still_hold(first):
    settings = first.json("/v1/settings")
    assert (settings["timezone"], settings["scoring"]["van"]["cap_kmh"]) == ("Europe/Berlin", 45)
    (place,) = [p for p in first.items("/v1/drivers/car-01/places") if p["name"] == "Depot"]
    assert place["lat"] == pytest.approx(SERVED["place"]["lat"], abs=1e-3)
    (event,) = first.items("/v1/events", dismissed=True)
    assert event["trajectory_id"] == SERVED["dismissed"]["trajectory_id"]


def test_every_trip_is_matched_and_labelled_again(first):
    closed = [trip for trip in first.items("/v1/trajectories") if not trip["provisional"]]
    assert {trip["matched_share"] > 0.9 for trip in closed} == {True}
    slices = first.items(f"/v1/trajectories/{closed[0]['id']}/slices")
    assert {piece["label"] is None for piece in slices} == {False}
    assert first.json("/v1/live/vehicles/tracked")["driving"]
    for model in SERVED["behaviour-models"]:
        assert first.json(f"/v1/behaviour-models/{model['id']}/report")


def test_a_pinned_model_stays_as_one_frozen_standard(server):
    with fleet_named(server, "pinned") as fleet:
        (model,) = fleet.items("/v1/behaviour-models")
        assert (model["id"], model["pinned"]) == (SERVED["pinned"][0]["id"], True)
        period = {"to": "2024-05-09"}
        before = {c["driver_id"]: c["score"] for c in fleet.items("/v1/scorecards", **period)}
        more = town.driving(2, 2, seed=1)
        fleet.upload(more.assign(time=more.time + pd.Timedelta(days=7)))
        after = {c["driver_id"]: c["score"] for c in fleet.items("/v1/scorecards", **period)}
        assert (after, len(before)) == (before, 3)
        fleet.result(fleet.delete(f"/v1/behaviour-models/{model['id']}/pin"))
        assert len(fleet.items("/v1/scorecards", **period)) == 3


def test_settings_beyond_the_new_bounds_are_moved_within_them(server):
    with fleet_named(server, "extreme") as fleet:
        settings = fleet.json("/v1/settings")
        assert settings["scoring"]["car"]["tolerance_kmh"] == 100
        assert "min_passes" not in settings["behaviour"]
        assert settings["cutting"]["stop_s"] == 1000
        assert fleet.items("/v1/jobs", state="failed") == []


def test_a_cancelled_erasure_and_unfinished_uploads_are_carried_through(server):
    with fleet_named(server, "interrupted") as fleet:
        driven = {trip["vehicle_id"] for trip in fleet.items("/v1/trajectories") if trip["slices"]}
        assert driven == {"car-02", "car-03", "queued"}
        assert {upload["job"]["state"] for upload in fleet.items("/v1/uploads")} == {"succeeded"}


def test_a_previewed_upload_can_still_be_imported(first):
    (previewed,) = [upload for upload in SERVED["uploads"] if upload["retryable"]]
    assert first.result(first.post(f"/v1/uploads/{previewed['id']}/retry"))["accepted"] == 20
