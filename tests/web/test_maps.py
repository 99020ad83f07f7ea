import math

import pandas as pd
import pytest
from playwright.sync_api import expect
from pydantic import ValidationError

from app import web
from tests.service import town

HELSINKI = 60.17, 24.945


def tile_at(lat, lon, zoom):
    y = (1 - math.asinh(math.tan(math.radians(lat))) / math.pi) / 2
    return f"/v1/map-tiles/{zoom}/{int((lon / 360 + 0.5) * 2**zoom)}/{int(y * 2**zoom)}"


def test_tiles_hold_a_fleets_own_roads_or_else_its_tracks(stocked, fleet):
    near, far = (stocked.json(tile_at(*HELSINKI, zoom)) for zoom in (14, 9))
    assert {"residential", "primary"} <= set(near["paths"])
    assert "primary" in far["paths"]
    assert "residential" not in far["paths"]
    assert near["names"]
    assert "driven" not in near["paths"]

    assert fleet.json(tile_at(*HELSINKI, 14))["paths"] == {}
    fleet.upload(town.driving(drivers=2, days=1))
    for zoom in (0, 12):
        assert set(fleet.json(tile_at(*HELSINKI, zoom))["paths"]) <= {"driven"}
    assert fleet.json(tile_at(*HELSINKI, 12))["paths"]["driven"].startswith("M ")
    assert fleet.get("/v1/map-tiles/2/4/0").json()["code"] == "invalid_request"


def test_a_trip_over_the_antimeridian_is_shown_close_up(fleet, visit):
    lon = [(179.99 + 0.0005 * k + 180) % 360 - 180 for k in range(40)]
    time = pd.date_range("2024-05-14", periods=40, freq="3s", tz="UTC")
    fleet.upload(pd.DataFrame({"vehicle_id": "v", "time": time, "lat": -16.8, "lon": lon}))
    user = visit(fleet, link=False)
    user.show("trip", id=fleet.items("/v1/trajectories")[0]["id"])
    scale = user.page.locator(".map-scale")
    expect(scale).to_have_text("200 m")
    user.page.get_by_role("application").press("+")
    expect(scale).to_have_text("100 m")


def test_a_basemap_replaces_the_roads(stocked, visit):
    user = visit(stocked, link=False)
    chosen = {"has_session": True, "basemap_credit": "© Us"}
    chosen["basemap_url"] = f"{user.url}/static/logo.svg?{{z}}/{{x}}/{{y}}"
    user.page.route("**/pages.json", lambda route: route.fulfill(json=chosen))
    user.show("fleet")
    expect(user.page.locator(".map-credit")).to_have_text("© Us")
    assert not [url for url in user.requests if "map-tiles" in url]


def test_only_the_operator_opens_the_policy_to_another_host(fleet, monkeypatch):
    def policy():
        return web.content_security_policy(web.PageSettings().basemap_url)

    assert fleet.get("/").headers["content-security-policy"] == policy()
    assert "http" not in policy()
    assert "unsafe" not in policy()
    monkeypatch.setenv("ODOGRAPH_BASEMAP_URL", "https://tiles.example/{z}/{x}/{y}.png?key=k")
    assert "img-src 'self' blob: https://tiles.example;" in policy()
    monkeypatch.setenv("ODOGRAPH_BASEMAP_URL", "tiles.example; script-src *")
    with pytest.raises(ValidationError):
        policy()
