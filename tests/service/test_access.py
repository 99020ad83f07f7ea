"""Generated from the OpenAPI document, so that a new route is covered as it appears."""

import logging
import re
import time
from uuid import uuid4

import httpx
import pytest
from typer.testing import CliRunner

from app.api.application import create
from app.cli import commands
from app.logs import JsonLines
from tests.cutting.drives import itinerary
from tests.service.harness import Api, new_fleet

OPERATIONS = [
    pytest.param(method, path, operation, id=operation["operationId"])
    for path, methods in create().openapi()["paths"].items()
    for method, operation in methods.items()
    if path.startswith("/v1/")
]


def key_with(fleet, *scopes):
    reply = fleet.post("/v1/keys", json={"name": "test", "scopes": scopes})
    assert reply.status_code == 201, reply.text
    return reply.json()


@pytest.fixture(scope="module")
def narrow(service):
    """Clients whose keys have every scope that does not include the given one."""
    with new_fleet(service) as fleet:
        others = {"read", "review", "ingest"}
        scopes = {need: others - {need} for need in (*others, "admin")}
        yield {need: Api(service, key_with(fleet, *has)["key"]) for need, has in scopes.items()}


@pytest.mark.parametrize(("method", "path", "operation"), OPERATIONS)
def test_every_route_needs_a_key_with_its_scope(service, narrow, method, path, operation):
    url = re.sub(r"\{\w+\}", "1", path)
    assert httpx.request(method, service.url + url, trust_env=False).status_code == 401
    ((needed,),) = (scopes for way in operation["security"] for scopes in way.values())
    assert narrow[needed].request(method, url).json()["code"] == "scope_needed"


def test_a_revoked_key_and_its_sessions_stop_working(fleet, service):
    made = key_with(fleet, "read")
    assert all("key" not in listed for listed in fleet.items("/v1/keys"))
    with Api(service, made["key"]) as reader:
        cookies = reader.post("/v1/session").cookies
        with httpx.Client(base_url=service.url, cookies=cookies, trust_env=False) as browser:
            assert browser.get("/v1/trajectories").status_code == 200
            assert fleet.delete(f"/v1/keys/{made['id']}").status_code == 204
            assert browser.get("/v1/trajectories").status_code == 401
        assert reader.get("/v1/trajectories").status_code == 401


def test_a_cookie_alone_changes_nothing(fleet, service):
    reply = fleet.post("/v1/session")
    for cookie in reply.headers.get_list("set-cookie"):
        assert {"HttpOnly", "SameSite=strict"} <= set(cookie.split("; "))
    assert fleet.key not in reply.headers["set-cookie"]
    with httpx.Client(base_url=service.url, cookies=reply.cookies, trust_env=False) as browser:
        assert browser.patch("/v1/settings", json={}).json()["code"] == "csrf"
        assert browser.get("/v1/ingest/osmand").status_code == 401
        preflight = browser.options("/v1/settings", headers={"Origin": "https://example.org"})
        assert "access-control-allow-origin" not in preflight.headers
        browser.headers["X-Requested-With"] = "page"
        assert browser.patch("/v1/settings", json={}).status_code == 202
        token = dict(browser.cookies)
        assert browser.delete("/v1/session").status_code == 204
        browser.cookies = token
        assert browser.get("/v1/settings").status_code == 401


def test_fleets_and_keys_are_managed_from_the_command_line(service):
    def run(*arguments):
        ran = CliRunner().invoke(commands, [*arguments, f"--data-dir={service.data_dir}"])
        assert ran.exit_code == 0, ran.exception
        return ran.stdout.strip()

    name = str(uuid4())
    run("fleets", "create", name)
    key = run("keys", "create", "board", "--scope=read", f"--fleet={name}")
    with Api(service, key) as reader:
        assert reader.json("/v1/session")["fleet_name"] == name
        assert reader.json("/v1/session")["scopes"] == ["read"]
        key_id, *listed = run("keys", "list", f"--fleet={name}").splitlines()[-1].split("\t")
        assert listed == ["board", "read"]
        run("keys", "revoke", key_id, f"--fleet={name}")
        time.sleep(1)
        assert reader.get("/v1/session").status_code == 401


def test_a_key_that_calls_too_often_is_told_to_wait(monkeypatch):
    from app.api import credentials
    from app.services.errors import TooMany

    monkeypatch.setattr(credentials.settings(), "max_requests_per_s", 5)
    for _ in range(11):
        credentials._charge(-1)
    with pytest.raises(TooMany):
        credentials._charge(-1)
    credentials._charge(-2)
    time.sleep(0.25)
    credentials._charge(-1)


def test_logs_name_the_job_and_hold_no_key_or_position(fleet, service, caplog):
    job = fleet.ended(fleet.post_file(itinerary((60, 10))))
    log = (service.data_dir / "worker.log").read_text()
    assert f'"job_id": "{job["id"]}"' in log
    assert not re.search(r"odo_|\b11\.50\d{3}", log)
    caplog.handler.setFormatter(JsonLines())
    try:
        raise ValueError(f"{fleet.key} at {48.137154}, {-11.576124}")
    except ValueError:
        logging.getLogger("app").exception("failed")
    assert "[hidden] at [hidden], -[hidden]" in caplog.text


def test_metrics_count_requests_and_name_no_fleet(fleet):
    fleet.items("/v1/vehicles")
    text = httpx.get(f"{fleet.server.url}/metrics", trust_env=False).text
    assert 'odograph_request_seconds_count{operation="list_vehicles",status="200"}' in text
    assert 'odograph_up{part="worker"} 1.0' in text
    assert "odograph_waiting_steps " in text
