import pandas as pd
from playwright.sync_api import expect

from tests.web.browsing import FORMULA, SCRIPT

ABOUT_28_M = 0.00025


def test_vehicles_appear_move_and_raise_alerts(fleet, visit):
    began = pd.Timestamp.now("UTC").floor("s") - pd.Timedelta(minutes=4)

    def drive(vehicle_id, speeds_kmh):
        """North, with a fix a second. What was sent before is merely repeated."""
        lat = 60 + pd.Series(speeds_kmh).cumsum() * ABOUT_28_M / 100
        times = pd.date_range(began, periods=len(lat), freq="s")
        fixes = [
            {"time": time.isoformat(), "lat": at, "lon": 25, "speed_kmh": kmh}
            for time, at, kmh in zip(times, lat, speeds_kmh, strict=True)
        ]
        assert fleet.post(
            "/v1/ingest/fixes", json={"vehicle_id": vehicle_id, "fixes": fixes}
        ).is_success

    fleet.result(fleet.patch("/v1/settings", json={"scoring": {"car": {"cap_kmh": 60}}}))
    user = visit(fleet)
    user.follow("Live")
    expect(user.page.get_by_text("No tracker has reported yet")).to_be_visible()

    for name in (SCRIPT, FORMULA):
        drive(name, [50] * 40)
    expect(user.card("Map")).to_contain_text("2 of 2 vehicles driving")
    user.press(SCRIPT, user.card("Vehicles"))
    expect(user.card("Vehicles")).to_contain_text("50 km/h")

    drive(SCRIPT, [*[50] * 40, *range(50, 90, 2), *[90] * 30, *range(90, 40, -2), *[40] * 100])
    expect(user.card("Vehicles")).to_contain_text("40 km/h")
    expect(user.card("Alerts")).to_contain_text("Speeding at 90 km/h")
    expect(user.card("Alerts")).to_contain_text(SCRIPT)

    user.card("Vehicles").get_by_role("link", name="Began").click()
    expect(user.page.get_by_text("Still under way")).to_be_visible()
    expect(user.page.get_by_role("slider")).to_be_visible()

    # A driver whose only trip is still under way has empty pages, not broken ones.
    user.expected_statuses.add(404)
    for page in ("driver", "destinations", "topics"):
        user.show(page, id=SCRIPT)
        expect(user.page.locator(".empty")).to_be_visible()


def test_refused_alerts_are_not_shown_as_none(fleet, visit):
    fix = {"time": pd.Timestamp.now("UTC").isoformat(), "lat": 60, "lon": 25}
    assert fleet.post("/v1/ingest/fixes", json={"vehicle_id": "v", "fixes": [fix]}).is_success
    user = visit(fleet, link=False)
    user.expected_statuses.add(503)
    user.page.route("**/v1/live/stream?*", lambda route: route.fulfill(status=503), times=1)
    user.show("live")
    expect(user.card("Alerts")).to_contain_text("Alerts have stopped")
    user.press("Try again")
    expect(user.card("Alerts")).to_contain_text("None so far")
