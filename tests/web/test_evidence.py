"""What a driver is shown can be checked: figures agree, lines add up, and reviews are on record."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from app import VERSION
from tests.events import drives
from tests.roads.extracts import xml
from tests.service import town
from tests.slicing.drives import degrees
from tests.web.browsing import PHONE, SCRIPT, driver_path

WEEK = {"from": "2024-05-08", "to": "2024-05-14"}  # as an address has it, with its last day
ACCOUNT = "Every point lost"
MARGIN_PT = 39


def decide(user, control, verb, within=None, **fields):
    user.press(control, within)
    dialog = user.page.get_by_role("dialog")
    for label, value in fields.items():
        dialog.get_by_label(label).fill(value)
    user.press(verb, dialog)
    expect(dialog).to_have_count(0)
    user.idle()


def assert_pictures_are_whole(page):
    """Each lies between the page's margins, and keeps its shape."""
    drawn = []

    def note(operator, operands, matrix, _):
        picture = operator == b"Do" and page["/Resources"]["/XObject"][operands[0]]
        if picture and picture["/Subtype"] == "/Image":
            drawn.append((matrix[4], matrix[0], matrix[3], picture["/Width"] / picture["/Height"]))

    page.extract_text(visitor_operand_before=note)
    assert drawn
    for left, width, height, shape in drawn:
        assert MARGIN_PT <= left < left + width <= page.mediabox.width - MARGIN_PT
        assert width / abs(height) == pytest.approx(shape, rel=0.01)


def test_a_figure_is_the_same_from_the_fleet_to_the_sheet_and_the_export(stocked, visit):
    user = visit(stocked, link=False, locale="en-US")
    user.show("fleet", **WEEK)
    names = user.column("Scorecards", 2)
    score = user.column("Scorecards", 3)[names.index(SCRIPT)]
    with user.page.expect_download() as download:
        user.follow("Export CSV")
    assert download.value.suggested_filename == "scorecards_from_2024-05-08_to_2024-05-14.csv"
    content = download.value.path().read_bytes()
    assert content.startswith(b"\xef\xbb\xbf")
    rows = pd.read_csv(io.BytesIO(content))
    assert [name.lstrip("'") for name in rows["driver_id"]] == names
    exported = rows.set_index("driver_id").loc[SCRIPT]
    assert exported["score"] == pytest.approx(int(score), abs=0.5)

    user.follow(SCRIPT)
    expect(user.stat("Score")).to_have_text(score)
    expect(user.stat("Driven")).to_have_text(f"{exported['distance_mi']:.1f} mi")
    worst = user.card("Worst events").locator("tbody tr").first
    figures, points = worst.locator("td").first.inner_text(), user.column("Worst events", 3)[0]
    worst.get_by_role("link").click()
    user.idle()
    expect(user.page.locator(".readout")).to_contain_text(figures.split("\n")[-1])
    on_trip = user.card("Events").get_by_role("row").filter(has_text=figures.split("\n")[-1])
    expect(on_trip.first.locator("td").nth(2)).to_have_text(points)

    user.follow(SCRIPT)
    user.follow("Evidence sheet")
    expect(user.stat("Score")).to_have_text(score)
    assert user.card(ACCOUNT).locator("td.event").first.inner_text() == figures
    *lines, total = (float(cell) for cell in user.column(ACCOUNT, 5))
    assert lines[0] == float(points)
    assert sum(lines) == pytest.approx(total) == 100 - exported["score"]
    for_what = user.column(ACCOUNT, 2)
    assert "Rounding" not in for_what or abs(lines[-1]) < 0.2
    events = exported.filter(regex="_events$").sum()
    assert len([number for number in user.column(ACCOUNT, 1) if number]) == events > 0


def test_reviews_move_the_score_and_are_in_the_log_and_on_paper(stocked, visit):
    def scorecard():
        return stocked.json(f"{driver_path(SCRIPT)}/scorecard")

    user, before = visit(stocked, link=False), scorecard()["score"]
    user.show("driver", id=SCRIPT)
    event = stocked.json("/v1/events", driver_id=SCRIPT, order="points", limit=1)["items"][0]
    first_note = {"note": "x" * 200}  # another reviewer's, after this page was drawn
    stocked.result(stocked.post(f"/v1/events/{event['id']}/dismissal", json=first_note))
    decide(user, "Dismiss", "Dismiss", Why="<b>An ambulance</b>")
    expect(user.page.get_by_text("Event dismissed")).to_be_in_viewport()
    dismissed = scorecard()["score"]

    user.press("Correct limit")
    assert "#0f6e68" in user.map_colours(1)  # the street
    user.press("Cancel")
    decide(user, "Correct limit", "Correct", **{"True limit": "90"})
    assert before < dismissed < scorecard()["score"]
    correction = stocked.items("/v1/limit-corrections")[0]
    assert len(correction["way_ids"]) > 1
    change = f"{correction['previous_limit_kmh']:.0f} km/h (posted) → 90 km/h"
    user.press("Dismissed")
    expect(user.card("Worst events").locator("tbody tr")).to_have_count(1)

    user.follow("Evidence sheet")
    pages = PdfReader(io.BytesIO(user.page.pdf(format="A4"))).pages
    texts = [" ".join(page.extract_text().split()) for page in pages]
    for number, text in enumerate(texts, 1):
        assert f"{SCRIPT} · {stocked.json('/v1/session')['fleet_name']} · All time" in text
        assert f"Page {number} of {len(texts)}" in text
    assert_pictures_are_whole(pages[0])
    paper = " ".join(texts)
    named = ("<b>An ambulance</b>", "xxxxx", correction["road_name"], change, "Europe/Helsinki")
    for text in (*named, VERSION, town.ROADS.name, "Pace 15"):
        assert text in paper
    speeding = scorecard()["parts"]["speeding"]["events"]
    assert paper.count("Up to ") == speeding + (event["kind"] == "speeding")

    phone = visit(stocked, link=False, **PHONE)
    for page in ("evidence", "review"):
        phone.show(page, id=SCRIPT)
        assert phone.fits(), page

    user.show("review")
    expect(user.card("Dismissed events")).to_contain_text(event["road_name"])
    expect(user.card("Dismissed events").get_by_role("link", name=SCRIPT)).to_be_visible()
    expect(user.card("Corrected limits")).to_contain_text(change)
    user.follow(correction["road_name"])
    assert "#0f6e68" in user.map_colours(1)
    decide(user, "Undo", "Undo")
    decide(user, "Undo", "Undo")
    assert scorecard()["score"] == before
    user.card("Dismissed events").get_by_role("link").first.click()
    expect(user.page.locator(".readout")).to_contain_text(f"{event['speed_kmh']:.0f} km/h")


def test_an_inferred_limit_says_so_and_its_road_can_be_given_one(fleet, visit):
    nodes = {k + 1: tuple(map(float, degrees(0.0, 500.0 * k - 500))) for k in range(9)}
    street = {"highway": "residential", "name": "Via Lunga"}
    fleet.upload(xml(nodes, {7: (list(nodes), street)}), "/v1/networks", name="road.osm")
    trip = drives.roadless([(0, 120), (90, 120)]).frame()
    fleet.upload(trip[["time", "lat", "lon"]].assign(vehicle_id="ann"))
    user = visit(fleet, link=False)
    user.show("driver", id="ann")
    user.follow("Speeding")
    expect(user.page.locator(".readout")).to_contain_text(re.compile(r"at most .* \(inferred\)"))
    expect(user.card("Route and speed")).to_contain_text("Inferred limit")

    user.show("fleet")
    roads = user.card("Roads that need a look")
    expect(roads).to_contain_text("Via Lunga")
    decide(user, "Correct limit", "Correct", roads, **{"True limit": "100"})
    expect(roads).not_to_contain_text("Via Lunga")
    user.follow("ann")
    expect(user.card("Worst events")).to_contain_text("limit 100 km/h (corrected)")
