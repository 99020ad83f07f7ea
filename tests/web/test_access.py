from uuid import uuid4

from playwright.sync_api import expect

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


def test_signing_in_by_keyboard_until_the_key_is_revoked(fleet, visit):
    made = fleet.post("/v1/keys", json={"name": "brief", "scopes": ["read"]}).json()
    user = visit(fleet, link=False)
    user.context.clear_cookies()
    user.open("")
    user.expected_statuses.add(401)
    expect(user.page.get_by_label("API key")).to_be_focused()
    user.page.keyboard.type("wrong\n")
    expect(user.page.get_by_role("alert")).to_contain_text("key")
    user.page.get_by_label("API key").fill(made["key"])
    user.page.keyboard.press("Enter")
    expect(user.page.get_by_role("heading", name="No trips yet")).to_be_visible()

    fleet.delete(f"/v1/keys/{made['id']}")
    user.page.wait_for_timeout(1100)
    user.show("drivers")
    expect(user.page.get_by_label("API key")).to_be_visible()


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
