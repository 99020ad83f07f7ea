"""What the user has chosen is in the address, so it outlasts links, Back and a redraw."""

import re

import pandas as pd
from playwright.sync_api import expect

from tests.web.browsing import SCRIPT, driver_path


def test_a_period_is_in_the_fleets_days_and_follows_the_user(stocked, visit):
    user = visit(stocked)
    user.page.get_by_label("Period").select_option("Latest 7 days")
    user.page.wait_for_url(re.compile("from="))
    user.idle()
    days = pd.Series([trip["start"] for trip in stocked.items("/v1/trajectories")])
    last = pd.to_datetime(days, format="ISO8601").max().tz_convert("Europe/Helsinki").normalize()
    since = last - pd.Timedelta(days=6)
    card = stocked.json(f"{driver_path(SCRIPT)}/scorecard", **{"from": since.isoformat()})
    for name in (SCRIPT, "Speeding", SCRIPT, "Live", "Drivers", SCRIPT):
        user.follow(name)
        assert f"from={since:%Y-%m-%d}&to={last:%Y-%m-%d}" in user.page.url
    expect(user.page.locator(".stats")).to_contain_text(f"{card['trips']} trips")

    user.show("fleet", **{"from": "1999-01-01", "to": "1999-01-02"})
    expect(user.page.get_by_text("No trips in this period")).to_be_visible()
    user.page.get_by_label("Period").select_option("Choose dates…")
    user.page.get_by_label("First day").fill("0024-05-14")
    user.press("Show")
    expect(user.page.get_by_role("alert")).to_contain_text("four digits")
    user.show("fleet", **{"from": "0024-05-14", "to": "2024-02-31"})
    expect(user.page.get_by_label("Period")).to_have_value("All time")


def test_pages_of_lists_and_picks_survive_back_and_a_redraw(stocked, visit):
    def assert_kept(title, leave_by):
        before = user.card(title).inner_text()
        leave_by.click()
        user.idle()
        user.page.go_back()
        user.idle()
        assert user.card(title).inner_text() == before
        user.press("km/h")  # which draws the page again, as a review does
        assert user.card(title).inner_text() == before

    user = visit(stocked, link=False)
    user.show("driver", id=SCRIPT)
    user.press("Next", user.card("Trips"))
    user.press("Next", user.card("Trips"))
    assert_kept("Trips", user.card("Trips").get_by_role("link").first)
    expect(user.card("Trips").locator(".pager span")).to_have_text("21–30")

    user.show("fleet")
    user.card("Hot spots").get_by_role("listitem").get_by_role("button").nth(1).click()
    user.idle()
    assert_kept("Hot spots", user.card("Hot spots").get_by_role("link").first)

    user.show("destinations", id=SCRIPT)
    user.press("try the busiest")
    assert_kept("Where to?", user.page.get_by_role("link", name="Scorecard"))

    user.show("drivers", drivers_page=99)
    expect(user.page.get_by_role("link", name=SCRIPT)).to_be_visible()
