"""Each page in a headless Chromium, from a reload until nothing on it is loading."""

import re
import shutil
from functools import partial

from playwright.sync_api import sync_playwright

from benchmarks import harness
from benchmarks.interfaces import attempt
from benchmarks.interfaces.gauge import cost_of
from tests.service.harness import ROOT
from tests.web.browsing import Visitor
from tests.web.conftest import PROGRAMS

# From the pages' own list, so that a new one is measured without being named here.
PAGES = re.findall(r"(\w+): \{ section: (.*)", (ROOT / "app/web/static/main.js").read_text())


def measure(api, values):
    if not (program := next(filter(None, map(shutil.which, PROGRAMS)), None)):
        harness.say(f"The pages are skipped: they need one of {', '.join(PROGRAMS)} on the PATH.")
        return {}
    costs = {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        user = Visitor(browser, api.server.url)
        user.open(f"#key={api.server.key}")
        for page, traits in PAGES:
            subject = "trajectory_id" if page == "trip" else "needsId" in traits and "driver_id"
            query = {"id": values[subject]} if subject else {}
            with attempt(f"The page {page}"):
                user.page.goto("about:blank")
                user.faults.clear()
                costs[page] = cost_of(api, partial(user.show, page, **query), again=False)
                assert not user.page.get_by_text("This could not be loaded").count(), user.faults
    return costs
