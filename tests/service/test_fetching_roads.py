"""Fetching roads, from a local stand-in for Nominatim, Overpass and Geofabrik."""

from importlib.resources import files
from itertools import pairwise

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from app.services.networks.geofabrik import Region, regions_for
from tests.roads.extracts import pbf, town, xml
from tests.service.harness import Api, serving
from tests.service.map_servers import map_servers, place
from tests.service.test_networks import NETWORKS, along_first_street, limits_of, trips_of

PAUSE_S = 0.3
SOUTH, NORTH = town(maxspeed="30"), town(lat=50.0, first_id=100, **{"maxspeed:forward": "70"})
SAN_MARINO, RIMINI = town(43.94, 12.45, first_id=200), town(44.06, 12.56, first_id=300)
ROME = town(41.9, 12.5, first_id=400)
# What a graph of OSMnx's would lose, and roads that only their other tags make roads.
SOUTH[1][3][1].update(highway="motorway", maxspeed="100")
SOUTH[1][4][1].update({"oneway": "-1", "maxspeed:backward": "20", "maxspeed:forward": "40"})
SOUTH[1][5][1].update(highway="path", motor_vehicle="destination")
SOUTH[1][6][1].update(highway="construction", construction="primary")
TURNS = [([("way", 1, "from"), ("node", 2, "via"), ("way", 8, "to")], {"restriction": "no_x"})]
SMALLTON = [11, 48, 11.02, 48.01]
REGIONS = {
    "Everywhere": shapely.box(10, 47, 12, 53),
    "South": shapely.box(10, 47, 12, 49),
    "North": shapely.box(10, 49, 12, 51),
    "Huge": shapely.box(10, 51, 12, 53),
    "Italy": shapely.box(12, 41, 13, 45),
    "Romagna": shapely.box(12, 43, 13, 45) - shapely.box(12.4, 43.89, 12.52, 44),
    "Lazio": shapely.box(12, 41, 13, 43),
}
PLACES = {
    "Smallton": [place(shapely.box(*SMALLTON))],
    "Southshire": [place(shapely.box(10.2, 47.2, 11.8, 48.8))],
    "Northpoint": [place(shapely.Point(11.02, 50.02)), place(shapely.box(*SMALLTON), 0.1)],
}


def joined(*towns):
    return [{id: item for own in towns for id, item in own[part].items()} for part in (0, 1)]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    path = tmp_path_factory.mktemp("extracts") / "a.pbf"
    held = {"South": [SOUTH], "North": [NORTH], "Romagna": [RIMINI]}
    held["Italy"] = [SAN_MARINO, RIMINI, ROME]
    extracts = {name: pbf(xml(*joined(*own)), path).read_bytes() for name, own in held.items()}
    extracts["Huge"] = bytes(200_000)
    with map_servers([*joined(SOUTH, NORTH), TURNS], PLACES, REGIONS, extracts) as maps:
        url = f"http://127.0.0.1:{maps.server_port}"
        settings = {f"ODOGRAPH_{name}_URL": url for name in ("OVERPASS", "NOMINATIM", "GEOFABRIK")}
        settings |= {"ODOGRAPH_MAX_FETCH_BYTES": "100000", "ODOGRAPH_FETCH_PAUSE_S": str(PAUSE_S)}
        with serving(workers=2, no_proxy="127.0.0.1", **settings) as server, Api(server) as api:
            yield api, maps


@pytest.fixture
def api(servers):
    api, maps = servers
    maps.seen, maps.faults, maps.delay_s = [], [], 0.0
    maps.asked.clear()
    api.maps = maps
    yield api
    for path in (NETWORKS, "/v1/uploads"):
        for item in api.items(path):
            api.result(api.delete(f"{path}/{item['id']}"))


def fetch(api, **wanted):
    return api.result(api.post(NETWORKS, json=wanted))


def fetched(api, **wanted):
    result = fetch(api, **wanted)
    return sorted((n["source"], n["ways"]) for n in result["networks"]), result["trajectories"]


def failure(api, **wanted):
    return api.ended(api.post(NETWORKS, json=wanted))["error"]["code"]


def test_one_call_fetches_each_town_that_lacks_roads_in_turn_and_only_when_asked(api):
    api.upload(pd.concat([along_first_street("a"), along_first_street("b", lat=50.0, hour=12)]))
    assert api.maps.seen == []

    api.maps.delay_s = 0.7
    result = fetch(api, missing=True)

    assert (result["new_networks"], result["trajectories"], result["warnings"]) == (2, 2, [])
    found = trips_of(api)
    assert [limits_of(api, found[id]) for id in "ab"] == [{(30, "posted")}, {(70, "posted")}]
    assert sorted(network["turn_restrictions"] for network in api.items(NETWORKS)) == [0, 1]
    first, second = api.maps.seen
    assert first.end_s < second.start_s
    api.maps.seen.clear()
    assert fetched(api, missing=True) == ([], 0)
    assert api.maps.seen == []


def test_towns_that_wait_their_turn_leave_the_workers_to_other_jobs(api):
    api.upload(pd.concat([along_first_street("a"), along_first_street("b", lat=50.0, hour=12)]))
    api.maps.open.clear()
    job = api.post(NETWORKS, json={"missing": True})
    assert api.maps.asked.wait(60)
    assert api.upload(along_first_street("c", hour=16))["trajectories"] == 1
    api.maps.open.set()
    assert api.result(job)["new_networks"] == 2


def test_a_downloaded_town_is_the_same_as_its_extract(api):
    (network,) = fetch(api, place="Smallton")["networks"]
    assert (network["source"], network["ways"], network["turn_restrictions"]) == ("overpass", 12, 1)
    again = api.upload(xml(*SOUTH, TURNS), NETWORKS)
    assert (again["new_networks"], again["networks"][0]["id"]) == (0, network["id"])


def test_a_long_trip_gets_the_regions_that_it_crosses_as_one_network(api):
    share = np.linspace(0, 1, 400)
    trip = along_first_street(fixes=400).assign(lon=11 + share / 2, lat=48 + 2 * share)
    api.upload(trip.assign(time=pd.date_range("2024-05-14 08:00Z", periods=400, freq="20s")))
    assert fetched(api, missing=True) == ([("geofabrik", 24)], 1)
    assert set(api.items(NETWORKS)[0]["name"].split(", ")) == {"North", "South"}


def test_a_large_place_comes_as_an_extract_and_each_server_is_told_who_asks(api):
    assert fetched(api, place="Southshire") == ([("geofabrik", 12)], 0)
    assert fetched(api, bbox=[10.99, 49.99, 11.03, 50.02]) == ([("overpass", 12)], 0)
    assert len({seen.request for seen in api.maps.seen}) == 5
    assert all(seen.agent.startswith("odograph/") for seen in api.maps.seen)


def test_a_town_that_is_a_point_is_not_swapped_for_a_building_elsewhere(api):
    (network,) = fetch(api, place="Northpoint")["networks"]
    assert network["bbox"][1] == 50


def test_land_in_no_smallest_extract_comes_from_its_parent_or_is_reported(api, monkeypatch):
    around_san_marino = [12.1, 43.6, 12.9, 44.3]
    (network,) = fetch(api, bbox=around_san_marino)["networks"]
    assert (network["name"], network["ways"]) == ("Italy", 24)  # without Rome
    monkeypatch.setitem(api.maps.extracts, "Italy", bytes(200_000))
    result = fetch(api, bbox=around_san_marino)
    assert [network["name"] for network in result["networks"]] == ["Romagna"]
    assert "only in the extract of Italy" in result["warnings"][0]
    monkeypatch.delitem(api.maps.regions, "Italy")
    assert "in no extract" in fetch(api, bbox=around_san_marino)["warnings"][0]


def test_an_area_without_roads_does_not_cost_the_others_theirs(api):
    api.upload(pd.concat([along_first_street("a"), along_first_street("sea", lat=30.0, hour=12)]))
    assert fetched(api, missing=True) == ([("overpass", 12)], 1)


@pytest.mark.parametrize("faults", [[502, "remark"], [429, "half"], [504, "html"]])
def test_overpass_is_asked_again_until_its_answer_is_whole(api, faults):
    api.maps.faults = list(faults)
    (network,) = fetch(api, bbox=SMALLTON)["networks"]
    assert (network["ways"], network["turn_restrictions"]) == (12, 1)
    waited_s = [after.start_s - before.end_s for before, after in pairwise(api.maps.seen)]
    assert len(waited_s) == 2
    assert waited_s[0] >= (PAUSE_S if faults[0] == 429 else PAUSE_S / 6)


def test_a_server_that_stays_down_fails_the_job_and_is_not_taken_for_an_empty_map(api):
    api.upload(along_first_street())
    for wanted, fault in [
        ({"missing": True}, 502),
        ({"missing": True}, "remark"),
        ({"place": "Smallton"}, 502),
        ({"bbox": [10.5, 47.5, 11.5, 48.5]}, "html"),
        ({"bbox": [10.5, 47.5, 11.5, 48.5]}, 503),
    ]:
        api.maps.faults = [fault] * 3
        assert (failure(api, **wanted), api.maps.faults) == ("fetch_failed", [])
    assert api.items(NETWORKS) == []


def test_what_cannot_be_fetched_fails_with_its_reason(api):
    api.maps.faults = ["html"]
    assert failure(api, place="Nowhere") == "place_not_found"
    assert len(api.maps.seen) == 2
    assert failure(api, bbox=[0, 0, 0.01, 0.01]) == "no_roads"
    assert failure(api, bbox=[0, 0, 5, 5]) == "no_roads"
    assert failure(api, bbox=[10.1, 47.1, 10.9, 47.9]) == "no_roads"  # its extract has only others
    assert failure(api, bbox=[10.5, 51.5, 11.5, 52.5]) == "area_too_large"
    assert "GET /Huge-latest.osm.pbf" not in [seen.request for seen in api.maps.seen]
    api.maps.faults = [None, None, "half"]
    assert failure(api, bbox=[10.5, 47.5, 11.5, 48.5]) == "fetch_failed"
    api.maps.faults = [400, 400]
    assert (failure(api, bbox=SMALLTON), api.maps.faults) == ("fetch_failed", [400])


def test_the_smallest_regions_that_hold_the_land_are_chosen_on_geofabriks_own_index():
    index = geopandas.read_file(f"/vsigzip/{files('pyrosm.data') / 'geofabrik_index.geojson.gz'}")
    regions = [
        Region(id, "", shapely.make_valid(shape))
        for id, shape in zip(index.id, index.geometry, strict=True)
    ]

    def names(*bbox):
        return {region.name for region in regions_for(shapely.box(*bbox), regions).regions}

    assert names(13.35, 52.48, 13.45, 52.55) == {"berlin"}
    assert names(12.9, 52.3, 13.9, 52.8) == {"brandenburg"}
    assert names(-12, 38, -8, 41.2) == {"portugal"}
    assert names(-84.5, 41, -83.6, 43) == {"us/michigan", "us/ohio"}
    assert names(113.2, 23.0, 113.6, 23.4) == {"guangdong"}
    assert names(-67.4, 17.8, -65.2, 18.6) == {"us/puerto-rico"}
    assert names(-40, 30, -39, 31) == set()
    assert "central-america" in names(-61.95, 10.0, -60.85, 10.9)  # Trinidad
    assert names(-59.7, 13, -59.4, 13.4) == names(-69.2, 12, -68.7, 12.45) == {"central-america"}
    assert names(12.39, 43.88, 12.53, 44) == {"italy"}  # San Marino
