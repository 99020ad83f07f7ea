"""Every route of the OpenAPI document, as each role, and as limited callers with others' ids."""

import re
from collections import defaultdict

import httpx
import pandas as pd
import pytest

from app.api import limits
from app.services.access import SCOPES
from tests.cutting.drives import itinerary
from tests.service import live, town
from tests.service.harness import new_fleet
from tests.service.people import signed_in, with_key
from tests.service.test_access import OPERATIONS
from tests.service.test_isolation import position_on, writes, writes_at_rest

OURS, THEIRS = "car-03", "secret-02"
SECRET = re.compile(r"secret|\b69\.6[45]\d|\b18\.9[5-9]\d")  # their names, or their town
FAR_TILE = "/v1/map-tiles/4/8/3"
PEOPLE, KEYS = ("team's manager", "driver"), ("team's key", "driver's key")
BODIES = {"dispute_event": {"note": "x"}, "record_talk": {"subject": "x"}}
PAGE_OF = {"get_likeliest_route": ("from_state", "to_state")}


def records_of(fleet, driver_id):
    """Makes one of everything that is about a driver, and gives the ids."""
    first, second, third = fleet.items("/v1/events", driver_id=driver_id)[:3]
    noted = {"note": f"About {driver_id}"}
    job = fleet.ended(fleet.post(f"/v1/events/{first['id']}/dismissal", json=noted))
    driver, own = f"/v1/drivers/{driver_id}", with_key(fleet, "read", driver_id=driver_id)
    return {
        **{name: third[name] for name in ("driver_id", "vehicle_id", "trip_id", "trajectory_id")},
        "event_id": third["id"],
        "job_id": job["id"],
        "dismissal_id": job["result"]["decision_id"],
        "dispute_id": own.post(f"/v1/events/{third['id']}/dispute", json=noted).json()["id"],
        "confirmation_id": fleet.post(f"/v1/events/{second['id']}/confirmation").json()["id"],
        "talk_id": fleet.post(f"{driver}/talks", json={"subject": "Speed"} | noted).json()["id"],
        "state_id": fleet.items(f"{driver}/states", kind="road")[0]["id"],
        "place_id": fleet.items(f"{driver}/places")[0]["place_id"],
    }


@pytest.fixture(scope="module")
def shared(service):
    """Two teams on the same streets. Another's driver once had our car, and one drives far off."""
    fixes = town.driving(days=6)
    for column in ("vehicle_id", "trip_id"):
        fixes = fixes.assign(
            **{column: fixes[column].str.replace(r"car-(0[124])", r"secret-\1", regex=True)}
        )
    far = itinerary((600, 12), (900, 0), lat=69.65, lon=18.96, vehicle_id="secret-far", ignition=1)
    guest = {"vehicle_id": OURS, "driver_id": "secret-guest", "start": "2024-05-10T00:00Z"}
    with new_fleet(service) as fleet:
        fleet.result(fleet.patch("/v1/settings", json={"scoring": {"car": {"cap_kmh": 15}}}))
        fleet.upload(town.ROADS, "/v1/networks")
        upload = fleet.upload(pd.concat([fixes, far]), name="secret.csv")
        fleet.result(
            fleet.post("/v1/roster", json={"items": [guest | {"end": "2024-05-20T00:00Z"}]})
        )
        fleet.result(fleet.patch(f"/v1/vehicles/{OURS}", json={"team": "north"}))
        assert fleet.patch(f"/v1/drivers/{THEIRS}", json={"team": "secret"}).status_code == 204
        later = fixes[fixes["trip_id"].str.endswith("-0001")].drop(columns="trip_id")
        for name in (OURS, THEIRS):
            own = later[later["vehicle_id"] == name]
            live.send(fleet, own.assign(time=own.time + pd.Timedelta(days=30)))
        live.fall_silent(fleet)
        town.settle(fleet)
        way_id = next(e["way_id"] for e in fleet.items("/v1/events", driver_id=OURS) if e["way_id"])
        limit = fleet.post("/v1/limit-corrections", json={"way_id": way_id, "limit_kmh": 50})
        common = {
            "correction_id": fleet.result(limit)["decision_id"],
            "network_id": fleet.items("/v1/networks")[0]["id"],
            "zoom": 12,
            "x": 2331,
            "y": 1185,
        }
        fleet.ours = defaultdict(lambda: 1, records_of(fleet, OURS) | common | {"team": "north"})
        fleet.theirs = records_of(fleet, THEIRS) | {
            "team": "secret",
            "upload_id": upload["upload_id"],
        }
        fleet.callers = {
            "team's manager": signed_in(fleet, "manager", team="north"),
            "driver": signed_in(fleet, "driver", driver_id=OURS),
            "team's key": with_key(fleet, "read", team="north"),
            "driver's key": with_key(fleet, "read", driver_id=OURS),
        }
        town.settle(fleet)
        fleet.json("/v1/changes")  # or a chore might number them during a test
        yield fleet


@pytest.fixture(scope="module")
def roles(service):
    with new_fleet(service) as fleet:
        yield {role: signed_in(fleet, role) for role in ("admin", "manager", "viewer")}


def needed_scope(operation):
    ((scope,),) = (scopes for way in operation["security"] for scopes in way.values())
    return scope


@pytest.mark.parametrize(("method", "path", "operation"), OPERATIONS)
def test_a_role_may_call_what_its_scopes_allow(roles, method, path, operation):
    for role, browser in roles.items():
        if operation["operationId"] == "close_session" or path.startswith("/v1/ingest/"):
            browser = httpx.Client(
                base_url=browser.base_url, headers=browser.headers, trust_env=False
            )
            browser.headers["Authorization"] = f"Bearer {roles[role].cookies['odograph_session']}"
        with browser.stream(method, re.sub(r"\{\w+\}", "0", path)) as reply:
            refused = reply.status_code == 403 and b"scope_needed" in reply.read()
        assert reply.status_code != 401
        assert refused == (role != "admin" and needed_scope(operation) not in SCOPES[role]), role


@pytest.mark.parametrize(("method", "path", "operation"), OPERATIONS)
def test_a_limited_caller_reaches_nothing_of_others(shared, method, path, operation):
    name, ours, theirs = operation["operationId"], shared.ours, shared.theirs
    if name in ("open_session", "close_session", "stream_events"):
        return  # these have tests of their own
    parameters = operation.get("parameters", ())
    query = dict.fromkeys(PAGE_OF.get(name, ()), ours["state_id"])
    if name == "list_destinations_from":
        query = position_on(shared, ours["trajectory_id"])
    anothers = [
        (path.format_map(ours | {p["name"]: theirs[p["name"]]}), query)
        if p["in"] == "path"
        else (path.format_map(ours), query | {p["name"]: theirs[p["name"]]})
        for p in parameters
        if p["name"] in theirs.keys() - {"state_id", "place_id"}  # which are numbered by driver
    ]
    before = method != "get" and writes_at_rest(shared)
    for who in PEOPLE:
        caller = shared.callers[who]
        for url, params in anothers:
            reply = caller.request(method, url, params=params, json=BODIES.get(name))
            assert reply.status_code in (401 if "/ingest/" in url else 403, 403), (who, url, params)
            assert not SECRET.search(reply.text)
        is_open = limits.is_open(name, to_driver="driver" in who)
        if method == "get" or not is_open:
            reply = caller.request(method, path.format_map(ours), params=query)
            assert reply.status_code in ((200,) if is_open else (401, 403)), (who, reply.text)
            assert not SECRET.search(reply.text), (who, reply.text)
    assert not before or writes(shared) == before


def test_only_routes_that_exist_are_declared():
    assert limits.TEAMS_ONLY <= limits.DECLARED <= {param.id for param in OPERATIONS}


@pytest.mark.parametrize("who", KEYS)
def test_lists_and_totals_are_just_those_of_ones_own_drivers(shared, who):
    caller = shared.callers[who]
    for path in ("trajectories", "events", "events/hot-spots", "scorecards", "hours", "disputes"):
        own = caller.items(f"/v1/{path}")
        assert own == shared.items(f"/v1/{path}", driver_id=OURS) != shared.items(f"/v1/{path}")
        assert own == shared.items(f"/v1/{path}", team="north") != []
    assert len(caller.items("/v1/dismissals")) == 1
    card, whole = (
        caller.json(f"/v1/drivers/{OURS}/scorecard"),
        shared.json("/v1/scorecards")["fleet"],
    )
    assert card["fleet"]["distance_km"] == pytest.approx(card["distance_km"], abs=0.1)
    assert card["fleet"]["median_score"] == whole["median_score"]
    assert shared.json(FAR_TILE)["paths"]
    assert not caller.json(FAR_TILE)["paths"]
    both = caller.get("/v1/events", params=[("driver_id", THEIRS), ("driver_id", OURS)])
    assert both.status_code == 422


@pytest.mark.parametrize("who", PEOPLE)
def test_a_stream_tells_only_of_ones_own_drivers(shared, who):
    assert SECRET.search(str(live.heard(shared)))
    assert {event.data.get("driver_id") for event in live.heard(shared.callers[who])} == {OURS}
    assert (
        shared.callers[who].get("/v1/live/stream", params={"driver_id": THEIRS}).status_code == 403
    )


def test_a_team_follows_its_members(shared):
    manager = shared.callers["team's manager"]
    assert manager.items("/v1/teams") == [{"name": "north", "drivers": [], "vehicles": [OURS]}]
    for team, seen in (("north", [OURS, "secret-guest"]), (None, [OURS])):
        shared.patch("/v1/drivers/secret-guest", json={"team": team})
        assert [driver["driver_id"] for driver in manager.items("/v1/drivers")] == seen
    assert shared.get("/v1/events", params={"team": "nroth"}).status_code == 404
    assert with_key(shared, "read", team="nobody").items("/v1/trajectories") == []


def test_a_drivers_trip_list_says_where_from_and_to_with_events_and_stops(shared):
    driver = shared.callers["driver"]
    first, second, *_, last = driver.items("/v1/trajectories", details=True)
    details, url = first["details"], f"/v1/trajectories/{first['id']}"
    assert details["origin"]["lat"] == driver.items(f"{url}/fixes")[0]["lat"]
    assert details["destination"]["name"]
    assert details["events"] == len(
        driver.items("/v1/events", trajectory_id=first["id"], counted=True)
    )
    stop = pd.Timestamp(second["start"]) - pd.Timestamp(first["end"])
    assert (details["stop_after_s"], last["details"]["stop_after_s"]) == (
        stop.total_seconds(),
        None,
    )
