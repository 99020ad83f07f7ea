"""What programmers meet: refusals, compression, chosen fields, the order of /docs."""

import io

import pandas as pd
import pytest

import odograph
from app.api import contents
from odograph.behaviour import LABELS
from tests.service import town
from tests.service.harness import new_fleet
from tests.service.test_access import OPERATIONS

FIX = {"time": "2024-05-14T08:00:00Z", "lat": 60.17, "lon": 24.94}


@pytest.fixture(scope="module")
def driven(service):
    with new_fleet(service) as fleet:
        fleet.upload(town.ROADS, "/v1/networks")
        fleet.result(fleet.patch("/v1/settings", json={"scoring": {"car": {"cap_kmh": 25}}}))
        fleet.upload(town.driving(2, 2))
        town.settle(fleet)
        yield fleet


def test_every_call_but_a_tracker_s_refuses_an_unknown_parameter_and_field(fleet):
    for method, path, operation in (each.values for each in OPERATIONS):
        if path.startswith("/v1/ingest/") or "security" not in operation:
            continue
        url = path.format_map({p["name"]: 1 for p in operation.get("parameters", ())})
        reply = fleet.request(method, url, params={"nonsense": 1})
        assert "no parameter 'nonsense'" in reply.text, path
        if method != "get" and path != "/v1/weather":  # whose body is a file in any format
            body = {"nonsense": 1} | ({"fixes": []} if path == "/v1/trajectories" else {})
            assert "no field 'nonsense'" in fleet.request(method, url, json=body).text, path
    assert fleet.items("/v1/jobs") == []
    tracked = {"id": "van", "lat": 60, "lon": 25, "batt": 80}
    assert fleet.get("/v1/ingest/osmand", params=tracked).status_code == 200


@pytest.mark.parametrize(
    ("method", "path", "body", "advice"),
    [
        ("GET", "trajectories?driver=a", None, "Did you mean driver_id?"),
        ("GET", "events?since=2024-05-14", None, "Did you mean from?"),
        ("GET", "drivers/a/states?lat=60&lon=25", None, "no parameter 'lat'"),
        ("GET", "scorecards?vehicle_id=a", None, "no parameter 'vehicle_id'"),
        ("GET", "trajectories?driver_id=a&driver_id=b", None, "only once"),
        ("GET", "slices/export?fields=start,lable", None, "Did you mean label?"),
        ("GET", "slices?fields=speed_maen", None, "Did you mean speed_mean?"),
        ("POST", "trajectories?time_zone=UTC", {}, "Did you mean timezone?"),
        ("POST", "keys", {"name": "k", "scope": ["read"]}, "Did you mean scopes?"),
        ("POST", "match", {"fixes": [FIX, FIX | {"speed": 9}]}, "'fixes.1.speed'. Did you"),
        ("POST", "trajectories", {"trips": [{"drivr_id": "a", "fixes": [FIX]}]}, "mean driver_id?"),
        ("POST", "trajectories", {"fixes": [FIX | {"sped_kmh": 3}]}, "Did you mean speed_kmh?"),
        ("PATCH", "settings", {"cutting": {"stops_s": 60}}, "Did you mean stop_s?"),
    ],
)  # fmt: skip
def test_a_refusal_names_the_nearest(fleet, method, path, body, advice):
    reply = fleet.request(method, f"/v1/{path}", json=body)
    assert (reply.status_code, reply.json()["code"]) == (422, "invalid_request")
    assert advice in reply.json()["detail"]


def test_several_trips_in_json_are_read_as_their_file_is(fleet, service):
    frame = town.driving(2, 1).assign(
        driver_id=lambda f: "of " + f.vehicle_id, vehicle_type="van", satellites=9, rpm=900
    )
    frame = frame.assign(time=frame.time.map(pd.Timestamp.isoformat), ignition=True)
    labels = ["vehicle_id", "driver_id", "trip_id", "vehicle_type"]
    trips = [
        dict(zip(labels, key, strict=True), fixes=own.drop(columns=labels).to_dict("records"))
        for key, own in frame.groupby(labels)
    ]
    result = fleet.result(fleet.post("/v1/trajectories?signals=rpm", json={"trips": trips}))
    assert (result["accepted"], result["trajectories"]) == (len(frame), len(trips))
    assert fleet.json("/v1/vehicles/car-02")["type"] == "van"
    assert fleet.json("/v1/drivers/of car-01") == fleet.items("/v1/drivers")[0]
    assert fleet.get("/v1/drivers/of car").status_code == 404
    assert fleet.get("/v1/vehicles/car").status_code == 404
    with new_fleet(service) as other:
        other.upload(frame, signals="rpm")
        listed = (town.without_ids(api.items("/v1/trajectories")) for api in (fleet, other))
        assert next(listed) == next(listed)


def test_replies_are_compressed_but_not_the_stream(driven):
    def encoding(path, **headers):
        with driven.stream("GET", path, headers=headers) as reply:
            return reply.headers.get("content-encoding")

    assert encoding("/v1/slices") == encoding("/v1/slices/export") == "gzip"
    assert encoding("/v1/slices", **{"accept-encoding": "identity"}) is None
    assert encoding("/v1/live/stream") is encoding("/v1/slices/export?format=parquet") is None
    reply = driven.get("/v1/slices")
    assert reply.num_bytes_downloaded < len(reply.content) / 4


def test_the_fleet_s_slices_are_those_of_its_trips(driven):
    expected = []
    for trip in driven.items("/v1/trajectories"):
        whose = {name: trip[name] for name in ("trip_id", "vehicle_id", "driver_id")}
        for piece in driven.items(f"/v1/trajectories/{trip['id']}/slices", features=True):
            del piece["provisional"]
            expected.append(piece | whose | {"trajectory_id": trip["id"]})
    plain = [{k: v for k, v in piece.items() if k != "features"} for piece in expected]
    assert driven.items("/v1/slices", limit=17) == plain
    label = expected[0]["label"]
    assert driven.items("/v1/slices", label=label, fields="start, speed_std", limit=9) == [
        {"start": piece["start"], "features": {"speed_std": piece["features"]["speed_std"]}}
        for piece in expected
        if piece["label"] == label
    ]
    assert driven.json("/v1/slices", fields="features")["items"][0] == {
        "features": expected[0]["features"]
    }


def test_a_filter_on_slices_misses_none(driven):
    names = "trajectory_id,slice,label,speeding,abnormal"
    every = driven.items("/v1/slices", fields=names)
    filters = [{"label": label} for label in LABELS]
    filters += [{name: value} for name in ("speeding", "abnormal") for value in (True, False)]
    for wanted in (*filters, {"speeding": True, "abnormal": True, "label": every[0]["label"]}):
        expected = [piece for piece in every if wanted.items() <= piece.items()]
        assert driven.items("/v1/slices", fields=names, limit=40, **wanted) == expected


def test_a_trip_s_slices_have_the_fields_asked_for(driven):
    url = f"/v1/trajectories/{driven.json('/v1/trajectories')['items'][0]['id']}/slices"
    whole = driven.items(url, features=True)
    assert driven.items(url) == [piece | {"features": None} for piece in whole]
    assert driven.items(url, fields="label,provisional", limit=3) == [
        {"label": piece["label"], "provisional": False} for piece in whole
    ]
    assert driven.items(url, fields="speed_std") == [
        {"features": {"speed_std": piece["features"]["speed_std"]}} for piece in whole
    ]
    assert "Did you mean label?" in driven.get(url, params={"fields": "lable"}).json()["detail"]


def test_every_list_of_names_takes_commas(driven):
    roads = driven.items("/v1/roads/speeds", by="none")
    ways = [str(roads[0]["way_id"]), str(roads[-1]["way_id"])]
    labels = sorted({piece["label"] for piece in driven.items("/v1/slices", fields="label")})[:2]
    for path, name, values in (
        ("roads/speeds", "by", ["weekday", "hour"]),
        ("roads/speeds", "way_id", ways),
        ("slices", "label", labels),
    ):
        repeated = driven.items(f"/v1/{path}", **{name: values})
        assert repeated != driven.items(f"/v1/{path}", **{name: values[0]})
        assert repeated == driven.items(f"/v1/{path}", **{name: ",".join(values)})
    for operations in driven.json("/openapi.json")["paths"].values():
        for one in (
            p for operation in operations.values() for p in operation.get("parameters", [])
        ):
            if "'array'" in str(one["schema"]) and one["name"] not in ("columns", "signals"):
                assert "by commas" in one["description"], one["name"]


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("slices", ["label", "start"]),
        ("slices", ["speed_mean", "slice"]),
        ("events", ["kind", "id"]),
        ("scorecards", ["score", "driver_id"]),
        ("roads/speeds", ["passes", "way_id"]),
    ],
)
def test_an_export_has_the_fields_asked_for(driven, path, fields):
    url = f"/v1/{path}/export"
    whole, chosen = (
        pd.read_csv(io.BytesIO(driven.get(url, params=query).content))
        for query in ({}, {"fields": fields})
    )
    assert len(whole)
    assert chosen.equals(whole[fields])
    if path != "scorecards":
        features = driven.json(url, fields=fields, format="geojson")["features"]
        assert len(features) == len(whole)
        assert features[0]["properties"].keys() - {"lat", "lon"} == set(fields)
        assert features[0]["geometry"]["coordinates"]


def test_speeds_by_road_are_the_library_s(driven, fleet):
    trips = odograph.read_trajectories(town.driving(2, 2))
    expected = odograph.road_speeds(odograph.match(odograph.read_roads(town.ROADS), trips))
    found = pd.DataFrame(driven.items("/v1/roads/speeds", timezone="Europe/Helsinki"))
    same = ["way_id", "direction", "hour", "passes", "vehicles"]
    assert found[same].to_numpy().tolist() == expected[same].to_numpy().tolist()
    assert found["name"].fillna("").tolist() == expected["name"].fillna("").tolist()
    assert found["p85_kmh"].tolist() == pytest.approx(3.6 * expected["p85_mps"], abs=0.1)

    busiest = max(driven.items("/v1/roads/speeds", by="none"), key=lambda road: road["passes"])
    lon, lat = busiest["geometry"]["coordinates"][0][0]
    box = f"{lon - 1e-4},{lat - 1e-4},{lon + 1e-4},{lat + 1e-4}"
    near = driven.items("/v1/roads/speeds", by="none", bbox=box, min_passes=busiest["passes"])
    assert busiest in near
    assert len(near) < 6
    one = {"by": "none", "way_id": busiest["way_id"]}
    days = [
        driven.items("/v1/roads/speeds", **one, **{end: "2024-05-07"}) for end in ("to", "from")
    ]
    whole = driven.items("/v1/roads/speeds", **one)
    assert sum(road["passes"] for day in days for road in day) == sum(r["passes"] for r in whole)
    assert fleet.items("/v1/roads/speeds", bbox=box) == []
    assert fleet.get("/v1/roads/speeds/export").text.count("\n") == 1


def test_the_docs_begin_with_the_main_calls_and_end_with_research(fleet):
    document = fleet.json("/openapi.json")
    operations = [one for methods in document["paths"].values() for one in methods.values()]
    main = [one["operationId"] for one in operations if document["tags"][0]["name"] in one["tags"]]
    assert main == list(contents.MAIN_CALLS)
    assert all(tag["description"].startswith("Research") for tag in document["tags"][-3:])
