"""The inbox, disputes and talks, and the weekly report that tells of them."""

import email
import email.policy
import io
import json
import socket
import zipfile
from datetime import UTC, date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import pytest
from aiosmtpd.controller import Controller
from sqlalchemy import func, update

from app.db.engine import transaction
from app.db.tables.coaching import report_schedules
from app.services import jobs
from app.services.reports import schedules
from app.services.reports.schedules import ReportRequest
from odograph.errors import InputError
from odograph.simulation import grid_ways, simulate_fleet
from tests.service import live, town, traces
from tests.service.harness import new_fleet
from tests.service.people import signed_in, with_key

CALMED, WILD = "car-03", "<b>car-08</b>\nBcc: x@example.org"
TEAM = "=?utf-8?q?a=0D=0ABcc:_x@example.org?=\nX-Evil: 1"


@cache
def driving():
    """Two weeks. One of the two aggressive drivers turns calm, and car-01's tracker fails."""
    fixes = simulate_fleet(
        grid_ways(12), drivers=8, days=14, interval_s=10, distance_m=1500, calm_from={CALMED: 7}
    )
    fixes = fixes[(fixes["vehicle_id"] != "car-01") | (fixes["time"] < "2024-05-12")]
    return fixes.replace({"vehicle_id": {"car-08": WILD}})


def stocked(fleet, fixes):
    scoring = {"car": {"cap_kmh": 55}, "min_ranked_km": 5}
    fleet.result(
        fleet.patch("/v1/settings", json={"scoring": scoring, "timezone": "Europe/Berlin"})
    )
    fleet.upload(fixes)
    town.settle(fleet)
    return fleet


@pytest.fixture(scope="module")
def coached(service):
    with new_fleet(service) as fleet:
        yield stocked(fleet, driving())


@pytest.fixture
def small(fleet):
    return stocked(fleet, driving().query("vehicle_id == @CALMED and time < '2024-05-10T00:00Z'"))


def ids(fleet, path, **params):
    return [item["id"] for item in fleet.items(f"/v1/{path}", **params)]


def test_a_dispute_waits_for_a_manager_and_follows_their_decisions(small):
    manager, driver = (
        signed_in(small, "manager", "Rui Costa"),
        with_key(small, "read", driver_id=CALMED),
    )
    inbox = manager.items("/v1/inbox", limit=2)
    costs = [event["points_lost"] for event in inbox]
    assert len(costs) > 2
    assert costs == sorted(costs, reverse=True)
    assert costs[0] > 0
    event = f"/v1/events/{inbox[0]['id']}"

    def outcome():
        (dispute,) = driver.items("/v1/disputes")
        return dispute["state"], dispute["answer"], dispute["answered_by"]

    assert manager.post(f"{event}/dispute", json={"note": "x"}).status_code == 403
    withdrawn = driver.post(f"{event}/dispute", json={"note": "A slip"}).json()
    assert driver.delete(f"/v1/disputes/{withdrawn['id']}").status_code == 204
    assert driver.post(f"{event}/dispute", json={"note": "An ambulance"}).status_code == 201
    assert driver.post(f"{event}/dispute", json={"note": "Again"}).status_code == 409
    small.result(small.patch("/v1/settings", json={"scoring": {"car": {"cap_kmh": 54}}}))
    (waiting,) = manager.items("/v1/disputes", state="waiting")
    event = f"/v1/events/{waiting['event']['id']}"

    confirmed = manager.post(f"{event}/confirmation", json={"note": "No siren"}).json()
    assert outcome() == ("rejected", "No siren", "Rui Costa")
    assert waiting["event"]["id"] not in ids(manager, "inbox")
    assert manager.delete(f"/v1/confirmations/{confirmed['id']}").status_code == 204
    assert outcome() == ("waiting", None, None)
    manager.result(manager.post(f"{event}/dismissal", json={"note": "I see it now"}))
    assert outcome() == ("accepted", "I see it now", "Rui Costa")
    assert waiting["event"]["id"] not in ids(manager, "inbox")

    entry = {"vehicle_id": CALMED, "driver_id": "other", "start": "2024-01-01T00:00Z"}
    small.result(small.post("/v1/roster", json={"items": [entry]}))
    assert outcome() == ("lapsed", None, None)


def test_erasing_a_driver_takes_their_login_talks_disputes_and_reports(small):
    driver, key = (
        signed_in(small, "driver", "Zeta", driver_id=CALMED),
        with_key(small, "read", driver_id=CALMED),
    )
    first, second = ids(small, "inbox")[:2]
    small.patch(f"/v1/drivers/{CALMED}", json={"team": "north"})
    driver.post(f"/v1/events/{first}/dispute", json={"note": "Zeta says"})
    small.post(f"/v1/drivers/{CALMED}/talks", json={"subject": "Zeta", "event_ids": [second]})
    export = zipfile.ZipFile(io.BytesIO(small.get(f"/v1/drivers/{CALMED}/export").content))
    assert all(b"Zeta" in export.read(f"{name}.csv") for name in ("people", "talks", "disputes"))
    assert b"argon2" not in export.read("people.csv")
    schedule = small.post("/v1/report-schedules", json={}).json()
    small.result(small.post(f"/v1/report-schedules/{schedule['id']}/send?week=2024-05-06"))
    assert CALMED in str(live.heard(small, types="report.weekly"))

    small.result(small.delete(f"/v1/drivers/{CALMED}"))
    town.settle(small)
    assert [name for name, data in traces.rows_of(small) if b"Zeta" in data] == []
    assert live.heard(small, types="report.weekly") == small.items("/v1/teams") == []
    assert driver.get("/v1/session").status_code == key.get("/v1/session").status_code == 401


def test_a_driver_who_only_has_a_login_can_be_erased(fleet):
    signed_in(fleet, "driver", driver_id="new")
    fleet.result(fleet.delete("/v1/drivers/new"))
    assert fleet.items("/v1/people") == []


def test_erasing_a_period_takes_the_talks_in_it(small):
    for day in ("2024-05-07", "2024-05-08"):
        small.post(f"/v1/drivers/{CALMED}/talks", json={"subject": "Speed", "date": day})
    small.result(small.post("/v1/erasures", json={"to": "2024-05-08"}))
    assert [talk["date"] for talk in small.items("/v1/talks")] == ["2024-05-08"]


def test_a_talk_shows_a_real_change_and_no_other(coached):
    discussed = ids(coached, "inbox", driver_id=CALMED)[:2]
    talk = {"subject": "Speeding", "date": "2024-05-12", "event_ids": discussed}
    assert coached.post("/v1/drivers/car-02/talks", json=talk).json()["code"] == "event_not_found"
    assert coached.post("/v1/drivers/car-99/talks", json=talk).json()["code"] == "driver_not_found"
    made = coached.post(f"/v1/drivers/{CALMED}/talks", json=talk).json()
    assert {event["id"] for event in made["events"]} == set(discussed)
    assert not set(discussed) & set(ids(coached, "inbox"))
    change = made["change"]
    assert change["verdict"] == "improved"
    assert 0 < change["interval"][0] < change["points"]
    assert (
        change["before"]
        == coached.json(f"/v1/drivers/{CALMED}/scorecard", to="2024-05-12")["score"]
    )

    wild = "/v1/drivers/" + "".join(f"%{byte:02X}" for byte in WILD.encode())
    assert (
        coached.post(f"{wild}/talks", json=talk | {"event_ids": []}).json()["change"]["verdict"]
        == "unclear"
    )
    today = coached.post(f"{wild}/talks", json={"subject": "Again"}).json()
    assert (today["change"]["points"], today["change"]["reason_code"]) == (
        None,
        "too_little_before",
    )
    assert (
        coached.post(f"{wild}/talks", json={"subject": "x", "date": "2999-01-01"}).status_code
        == 422
    )
    for talk_id in ids(coached, "talks", limit=2):
        assert coached.delete(f"/v1/talks/{talk_id}").status_code == 204
    assert set(discussed) <= set(ids(coached, "inbox"))


def test_the_report_agrees_with_the_calls_that_it_sums_up(coached):
    report, week = coached.json("/v1/report"), {"from": "2024-05-13", "to": "2024-05-20"}
    assert report["week"] == coached.json("/v1/report", week="2024-05-19")["week"] == week["from"]
    cards = coached.json("/v1/scorecards", order="worst", **week)
    assert report["trend"][-1]["median_score"] == cards["fleet"]["median_score"]
    assert report["trend"][-1]["events"] == len(coached.items("/v1/events", counted=True, **week))
    assert (report["talk_to"][0]["driver_id"], report["talk_to"][0]["score"]) == (
        WILD,
        cards["items"][0]["score"],
    )
    assert report["changed"][0]["driver_id"] == CALMED
    assert [one["vehicle_id"] for one in report["silent"]] == ["car-01"]
    for driver_id, silent in (("car-01", report["silent"]), (CALMED, [])):
        coached.patch(f"/v1/drivers/{driver_id}", json={"team": "west"})
        assert coached.json("/v1/report", team="west", week=week["from"])["silent"] == silent
        coached.patch(f"/v1/drivers/{driver_id}", json={"team": None})
    assert report["hot_spots"][0]["events"] > 0
    hours = {one["kind"]: one["hours"] for one in report["hours"]}
    assert hours["idling"] is None
    assert (
        hours["out_of_hours"]
        == coached.json("/v1/hours", **week)["total"]["out_of_hours"]["hours"]
        > 0
    )
    assert coached.json("/v1/report", week="2020-01-01")["talk_to"] == []


@pytest.mark.parametrize(
    ("now", "due"),
    [
        ("04-01T04:59", "03-25T06:00"),
        ("04-01T05:00", "04-01T05:00"),
        ("04-07T23:00", "04-01T05:00"),
    ],
)
def test_a_schedule_keeps_the_local_hour_when_the_clocks_change(now, due):
    now, due = (datetime.fromisoformat(f"2024-{at}Z") for at in (now, due))
    assert schedules.latest_due("mon", 7, ZoneInfo("Europe/Berlin"), now) == due


def test_a_schedule_that_comes_round_reaches_the_webhook_once(fleet):
    assert (
        fleet.post("/v1/report-schedules", json={"emails": ["a@example.org"]}).json()["code"]
        == "no_smtp_server"
    )
    with live.receiver() as hook:
        fleet.post("/v1/webhooks", json={"url": hook.url, "types": ["report.weekly"]})
        this = update(report_schedules).filter_by(
            id=fleet.post("/v1/report-schedules", json={"hour": 0}).json()["id"]
        )
        for weeks_old in (0, 3, 3):
            with transaction() as db:
                db.execute(this.values(created_at=func.now() - timedelta(weeks=weeks_old)))
                schedules.send_due(db)
            assert len(fleet.items("/v1/jobs")) == bool(weeks_old)
        live.until(lambda: hook.received)
    sent = json.loads(hook.received[0].body)
    assert sent["type"] == "report.weekly"
    assert 7 <= (datetime.now(UTC).date() - date.fromisoformat(sent["data"]["week"])).days < 14


def test_an_email_keeps_hostile_names_as_text(coached, monkeypatch):
    received = []

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            received.append(envelope)
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    for name, value in {"HOST": "127.0.0.1", "PORT": port, "SECURITY": "none"}.items():
        monkeypatch.setenv(f"ODOGRAPH_SMTP_{name}", str(value))
    coached.result(
        coached.patch(
            "/v1/vehicles/" + "".join(f"%{b:02X}" for b in WILD.encode()), json={"team": TEAM}
        )
    )
    bad = coached.post(
        "/v1/report-schedules", json={"emails": ["a@example.org\nBcc: x@example.org"]}
    )
    assert bad.json()["code"] == "invalid_request"
    wanted = {"team": TEAM, "weekday": "mon", "hour": 7, "emails": ["boss@example.org"]}
    asked = ReportRequest(
        schedule_id=schedules.create(coached.fleet_id, wanted)["id"], week="2024-05-13"
    )

    def send():
        with transaction() as db:
            job = jobs.Job(None, coached.fleet_id, asked.kind, asked.model_dump())
            return schedules.STAGES[-1].run(db, job, None)

    server = Controller(Handler(), hostname="127.0.0.1", port=port)
    server.start()
    try:
        assert send().emails == 1
        monkeypatch.setenv("ODOGRAPH_SMTP_SECURITY", "starttls")  # the default, which it lacks
        with pytest.raises(InputError, match="did not take"):
            send()
    finally:
        server.stop()
        schedules.remove(coached.fleet_id, asked.schedule_id)
    (envelope,) = received
    message = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert envelope.rcpt_tos == ["boss@example.org"]
    assert (message.get_content_type(), message["Bcc"], message["X-Evil"]) == (
        "text/plain",
        None,
        None,
    )
    assert "X-Evil: 1" in message["Subject"]
    assert "- <b>car-08</b> Bcc: x@example.org: score" in message.get_content()
    assert CALMED not in message.get_content()
