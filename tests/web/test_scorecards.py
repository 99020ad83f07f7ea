import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.service import town
from tests.web.browsing import DRIVERS, FORMULA, SCRIPT

ALERT, MOTOR_ROAD = "#cf3a32", "#bdc5c9"


def worst_event(fleet):
    return fleet.json("/v1/events", driver_id=SCRIPT, order="points", limit=1)["items"][0]


def test_the_fleet_is_ranked_mapped_and_exported(stocked, visit):
    user = visit(stocked)
    cards = stocked.items("/v1/scorecards", order="worst")
    assert user.column("Scorecards", 2) == [card["driver_id"] for card in cards]
    scores = list(map(int, user.column("Scorecards", 3)))
    assert scores == pytest.approx([card["score"] for card in cards], abs=0.5)
    user.press("Highest first")
    assert user.column("Scorecards", 2)[-1] == SCRIPT

    assert MOTOR_ROAD in user.map_colours(0)
    assert ALERT in user.map_colours(1)
    spot = stocked.items("/v1/events/hot-spots")[0]
    user.press(spot["road_name"], user.card("Hot spots"))
    assert len(user.column("Hot spots", 1)) == min(spot["events"], 4)

    with user.page.expect_download() as download:
        user.page.get_by_role("link", name="Export CSV").click()
    assert f"'{FORMULA}" in download.value.path().read_text()


def test_lost_points_lead_to_the_trip_and_its_chart(stocked, visit):
    user = visit(stocked)
    user.follow(SCRIPT)
    expect(user.page).to_have_title(f"{SCRIPT} · odograph")
    expect(user.card("Trend").locator("circle").first).to_be_visible()
    user.press("Speeding", user.card("Where the points went"))
    assert set(user.column("Costliest trips", 2)) == {"Speeding"}

    user.card("Costliest trips").get_by_role("link").first.click()
    expect(user.page.locator(".readout")).to_contain_text("Speeding · Up to")
    expect(user.card("Against comparable driving")).to_have_count(0)
    user.page.go_back()

    event = worst_event(stocked)
    user.follow("Speeding", user.card("Worst events"))
    local = datetime.fromisoformat(event["start"]).astimezone(ZoneInfo("Europe/Helsinki"))
    expect(user.card("Events")).to_contain_text(f"{local:%H:%M:%S}")
    expect(user.card("Events")).to_contain_text(f"{event['speed_kmh']:.0f} km/h")
    figures = user.card("Events").get_by_text(f"Up to {event['speed_kmh']:.0f}").first.inner_text()
    expect(user.page.locator(".readout")).to_contain_text(figures)
    expect(user.page.locator(".chart .peak")).to_contain_text(f"{event['speed_kmh']:.0f} km/h")
    user.press("mph")
    expect(user.card("Events")).to_contain_text(f"{event['speed_kmh'] / 1.609344:.0f} mph")

    user.press("Show everything")
    assert {"#0b6e6e", "#e69f00"} & user.map_colours(1)  # cruising, stop-and-go
    fixes = stocked.items(f"/v1/trajectories/{event['trajectory_id']}/fixes")
    chart, marks = user.page.get_by_role("slider"), user.page.get_by_role("application")
    before = marks.evaluate("canvas => canvas.toDataURL()")
    chart.press("End")
    chart.press("ArrowLeft")
    user.idle()
    expect(user.page.locator(".readout")).to_contain_text(f"{fixes[-2]['time'][13:19]} · ")
    assert marks.evaluate("canvas => canvas.toDataURL()") != before


def test_drivers_can_be_found_and_opened(stocked, visit):
    user = visit(stocked, link=False)
    for name in DRIVERS:
        user.show("drivers")
        user.follow(name)
        expect(user.page.get_by_role("heading", level=1)).to_have_text(name)
        expect(user.stat("Score")).to_have_text(re.compile(r"^\d+$"))
    user.show("drivers")
    user.page.get_by_label("Find a driver").fill("%")
    expect(user.page.locator("tbody a")).to_have_text([DRIVERS[-1]])
    user.page.get_by_label("Find a driver").fill(" <SCRÍ pt ")
    expect(user.page.locator("tbody a")).to_have_text([SCRIPT])


def test_a_large_fleet_is_read_a_page_at_a_time(fleet, visit):
    trip = town.driving().head(30)[["trip_id", "time", "lat", "lon"]]
    fleet.upload(pd.concat(trip.assign(vehicle_id=f"v{n:02}") for n in range(40)))
    user = visit(fleet)
    first = user.column("Scorecards", 2)
    user.show("drivers")
    expect(user.page.locator("tbody tr")).to_have_count(25)
    assert not [url for url in user.requests if "cursor=" in url]

    user.show("fleet")
    user.press("Next", user.card("Scorecards"))
    second = user.column("Scorecards", 2)
    assert len(first) == len(second) == len({*first, *second}) / 2
    user.press("Previous", user.card("Scorecards"))
    assert user.column("Scorecards", 2) == first
    user.follow(first[0])
    expect(user.page.get_by_text("Not ranked:")).to_be_visible()


def test_trends_are_dated_by_their_steps_and_agree_with_the_period(stocked, visit):
    user = visit(stocked, link=False)
    user.show("driver", id=SCRIPT)
    trend = user.card("Trend")
    expect(trend).to_contain_text("By week")
    weeks = [title.split(" 20")[0] for title in trend.locator("circle title").all_text_contents()]
    assert trend.locator("text[text-anchor=middle]").all_text_contents() == weeks
    fleet_line = trend.locator("path[stroke-dasharray]").get_attribute("d")
    steps = stocked.items("/v1/scorecards/trend", step="week")
    assert len(re.findall("[ML]", fleet_line)) == sum(s["median_score"] is not None for s in steps)

    user.show("driver", id=SCRIPT, **{"from": "2024-05-08", "to": "2024-05-14"})
    days = [
        int(tip.split(": ")[1].split()[0])
        for tip in trend.locator("circle title").all_text_contents()
    ]
    assert min(days) < int(user.stat("Score").inner_text()) < max(days)

    user.show("fleet")
    expect(trend).to_contain_text("By week")
    rates = [step["events_per_100_km"] for step in steps]
    tips = trend.locator("circle title").all_text_contents()
    shown = [float(re.search(r": ([\d.]+), from", tip)[1]) for tip in tips]
    assert shown == pytest.approx(rates, abs=0.051)
