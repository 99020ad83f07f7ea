import json
import re
from urllib.parse import quote
from uuid import UUID

import httpx
import pytest

from tests.cutting.drives import fixes, itinerary
from tests.service import town
from tests.service.harness import Api, new_fleet


def problem(reply, status):
    assert reply.status_code == status, reply.text
    assert reply.headers["content-type"] == "application/problem+json"
    assert reply.json()["status"] == status
    return reply.json()


def test_readiness_needs_no_key_and_everything_else_does(service):
    with httpx.Client(base_url=service.url, trust_env=False) as stranger:
        assert stranger.get("/readyz").json() == {"database": True, "broker": True, "worker": True}
        assert problem(stranger.get("/v1/trajectories"), 401)["code"] == "missing_key"
        assert problem(stranger.get("/%761/trajectories"), 401)["code"] == "missing_key"
    with Api(service, "wrong") as guesser:
        assert problem(guesser.post_file("a,b"), 401)["code"] == "invalid_key"


def test_the_docs_page_loads_nothing_from_another_host(fleet):
    links = re.findall(r'(?:src|href)="([^"]+)"', fleet.get("/docs").text)
    assert len(links) >= 2
    assert all(link.startswith("/") and fleet.get(link).status_code == 200 for link in links)


def test_every_operation_has_its_own_id_and_a_typed_reply(fleet):
    document = fleet.json("/openapi.json")
    operations = [op for path in document["paths"].values() for op in path.values()]
    assert len({op["operationId"] for op in operations}) == len(operations)
    for op in operations:
        for status, reply in op["responses"].items():
            empty = status == "204" or op["operationId"].startswith("ingest_")
            assert empty or "content" in reply, op["operationId"]
            assert all(body["schema"] for body in reply.get("content", {}).values()), op
    result = document["components"]["schemas"]["Job"]["properties"]["result"]["anyOf"][0]
    assert {"upload", "preview", "reprocess"} <= set(result["discriminator"]["mapping"])


@pytest.mark.parametrize(
    ("path", "status", "named"),
    [
        ("/v1/nothing", 404, "/docs"),
        ("/v1/trajectories/12345678", 404, "12345678"),
        (f"/v1/trajectories/{2**70}/route", 422, "trajectory_id"),
        ("/v1/trajectories?limit=0", 422, "limit"),
        ("/v1/trajectories?from=yesterday", 422, "from"),
        ("/v1/trajectories?bbox=1,2,3", 422, "west,south,east,north"),
        ("/v1/trajectories?cursor=abc", 422, "cursor"),
        ("/v1/trajectories?driver_id=a%00b", 422, "NUL"),
        ("/v1/trajectories?vehicle=van", 422, "vehicle_id"),
        ("/v1/scorecards?from=2024-03-05&to=2024-03-05", 422, "excluded"),
        ("/v1/scorecards?since=2024-03-05", 422, "Did you mean from?"),
        ("/v1/stops?vehicle=van", 422, "vehicle_id"),
        ("/v1/stops?from=2024-03-06&to=2024-03-05", 422, "excluded"),
        (f"/v1/networks/{UUID(int=0)}/ways?bbox=1,3,2,2", 422, "west,south,east,north"),
        ("/v1/jobs/7", 422, "job_id"),
    ],
)
def test_a_bad_request_gets_a_problem_that_names_the_cause(fleet, path, status, named):
    assert named in problem(fleet.get(path), status)["detail"]


def test_a_bad_upload_is_refused_or_fails_with_its_cause(fleet):
    assert problem(fleet.post_file(""), 422)["code"] == "empty_file"
    assert "timezon" in problem(fleet.post_file("a", timezon="UTC"), 422)["detail"]
    assert "Mars" in problem(fleet.post_file("a", timezone="Mars"), 422)["detail"]
    wrong_field = fleet.post("/v1/trajectories", files={"data": b"a"})
    assert problem(wrong_field, 422)["code"] == "file_missing"
    job = fleet.ended(fleet.post_file(itinerary((60, 10)).assign(lat=999)))
    assert job["state"] == "failed"
    assert "row 2" in job["error"]["detail"].lower()


def test_a_column_mapping_may_be_longer_than_an_id(fleet):
    yours = {ours: f"{ours} {'x' * 90}" for ours in ("time", "lat", "lon")}
    drive = itinerary((60, 10)).rename(columns=yours)
    assert fleet.upload(drive, columns=json.dumps(yours))["accepted"] == len(drive)


def test_a_json_body_of_the_wrong_shape_is_named_as_the_cause(fleet):
    assert problem(fleet.post("/v1/roster", json=[]), 422)["detail"].startswith("body: ")


def test_an_oversized_body_is_refused_whether_or_not_it_states_its_length(fleet):
    megabytes = [b" " * 2**20] * 17
    for content in (b"".join(megabytes), iter(megabytes)):
        reply = fleet.patch("/v1/settings", content=content)
        assert problem(reply, 413)["code"] == "body_too_large"


def test_lists_page_and_filter(fleet):
    for k in range(5):
        drive = fixes([k * 3600, k * 3600 + 60], [k * 9000, k * 9000 + 500], trip_id=f"t{k}")
        upload = fleet.upload(drive.assign(driver_id="odd" if k % 2 else "even"))

    def found(**params):
        return "".join(t["trip_id"][1] for t in fleet.items("/v1/trajectories", limit=2, **params))

    assert found() == "01234"
    assert found(driver_id="even") == "024"
    assert found(upload_id=upload["upload_id"]) == "4"
    assert found(**{"from": "2024-05-14T09:00:30Z", "to": "2024-05-14T13:00:00+02:00"}) == "12"
    assert found(bbox="11.6,48,11.7,49") == "1"
    assert len(fleet.items("/v1/uploads", limit=2)) == 5
    assert len({job["id"] for job in fleet.items("/v1/jobs", limit=2)}) >= 5


def test_a_trip_over_the_antimeridian_is_found_there_and_nowhere_else(fleet):
    fleet.upload(fixes([0, 15, 30, 45], [-300, -100, 100, 300], lat=-16.8, lon=180, trip_id="t"))
    (trip,) = fleet.items("/v1/trajectories", bbox="179.9,-17,-179.9,-16")
    assert trip["distance_m"] == pytest.approx(600, abs=1)
    assert fleet.items("/v1/trajectories", bbox="-170,-17,170,-16") == []
    assert len(fleet.json(f"/v1/trajectories/{trip['id']}/route")["geometry"]["coordinates"]) == 2


@pytest.mark.parametrize("name", ["a/b c", "100%", "%2F", "<ü>?#", "'; DROP TABLE jobs; --"])
def test_any_text_works_as_an_id_in_a_path(fleet, name):
    fleet.upload(itinerary((60, 10), vehicle_id=name))
    fleet.result(fleet.patch(f"/v1/vehicles/{quote(name, safe='')}", json={"type": "bus"}))
    vehicle = fleet.json(f"/v1/vehicles/{quote(name, safe='')}")
    assert (vehicle["vehicle_id"], vehicle["type"]) == (name, "bus")
    assert fleet.items("/v1/vehicles") == [vehicle]


def test_one_fleet_cannot_see_another(fleet, service):
    job = fleet.ended(fleet.post_file(itinerary((60, 10))))
    (trip,) = fleet.items("/v1/trajectories")
    with new_fleet(service) as other:
        assert other.items("/v1/trajectories") == []
        upload = f"/v1/uploads/{job['result']['upload_id']}"
        for path in (job["url"], upload, f"/v1/trajectories/{trip['id']}/route"):
            problem(other.get(path), 404)


def test_a_deletion_refuses_a_parameter_that_it_would_ignore(fleet):
    fleet.upload(town.driving(drivers=1))
    trips = fleet.items("/v1/trajectories")
    driver, upload = trips[0]["driver_id"], fleet.items("/v1/uploads")[0]["id"]
    for path, name in (
        (f"/v1/drivers/{driver}", "to"),
        (f"/v1/uploads/{upload}", "dry_run"),
        ("/v1/weather", "before"),
    ):
        reply = fleet.delete(path, params={name: "2000-01-01"})
        assert (reply.status_code, name in reply.json()["detail"]) == (422, True)
    town.settle(fleet)
    assert fleet.items("/v1/trajectories") == trips
