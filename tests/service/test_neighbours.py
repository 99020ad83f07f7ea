"""Nothing that one fleet does holds up another."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError
from sqlalchemy import select, text

from app.db.engine import lock, transaction
from app.db.tables.uploads import uploads
from app.services.fleet_settings import FleetSettings
from app.services.intake import vehicles
from tests.cutting.drives import itinerary
from tests.service import live
from tests.service.facts import patch_of
from tests.service.harness import new_fleet

DRIVE = itinerary((600, 12), (900, 0))
WAITING = text("SELECT count(*) FROM pg_locks WHERE NOT granted")


def waiting_steps():
    with transaction() as db:
        return db.scalar(WAITING)


def test_cancelled_steps_give_up_their_workers(fleet, service):
    fleet.upload(DRIVE)
    with transaction() as db, new_fleet(service) as other:
        lock(db, fleet.fleet_id, "behaviour model")
        stuck = [
            fleet.post("/v1/behaviour-models", json={"activate": True}).json() for _ in range(2)
        ]
        live.until(lambda: waiting_steps() == 2)
        upload = other.post_file(DRIVE).json()
        time.sleep(0.5)
        assert other.json(upload["url"])["state"] == "queued"
        for job in stuck:
            fleet.post(f"{job['url']}/cancel")
        assert other.json(upload["url"], wait=60)["state"] == "succeeded"


@pytest.mark.parametrize("known", [True, False])
def test_a_preview_takes_no_lock_on_a_vehicle(fleet, known):
    if known:
        fleet.upload(DRIVE[:50])
    with transaction() as db:
        vehicles.hold(db, fleet.fleet_id, ["van"])
        preview = fleet.post_file(DRIVE.assign(vehicle_type="van"), dry_run=True).json()
        assert fleet.json(preview["url"], wait=60)["state"] == "succeeded"


def numeric_settings(schema, definitions, path=()):
    for option in schema.get("anyOf", [schema]):
        option = definitions[option["$ref"].rpartition("/")[2]] if "$ref" in option else option
        if option.get("type") in ("number", "integer"):
            yield ".".join(path)
        for name, part in option.get("properties", {}).items():
            yield from numeric_settings(part, definitions, (*path, name))


def test_every_number_among_the_settings_has_bounds():
    schema = FleetSettings.model_json_schema()
    names, unbounded = list(numeric_settings(schema, schema["$defs"])), []
    for name in names:
        for value in (-(10**8), 10**8, float("nan")):
            try:
                FleetSettings.model_validate(patch_of(name, value))
                unbounded.append((name, value))
            except ValidationError:
                pass
    assert len(names) > 80
    assert unbounded == []


def test_a_request_that_meets_a_step_in_a_deadlock_is_made_again(fleet):
    upload_id = fleet.upload(DRIVE)["upload_id"]
    with ThreadPoolExecutor(1) as pool:
        with transaction() as db:
            db.execute(text("SET LOCAL deadlock_timeout = '1min'"))
            vehicles.hold(db, fleet.fleet_id, ["van"])
            deletion = pool.submit(fleet.delete, f"/v1/uploads/{upload_id}")
            live.until(waiting_steps)
            db.execute(select(uploads.c.id).filter_by(id=upload_id).with_for_update())
        fleet.result(deletion.result())
    assert fleet.items("/v1/trajectories") == []
