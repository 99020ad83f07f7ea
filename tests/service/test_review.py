"""What a correction covers, and what the review log says of each decision."""

import pytest

from app.db.engine import transaction
from app.services.scoring import corrections
from tests.events import drives
from tests.roads.extracts import xml
from tests.service.harness import new_fleet
from tests.slicing.drives import degrees

HIGH = {"highway": "primary", "maxspeed": "30", "name": "High Street"}
ONE_WAY = HIGH | {"oneway": "yes"}
# East and north, in metres.
NODES = {1: (30, -100), 2: (30, 600), 3: (30, 1200), 4: (30, 1500), 5: (10, 1500), 6: (30, 1800)}
NODES |= {7: (30, 2100), 8: (30, 2600), 9: (400, 600), 10: (800, 600), 11: (1200, 600)}
NODES |= {12: (2000, 0), 13: (2000, 900), 14: (1975, 900), 15: (1975, 0)}
WAYS = {
    1: ([1, 2], HIGH),
    2: ([3, 2], HIGH),  # drawn the other way round
    3: ([3, 4, 6], ONE_WAY),  # a dual carriageway
    4: ([6, 5, 3], ONE_WAY),
    5: ([6, 7], HIGH | {"maxspeed": "70"}),
    6: ([7, 8], HIGH),  # beyond another limit
    7: ([2, 9], HIGH | {"name": "Side Street"}),
    8: ([9, 10], {"highway": "residential"}),
    9: ([10, 11], {"highway": "residential"}),
    10: ([12, 13], ONE_WAY),  # carriageways that never meet
    11: ([14, 15], ONE_WAY),
}
PATH = "/v1/limit-corrections"


@pytest.fixture(scope="module")
def town(service):
    """Ann drives up High Street at 50 km/h, and Bob drives far from it."""
    nodes = {id: tuple(map(float, degrees(*at))) for id, at in NODES.items()}
    trips = {
        name: drives.roadless([(0, 50), (120, 50)], east_m=east_m).frame()
        for name, east_m in (("ann", 30.0), ("bob", 9000.0))
    }
    with new_fleet(service) as fleet:
        fleet.upload(xml(nodes, WAYS), "/v1/networks", name="town.osm")
        for name, trip in trips.items():
            fleet.upload(trip[["time", "lat", "lon"]].assign(vehicle_id=name))
        yield fleet


@pytest.mark.parametrize(
    ("asked", "way_ids"),
    [
        ({"way_id": 1}, [1]),
        ({"way_id": 1, "extent": "street"}, [1, 2, 3, 4]),
        ({"way_id": 4, "extent": "street"}, [1, 2, 3, 4]),
        ({"way_id": 1, "extent": "street", "direction": "forward"}, [1, 2, 3]),
        ({"way_id": 2, "extent": "street", "direction": "forward"}, [1, 2, 4]),
        ({"way_id": 10, "extent": "street"}, [10, 11]),
        ({"way_id": 10, "extent": "street", "direction": "forward"}, [10]),
        ({"way_id": 6, "extent": "street"}, [6]),
        ({"way_id": 8, "extent": "street"}, [8]),
    ],
)
def test_a_street_is_the_connected_run_of_one_name_and_limit(town, asked, way_ids):
    extent = town.json(f"{PATH}/extent", **asked)
    assert extent["way_ids"] == way_ids
    assert len(extent["geometry"]["coordinates"]) == len(way_ids)


def test_a_street_is_corrected_in_the_direction_driven_and_stored_once(town):
    def correct(**more):
        street = {"way_id": 1, "direction": "forward", "extent": "street", "limit_kmh": 50}
        return town.result(town.post(PATH, json=street | more))["url"]

    assert len(town.items("/v1/events")) == 1
    first = correct(note="New signs.")
    assert town.items("/v1/events") == []
    with transaction() as db:
        sides = {one[:2] for one in corrections.in_force(db, town.fleet_id)}
    assert sides == {(1, False), (2, True), (3, False)}
    assert town.json(f"{first}/extent")["length_m"] == pytest.approx(1900, abs=5)
    assert correct(note="New signs.") == first
    assert town.items(PATH, driver_id="ann") == [record := town.json(first)]
    assert town.items(PATH, driver_id="bob") == town.items(PATH, to="2000-01-01") == []
    shown = ("note", "road_name", "previous_limit_kmh", "previous_limit_source")
    assert [record[name] for name in shown] == ["New signs.", "High Street", 30, "posted"]

    # Once another has overridden it, the same correction is a new decision.
    lower = correct(limit_kmh=40)
    again = correct()
    assert again != first
    assert town.json(again)["previous_limit_kmh"] == 40
    for url in (first, lower, again):
        town.result(town.delete(url))
    assert len(town.items("/v1/events")) == 1


def test_a_dismissal_names_its_driver_and_keeps_each_reviewers_note(town):
    (event,) = town.items("/v1/events")
    key = town.post("/v1/keys", json={"name": "Eve", "scopes": ["admin"]}).json()["key"]
    eve = {"Authorization": f"Bearer {key}"}
    for headers, note in ((None, "An ambulance."), (eve, "I agree."), (eve, "I agree.")):
        sent = town.post(
            f"/v1/events/{event['id']}/dismissal", json={"note": note}, headers=headers
        )
        url = town.result(sent)["url"]
    town.result(town.delete(url))
    (record,) = town.items("/v1/dismissals", driver_id="ann")
    assert record["note"] == "An ambulance.\nEve: I agree."
    shown = ("driver_id", "trajectory_id", "road_name")
    assert [record[name] for name in shown] == [event[name] for name in shown]
    assert record["event_id"] == event["id"]
    assert town.items("/v1/dismissals", driver_id="bob") == []
    assert town.items("/v1/dismissals", to="2000-01-01") == []


@pytest.mark.parametrize(("by_eve", "stored"), [(False, "A siren."), (True, "Eve: A siren.")])
def test_a_note_can_follow_a_dismissal_that_had_none(town, by_eve, stored):
    (event,) = town.items("/v1/events")
    key = town.post("/v1/keys", json={"name": "Eve", "scopes": ["admin"]}).json()["key"]
    later = ({"Authorization": f"Bearer {key}"} if by_eve else None, {"note": "A siren."})
    for headers, body in ((None, {}), later, later):
        sent = town.post(f"/v1/events/{event['id']}/dismissal", json=body, headers=headers)
        url = town.result(sent)["url"]
    assert town.json(url)["note"] == stored
    town.result(town.delete(url))


def test_a_truck_keeps_its_own_limit_on_a_corrected_street(service):
    nodes = {id: tuple(map(float, degrees(30, north_m))) for id, north_m in ((1, -99), (2, 3000))}
    road = {1: ([1, 2], HIGH | {"maxspeed": "70", "maxspeed:hgv": "50"})}
    trip = drives.roadless([(0, 65), (120, 65)], east_m=30.0).frame()[["time", "lat", "lon"]]
    with new_fleet(service) as fleet:
        fleet.upload(xml(nodes, road), "/v1/networks", name="road.osm")
        fleet.upload(trip.assign(vehicle_id="lorry", vehicle_type="truck"))
        fleet.result(fleet.post(PATH, json={"way_id": 1, "limit_kmh": 90, "extent": "street"}))
        assert [event["speed_limit_kmh"] for event in fleet.items("/v1/events")] == [50]
        fleet.upload(trip.assign(vehicle_id="van", vehicle_type="van"))
        (street,) = fleet.items("/v1/roads/speeds", by="none", vehicle_id="van")
        assert street["speed_limit_kmh"] == 90
