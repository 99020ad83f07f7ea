"""Invitations, passwords and sessions."""

from uuid import uuid4

import pytest
from sqlalchemy import func, update

from app.db.engine import transaction
from app.db.tables.people import people
from app.services.people import MOST_ATTEMPTS
from tests.service.harness import new_fleet
from tests.service.people import PASSWORD, browser_of, invited, signed_in, with_key


def sign_in(fleet, name, password=PASSWORD, **more):
    return browser_of(fleet).post("/auth/sign-in", json={"name": name, "password": password} | more)


def join(fleet, person, password=PASSWORD):
    return browser_of(fleet).post(
        "/auth/join", json={"token": person["token"], "password": password}
    )


def test_a_link_works_once_and_then_the_password_does(fleet):
    name = f"Zoë {uuid4()}"
    person = invited(fleet, "manager", name)
    assert person["token"] in person["invitation_url"].partition("#")[2]
    assert sign_in(fleet, name).status_code == 401
    assert join(fleet, person, "short").status_code == 422
    assert join(fleet, person).json()["name"] == name
    assert join(fleet, person, "another long password").json()["code"] == "invitation_gone"
    reply = sign_in(fleet, f" {name.upper().replace('Ë', 'E' + chr(0x308))} ")
    assert (reply.json()["role"], reply.json()["scopes"]) == ("manager", ["read", "review"])
    assert "HttpOnly" in reply.headers["set-cookie"]
    assert fleet.post("/v1/people", json={"name": name.lower(), "role": "admin"}).status_code == 409
    (listed,) = fleet.items("/v1/people")
    assert (listed["state"], "token" in listed) == ("active", False)
    assert [key["name"] for key in fleet.items("/v1/keys")] == ["first"]


def test_a_link_expires(fleet):
    person = invited(fleet, "viewer")
    with transaction() as db:
        db.execute(update(people).filter_by(id=person["id"]).values(invited_until=func.now()))
    assert join(fleet, person).status_code == 410
    assert fleet.items("/v1/people")[0]["state"] == "expired"


def test_guessing_is_throttled_until_a_reset(fleet, service):
    person = signed_in(fleet, "viewer").person
    for _ in range(MOST_ATTEMPTS):
        wrong = sign_in(fleet, person["name"], "a guess")
        assert wrong.status_code == 401
    assert sign_in(fleet, "nobody at all").json() == wrong.json()
    with new_fleet(service) as other:
        namesake = signed_in(other, "viewer", person["name"]).person
        assert sign_in(fleet, person["name"]).json()["code"] == "too_many_attempts"
        other.delete(f"/v1/people/{namesake['id']}")
    assert join(fleet, fleet.post(f"/v1/people/{person['id']}/reset").json()).status_code == 200
    assert sign_in(fleet, person["name"]).status_code == 200


def test_a_change_of_role_a_reset_and_removal_reach_open_sessions(fleet):
    browser = signed_in(fleet, "admin")
    url = f"/v1/people/{browser.person['id']}"
    assert browser.post("/v1/session").status_code == 200  # a session that a session opened
    assert browser.get("/v1/keys").status_code == 200
    assert fleet.put(f"{url}/role", json={"role": "viewer", "team": "north"}).status_code == 200
    assert browser.get("/v1/keys").status_code == 403
    assert browser.json("/v1/session")["team"] == "north"
    again = fleet.post(f"{url}/reset").json()
    assert browser.get("/v1/session").status_code == 401
    assert sign_in(fleet, again["name"]).status_code == 401
    browser.post("/auth/join", json={"token": again["token"], "password": PASSWORD})
    assert browser.get("/v1/session").status_code == 200
    assert fleet.delete(url).status_code == 204
    assert browser.get("/v1/session").status_code == 401


def test_signing_out_ends_the_session_and_another_site_cannot_sign_in(fleet):
    browser = signed_in(fleet, "viewer")
    cookies = dict(browser.cookies)
    assert browser.delete("/v1/session").status_code == 204
    browser.cookies = cookies
    assert browser.get("/v1/session").status_code == 401
    del browser.headers["X-Requested-With"]
    given = {"name": browser.person["name"], "password": PASSWORD}
    assert browser.post("/auth/sign-in", json=given).status_code == 422


def test_namesakes_in_two_fleets_each_reach_their_own(fleet, service):
    name, other = str(uuid4()), new_fleet(service)
    join(fleet, invited(fleet, "viewer", name))
    join(other, invited(other, "viewer", name), "a different password")
    assert sign_in(fleet, name).json()["fleet_id"] == fleet.fleet_id
    assert sign_in(fleet, name, "a different password").json()["fleet_id"] == other.fleet_id


def test_the_same_name_and_password_in_two_fleets_needs_the_fleet(fleet, service):
    name, both = str(uuid4()), (fleet, new_fleet(service))
    names = [join(one, invited(one, "viewer", name)).json()["fleet_name"] for one in both]
    refusal = sign_in(fleet, name)
    assert (refusal.status_code, refusal.json()["code"]) == (409, "fleet_needed")
    assert all(one in refusal.json()["detail"] for one in names)
    assert not refusal.cookies
    assert sign_in(fleet, name, "not the password").json()["code"] == "wrong_password"
    given = {"name": name, "password": PASSWORD, "fleet": names[1]}
    assert browser_of(fleet).post("/auth/sign-in", json=given).json()["fleet_name"] == names[1]


def test_a_session_keeps_its_keys_limit(fleet):
    browser = browser_of(fleet)
    browser.cookies = with_key(fleet, "read", driver_id="ana").post("/v1/session").cookies
    assert browser.json("/v1/session")["driver_id"] == "ana"
    assert browser.get("/v1/uploads").json()["code"] == "limited"


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("people", {"role": "driver"}),
        ("people", {"role": "admin", "team": "north"}),
        ("people", {"role": "manager", "driver_id": "ana"}),
        ("people", {"role": "viewer", "team": " "}),
        ("people", {"role": "viewer", "teams": "north"}),
        ("keys", {"scopes": ["admin"], "team": "north"}),
        ("keys", {"scopes": ["ingest"], "driver_id": "ana"}),
        ("keys", {"scopes": ["review"], "driver_id": "ana"}),
        ("keys", {"scopes": ["read"], "driver_id": "ana", "team": "north"}),
        ("keys", {"scopes": ["read"], "driver": "ana"}),
    ],
)
def test_a_limit_that_would_not_hold_is_refused(fleet, path, body):
    assert fleet.post(f"/v1/{path}", json={"name": "x"} | body).status_code == 422
