"""Uploading, choosing, replacing and deleting roads, and matching one trip."""

import pandas as pd
import pytest
from sqlalchemy import text

from app.db.engine import transaction
from odograph.roads import read_roads
from tests.roads.extracts import pbf, town, xml
from tests.service.harness import new_fleet

NETWORKS = "/v1/networks"


def along_first_street(trip_id="a", lat=48.0, lon=11.0, hour=8, fixes=60):
    """Eastward at about 40 km/h."""
    return pd.DataFrame(
        {
            "vehicle_id": "van",
            "trip_id": trip_id,
            "time": pd.date_range(f"2024-05-14 {hour}:00Z", periods=fixes, freq="s"),
            "lat": lat + 2e-5,
            "lon": [(lon + 1.5e-4 * (k + 2) + 180) % 360 - 180 for k in range(fixes)],
        }
    )


def as_json(frame):
    return {
        "fixes": frame[["lat", "lon"]]
        .assign(time=frame.time.map(pd.Timestamp.isoformat))
        .to_dict("records")
    }


def trips_of(fleet):
    return {trip["trip_id"]: trip for trip in fleet.items("/v1/trajectories")}


def limits_of(fleet, trip):
    fixes = fleet.items(f"/v1/trajectories/{trip['id']}/fixes")
    return {(fix["speed_limit_kmh"], fix["speed_limit_source"]) for fix in fixes}


def test_roads_that_arrive_later_rematch_only_what_they_cover(fleet, tmp_path):
    both = pd.concat([along_first_street("here"), along_first_street("far", lat=50.0, hour=12)])
    assert "roads" in [gap["what"] for gap in fleet.upload(both)["missing"]]
    extract = pbf(xml(*town(maxspeed="RO:urban")), tmp_path / "town.pbf")

    result = fleet.upload(extract, NETWORKS)

    (network,) = result["networks"]
    assert (result["trajectories"], network["ways"], network["name"]) == (1, 12, "town.pbf")
    trips = trips_of(fleet)
    assert (trips["here"]["matched_share"], trips["here"]["network_id"]) == (1, network["id"])
    assert (trips["far"]["matched_share"], trips["far"]["network_id"]) == (0, None)
    assert limits_of(fleet, trips["here"]) == {(50, "legal_default")}

    again = fleet.upload(extract, NETWORKS)
    assert (again["networks"], again["new_networks"], again["trajectories"]) == ([network], 0, 0)
    assert fleet.items(NETWORKS) == [network]


def test_the_newest_of_the_networks_that_cover_a_trip_wins_until_it_is_deleted(fleet):
    def add(**options):
        return fleet.upload(xml(*town(**options)), NETWORKS)["networks"][0]["id"]

    old, north = add(maxspeed="50"), add(lat=50.0, maxspeed="70")
    trips = [("a", 48.0, 8), ("b", 50.0, 12), ("c", 52.0, 16), ("d", 48.0, 20)]
    fleet.upload(pd.concat([along_first_street(id, lat, hour=hour) for id, lat, hour in trips]))
    new, corner = add(maxspeed="30"), add(side=2, maxspeed="10")

    found = trips_of(fleet)
    assert [found[id]["network_id"] for id in "abcd"] == [new, north, None, new]
    assert [limits_of(fleet, found[id]) for id in "ab"] == [{(30, "posted")}, {(70, "posted")}]
    assert [n["id"] for n in fleet.items(NETWORKS, limit=3)] == [corner, new, north, old]

    assert fleet.result(fleet.delete(f"{NETWORKS}/{new}"))["trajectories"] == 2
    assert limits_of(fleet, trips_of(fleet)["a"]) == {(50, "posted")}
    assert fleet.get(f"{NETWORKS}/{new}").status_code == 404
    with transaction() as db:
        held = text("SELECT count(*) FROM files WHERE fleet_id = :fleet")
        assert db.scalar(held, {"fleet": fleet.fleet_id}) == 3


def test_ways_can_be_queried_by_http_and_in_postgis(fleet):
    tags = {"maxspeed:forward": "30 mph", "oneway": "yes"}
    (network,) = fleet.upload(xml(*town(**tags)), NETWORKS)["networks"]
    path = f"{NETWORKS}/{network['id']}/ways"
    assert len(fleet.items(path, limit=5)) == 12
    (way,) = fleet.items(path, bbox="11.001,47.9999,11.002,48.0001")
    assert fleet.items(path, way_id=1) == [way]
    expected = {"name": "Street 0", "forward_limit_kmh": 48.3, "backward_limit_kmh": 50}
    expected |= {"forward_limit_source": "posted", "backward_limit_source": "inferred"}
    assert way["properties"].items() >= (expected | {"forward": True, "backward": False}).items()
    query = text("SELECT sum(ST_Length(CAST(geom AS geography))) FROM roads WHERE fleet_id = :id")
    with transaction() as db:
        assert db.scalar(query, {"id": fleet.fleet_id}) == pytest.approx(12_000, rel=0.01)


def test_another_fleet_neither_sees_nor_uses_a_network(fleet, service):
    (network,) = fleet.upload(xml(*town()), NETWORKS)["networks"]
    path = f"{NETWORKS}/{network['id']}"
    with new_fleet(service) as other:
        assert other.items(NETWORKS) == []
        replies = other.get(path), other.get(f"{path}/ways"), other.delete(path)
        assert [reply.status_code for reply in replies] == [404] * 3
        match = other.post("/v1/match", json=as_json(along_first_street())).json()
    assert (match["network_id"], match["matched_share"]) == (None, 0)
    assert "missing" in match["missing"][0]["remedy"]


def test_one_trip_is_matched_at_once_and_not_stored(fleet):
    fleet.upload(xml(*town(**{"maxspeed": "70", "maxspeed:hgv": "40"})), NETWORKS)
    trip = along_first_street()
    body = as_json(pd.concat([trip[::-1], trip[:1]])) | {"vehicle_type": "truck"}

    reply = fleet.post("/v1/match", json=body)

    assert reply.status_code == 200, reply.text
    match = reply.json()
    assert (match["matched_share"], match["fixes_set_aside"], match["missing"]) == (1, 1, [])
    assert match["distance_m"] == pytest.approx(658, abs=5)
    assert {(f["way_id"], f["matched_lat"], f["speed_limit_kmh"]) for f in match["fixes"]} == {
        (1, 48, 40)
    }
    assert len(match["edges"]) == 4
    assert trips_of(fleet) == {}
    assert fleet.post("/v1/match", json=as_json(trip[:1])).json()["distance_m"] == 0
    assert fleet.post("/v1/match", json={"fixes": []}).status_code == 422


def test_a_network_across_the_antimeridian(fleet):
    fleet.upload(along_first_street(lat=-16.8, lon=179.996))
    fleet.upload(along_first_street("greenwich", lat=-16.8, lon=0.0, hour=20))
    result = fleet.upload(xml(*town(lat=-16.8, lon=179.996)), NETWORKS)
    west, _, east, _ = result["networks"][0]["bbox"]
    assert (round(west), round(east), result["trajectories"]) == (180, -180, 1)
    assert trips_of(fleet)["a"]["matched_share"] == 1


def test_what_is_not_a_road_network_is_refused(fleet, tmp_path):
    extract = pbf(xml(*town()), tmp_path / "town.pbf")
    # A saved graph goes to the kernels unchecked, so it is never taken from a request.
    for content in ("lat,lon\n1,2\n", b"", read_roads(extract).to_bytes()):
        assert fleet.post_file(content, NETWORKS).json()["code"] == "unknown_road_format"
    broken = {"bad_roads": extract.read_bytes()[:-20], "no_roads": xml(*town(highway="footway"))}
    for code, content in broken.items():
        assert fleet.ended(fleet.post_file(content, NETWORKS))["error"]["code"] == code
    for body in (
        {},
        {"place": "a", "missing": True},
        {"bbox": [1, 2, 3, 1]},
        {"bbox": [1, 2, 1, 3]},
    ):
        assert fleet.post(NETWORKS, json=body).status_code == 422
    with transaction() as db:
        held = text("SELECT count(*) FROM files WHERE fleet_id = :fleet")
        assert db.scalar(held, {"fleet": fleet.fleet_id}) == 0


def test_roads_that_cover_no_trip_say_so_and_leave_the_trips_without_roads(fleet):
    assert fleet.upload(xml(*town(lat=52.0)), NETWORKS)["warnings"] == []  # there is no trip yet
    fleet.upload(along_first_street())

    wrong = fleet.upload(xml(*town(lat=50.0)), NETWORKS)

    (warning,), (missing,) = wrong["warnings"], wrong["missing"]
    assert "latitude 50.00 to 50.01" in warning
    assert "near 48.00, 11.00" in warning
    assert (missing["what"], missing["trajectories"]) == ("roads", 1)
    assert fleet.json("/v1/roads/coverage") == {"trajectories": 1, "without_roads": 1}
    right = fleet.upload(xml(*town()), NETWORKS)
    assert (right["warnings"], right["missing"]) == ([], [])
    assert fleet.json("/v1/roads/coverage") == {"trajectories": 1, "without_roads": 0}


def test_streets_need_a_look_until_their_limit_is_corrected(fleet):
    def listed(reason, **more):
        return fleet.json("/v1/roads/attention", reason=reason, **more)

    assert listed("no_limit") == {"items": [], "trajectories": 0, "since": None}
    nodes, ways = town()
    ways[1][1]["maxspeed"] = "20"
    fleet.upload(xml(nodes, ways), NETWORKS)
    second = nodes[ways[2][0][0]][0]
    drives = [("a", 48.0, 8), ("b", 48.0, 9), ("a", 48.0, 10), ("b", second, 11)]
    trips = [along_first_street(str(h), lat, hour=h).assign(vehicle_id=v) for v, lat, h in drives]
    fleet.upload(pd.concat(trips))

    (sped,), (unmapped,) = listed("mostly_speeding")["items"], listed("no_limit")["items"]

    expected = {"name": "Street 0", "way_id": 1, "direction": "forward", "lat": 48}
    expected |= {"speed_limit_kmh": 20, "speeding_passes": 3, "speeding_drivers": 2, "drivers": 2}
    assert sped.items() >= expected.items()
    assert sped["usual_speed_kmh"] == pytest.approx(40, abs=1)
    assert (unmapped["way_id"], unmapped["speed_limit_source"]) == (2, "inferred")
    early = listed("mostly_speeding", to="2024-05-14T09:30Z")
    assert early == {"items": [], "trajectories": 2, "since": "2024-05-14T08:00:00Z"}
    fleet.patch("/v1/settings", json={"scoring": {"inferred_limits": False}}).raise_for_status()
    (unmapped,) = listed("no_limit")["items"]
    assert (unmapped["speed_limit_kmh"], unmapped["speed_limit_source"]) == (None, "unknown")
    for way_id in (1, 2):
        fleet.result(fleet.post("/v1/limit-corrections", json={"way_id": way_id, "limit_kmh": 25}))
    assert listed("mostly_speeding")["items"] == listed("no_limit")["items"] == []
