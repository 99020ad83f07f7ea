"""People's browsers, as clients."""

from uuid import uuid4

from tests.service.harness import Api

PASSWORD = "correct horse battery"


def browser_of(fleet):
    """It has no key, and keeps its cookies."""
    browser = Api(fleet.server)
    del browser.headers["Authorization"]
    browser.headers["X-Requested-With"] = "test"
    return browser


def invited(fleet, role, name=None, **limit):
    reply = fleet.post("/v1/people", json={"name": name or str(uuid4()), "role": role, **limit})
    assert reply.status_code == 201, reply.text
    return reply.json()


def signed_in(fleet, role, name=None, **limit):
    browser = browser_of(fleet)
    browser.person = invited(fleet, role, name, **limit)
    reply = browser.post(
        "/auth/join", json={"token": browser.person["token"], "password": PASSWORD}
    )
    assert reply.status_code == 200, reply.text
    return browser


def with_key(fleet, *scopes, **limit):
    reply = fleet.post("/v1/keys", json={"name": "limited", "scopes": scopes, **limit})
    assert reply.status_code == 201, reply.text
    return Api(fleet.server, reply.json()["key"])
