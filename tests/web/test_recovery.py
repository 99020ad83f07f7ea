"""The connection, a job or a model fails or changes under the user."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.service import town
from tests.web.browsing import SCRIPT
from tests.web.proxy import proxying
from tests.web.test_live import SPEEDING, driver_of


@pytest.fixture
def proxy(service):
    with proxying(service.url) as running:
        yield running


def test_alerts_and_positions_come_back_after_a_bad_gateway(fleet, visit, proxy):
    fleet.result(fleet.patch("/v1/settings", json={"scoring": {"car": {"cap_kmh": 60}}}))
    drive = driver_of(fleet)
    for number in range(7):
        drive(f"before {number}", SPEEDING[:130])
    user = visit(fleet, url=proxy.url, cut_off=True)
    user.show("live")
    alerts = user.card("Alerts").get_by_role("link", name="Speeding")
    expect(alerts).to_have_count(7)
    with proxy.down():
        expect(user.page.get_by_text("Alerts have stopped")).to_be_in_viewport()
        expect(user.page.get_by_text("Positions are out of date")).to_be_in_viewport()
        drive("meanwhile", SPEEDING)
    expect(user.card("Alerts")).to_contain_text("meanwhile")
    expect(user.page.get_by_role("alert")).to_have_count(0)
    expect(alerts).to_have_count(8)


def test_a_job_whose_polling_is_cut_still_succeeds(fleet, visit, proxy):
    user = visit(fleet, url=proxy.url, cut_off=True)
    user.show("settings")
    user.page.get_by_label("Vans").fill("90")
    change = user.hold("**/v1/settings", user.page.get_by_role("button", name="Save").click)
    job = change.fetch().json() | {"finished_at": None}  # however quick the worker is
    with proxy.down():
        change.fulfill(status=202, json=job)
        expect(user.page.get_by_role("alert")).to_contain_text("The work goes on")
    expect(user.page.get_by_text("Settings saved")).to_be_visible()
    expect(user.page.get_by_role("alert")).to_have_count(0)
    assert fleet.json("/v1/settings")["scoring"]["van"]["cap_kmh"] == 90


def test_a_job_that_fails_after_the_user_has_left_is_reported(fleet, visit):
    user = visit(fleet)
    file = {"name": "bad.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2\n"}
    chooser = user.page.locator(".drop input")
    page = user.hold(re.compile("/v1/uploads/"), lambda: chooser.set_input_files(file))
    user.show("drivers")
    page.abort()
    for _ in range(2):  # until it is answered
        user.page.reload()
        expect(user.page.get_by_role("alert")).to_contain_text("bad.csv was not imported")
    user.follow("See why, and try again")
    expect(user.page.get_by_text("This file could not be read")).to_be_visible()
    expect(user.page.get_by_text("bad.csv was not imported")).to_have_count(0)


def test_every_page_says_when_results_are_being_rebuilt(fleet, visit):
    user = visit(fleet)
    rebuilding = user.page.get_by_text("Results are being rebuilt")
    expect(rebuilding).to_have_count(0)
    reply = {"json": fleet.json("/v1/settings"), "headers": {"Odograph-Rebuilding": "true"}}
    user.page.route("**/v1/settings", lambda route: route.fulfill(**reply))
    user.show("drivers")
    expect(rebuilding).to_be_visible()


def test_a_model_that_is_refitted_under_the_page(fleet, visit):
    fixes = town.driving().query("vehicle_id == 'car-01'").assign(vehicle_id=SCRIPT)
    early = fixes["time"] < fixes["time"].min() + pd.Timedelta(days=1)
    first = fleet.upload(fixes[early])
    fleet.upload(fixes[~early])
    user = visit(fleet, link=False)
    user.expected_statuses.add(410)
    user.show("destinations", id=SCRIPT)
    fleet.result(fleet.delete(f"/v1/uploads/{first['upload_id']}"))
    town.settle(fleet)
    user.press("try the busiest")
    expect(user.card("Where to?")).to_contain_text("This page is out of date")
    user.press("Refresh")
    expect(user.page.get_by_role("list", name="Chances")).to_be_visible()
