from zipfile import ZipFile

from playwright.sync_api import expect

from tests.service import town
from tests.web.browsing import FORMULA, SCRIPT

DROP = """(zone, text) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "<i>export.csv"));
  zone.dispatchEvent(new DragEvent("drop", { dataTransfer, cancelable: true }));
}"""


def test_from_a_dropped_file_to_scores_on_roads(fleet, visit):
    fixes = town.driving(drivers=2, days=1)
    export = fixes.assign(
        vehicle_id=fixes["vehicle_id"].map({"car-01": SCRIPT, "car-02": FORMULA}),
        time=fixes["time"].dt.tz_convert("Europe/Helsinki").dt.tz_localize(None),
    )
    bad_row = f"{SCRIPT},t,2024-05-06 08:00:00,999,24.9,0\n"
    user = visit(fleet, locale="en-US")
    user.page.locator(".drop").evaluate(DROP, export.to_csv(index=False) + bad_row)

    # The times have no zone, so that is what it asks for.
    expect(user.page.get_by_role("alert")).to_contain_text("could not be read")
    expect(user.page.get_by_label("Text encoding")).to_be_hidden()
    user.page.get_by_label("Time zone").fill("America/Denver")  # the browser's, and wrong
    user.press("Check again")
    expect(user.page.locator(".notice.caution")).to_contain_text("fixes lie in Europe/Helsinki")
    expect(user.card("How it was read")).to_contain_text("Time in Europe/Helsinki")
    user.press("Change how it is read")
    user.card("How it was read").get_by_label("Time zone").fill("Europe/Helsinki")
    user.press("Check again")
    expect(user.page.locator(".notice.caution")).to_have_count(0)
    expect(user.stat("New fixes")).to_have_text(f"{len(fixes):,}")
    expect(user.card("Rows left out")).to_contain_text("999")
    assert not fleet.items("/v1/trajectories")

    user.page.reload()
    user.page.get_by_label("These vehicles are").select_option("truck")
    user.page.get_by_label("Speed cap of all the fleet's trucks, in mph").fill("10")
    user.press("Import")
    expect(user.page.get_by_role("link", name="See the fleet")).to_be_visible()
    assert fleet.json("/v1/settings")["timezone"] == "Europe/Helsinki"
    assert fleet.json("/v1/settings")["scoring"]["truck"]["cap_kmh"] == 16.09344
    assert {
        event["speed_limit_source"] for event in fleet.items("/v1/events", kind="speeding")
    } == {"vehicle_cap"}

    # The request for roads goes no further than here: an upload of the town's stands in for it.
    asked = []

    def stand_in(route):
        asked.append(route.request.post_data_json)
        route.fulfill(status=202, json=fleet.post_file(town.ROADS, "/v1/networks").json())

    user.page.route("**/v1/networks", stand_in)
    expect(user.page.get_by_text("tells OpenStreetMap's servers the area")).to_be_visible()
    user.press("Get missing roads")
    expect(
        user.page.get_by_text(f"{fixes['trip_id'].nunique()} trips matched again")
    ).to_be_visible()
    assert asked == [{"missing": True}]

    user.follow("See the fleet")
    assert set(user.column("Scorecards", 2)) == {SCRIPT, FORMULA}
    user.follow("Upload")
    user.follow("<i>export.csv")
    user.press("Delete")
    user.press("Delete", user.page.get_by_role("dialog"))
    expect(user.card("Earlier uploads")).to_contain_text("None yet")
    assert not fleet.items("/v1/trajectories")


def test_unknown_columns_are_asked_for(fleet, visit):
    fixes = town.driving(drivers=2, days=1).rename(columns={"lat": "<p>", "lon": "q"})
    fixes["q"] = fixes.pop("q")  # neighbours would be known for a position by their content
    user = visit(fleet)
    user.page.locator(".drop").evaluate(DROP, fixes.to_csv(index=False))
    expect(user.page.locator("#headings [value='<p>']")).to_have_count(1)
    user.page.get_by_label("Latitude column", exact=True).fill("<p>")
    user.page.get_by_label("Longitude column", exact=True).fill("q")
    user.page.get_by_text("Other options").click()
    user.page.get_by_label("Coordinate system").fill("EPSG:0")
    user.press("Check again")
    expect(user.page.get_by_role("alert")).to_contain_text("EPSG:0")
    user.page.get_by_label("Coordinate system").fill("")
    user.press("Check again")
    expect(user.card("How it was read")).to_contain_text("<p> as lat")


def test_warnings_come_before_import_and_a_typed_correction_counts(fleet, visit):
    def drop(fixes):
        user.show("upload")
        user.page.locator(".drop").evaluate(DROP, fixes.to_csv(index=False))
        expect(user.card("Import it")).to_be_visible()

    fixes = town.driving(drivers=2, days=1)
    user = visit(fleet)
    drop(fixes.assign(speed_kmh=fixes["speed_kmh"] / 1.609344))
    warning = user.page.locator(".notice.caution")
    expect(warning).to_contain_text("“Speeds are in” to mph")
    assert warning.bounding_box()["y"] < user.card("Import it").bounding_box()["y"]
    assert "`" not in user.page.inner_text("main")
    user.press("Change how it is read")
    user.page.get_by_label("Speeds are in").select_option("mph")
    user.press("Import")
    expect(user.page.get_by_text("Its trips are labelled and scored")).to_be_visible()
    assert fleet.items("/v1/uploads")[0]["options"]["speed_unit"] == "mph"

    drop(fixes.assign(lat=fixes["lat"] + 0.01))
    user.press("Import")
    expect(user.page.get_by_text("two fixes of one vehicle differ")).to_be_visible()
    expect(user.page.get_by_text("Nothing new")).to_have_count(0)

    drop(fixes.head(20).assign(vehicle_id="parked", lat=60, lon=25).drop(columns="trip_id"))
    user.press("Import")
    expect(user.page.get_by_text("Imported, but it holds no trip")).to_be_visible()


def test_an_extract_is_taken_as_roads(fleet, visit):
    user = visit(fleet)
    chooser = user.page.locator(".drop input")
    chooser.set_input_files({"name": "x.osm.pbf", "mimeType": "text/plain", "buffer": b"no"})
    user.expected_statuses |= {400, 422}
    expect(user.page.get_by_role("alert")).to_contain_text("The roads could not be added")
    chooser.set_input_files(town.ROADS)
    expect(user.card("Roads").get_by_role("cell", name=town.ROADS.name)).to_be_visible()


def test_files_that_were_read_alike_are_described_once(fleet, visit, tmp_path):
    with ZipFile(tmp_path / "days.zip", "w") as archive:
        for day in range(1, 8):
            rows = [f"v,2024-05-0{day}T08:00:0{s}Z,60.00{s},25\n" for s in (0, 5)]
            archive.writestr(f"{day}.csv", "".join(["vehicle_id,time,lat,lon\n", *rows]))
    fleet.upload(tmp_path / "days.zip", dry_run=True)
    user = visit(fleet, link=False)
    user.show("upload", id=fleet.items("/v1/uploads")[0]["id"])
    expect(user.card("How it was read").locator(".facts")).to_have_count(1)
    expect(user.card("How it was read")).to_contain_text("3.csv and 4 more")


def test_a_second_name_of_a_vehicle_can_be_merged(fleet, visit):
    fixes = town.driving(drivers=1, days=1)
    fleet.upload(fixes)
    upload = fleet.upload(fixes.assign(vehicle_id=SCRIPT))
    user = visit(fleet)
    user.follow("Upload")
    user.page.locator(f"a[href*='{upload['upload_id']}']").click()
    expect(user.page.get_by_text("Merge as car-01")).to_be_visible()
    user.press("Merge as car-01")
    user.press("Merge", user.page.get_by_role("dialog"))
    expect(user.page.get_by_text("is now another name of car-01")).to_be_visible()
    assert {v["vehicle_id"]: v["merged_into"] for v in fleet.items("/v1/vehicles")}[
        SCRIPT
    ] == "car-01"
