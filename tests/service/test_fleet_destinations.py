"""Predictions that back off to the fleet, and drivers' models on its roads."""

import pandas as pd
import pytest
from sqlalchemy import select, update

from app.db.engine import transaction
from app.db.tables.drivers import fleet_models
from app.services.drivers import tracks
from odograph import read_trajectories
from odograph.destinations import FleetModel
from odograph.destinations.fleet import tallies
from odograph.ragged import Ragged
from odograph.trajectories import Trajectories
from tests.destinations import town
from tests.service import live
from tests.service.harness import new_fleet
from tests.service.test_drivers import predict

SECRET = (6000, 0)
NEW, D0 = "/v1/drivers/never-seen", "/v1/drivers/d0"


def frame_of(trips):
    frame = trips.frame()
    drivers = trips.trips["driver_id"].to_numpy()[frame["trajectory"]]
    return frame[["trip_id", "time", "lat", "lon"]].assign(vehicle_id=drivers)


def visits(*drivers):
    way = [town.HOME, SECRET]
    trips = [town.drive(way, day, 12, 15, driver_id=name) for name in drivers for day in range(3)]
    return frame_of(Trajectories.concat(trips))


def sent_to_secret(api, path):
    replies = (
        predict(api, town.drive([town.HOME, SECRET], 7, 12, share=s), path) for s in (0, 0.9)
    )
    items = [item for reply in replies for item in reply["items"]]
    return any(town.metres_from(SECRET, item["lat"], item["lon"]) < 1000 for item in items)


def stored(api):
    with transaction() as db:
        return db.scalar(select(fleet_models.c.content).filter_by(fleet_id=api.fleet_id))


def streets_xml():
    nodes, ways = {}, []
    for number, (line, tags) in enumerate(town.streets(), 1):
        refs = "".join(f'<nd ref="{nodes.setdefault(p, len(nodes) + 1)}"/>' for p in line)
        tagged = "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())
        ways.append(f'<way id="{number}">{refs}{tagged}</way>')
    points = [
        f'<node id="{id}" lat="{lat:.7f}" lon="{lon:.7f}"/>' for (lat, lon), id in nodes.items()
    ]
    return f'<?xml version="1.0"?><osm version="0.6">{"".join(points + ways)}</osm>'


@pytest.fixture(scope="module")
def colleagues(service):
    """Asked once before they have roads, so that what is cached must notice those."""
    with new_fleet(service) as api:
        api.upload(frame_of(town.colleagues(4)))
        assert predict(api, town.drive(town.TO_WORK, 7), D0)["items"][0]["name"] is None
        assert api.get(f"{D0}/destinations", params={"way_id": 5}).status_code == 404
        api.upload(streets_xml(), "/v1/networks", name="town.osm")
        yield api


def test_a_driver_never_seen_gets_the_fleets_answer_along_its_roads(colleagues):
    found = predict(colleagues, town.drive(town.TO_WORK, 7, share=0.5), NEW)
    best, estimate = found["items"][0], found["estimate"]
    assert (found["basis"], found["fleet_share"], found["trips_seen"]) == ("fleet", 1, 0)
    assert (best["basis"], best["place_id"], best["named"]) == ("fleet", None, False)
    assert best["name"] in ("Street 1000", "Avenue 3000")
    assert "fleet's" in found["note"]
    assert town.metres_from(town.WORK, estimate["lat"], estimate["lon"]) < estimate["radius_m"]
    assert estimate["arrival_interval"][0] < estimate["arrival"] < estimate["arrival_interval"][1]
    lon, lat = zip(*found["route"]["coordinates"], strict=True)
    assert town.metres_from(town.WORK, lat[-1], lon[-1]) < 30
    for turn in pd.DataFrame({"lat": lat, "lon": lon}).diff().abs().dropna().to_numpy():
        assert turn.min() < 2e-6, "each step runs along a street of the grid"


def test_swapped_coordinates_get_no_answer(colleagues):
    def swapped(fixes):
        return [fix | {"lat": fix["lon"], "lon": fix["lat"]} for fix in fixes]

    for path in (NEW, D0):
        found = predict(colleagues, town.drive(town.TO_WORK, 7, share=0.5), path, swapped)
        assert (found["items"], found["estimate"], found["basis"]) == ([], None, None)
        assert "swapped" in found["note"]
    impossible = {"fixes": [{"time": "2024-05-06T08:00:00Z", "lat": -122.4, "lon": 37.8}]}
    assert "swapped" in colleagues.post(f"{D0}/predictions", json=impossible).json()["detail"]


def test_a_place_cannot_be_named_with_blanks(colleagues):
    assert colleagues.patch(f"{D0}/places/0", json={"name": "  "}).status_code == 422


def test_the_live_view_has_them_too(colleagues):
    trip = town.drive(town.TO_WORK, 7, share=0.9, driver_id="newcomer")
    live.send(colleagues, frame_of(trip).drop(columns="trip_id"))
    live.followed(colleagues)
    vehicle = colleagues.json("/v1/live/vehicles/newcomer")
    assert vehicle["destinations"][0]["basis"] == "fleet"
    assert town.metres_from(town.WORK, vehicle["estimate"]["lat"], vehicle["estimate"]["lon"]) < 300
    assert live.heard(colleagues, types="prediction")[-1].data["estimate"] == vehicle["estimate"]


def test_destinations_by_position_or_way_in_one_call(colleagues):
    lat, lon = map(float, town.position(1700, 10))
    found = colleagues.json(f"{D0}/destinations", lat=lat, lon=lon, heading=90)
    state = found.pop("state")
    assert state["street"] == "Street 0"
    assert found.pop("distance_m") < 80
    assert found == colleagues.json(f"{D0}/states/{state['id']}/destinations")
    listed = colleagues.json(f"{D0}/states", near=f"{lat},{lon}", heading=90, limit=1)["items"]
    assert listed == [pytest.approx(state)]
    on_way = colleagues.json(f"{D0}/destinations", way_id=state["way_id"])
    assert (on_way["state"]["way_id"], on_way["distance_m"]) == (state["way_id"], 0)

    for asked, status, hint in (
        ({"lat": lon, "lon": lat}, 404, "swapped"),
        ({"lat": lat, "lon": lon, "heading": 270}, 404, "direction"),
        ({"lat": lat + 0.004, "lon": lon}, 404, "150 m"),
        ({"way_id": 1}, 404, "no way 1"),
        ({"lat": lat}, 422, "either"),
        ({"lat": lat, "lon": lon, "way_id": 1}, 422, "either"),
        ({"lat": lat, "lon": lon, "source": 99}, 404, "no place"),
    ):
        reply = colleagues.get(f"{D0}/destinations", params=asked)
        assert reply.status_code == status
        assert hint in reply.json()["detail"]


def test_a_source_may_be_a_place_even_one_never_left(colleagues):
    here = dict(zip(("lat", "lon"), map(float, town.position(1700, 0)), strict=True))
    for place in colleagues.items(f"{D0}/places"):
        found = colleagues.json(f"{D0}/destinations", source=place["place_id"], **here)
        assert found["fell_back"] == (place["source_state"] is None)
        if state := place["source_state"]:
            assert found == colleagues.json(f"{D0}/destinations", source=state, **here)


def test_a_place_goes_by_its_street_unless_it_is_named(colleagues):
    place = colleagues.items(f"{D0}/places")[0]
    assert place["name"] == place["street"] is not None
    assert not place["named"]
    path = f"{D0}/places/{place['place_id']}"
    named = colleagues.patch(path, json={"name": "Work"}).json()
    assert (
        named == colleagues.json(path) == place | {"name": "Work", "named": True, "names": ["Work"]}
    )
    assert colleagues.patch(path, json={"name": None}).json() == place


def test_places_that_merge_keep_both_names(fleet):
    ends = [[town.HOME, (3000, north)] for north in (0, 400)]
    trips = [town.drive(way, day, driver_id="d0") for day, way in enumerate(ends)]
    fleet.upload(frame_of(Trajectories.concat(trips)))
    for place, name in zip(fleet.items(f"{D0}/places"), ("Gate", "Dock"), strict=False):
        fleet.patch(f"{D0}/places/{place['place_id']}", json={"name": name})
    for radius_m, names in ((600, ["Gate / Dock", None]), (150, ["Gate", "Dock", None])):
        fleet.result(fleet.patch("/v1/settings", json={"drivers": {"place_radius_m": radius_m}}))
        assert sorted(map(str, names)) == sorted(
            str(p["name"]) for p in fleet.items(f"{D0}/places")
        )


def test_a_place_is_shared_only_while_three_drivers_go_there(fleet):
    everyone = frame_of(town.colleagues(4))
    fleet.upload(pd.concat([everyone, visits("d1")]))
    assert sent_to_secret(fleet, "/v1/drivers/d1")
    assert not sent_to_secret(fleet, NEW)
    assert not sent_to_secret(fleet, D0)
    fleet.upload(visits("d2"))
    before = stored(fleet)
    assert not sent_to_secret(fleet, NEW)
    assert not sent_to_secret(fleet, D0)
    at_once = read_trajectories(pd.concat([everyone, visits("d1", "d2")]))
    assert before == FleetModel().fit(at_once).to_bytes()

    fleet.upload(visits("leaver"))
    assert sent_to_secret(fleet, NEW)
    assert sent_to_secret(fleet, D0)
    fleet.result(fleet.delete("/v1/drivers/leaver"))
    assert not sent_to_secret(fleet, NEW)
    assert not sent_to_secret(fleet, D0)
    assert stored(fleet) == before


def test_only_the_days_that_fill_the_model_are_read(colleagues, monkeypatch):
    with transaction() as db:
        every = Ragged.concat(tracks.latest(db, colleagues.fleet_id))
        monkeypatch.setattr(tallies, "MOST_TRIPS", 5)
        some = Ragged.concat(tracks.latest(db, colleagues.fleet_id))
    assert 5 <= len(some) < len(every)
    assert sorted(some.first("local_s")) == sorted(every.first("local_s"))[-len(some) :]


def test_a_small_upload_to_a_large_fleet_leaves_the_count_to_a_follow_up(fleet):
    fleet.upload(visits("d1", "d2"))
    with transaction() as db:
        large = update(fleet_models).filter_by(fleet_id=fleet.fleet_id).values(trip_count=90_000)
        db.execute(large)
    follow_ups = fleet.upload(visits("d3"))["follow_ups"]
    (job,) = [job for job in follow_ups if job["kind"] == "fleet_destinations"]
    fleet.result(job)
    assert sent_to_secret(fleet, NEW)


def test_one_driver_is_evaluated_with_the_fleet_behind_them(colleagues):
    found = colleagues.result(
        colleagues.post("/v1/prediction-evaluations", json={"driver_id": "d2"})
    )
    assert (found["drivers"], found["trips"]) == (1, 6)
    assert found["evaluation"]["overall"]["predictions"] == 40
