"""The change feed."""

import pytest
from sqlalchemy import delete, func, select, update

from app.db.engine import transaction
from app.db.tables.changes import changes as stored_changes
from app.db.tables.fleets import fleets
from app.db.tables.trajectories import trajectories
from app.services.trips import changes
from tests.service import town
from tests.service.copies import Copy, whole_fleet
from tests.service.harness import new_fleet


@pytest.fixture
def driven(fleet):
    fleet.upload(town.driving(2, 1))
    town.settle(fleet)
    fleet.ids = sorted(trip["id"] for trip in fleet.items("/v1/trajectories"))
    return fleet


def test_a_copy_follows_every_kind_of_change(driven):
    copy, fixes = Copy(driven), town.driving(2, 1)
    first = fixes.iloc[0]
    weather = f"time,lat,lon,temp_c\n{first.time.isoformat()},{first.lat},{first.lon},21\n"
    entry = {"vehicle_id": "car-01", "driver_id": "Aino", "start": "2024-01-01T00:00:00Z"}

    def dismiss():
        return driven.post(f"/v1/events/{driven.items('/v1/events')[0]['id']}/dismissal")

    assert sorted(change["id"] for change in copy.follow(limit=2)) == driven.ids
    for change in (
        lambda: driven.post_file(town.ROADS, "/v1/networks"),
        lambda: driven.patch("/v1/settings", json={"scoring": {"car": {"cap_kmh": 20}}}),
        dismiss,
        lambda: driven.post_file(weather, "/v1/weather"),
        lambda: driven.post("/v1/roster", json={"items": [entry]}),
        lambda: driven.delete("/v1/vehicles/car-02"),
    ):
        before = dict(copy.trips)
        driven.result(change())
        town.settle(driven)
        copy.follow()
        assert copy.trips != before
        assert town.differences(copy.trips, whole_fleet(driven)) == []
    assert copy.follow() == []


def test_nothing_is_missed_when_an_earlier_change_commits_later(driven):
    copy, (slow, quick) = Copy(driven), driven.ids[:2]
    copy.follow()

    def rename(db, trajectory_id):
        db.execute(update(trajectories).filter_by(id=trajectory_id).values(trip_id="renamed"))

    with transaction() as waiting:
        rename(waiting, slow)
        with transaction() as db:
            rename(db, quick)
        assert [change["id"] for change in copy.follow()] == [quick]
    assert [change["id"] for change in copy.follow()] == [slow]


def test_a_cursor_expires_only_if_it_has_missed_a_deletion(driven, service):
    behind, in_step = Copy(driven), Copy(driven)
    behind.follow()
    driven.result(driven.delete("/v1/vehicles/car-02"))
    town.settle(driven)
    gone = [change["id"] for change in in_step.follow() if change["deleted"]]
    assert sorted([*gone, *in_step.trips]) == driven.ids != sorted(in_step.trips)

    with transaction() as db:
        aged = update(stored_changes).filter_by(fleet_id=driven.fleet_id)
        db.execute(aged.values(deleted_on=stored_changes.c.deleted_on - 91))
        changes.forget_old_deletions(db)
    refusal = driven.get("/v1/changes", params=behind.cursor)
    assert (refusal.status_code, refusal.json()["code"]) == (410, "cursor_expired")
    assert in_step.follow() == []
    assert {change["id"] for change in Copy(driven).follow(limit=1)} == in_step.trips.keys()

    assert driven.get("/v1/changes", params={"cursor": "x"}).json()["code"] == "invalid_cursor"
    with new_fleet(service) as other:
        assert other.get("/v1/changes", params=in_step.cursor).status_code == 410
    with transaction() as db:
        db.execute(delete(fleets).filter_by(id=driven.fleet_id))
        assert not db.scalar(
            select(func.count(stored_changes.c.number)).filter_by(fleet_id=driven.fleet_id)
        )
