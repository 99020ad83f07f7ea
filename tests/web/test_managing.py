"""A manager's week and a driver's phone, in the browser alone."""

import io
import re
import zipfile
from uuid import uuid4

import pypdf
from playwright.sync_api import expect

from tests.service import town
from tests.service.people import PASSWORD, invited
from tests.web.browsing import DRIVERS, PHONE, SCRIPT, driver_path

ROSTER = f"Vehicle,Driver,From,To\ncar-03,{SCRIPT},2024-05-06,\ncar-01,driver-a,2024-05-06,\n"
ODD = re.compile(r"undefined|NaN|null|\[object")


def file(name, text):
    return {"name": name, "mimeType": "text/csv", "buffer": text.encode()}


def answer(user, opener, verb, within=None, **fields):
    """Open a dialogue, fill in its fields by their names, and send it."""
    user.press(opener, within)
    dialog = user.page.get_by_role("dialog")
    for name, value in fields.items():
        field = dialog.locator(f"[name={name}]")
        if isinstance(value, dict):
            field.set_input_files(value)
        elif field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(value)
        else:
            field.fill(value)
    user.press(verb, dialog)
    expect(dialog).to_have_count(0)
    user.idle()


def joined(visit, fleet, link, **options):
    user = visit(fleet, link=False, **options)
    user.context.clear_cookies()
    user.open("#" + link.partition("#")[2])
    for name in ("password", "again"):
        user.page.locator(f"[name={name}]").fill(PASSWORD)
    user.press("Set the password")
    expect(user.page.get_by_role("banner")).to_contain_text("Sign out")
    user.idle()
    assert "token" not in user.page.url
    return user


def is_sound(user):
    expect(user.page.get_by_role("alert")).to_have_count(0)
    return user.fits() and not ODD.search(user.page.inner_text("main"))


def test_from_an_export_and_a_roster_to_an_invited_driver_a_talk_and_a_report(fleet, visit):
    admin, name = visit(fleet), f"Zoë {uuid4()}"
    export = file("export.csv", town.driving(drivers=3, days=2).to_csv(index=False))
    admin.page.locator(".drop input").set_input_files(export)
    admin.page.get_by_label("Speed cap of all the fleet's cars").fill("25")
    admin.press("Import")
    expect(admin.page.get_by_role("link", name="See the fleet")).to_be_visible()
    admin.follow("Settings")
    admin.follow("Roster")
    answer(admin, "Import a file", "Import", file=file("roster.csv", ROSTER))
    assert admin.column("Entries", 2) == ["driver-a", SCRIPT]
    admin.follow("People and keys")
    answer(admin, "Invite", "Make the link", name=name, role="driver", driver_id=SCRIPT)

    driver = joined(visit, fleet, admin.page.get_by_label("Invitation link").input_value(), **PHONE)
    expect(driver.page.get_by_role("heading", level=1)).to_have_text(SCRIPT)
    answer(driver, "Dispute", "Send", note="<i>Not me</i>")
    driver.follow("Evidence sheet")
    trips = driver.page.get_by_role("region", name="costliest trips").get_by_role("link")
    assert len(set(trips.all_inner_texts())) == trips.count() > 0
    assert is_sound(driver)
    driver.show("fleet")  # which is not theirs, so they get their own page
    driver.card("Trips").get_by_role("link").first.click()
    driver.idle()
    assert is_sound(driver)
    driver.follow("Your hours")
    assert is_sound(driver)

    admin.follow("Coaching")
    disputed = admin.card("Events to review").get_by_role("row").filter(has_text="<i>Not me</i>")
    admin.press("Record a talk", disputed)
    expect(admin.page.get_by_role("dialog")).to_contain_text("rejects the dispute")
    admin.press("Cancel")
    admin.follow("See what the drivers say")
    expect(admin.card("Waiting")).to_contain_text("<i>Not me</i>")
    answer(admin, "Reject", "Reject", note="The roster says so")
    driver.press("Sign out")
    driver.page.get_by_label("Name").fill(name.upper())
    driver.page.locator("[name=password]").fill(PASSWORD)
    driver.press("Sign in")
    driver.follow("Your disputes")
    expect(driver.card("All disputes")).to_contain_text("Rejectedfirst: The roster says so")
    assert is_sound(driver)

    admin.follow("Inbox")
    answer(admin, "Record a talk", "Record", date="2024-05-07", note="Agreed to slow down")
    admin.follow("Talks")
    expect(admin.page.locator("main")).to_contain_text("Agreed to slow down")
    assert len(fleet.items("/v1/talks")[0]["events"]) == 1
    admin.follow("Report")
    answer(admin, "Add a schedule", "Add", weekday="fri")
    expect(admin.card("Sending")).to_contain_text("Fridays at 07:00")
    (printed,) = pypdf.PdfReader(io.BytesIO(admin.page.pdf(format="A4"))).pages
    assert "Who to talk to" in printed.extract_text()
    assert "Sending" not in printed.extract_text()

    admin.show("settings")
    admin.page.get_by_label("Night starts").fill("23:30")
    admin.page.get_by_label("Sat").check()
    admin.press("Save")
    expect(admin.page.get_by_text("Settings saved")).to_be_visible()
    hours = fleet.json("/v1/settings")["hours"]
    assert (hours["night_from"], hours["work_days"][-1]) == ("23:30:00", "sat")
    admin.show("vehicles")
    answer(admin, "Edit", "Save", name="Old van", team="north")
    assert fleet.items("/v1/teams")[0]["vehicles"] == ["car-01"]
    admin.show("privacy")
    for title in ("Export a driver's data", "Erase"):
        admin.card(title).get_by_label("Driver").fill(SCRIPT)
    with admin.page.expect_download() as download:
        admin.press("Export")
    assert "disputes.csv" in zipfile.ZipFile(download.value.path()).namelist()
    answer(admin, "Erase…", "Erase", sure="ERASE")
    assert fleet.items("/v1/people") == []


def test_a_teams_manager_gets_whole_pages_of_just_their_team_on_a_phone(stocked, visit):
    ours, theirs = DRIVERS[2:], DRIVERS[:2]
    for name in ours:
        stocked.patch(driver_path(name), json={"team": "<north>"})
    person = invited(stocked, "manager", team="<north>")
    user = joined(visit, stocked, person["invitation_url"], **PHONE)
    pages = "fleet drivers inbox disputes talks review hours report live vehicles teams"
    for page, id in [
        *((page, "") for page in pages.split()),
        ("driver", ours[-1]),
        ("hours", ours[-1]),
    ]:
        user.show(page, id=id)
        assert is_sound(user), page
        assert not [name for name in theirs if name in user.page.inner_text("main")], page
    user.show("vehicles")
    expect(user.page.locator("main")).to_contain_text("No vehicle is in your team")
    user.expected_statuses.add(410)
    user.open("#" + person["invitation_url"].partition("#")[2])
    for name in ("password", "again"):
        user.page.locator(f"[name={name}]").fill(PASSWORD)
    user.press("Set the password")
    expect(user.page.get_by_role("alert")).to_contain_text("This invitation has been used")
    for name in ours:
        stocked.patch(driver_path(name), json={"team": None})
