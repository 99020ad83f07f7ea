"""The user moves on while a request is under way."""

import re

from tests.service import town
from tests.web.browsing import SCRIPT

DOWN = {"code": "unavailable", "detail": "The database is down."}


def test_a_page_that_loads_late_leaves_the_next_one_alone(stocked, visit):
    user = visit(stocked)
    module = user.hold("**/pages/drivers.js", lambda: user.begin("drivers"))
    user.show("review")
    module.continue_()
    user.page.evaluate("async () => { await import('/static/pages/drivers.js') }")
    user.idle()
    assert user.page.title() == "Review log · odograph"


def test_moving_on_at_the_start_does_not_sign_the_user_out(stocked, visit):
    user = visit(stocked, link=False)
    user.hold("**/v1/session", lambda: user.begin("fleet"))
    user.show("drivers")
    assert user.page.title() == "Drivers · odograph"


def delete_and_leave(fleet, user):
    """The request to delete an upload, which never reaches the service."""
    user.show("upload", id=fleet.items("/v1/uploads")[0]["id"])
    user.press("Delete")
    confirm = user.page.get_by_role("dialog").get_by_role("button", name="Delete")
    deletion = user.hold("**/v1/uploads/*", confirm.click)
    user.show("drivers")
    return deletion


def test_a_write_that_ends_late_does_not_move_the_user(stocked, visit):
    user = visit(stocked, link=False)
    done = {"state": "succeeded", "finished_at": "2024-05-14T00:00:00Z"}
    user.release(delete_and_leave(stocked, user), status=202, json=done)
    assert "#/drivers" in user.page.url


def test_a_write_that_fails_late_says_so(stocked, visit):
    user = visit(stocked, link=False)
    user.expected_statuses.add(503)
    user.release(delete_and_leave(stocked, user), status=503, json=DOWN)
    assert DOWN["detail"] in user.page.inner_text("main")


def test_an_import_goes_on_after_the_user_has_left(fleet, visit):
    fleet.upload(town.driving(drivers=2, days=1), dry_run=True)
    user = visit(fleet, link=False)
    user.show("upload", id=fleet.items("/v1/uploads")[0]["id"])
    first_step = user.hold(
        re.compile(r"/v1/trajectories\?limit=1$"),
        user.page.get_by_role("button", name="Import").click,
    )
    user.show("review")
    with user.page.expect_response("**/retry?*") as retried:
        first_step.continue_()
    assert fleet.result(retried.value.json())["accepted"]


def test_a_late_page_of_a_table_does_not_move_its_pager(stocked, visit):
    user = visit(stocked, link=False)
    user.show("driver", id=SCRIPT)
    trips = user.card("Trips")
    user.press("Next", trips)
    third = user.hold(re.compile("cursor="), trips.get_by_role("button", name="Next").click)
    user.press("Previous", trips)
    user.release(third)
    assert trips.locator(".pager span").inner_text() == "1–10"


def test_late_destinations_do_not_replace_those_chosen_since(stocked, visit):
    user = visit(stocked, link=False)
    user.show("destinations", id=SCRIPT)
    along = user.page.get_by_role("button", name="Along a trip")
    trips = user.hold(re.compile(r"/v1/trajectories\?"), along.click)
    user.press("From a road")
    user.release(trips)
    assert "trip=" not in user.page.url

    user.press("try the busiest")
    source = user.page.get_by_label("For trips that began at")
    routes = user.hold(re.compile(r"/routes\?source="), lambda: source.select_option(index=1))
    source.select_option("Anywhere")
    user.idle()
    colours = user.map_colours(1)
    user.release(routes, json={"items": []})
    assert user.map_colours(1) == colours
