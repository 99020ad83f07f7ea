import csv
import io
from urllib.parse import quote

import pytest
from sqlalchemy import text

from app.db.engine import transaction
from tests.events import drives
from tests.roads.extracts import xml
from tests.service import town
from tests.service.harness import new_fleet
from tests.slicing.drives import degrees

FAST = "=1+1/<script>"
STYLES = {"ann": (48,), "bob": (50,), "cy": (46, 1.2, 1.6), FAST: (68, 2.6, 4.2)}
CARD = f"/v1/drivers/{quote(FAST, safe='')}/scorecard"


def fixes(styles=STYLES, **options):
    frame = drives.fleet(styles, **options).frame()
    if "speed_mps" in frame:
        frame["speed_kmh"] = 3.6 * frame.pop("speed_mps")
    return frame.drop(columns=["trajectory", "driver_id"])


def add_road(fleet, name="High Street", maxspeed="50"):
    nodes = {k + 1: tuple(map(float, degrees(30.0, 500.0 * k - 500))) for k in range(20)}
    tags = {"highway": "primary", "maxspeed": maxspeed, "name": name}
    fleet.upload(xml(nodes, {7: (list(nodes), tags)}), "/v1/networks", name="road.osm")


def scores(fleet, **params):
    return {card["driver_id"]: card["score"] for card in fleet.items("/v1/scorecards", **params)}


def load(fleet):
    add_road(fleet)
    fleet.upload(fixes())
    town.pin_first_model(fleet)
    return fleet


@pytest.fixture(scope="module")
def scored(service):
    with new_fleet(service) as api:
        yield load(api)


def test_ranking_pages_both_ways_and_accounts_for_every_point(scored):
    cards = scored.items("/v1/scorecards", limit=3)
    assert [card["rank"] for card in cards] == [1, 2, 2, 4]  # equal scores share a rank
    assert cards[-1]["driver_id"] == FAST
    assert cards[-1]["interval"][1] < 60 < 90 < cards[-2]["score"]
    for card in cards:
        lost = sum(part["points_lost"] or 0 for part in card["parts"].values())
        assert lost == pytest.approx(100 - card["score"], abs=0.1)
        assert card["distance_km"] == pytest.approx(33.5, abs=1)
    page = scored.json("/v1/scorecards", order="worst", limit=1)
    assert page["items"] == cards[-1:]
    assert (page["fleet"]["drivers"], page["fleet"]["ranked"]) == (4, 4)


def test_a_short_period_is_scored_but_not_ranked(scored):
    cards = scored.items("/v1/scorecards", **{"from": "2023-11-15", "to": "2023-11-16"})
    assert {(c["trips"], c["ranked"], c["reason_code"]) for c in cards} == {
        (1, False, "too_little_driving")
    }
    assert scored.items("/v1/scorecards", to="2020-01-01") == []
    empty = scored.json(CARD, to="2020-01-01")
    assert (empty["score"], empty["interval"], empty["series"]) == (None, None, [])
    assert scored.items(f"{CARD}/evidence", to="2020-01-01") == []
    assert scored.get("/v1/drivers/nobody/scorecard").status_code == 404
    assert scored.get(CARD, params={"timezone": "Mars/Olympus"}).status_code in (400, 422)


def test_each_lost_point_leads_to_its_evidence(scored):
    card = scored.json(CARD, by="day", timezone="Asia/Tokyo")
    assert [step["period"][-2:] for step in card["series"]] == ["15", "16", "17", "18"]
    assert (card["rank"], card["settings"]["truck"]["harsh_braking_mps2"]) == (4, 3)
    lost = scored.items(f"{CARD}/evidence", limit=7)
    assert sum(row["points_lost"] for row in lost) == pytest.approx(100 - card["score"], abs=0.1)
    for row in scored.items(f"{CARD}/evidence", part="speeding"):
        points = sum(event["points_lost"] for event in row["events"])
        assert points == pytest.approx(row["points_lost"], abs=0.01)
    places = scored.json(next(r for r in lost if r["part"] == "pace")["comparisons_url"])["items"]
    assert all(place["speed_kmh"] > place["usual_speed_kmh"] for place in places)
    assert sum(place["share"] for place in places) == pytest.approx(1, abs=0.01)


def test_events_are_filtered_ordered_and_gathered(scored):
    events = scored.items("/v1/events", limit=20)
    assert {event["driver_id"] for event in events} == {FAST}
    assert [event["start"] for event in events] == sorted(event["start"] for event in events)
    speeding = scored.items("/v1/events", kind="speeding", order="severity", limit=5)
    assert [e["severity"] for e in speeding] == sorted(e["severity"] for e in speeding)[::-1]
    assert len(speeding) == sum(event["kind"] == "speeding" for event in events) == 36
    worst = speeding[0]
    road = [worst[name] for name in ("speed_limit_kmh", "speed_limit_source", "road_name")]
    assert road == [50, "posted", "High Street"]
    assert worst["excess_kmh"] == pytest.approx(18, abs=2)
    assert scored.json(f"/v1/events/{worst['id']}") == worst
    assert scored.json(worst["trajectory_url"])["trip_id"] == worst["trip_id"]
    assert scored.items("/v1/events", driver_id="ann") == []
    assert len(scored.items("/v1/events", trip_id=worst["trip_id"], kind="speeding")) == 9

    spots = scored.items("/v1/events/hot-spots", limit=6)
    assert sum(spot["events"] for spot in spots) == len(events)
    assert spots[0]["road_name"] == "High Street"
    inside = scored.items("/v1/events", bbox=",".join(map(str, spots[0]["bbox"])))
    assert len(inside) == spots[0]["events"]
    with transaction() as db:
        query = text("SELECT count(*) FROM events WHERE fleet_id = :id AND ST_Y(geom) > 45")
        assert db.scalar(query, {"id": scored.fleet_id}) == len(events)


@pytest.mark.parametrize("period", [{}, {"from": "2023-11-15", "to": "2023-11-16"}])
def test_events_cost_what_the_periods_scorecard_lost_to_them(scored, period):
    events = scored.items("/v1/events", order="points", limit=7, **period)
    assert events == scored.items("/v1/events", order="points", **period)
    points = [event["points_lost"] for event in events]
    assert points == sorted(points, reverse=True)
    assert len({event["id"] for event in events}) == len(scored.items("/v1/events", **period))
    parts = scored.json(CARD, **period)["parts"]
    for kind, part in (("speeding", "speeding"), ("harsh_braking", "braking")):
        cost = sum(event["points_lost"] for event in events if event["kind"] == kind)
        assert 0 < cost == pytest.approx(parts[part]["event_points"], abs=0.01)
    assert all(event["start"] <= event["peak"] <= event["end"] for event in events)
    url = f"/v1/events/{events[0]['id']}"
    assert scored.json(url, **period) == events[0]
    assert scored.json(url, to="2020-01-01")["points_lost"] == 0


def test_slices_charts_and_sql_follow_a_correction_a_dismissal_and_a_cap(fleet):
    add_road(fleet)
    fleet.upload(fixes({FAST: (68, 1.2, 1.5, 1)}, trips=1))
    url = fleet.items("/v1/events")[0]["trajectory_url"]

    def verdicts():
        found, sources = fleet.items(f"{url}/slices"), fleet.items(f"{url}/fixes", limit=1000)
        with transaction() as db:
            query = text("SELECT speeding, abnormal FROM slices WHERE fleet_id = :id ORDER BY id")
            stored = db.execute(query, {"id": fleet.fleet_id}).all()
        assert [(each["speeding"], each["abnormal"]) for each in found] == stored
        exported = fleet.json("/v1/slices/export", format="geojson", abnormal=True)["features"]
        assert len(exported) == sum(bool(each["reasons"]) for each in found)
        return *map(any, zip(*stored, strict=True)), {fix["speed_limit_source"] for fix in sources}

    assert verdicts() == (True, True, {"posted"})
    for event in fleet.items("/v1/events"):
        fleet.result(fleet.post(f"/v1/events/{event['id']}/dismissal"))
    assert verdicts() == (True, False, {"posted"})
    for dismissal in fleet.items("/v1/dismissals"):
        fleet.result(fleet.delete(f"/v1/dismissals/{dismissal['id']}"))
    fleet.result(fleet.post("/v1/limit-corrections", json={"way_id": 7, "limit_kmh": 80}))
    assert verdicts() == (False, False, {"corrected"})
    fleet.result(fleet.patch("/v1/settings", json={"scoring": {"car": {"cap_kmh": 55}}}))
    assert verdicts() == (True, True, {"vehicle_cap"})


def test_exports_keep_names_inert(scored):
    for url, count in (("/v1/scorecards/export", 4), ("/v1/events/export?kind=speeding", 36)):
        rows = list(csv.DictReader(io.StringIO(scored.get(url).text)))
        assert (len(rows), rows[-1]["driver_id"]) == (count, f"'{FAST}")
    assert scored.get("/v1/scorecards/export?to=2020-01-01").text.count("\n") == 1
    assert (
        len(scored.json("/v1/events/export", format="geojson", kind="speeding")["features"]) == 36
    )


def test_another_fleet_sees_and_changes_nothing(scored, fleet):
    event = scored.json("/v1/events")["items"][0]
    assert fleet.items("/v1/events") == fleet.items("/v1/scorecards") == []
    assert fleet.items("/v1/events/hot-spots") == []
    replies = (
        fleet.get(f"/v1/events/{event['id']}"),
        fleet.post(f"/v1/events/{event['id']}/dismissal"),
        fleet.get(f"{event['trajectory_url']}/comparisons"),
        fleet.get(CARD),
        fleet.post("/v1/limit-corrections", json={"way_id": 7, "limit_kmh": 70}),
    )
    assert {reply.status_code for reply in replies} == {404}


def test_decisions_move_scores_outlast_reprocessing_and_can_be_undone(fleet):
    before = scores(load(fleet))
    event = fleet.json("/v1/events", kind="harsh_braking")["items"][0]
    url = f"/v1/events/{event['id']}"
    dismissal = fleet.result(fleet.post(f"{url}/dismissal", json={"note": "A dog ran out."}))
    assert dismissal["trajectories"] == 1
    assert fleet.result(fleet.post(f"{url}/dismissal"))["url"] == dismissal["url"]
    last = fleet.items("/v1/events", order="points", driver_id=FAST)[-1]
    assert (last["id"], last["dismissed"], last["points_lost"]) == (event["id"], True, 0)
    assert scores(fleet)[FAST] > before[FAST]

    against = {"way_id": 7, "direction": "backward", "limit_kmh": 80}
    fleet.result(fleet.post("/v1/limit-corrections", json=against))
    assert len(fleet.items("/v1/events", kind="speeding")) == 36
    limit = fleet.result(fleet.post("/v1/limit-corrections", json={"way_id": 7, "limit_kmh": 70}))
    assert fleet.items("/v1/events", kind="speeding") == []
    reviewed = scores(fleet)
    assert reviewed[FAST] > before[FAST] + 10

    add_road(fleet, "Renamed Street")
    (again,) = fleet.items("/v1/events", dismissed=True)
    assert (again["start"], again["road_name"]) == (event["start"], "Renamed Street")
    assert scores(fleet) == reviewed

    for decision in (dismissal, limit):
        fleet.result(fleet.delete(decision["url"]))
        assert fleet.json(decision["url"])["undone_at"]
    assert scores(fleet) == before
    assert [row["note"] for row in fleet.items("/v1/dismissals")] == ["A dog ran out."]
    assert len(fleet.items("/v1/limit-corrections")) == 2


def test_a_pin_holds_scores_and_the_roster_moves_them(fleet):
    before = scores(load(fleet))
    fleet.upload(fixes({f"slow {k}": (35,) for k in range(6)}))
    town.settle(fleet)
    assert before.items() <= scores(fleet).items()
    entry = {"vehicle_id": FAST, "driver_id": "dee", "start": "2023-01-01T00:00:00Z"}
    fleet.result(fleet.post("/v1/roster", json={"items": [entry]}))
    assert scores(fleet)["dee"] == before[FAST]
    assert FAST not in scores(fleet)
    assert {event["driver_id"] for event in fleet.items("/v1/events")} == {"dee"}


def test_sparse_trips_without_roads_follow_a_cap_and_a_growing_fleet(fleet):
    fleet.upload(fixes({FAST: STYLES[FAST]}, every=45, device=False))
    (card,) = fleet.items("/v1/scorecards")
    assert (card["score"], card["reason_code"]) == (None, "nothing_measurable")

    patch = {"scoring": {"default_vehicle_type": "truck", "truck": {"cap_kmh": 55}}}
    fleet.result(fleet.patch("/v1/settings", json=patch))
    assert {event["speed_limit_source"] for event in fleet.items("/v1/events")} == {"vehicle_cap"}
    card = fleet.json(CARD)
    assert card["parts"]["speeding"]["points_lost"] > 20
    assert card["parts"]["braking"]["events"] is card["parts"]["pace"]["score"] is None

    fleet.upload(fixes(dict.fromkeys("abcd", (48,)), every=45, device=False))
    town.settle(fleet)
    assert fleet.json(CARD)["parts"]["pace"]["above_usual"] > 0.1
    refused = fleet.patch("/v1/settings", json={"scoring": {"car": {"cap_kmh": 0}}})
    assert "cap_kmh" in refused.json()["detail"]


@pytest.mark.parametrize(("maxspeed", "missing"), [("50", []), ("unknown", ["limits"])])
def test_an_upload_says_when_its_roads_have_no_limits(fleet, maxspeed, missing):
    add_road(fleet, maxspeed=maxspeed)
    result = fleet.upload(fixes({"ann": (48,)}))
    assert [gap["what"] for gap in result["missing"]] == missing
