from uuid import uuid4

from playwright.sync_api import expect

from tests.service import town
from tests.service.harness import new_fleet
from tests.service.people import PASSWORD, signed_in
from tests.web.browsing import SCRIPT


def test_the_link_signs_in_and_leaves_no_key_behind(fleet, visit):
    user = visit(fleet)
    expect(user.page.get_by_role("heading", name="Drop a GPS export here")).to_be_visible()
    history = user.context.new_cdp_session(user.page).send("Page.getNavigationHistory")
    kept = [[entry["url"] for entry in history["entries"]], user.context.storage_state()]
    assert fleet.key not in str([kept, user.requests])

    for page in ("fleet", "drivers", "model"):
        user.show(page)
        expect(user.page.get_by_role("link", name="Upload a file")).to_be_visible()
    user.page.reload()
    user.idle()
    user.press("Sign out")
    user.page.reload()
    expect(user.page.get_by_label("API key")).to_be_visible()


def test_a_name_and_password_of_two_fleets_is_asked_which(fleet, service, visit):
    name = str(uuid4())
    signed_in(fleet, "viewer", name)
    wanted = signed_in(new_fleet(service), "viewer", name).json("/v1/session")["fleet_name"]
    user = visit(fleet, link=False)
    user.context.clear_cookies()
    user.open("")
    user.expected_statuses.add(409)
    expect(user.page.get_by_label("Fleet")).to_be_hidden()
    user.page.get_by_label("Name").fill(name)
    user.page.locator("[name=password]").fill(PASSWORD)
    user.press("Sign in")
    expect(user.page.get_by_role("alert")).to_contain_text(wanted)
    user.page.get_by_label("Fleet").fill(wanted)
    user.press("Sign in")
    expect(user.page.locator("body > header")).to_contain_text(wanted)


def test_signing_in_by_keyboard_until_the_key_is_revoked(fleet, visit):
    made = fleet.post("/v1/keys", json={"name": "brief", "scopes": ["read"]}).json()
    user = visit(fleet, link=False)
    user.context.clear_cookies()
    user.open("")
    user.expected_statuses.add(401)
    expect(user.page.get_by_label("Name")).to_be_focused()
    user.page.keyboard.type("nobody")
    user.page.keyboard.press("Tab")
    user.page.keyboard.type("wrong\n")
    expect(user.page.get_by_role("alert")).to_contain_text("password is wrong")
    user.page.get_by_label("API key").fill(made["key"])
    user.page.keyboard.press("Enter")
    expect(user.page.get_by_role("heading", name="No trips yet")).to_be_visible()

    fleet.delete(f"/v1/keys/{made['id']}")
    user.page.wait_for_timeout(1100)
    user.show("drivers")
    expect(user.page.get_by_label("API key")).to_be_visible()


def test_each_tab_keeps_to_the_fleet_that_it_names(fleet, service, visit):
    user = visit(fleet)
    first = user.page
    with new_fleet(service) as other:
        second = user.new_tab()
        user.open(f"#key={other.key}")
        for tab, own in ((first, fleet), (second, other)):
            expect(tab.get_by_role("banner")).to_contain_text(own.json("/v1/session")["fleet_name"])

        user.page = first
        first.reload()
        csv = town.driving().head(30).to_csv(index=False).encode()
        file = {"name": "a.csv", "mimeType": "text/csv", "buffer": csv}
        first.locator(".drop input").set_input_files(file)
        user.press("Import")
        expect(first.get_by_text("Imported")).to_be_visible()
        assert fleet.items("/v1/uploads")
        assert not other.items("/v1/uploads")

        # Without its own session, a tab asks for a key rather than use the other's.
        user.expected_statuses.add(401)
        user.context.clear_cookies(name=f"odograph_session_{fleet.fleet_id}")
        user.show("drivers")
        expect(first.get_by_text("Your session has ended")).to_be_visible()
        with first.expect_event("load"):
            first.get_by_label("API key").fill(other.key)
            user.page.keyboard.press("Enter")
        expect(first.get_by_role("banner")).to_contain_text(other.json("/v1/session")["fleet_name"])


def test_a_bad_link_and_an_ended_session_are_explained(stocked, visit):
    sender = stocked.post("/v1/keys", json={"name": "tracker", "scopes": ["ingest"]}).json()["key"]
    user = visit(stocked)
    user.expected_statuses |= {401, 403}
    links = {"%E0%A4%A": "not a key", "": "not a key", "odo_x": "not known", sender: "only send"}
    for key, why in links.items():
        user.open(f"#key={key}")
        expect(user.page.get_by_role("alert")).to_contain_text(why)
    user.page.get_by_role("button", name="Stay in the fleet").click()
    export = user.page.get_by_role("link", name="Export CSV")
    expect(export).to_be_visible()
    user.idle()
    user.idle()
    user.context.clear_cookies()
    export.click()
    expect(user.page.get_by_text("Your session has ended")).to_be_visible()


def test_advice_fits_the_key_and_the_settings(fleet, visit):
    fleet.upload(town.driving(drivers=2, days=1))
    reader = fleet.post("/v1/keys", json={"name": "reader", "scopes": ["read"]}).json()["key"]
    user = visit(fleet, reader, link=False)
    user.show("driver", id="car-01")
    expect(user.page.get_by_text("Not ranked:")).to_be_visible()
    expect(user.page.locator(".advice")).to_be_hidden()

    user = visit(fleet, link=False)
    offline = fleet.json("/pages.json") | {"has_session": True, "fetch_roads": False}
    user.page.route("**/pages.json", lambda route: route.fulfill(json=offline))
    user.show("fleet")
    expect(user.page.get_by_role("button", name="Add an extract")).to_be_visible()
    expect(user.page.get_by_role("button", name="Get missing roads")).to_have_count(0)


def test_a_reader_sees_no_control_that_writes(stocked, visit):
    reader = stocked.post("/v1/keys", json={"name": "reader", "scopes": ["read"]}).json()
    writing = ("Upload", "Dismiss", "Correct limit", "Name", "Get missing roads", "Choose a file")

    def controls(key):
        user, seen = visit(stocked, key, link=False), set()
        for page in ("driver", "destinations", "upload"):
            user.show(page, id="" if page == "upload" else SCRIPT)
            seen |= set(user.page.locator("a, button").all_inner_texts())
        return seen & set(writing)

    assert controls(stocked.key) == set(writing)
    assert not controls(reader["key"])


def test_failures_are_explained_and_can_be_retried(stocked, visit):
    user = visit(stocked, link=False)
    user.expected_statuses |= {404, 503}
    user.show("trip", id=2**40)
    expect(user.page.get_by_role("alert")).to_contain_text("no trajectory")
    expect(user.page.get_by_role("button", name="Try again")).to_have_count(0)
    user.show("model", id=uuid4())
    expect(user.page.get_by_role("alert")).to_contain_text("model")
    for page in ("constructor", "destinations"):  # the second needs a driver
        user.show(page)
        expect(user.page.get_by_role("heading", name="No such page")).to_be_visible()

    down = {"code": "unavailable", "detail": "The database is down."}
    user.page.route("**/v1/drivers?*", lambda route: route.fulfill(status=503, json=down), times=1)
    user.show("drivers")
    expect(user.page.get_by_role("alert")).to_contain_text(down["detail"])
    user.press("Try again")
    expect(user.page.get_by_role("link", name=SCRIPT)).to_be_visible()


def test_the_browser_refuses_to_parse_text_as_markup(fleet, visit):
    user = visit(fleet)
    attempt = (
        "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }"
    )
    assert user.page.evaluate(attempt) == "TypeError"
    user.idle()
    assert "TrustedHTML" in user.faults.pop()
