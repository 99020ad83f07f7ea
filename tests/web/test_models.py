import re

import pytest
from playwright.sync_api import expect

from tests.web.browsing import DRIVERS, FORMULA, PHONE, SCRIPT, driver_path

FIRST_MARK = """(canvas) => {
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const k = new Uint32Array(data.buffer).findIndex(Boolean);
  return { x: k % canvas.width, y: Math.floor(k / canvas.width) + 2 };
}"""


def chances(user):
    shares = user.page.get_by_role("list", name="Chances").locator(".share").all_inner_texts()
    return [int(share.strip().strip("%").replace("<1", "0")) for share in shares]


def test_a_learned_road_gives_its_destinations(stocked, visit):
    user = visit(stocked, link=False)
    user.show("destinations", id=FORMULA)
    user.press("Name")
    user.page.get_by_role("dialog").get_by_label("Name").fill("<u>Depot")
    user.page.keyboard.press("Enter")
    expect(user.card("Where to?").get_by_role("listitem").first).to_contain_text("<u>Depot")
    user.idle()

    # Click outwards from the middle, until a road is hit.
    canvas = user.page.get_by_role("application")
    box = canvas.bounding_box()
    for dx in sorted(range(-200, 200, 20), key=abs):
        canvas.click(position={"x": box["width"] / 2 + dx, "y": box["height"] / 2})
        user.idle()
        if chances(user):
            break
    state = re.search(r"/states/(\d+)/routes", " ".join(user.requests))[1]
    served = stocked.items(f"{driver_path(FORMULA)}/states/{state}/destinations")
    assert chances(user)[0] == pytest.approx(100 * served[0]["probability"], abs=0.5)
    assert sum(chances(user)) == pytest.approx(100, abs=3)
    expect(user.card("Where to?").get_by_role("heading", name="Heading ")).to_be_visible()


def test_every_place_can_be_named_and_a_road_turned_round(stocked, visit):
    road = {"lat": 60.17, "lon": 24.94, "visits": 3}
    roads = [road | {"id": 1, "heading": 90}, road | {"id": 2, "heading": 270, "visits": 2}]
    places = [road | {"place_id": k, "arrivals": 1, "source_state": None} for k in range(9)]
    user = visit(stocked, link=False)
    for path, items in (("states?*", roads), ("places?*", places), ("states/*/routes", [])):
        user.page.route(f"**/{path}", lambda route, _, i=items: route.fulfill(json={"items": i}))
    user.show("destinations", id=SCRIPT)
    user.press("Next")
    expect(user.card("Where to?").get_by_role("listitem")).to_have_text(re.compile("Place 8.*Name"))
    user.press("try the busiest")
    expect(user.card("Where to?")).to_contain_text("Heading east")
    user.press("The other direction")
    expect(user.card("Where to?")).to_contain_text("Heading west")


def test_chances_change_along_a_trip(stocked, visit):
    trip = max(stocked.items("/v1/trajectories", driver_id=SCRIPT), key=lambda t: t["distance_m"])
    steps = stocked.items(f"/v1/trajectories/{trip['id']}/destinations")
    user = visit(stocked, link=False)
    user.show("trip", id=trip["id"])
    user.follow("Destinations along it")
    trips = stocked.items("/v1/trajectories", driver_id=SCRIPT)
    expect(user.page.get_by_role("option")).to_have_count(len(trips))
    for key, step in (("Home", steps[0]), ("End", steps[-1])):
        user.page.get_by_label("Slide along it").press(key)
        served = [100 * one["probability"] for one in step["destinations"]]
        assert chances(user)[: len(served)] == pytest.approx(served, abs=0.5)


def test_topic_and_speed_maps(stocked, visit):
    user = visit(stocked, link=False)
    user.show("topics", id=SCRIPT)
    largest = stocked.items(f"{driver_path(SCRIPT)}/topics")[0]
    expect(user.card("Topics").get_by_role("listitem").first).to_contain_text(
        f"{largest['share']:.0%}"
    )
    shares = [topic["share"] for topic in stocked.items(f"{driver_path(SCRIPT)}/topics")]
    expect(user.card("Topics").get_by_role("listitem")).to_have_count(sum(map(bool, shares)))
    assert {"#2b6fd4", "#e3801b"} <= user.map_colours(1)  # the first two topics'
    first = user.card("Topics").get_by_role("button").first
    first.click()
    user.idle()
    assert "#e3801b" not in user.map_colours(1)
    canvas = user.page.get_by_role("application")
    canvas.hover(position=canvas.evaluate(FIRST_MARK))
    expect(user.page.locator(".tip")).to_contain_text(f"Topic 1: {first.inner_text()}")
    user.press("Show all topics")
    for view in ("Seen speed", "Modelled speed", "By hour"):
        user.press(view)
        colours = user.map_colours(1)
        assert "#2b6fd4" not in colours
        assert colours & {"#1f8f8c", "#4fb660", "#d9b514"}
    assert any("hour=8" in url for url in user.requests)


def test_the_behaviour_report(stocked, visit):
    model = next(one for one in stocked.items("/v1/behaviour-models") if one["active"])
    user = visit(stocked, link=False)
    user.show("model")
    user.press("Level 2")
    shown = [name.lower() for name in user.column("Clusters", 1)]
    assert shown  # those that have slices
    assert shown == [name for name in model["clusters"]["tsl2"] if name in shown]
    for choice in ("Level 3", "Most telling", "K-means"):
        user.press(choice)
        assert len(set(names := user.column("Clusters", 1))) == len(names)
        assert not re.search(r"_|hr\d", user.page.inner_text("main"))
    assert user.card("Figures").get_by_role("img").evaluate("image => image.naturalWidth")

    # Speeding is a share of all of a cluster's slices, not only of those with a known limit.
    report = stocked.json(f"/v1/behaviour-models/{model['id']}/report")
    first = report["kmeans"]["clusters"][0]
    assert first["known_limit_share"] == 1
    first |= {"speeding_share": 0.44, "known_limit_share": 0.25}
    user.page.route("**/report", lambda route: route.fulfill(json=report))
    user.press("km/h")
    expect(user.card("Clusters").locator("tbody tr").first).to_contain_text("11%75% not known")

    user.expected_statuses.add(404)
    user.page.route("**/plots/*", lambda route: route.fulfill(status=404, json={}))  # refitted
    user.press("Silhouettes")
    expect(user.card("Figures")).to_contain_text("This page is out of date")


def test_every_page_fits_a_phone(stocked, visit):
    name = DRIVERS[-1]
    trip = stocked.items("/v1/trajectories", driver_id=name)[0]
    pages = [(page, "") for page in ("fleet", "review", "drivers", "model", "live", "upload")]
    pages += [(page, "") for page in ("settings", "roster", "roads", "people", "privacy")]
    pages += [(page, name) for page in ("driver", "evidence", "destinations", "topics")]
    pages += [("trip", trip["id"]), ("upload", stocked.items("/v1/uploads")[0]["id"])]
    user = visit(stocked, link=False, **PHONE)
    for page, id in pages:
        user.show(page, id=id)
        assert user.fits(), page
        assert not re.search(r"undefined|NaN|null|\[object", user.page.inner_text("main")), page
        expect(user.page.get_by_role("alert")).to_have_count(0)
