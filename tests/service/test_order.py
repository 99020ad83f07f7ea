"""The same facts give the same scores, in whatever order they came."""

import time

import pandas as pd
import pytest

import odograph
from app.db.engine import transaction
from app.services.privacy import erasure
from tests.service import town
from tests.service.harness import new_fleet
from tests.service.test_scorecards import add_road, fixes, scores

STYLES = {"ann": (48,), "bob": (50,), "cy": (46, 1.2, 1.6), "dee": (52,), "fast": (68, 2.6, 4.2)}


@pytest.fixture(scope="module")
def driving():
    return fixes(STYLES)


def clean_import(service, frame):
    with new_fleet(service) as clean:
        add_road(clean)
        clean.upload(frame)
        return clean.items("/v1/scorecards")


@pytest.fixture(scope="module")
def clean(service, driving):
    cards = clean_import(service, driving)
    assert [card["rank"] for card in cards] == [1, 2, 3, 4, 5]
    return cards


def test_a_roster_after_the_upload(fleet, driving, clean):
    add_road(fleet)
    names = list(STYLES)
    turn = driving.vehicle_id.map(names.index)
    shared = driving.assign(
        vehicle_id="van-" + (turn % 2).astype(str),
        time=driving.time + pd.to_timedelta(2 * turn, "h"),
    )
    fleet.upload(shared)
    duties = shared.assign(driver_id=driving.vehicle_id).groupby(
        ["vehicle_id", "driver_id", "trip_id"]
    )
    items = [
        {"vehicle_id": vehicle, "driver_id": driver, "start": start.isoformat()}
        for (vehicle, driver, _), start in duties.time.min().items()
    ]
    fleet.result(fleet.post("/v1/roster", json={"items": items}))
    named = shared.assign(driver_id=driving.vehicle_id)
    assert fleet.items("/v1/scorecards") == clean_import(fleet.server, named)


def test_two_cars_and_later_the_others(fleet, driving, clean):
    add_road(fleet)
    first = driving.vehicle_id.isin(["ann", "fast"])
    fleet.upload(driving[first])
    fleet.upload(driving[~first])
    assert fleet.items("/v1/scorecards") == clean


def test_a_type_after_the_upload(fleet, driving):
    add_road(fleet)
    fleet.upload(driving)
    fleet.result(fleet.patch("/v1/vehicles/cy", json={"type": "truck"}))
    typed = driving.assign(vehicle_type=driving.vehicle_id.map({"cy": "truck"}))
    assert fleet.items("/v1/scorecards") == clean_import(fleet.server, typed)


def test_a_wrong_upload_that_is_deleted_and_sent_rightly(fleet, driving, clean):
    wrong = driving.assign(speed_kmh=driving.speed_kmh / 3.6, vehicle_type="truck")
    upload_id = fleet.upload(wrong)["upload_id"]
    add_road(fleet)
    misled = fleet.items("/v1/behaviour-models")[0]["id"]
    fleet.result(fleet.delete(f"/v1/uploads/{upload_id}"))
    fleet.upload(driving)
    assert fleet.items("/v1/scorecards") == clean
    assert {vehicle["type"] for vehicle in fleet.items("/v1/vehicles")} == {None}
    assert misled not in [m["id"] for m in fleet.items("/v1/behaviour-models") if m["active"]]


def months_later(frame, count, **changes):
    later = frame.time + pd.DateOffset(months=count)
    return frame.assign(time=later, trip_id=frame.trip_id + f"+{count}", **changes)


def test_later_months_leave_a_month_as_it_was_and_the_library_agrees(fleet, driving):
    faster = fixes({name: (60 + 6 * k, 1 + 0.4 * k) for k, name in enumerate(STYLES)})
    fleet.upload(driving)
    november = fleet.items("/v1/scorecards")
    fleet.upload(later := pd.concat([months_later(faster, count) for count in (1, 3)]))
    town.settle(fleet)
    assert fleet.items("/v1/scorecards", to="2023-12-01") == november

    cards = odograph.scorecards(odograph.read_trajectories(pd.concat([driving, later])))
    in_library = dict(zip(cards.driver_id, cards.score, strict=True))
    assert scores(fleet) == pytest.approx(in_library, abs=0.051)
    assert len(set(in_library.values())) > 2


def test_retention_refits_nothing(fleet, driving):
    first_day = driving.time.min().floor("D")
    fleet.upload(driving)
    kept = {"from": str((first_day + pd.Timedelta(days=2)).date())}
    before = scores(fleet, **kept)
    days = int(time.time() // 86400 - first_day.timestamp() // 86400) - 2
    fleet.result(fleet.patch("/v1/settings", json={"retention_days": days}))
    with transaction() as db:
        erasure.enforce_retention(db)
    town.settle(fleet)
    assert scores(fleet) == before
