"""A real Chromium on the real service. Any console error, or request elsewhere, fails the test."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service import town
from tests.service.harness import new_fleet
from tests.web.browsing import DRIVERS, Visitor

PROGRAMS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="package")
def browser():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing(f"The pages' tests need one of {', '.join(PROGRAMS)} on the PATH.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """`visit(fleet)` follows the link that `odograph serve` prints. `link=False` opens no page."""
    visitors = []

    def start(fleet, key=None, link=True, url=None, **options):
        visitors.append(visitor := Visitor(browser, url or fleet.server.url, **options))
        if link:
            visitor.open(f"#key={fleet.key}")
        else:
            bearer = {"Authorization": f"Bearer {key or fleet.key}"}
            assert visitor.context.request.post(f"{visitor.url}/v1/session", headers=bearer).ok
        return visitor

    yield start
    faults = [fault for visitor in visitors for fault in visitor.leave()]
    assert not faults


@pytest.fixture(scope="package")
def stocked(browser, service):
    """A fleet with roads, and drivers whose names are out to do harm."""
    fixes = town.driving(days=16)
    names = dict(zip(sorted(fixes.attrs["styles"]), DRIVERS, strict=True))
    with new_fleet(service) as fleet:
        settings = {"timezone": "Europe/Helsinki", "scoring": {"min_ranked_km": 5}}
        fleet.result(fleet.patch("/v1/settings", json=settings))
        fleet.upload(town.ROADS, "/v1/networks")
        fleet.upload(fixes.assign(vehicle_id=fixes["vehicle_id"].map(names)), name="<b>.csv")
        town.settle(fleet)
        yield fleet
