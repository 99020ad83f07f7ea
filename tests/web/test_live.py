import re

import pandas as pd
from playwright.sync_api import expect

from tests.web.browsing import FORMULA, SCRIPT

ABOUT_28_M = 0.00025
SPEEDING = [*[50] * 40, *range(50, 90, 2), *[90] * 30, *range(90, 40, -2), *[40] * 100]


def driver_of(fleet):
    """Gives `drive`: north, with a fix a second. What was sent before is merely repeated."""
    began = pd.Timestamp.now("UTC").floor("s") - pd.Timedelta(minutes=4)

    def drive(vehicle_id, speeds_kmh, lon=25):
        lat = 60 + pd.Series(speeds_kmh).cumsum() * ABOUT_28_M / 100
        times = pd.date_range(began, periods=len(lat), freq="s")
        fixes = [
            {"time": time.isoformat(), "lat": at, "lon": lon, "speed_kmh": kmh}
            for time, at, kmh in zip(times, lat, speeds_kmh, strict=True)
        ]
        assert fleet.post(
            "/v1/ingest/fixes", json={"vehicle_id": vehicle_id, "fixes": fixes}
        ).is_success

    return drive


def test_vehicles_appear_move_and_raise_alerts(fleet, visit):
    fleet.result(fleet.patch("/v1/settings", json={"scoring": {"car": {"cap_kmh": 60}}}))
    drive, user = driver_of(fleet), visit(fleet)
    user.page.clock.install()
    user.follow("Live")
    expect(user.page.get_by_text("No tracker has reported yet")).to_be_visible()

    def expect_soon(title, text):
        """Without waiting for the page's next look at the vehicles."""
        for _ in range(300):
            if user.card(title).filter(has_text=text).count():
                return user.idle()
            user.page.clock.fast_forward(3000)
            user.page.wait_for_timeout(100)
        expect(user.card(title)).to_contain_text(text)

    for name in (SCRIPT, FORMULA):
        drive(name, [50] * 40)
    expect_soon("Map", "2 of 2 vehicles driving")
    row = user.card("Vehicles").get_by_role("button", name=SCRIPT).element_handle()

    # The map follows, and the list is drawn again without losing a click that is on its way.
    drive(SCRIPT, SPEEDING)
    expect_soon("Vehicles", "40 km/h")
    assert len(user.map_colours(1)) > 1
    row.click()
    expect(user.card("Vehicles").get_by_role("link", name="Began")).to_be_visible()
    assert len(user.map_colours(1)) > 1

    alert = user.card("Alerts").get_by_role("listitem").filter(has_text="Speeding at 90 km/h")
    expect(alert).to_contain_text("limit 60 km/h (vehicle cap)")
    expect(alert).to_contain_text(SCRIPT)
    expect(user.card("Alerts")).to_contain_text(re.compile("over the limit .* against 60.km/h"))
    while not fleet.items("/v1/trajectories", vehicle_id=SCRIPT):
        user.page.wait_for_timeout(100)
    alert.get_by_role("link").click()
    expect(user.page.get_by_text("Still under way")).to_be_visible()
    expect(user.page.get_by_role("slider")).to_be_visible()
    user.page.go_back()
    expect(alert).to_be_visible()
    expect(user.card("Vehicles").get_by_role("heading", name=SCRIPT)).to_be_visible()

    # A driver whose only trip is still under way has empty pages, not broken ones.
    user.expected_statuses.add(404)
    for page in ("driver", "destinations", "topics"):
        user.show(page, id=SCRIPT)
        expect(user.page.locator(".empty")).to_be_visible()


def test_a_parked_vehicle_keeps_its_trip_and_chances_add_up(stocked, visit):
    trip = stocked.items("/v1/trajectories", vehicle_id=SCRIPT)[-1]
    place = {"place_id": 1, "name": None, "lat": 60.2, "lon": 25, "arrival": trip["end"]}
    vehicle = {"vehicle_id": SCRIPT, "driver_id": SCRIPT, "time": trip["end"], "lat": 60, "lon": 25}
    vehicle |= {"driving": False, "warnings": [], "destinations": [place | {"probability": 0.4}]}
    vehicle["estimate"] = place | {"radius_m": 1500}
    user = visit(stocked, link=False)
    user.page.route("**/v1/live/vehicles?*", lambda route: route.fulfill(json={"items": [vehicle]}))
    user.show("live", vehicle=SCRIPT)
    expect(user.card("Vehicles").get_by_role("listitem").last).to_have_text("…Elsewhere60%")
    expect(user.card("Vehicles")).to_contain_text("within 1.5 km")
    assert "#0f6e68" in user.map_colours(1)  # the circle
    user.follow("Its latest")
    assert f"id={trip['id']}" in user.page.url
