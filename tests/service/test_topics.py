import pandas as pd
import pytest
from sqlalchemy import text

from app.db.engine import engine, lock, transaction
from app.services.errors import Conflict
from app.services.topics import job
from tests.service.harness import new_fleet
from tests.topics.commuters import commuter


def commutes(name, **options):
    fixes = commuter(name, **options)[0].frame()
    fixes["speed_kmh"], fixes["rpm"] = 3.6 * fixes.speed_mps, fixes.signal_rpm
    fixes["lat"], fixes["lon"] = fixes.lat + 5.6, fixes.lon - 0.2  # Accra, whose clock is UTC
    return fixes[["vehicle_id", "trip_id", "time", "lat", "lon", "speed_kmh", "rpm"]]


def jobs_of_topics(fleet):
    return [job["result"] for job in fleet.items("/v1/jobs") if job["kind"] == "topics"]


@pytest.fixture(scope="module")
def drivers(service):
    with new_fleet(service) as fleet:
        fixes = [
            commutes("a/b", trips=24, hours=(8, 8, 8, 17)),
            commutes("twin", trips=8, hours=(8, 8, 8, 17), seed=1),
            commutes("slow", trips=4, hours=(13,), pace=0.5, seed=2),
        ]
        fleet.upload(pd.concat(fixes))
        yield fleet


def test_topics_come_with_their_bins_and_both_measures(drivers):
    reply = drivers.json("/v1/drivers/a%2Fb/topics")
    assert [(s["name"], len(s["bins"])) for s in reply["signals"]] == [
        ("speed_kmh", 8),
        ("time_of_day_h", 5),
    ]
    assert (reply["trips"], reply["reason"], reply["refit_pending"]) == (24, None, False)
    assert sum(topic["share"] for topic in reply["items"]) == pytest.approx(1)
    assert sum(reply["items"][0]["probabilities"]) == pytest.approx(1)
    assert drivers.items("/v1/drivers/a%2Fb/topics", limit=2) == reply["items"]
    for measure in ("held_out_words", "later_trips"):
        assert -4 < reply["evaluation"][measure]["hdp"] < 0
    few = drivers.json("/v1/drivers/slow/topics")["evaluation"]
    assert (few["later_trips"], few["reason"]) == (None, "A test takes 20 trips.")


def test_the_map_and_the_mixtures_use_the_drivers_road_states(drivers):
    features = drivers.json("/v1/drivers/a%2Fb/topics/map", hour=17)["features"]
    states = {s["id"]: s for s in drivers.items("/v1/drivers/a%2Fb/states", kind="road")}
    mixtures = drivers.items("/v1/drivers/a%2Fb/topics/mixtures")
    for feature, mixture in zip(features, mixtures, strict=True):
        state, shares = states[mixture["state"]], mixture["proportions"]
        assert feature["geometry"]["coordinates"] == pytest.approx(
            [state["lon"], state["lat"]], abs=1e-3
        )
        assert shares[feature["properties"]["topic"]] == max(shares)
    east = [f["properties"] for f in features if f["geometry"]["coordinates"][0] > -0.17]
    medians = pd.json_normalize(east).median()
    assert medians["modelled.speed_kmh"] == pytest.approx(108, abs=6)
    assert medians["empirical.speed_kmh"] == pytest.approx(108, abs=6)
    assert medians["forecast_speed_kmh"] < 85
    assert drivers.json(f"/v1/drivers/a%2Fb/topics/mixtures/{mixtures[3]['state']}") == mixtures[3]
    assert drivers.get(f"/v1/drivers/slow/topics/mixtures/{2**50}").status_code == 404


def test_drivers_are_compared_through_the_fleets_topics(drivers):
    shared, profiles = drivers.json("/v1/topics"), drivers.items("/v1/topics/profiles", limit=2)
    assert [profile["driver_id"] for profile in profiles] == ["a/b", "slow", "twin"]
    assert {(p["model_id"], len(p["shares"])) for p in profiles} == {
        (shared["model_id"], len(shared["items"]))
    }
    twin, slow = drivers.items("/v1/drivers/a%2Fb/topics/similar")
    assert (twin["driver_id"], slow["driver_id"]) == ("twin", "slow")
    assert twin["distance"] < slow["distance"] - 0.2


def test_another_fleet_sees_none_of_it(drivers, fleet):
    for path in ("", "/mixtures", "/map", "/similar"):
        assert fleet.get(f"/v1/drivers/twin/topics{path}").json()["code"] == "driver_not_found"
    assert fleet.json("/v1/topics")["items"] == fleet.items("/v1/topics/profiles") == []


def test_topics_are_fitted_when_asked_for_and_follow_the_trips(fleet):
    fixes = commutes("a", trips=6)
    first = fleet.upload(fixes[fixes.trip_id < "5"])
    fitted_at = fleet.json("/v1/drivers/a/topics")["fitted_at"]
    assert fleet.json("/v1/drivers/a/topics")["fitted_at"] == fitted_at
    assert jobs_of_topics(fleet) == []
    assert fleet.json("/v1/topics")["items"]

    second = fleet.upload(fixes[fixes.trip_id == "5"])
    assert len(jobs_of_topics(fleet)) == 1
    assert fleet.json("/v1/drivers/a/topics")["trips"] == 6
    assert fleet.items("/v1/topics/profiles") == fleet.items("/v1/topics/profiles") != []
    assert jobs_of_topics(fleet) == [
        {"kind": "topics", "drivers": 1, "fleet_topics_fitted": anew} for anew in (False, True)
    ]

    fleet.result(fleet.delete(f"/v1/uploads/{first['upload_id']}"))
    assert fleet.json("/v1/drivers/a/topics")["trips"] == 1
    fleet.result(fleet.delete(f"/v1/uploads/{second['upload_id']}"))
    assert fleet.get("/v1/drivers/a/topics").status_code == 404
    assert fleet.json("/v1/topics")["model_id"] is None


def test_an_idle_service_refits_only_for_fleets_that_have_asked(fleet, service):
    fixes = commutes("a", trips=4)
    with new_fleet(service) as other:
        for one in (fleet, other):
            one.upload(fixes[fixes.trip_id < "3"])
        fleet.json("/v1/topics")
        for one in (fleet, other):
            one.upload(fixes)
    waiting = text("SELECT fleet_id FROM jobs WHERE kind = 'topics' AND finished_at IS NULL")
    with engine().connect() as db:  # never committed
        db.info["on_commit"] = {}
        job.refit_when_idle(db)
        assert fleet.fleet_id not in db.scalars(waiting).all()
        db.execute(text("UPDATE jobs SET finished_at = now() - interval '1 hour'"))
        job.refit_when_idle(db)
        assert {fleet.fleet_id, other.fleet_id} & set(db.scalars(waiting)) == {fleet.fleet_id}


def test_a_request_that_has_waited_too_long_names_the_job(fleet, monkeypatch):
    fleet.upload(commutes("a", trips=3))
    monkeypatch.setattr(job, "MOST_WAIT_S", 0)
    with transaction() as db:
        lock(db, fleet.fleet_id, "fleet_topics")
        with pytest.raises(Conflict, match="see /v1/jobs/"):
            job.bring_up_to_date(fleet.fleet_id)
    assert fleet.json("/v1/topics")["items"]


def test_the_fleet_chooses_the_signals(fleet):
    def choose(*signals):
        return fleet.patch("/v1/settings", json={"topics": {"signals": signals}})

    fleet.upload(commutes("a", trips=3), signals="rpm")
    assert fleet.json("/v1/drivers/a/topics")["signals"][0]["name"] == "speed_kmh"
    fleet.result(choose("signal_rpm", "turn_rate_dps"))
    reply = fleet.json("/v1/drivers/a/topics")
    assert [signal["name"] for signal in reply["signals"]] == ["signal_rpm", "turn_rate_dps"]
    assert fleet.get("/v1/drivers/a/topics/map?hour=8").json()["code"] == "unknown_signal"

    fleet.result(choose("signal_absent"))
    reply = fleet.json("/v1/drivers/a/topics")
    assert reply["items"] == fleet.json("/v1/drivers/a/topics/map")["features"] == []
    assert "signal_absent" in reply["reason"]
    assert fleet.get("/v1/drivers/a/topics/similar").status_code == 409
    assert "limit is 4,096" in choose(*(f"signal_{n}" for n in range(9))).json()["detail"]
