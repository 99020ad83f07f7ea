"""Jobs that overlap, are cancelled or are overtaken by a release, one step at a time."""

from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from uuid import uuid4

import pandas as pd
import pytest
from sqlalchemy import func, select, update

from app.db.engine import transaction
from app.db.tables.behaviour import behaviour_models
from app.db.tables.drivers import driver_models
from app.db.tables.jobs import jobs, steps
from app.db.tables.scoring import standards
from app.db.tables.trajectories import analyses
from app.services import catching_up, versions, workflows
from app.services.behaviour import models, samples
from app.services.drivers import learning
from app.services.errors import Conflict
from app.services.intake import uploads, windows
from app.services.jobs import Job, pruning
from app.services.privacy import erasure
from app.services.privacy.subjects import Subject
from app.services.scoring import fitting
from app.services.trips import open_trips, staleness
from tests.cutting.drives import itinerary
from tests.service import stepped, town
from tests.service.stepped import Stepped
from tests.service.test_erasure import NAME, holding_the_subject, subject
from tests.service.test_scorecards import add_road, fixes

DAY = itinerary((600, 12), (300, 0), (600, -12), (900, 0))


@pytest.fixture(scope="module")
def server(service):
    with stepped.idle_database(), stepped.api_alone(service) as found:
        yield found


@pytest.fixture
def fleet(server):
    with Stepped.new(server) as api:
        yield api


def trips(fleet, *fields):
    return [tuple(trip[name] for name in fields) for trip in fleet.items("/v1/trajectories")]


@pytest.mark.parametrize("stage", ["cut", "score"])
def test_erasing_a_vans_earlier_driver_spares_an_upload_under_way(fleet, stage):
    fleet.upload(subject(-30, driver_id=NAME))
    may = DAY.assign(driver_id="second")
    upload = fleet.run_until(fleet.post_file(may), stage)
    fleet.result(fleet.delete(f"/v1/drivers/{NAME}"))
    result = fleet.result(upload)
    assert (result["accepted"], result["duplicates"]) == (len(may), 0)
    assert trips(fleet, "driver_id", "start") == [("second", "2024-05-14T08:00:00Z")]
    assert holding_the_subject(fleet) == set()


def test_an_erasure_reaches_an_upload_that_was_still_unread(fleet):
    fleet.upload(subject(-30, driver_id=NAME))
    other = DAY.assign(driver_id="second", vehicle_id="other")
    fleet.post_file(pd.concat([subject(-20, driver_id=NAME), other]))
    with ThreadPoolExecutor(1) as apart:
        erasing = apart.submit(fleet.delete, f"/v1/drivers/{NAME}")
        assert wait([erasing], 0.3).not_done
        stepped.drain()
    fleet.result(erasing.result())
    assert trips(fleet, "driver_id") == [("second",)]
    assert holding_the_subject(fleet) == set()


def test_an_erasure_that_an_upload_keeps_waiting_is_refused_until_that_is_cancelled(
    fleet, monkeypatch
):
    monkeypatch.setattr(uploads, "MOST_WAIT_S", 0)
    fleet.upload(subject(-30, driver_id=NAME))
    job = fleet.post_file(subject(-20, driver_id=NAME)).json()
    with pytest.raises(Conflict, match=job["url"]):
        erasure.erase(fleet.fleet_id, Subject(driver_id=NAME))
    assert set(trips(fleet, "driver_id")) == {(NAME,)}
    fleet.post(f"{job['url']}/cancel")
    assert fleet.result(fleet.delete(f"/v1/drivers/{NAME}"))["discarded_uploads"] == 1
    assert holding_the_subject(fleet) == set()


@pytest.mark.parametrize("what", ["vehicle", "vehicle twice", "upload"])
@pytest.mark.parametrize("stage", ["start", "cut"])
def test_a_cancelled_erasure_or_deletion_is_carried_through(fleet, what, stage):
    upload_id = fleet.upload(subject(0, vehicle_id="car" if what == "upload" else NAME))[
        "upload_id"
    ]
    fleet.upload(DAY)
    url = f"/v1/uploads/{upload_id}" if what == "upload" else f"/v1/vehicles/{NAME}"
    fleet.cancel_at(fleet.delete(url), stage)
    if what == "vehicle twice":
        fleet.result(fleet.delete(url))
    stepped.drain()
    assert trips(fleet, "vehicle_id") == [("van",)]
    assert holding_the_subject(fleet) == set()


@pytest.mark.parametrize("again", [True, False])
def test_a_cancelled_change_of_cutting_is_carried_through(fleet, again):
    fleet.upload(DAY)
    change = {"cutting": {"stop_s": 120}}
    fleet.cancel_at(fleet.patch("/v1/settings", json=change), "cut")
    if again:
        fleet.result(fleet.patch("/v1/settings", json=change))
    stepped.drain()
    assert len(trips(fleet)) == 2


@pytest.mark.parametrize("stage", ["store roads", "match"])
def test_roads_sent_again_after_a_cancel_are_matched_to(fleet, stage, monkeypatch):
    fleet.upload(fixes(trips=1))
    with monkeypatch.context() as patch:
        patch.setattr(fleet, "result", lambda reply: fleet.cancel_at(reply, stage))
        add_road(fleet)
    add_road(fleet)
    assert set(trips(fleet, "matched_share")) == {(1.0,)}


def test_a_new_version_of_an_algorithm_rebuilds_its_results(fleet, monkeypatch):
    fleet.upload(DAY)
    before = town.answers(fleet)
    monkeypatch.setattr(versions, "ANALYSIS", versions.ANALYSIS + 1)
    monkeypatch.setattr(versions, "ALL", versions.ALL + 1)
    stored = select(analyses.c.version).filter_by(fleet_id=fleet.fleet_id)
    with transaction() as db:
        old = db.scalar(stored)
        catching_up.take_up_waiting(db)
    stepped.drain()
    with transaction() as db:
        assert db.scalar(stored) != old
    assert town.answers(fleet) == before


def test_a_leftover_that_no_job_knows_of_is_picked_up(fleet):
    fleet.upload(DAY)
    with transaction() as db:
        staleness.outdate_analyses(db, fleet.fleet_id)
        catching_up.looking_for_leftovers(workflows.WHOLE_FLEET)(db)
    assert fleet.result(fleet.items("/v1/jobs")[0])["trajectories"] == 1
    with transaction() as db:
        catching_up.looking_for_leftovers(workflows.WHOLE_FLEET)(db)
    assert fleet.items("/v1/jobs", state="queued") == []


@pytest.mark.parametrize("trip_id", [None, "given"])
def test_a_trip_of_too_many_fixes_is_refused_and_nothing_is_stored(fleet, monkeypatch, trip_id):
    monkeypatch.setattr(windows, "MOST_FIXES_OF_TRIP", 200)
    job = fleet.ended(fleet.post_file(DAY.assign(trip_id=trip_id)))
    assert job["error"]["code"] == "trip_too_long"
    assert "One trip of van has over 200 fixes" in job["error"]["detail"]
    assert fleet.items("/v1/trajectories") == fleet.items("/v1/vehicles") == []


def test_the_running_months_standard_lags_only_until_the_service_is_idle(fleet, monkeypatch):
    monkeypatch.setattr(fitting, "LAG", 0.5)
    monkeypatch.setattr(fitting, "_is_running", lambda month, settings: True)
    frame, stored = fixes(), select(standards.c.id, standards.c.lagging)
    last = frame.trip_id == frame.trip_id.max()
    fleet.upload(frame[~last])
    assert "catch_up" in [job["kind"] for job in fleet.upload(frame[last])["follow_ups"]]
    with Stepped.new(fleet.server) as clean:
        clean.upload(frame)
    with transaction() as db:
        settled, fresh = (
            db.execute(stored.filter_by(fleet_id=f.fleet_id)).one() for f in (fleet, clean)
        )
    assert settled == fresh


def test_old_jobs_and_replaced_models_are_pruned(fleet):
    fleet.upload(DAY)
    fleet.result(fleet.patch("/v1/settings", json={"slicing": {"stride_s": 20}}))
    fleet.cancel_at(fleet.patch("/v1/settings", json={}), "start")
    stepped.drain()
    long_ago, ours = func.now() - timedelta(days=31), {"fleet_id": fleet.fleet_id}
    assert len(fleet.items("/v1/behaviour-models")) == 2
    with transaction() as db:
        db.execute(update(jobs).filter_by(**ours).values(finished_at=long_ago))
        made = behaviour_models.c.created_at - timedelta(days=31)
        db.execute(update(behaviour_models).filter_by(**ours).values(created_at=made))
        pruning.drop_old_jobs(db)
        models.drop_old_models(db)
        assert not db.scalars(select(steps.c.id).filter_by(**ours)).all()
    assert [model["active"] for model in fleet.items("/v1/behaviour-models")] == [True]
    assert {job["kind"] for job in fleet.items("/v1/jobs")} == {"upload"}
    assert fleet.items("/v1/uploads")[0]["job"]["state"] == "succeeded"


@pytest.mark.parametrize("to_spare", [2, 0.05])
def test_a_first_model_fitted_early_is_the_one_that_the_whole_upload_gives(
    server, monkeypatch, to_spare
):
    """With too few trips matched ahead, it is fitted again."""
    found = []
    for ahead in (to_spare, 1e9):
        monkeypatch.setattr(samples, "_TO_SPARE", ahead)
        with Stepped.new(server) as fleet:
            small = {"behaviour": {"max_clustered": 20}}
            fleet.result(fleet.patch("/v1/settings", json=small))
            reply = fleet.post_file(town.driving(2, 3))
            if ahead == to_spare:
                fleet.run_until(reply, "match sample")
            fleet.result(reply)
            found.append((town.answers(fleet), len(fleet.items("/v1/behaviour-models"))))
    (early, fits), (late, late_fits) = found
    assert not town.differences(early, late)
    assert (fits, late_fits) == (1 if to_spare > 1 else 2, 1)


def test_live_trips_reach_their_model_though_another_job_learned_before_they_were_matched(fleet):
    fleet.run_until(fleet.post_file(town.driving(1, 1)), "match")
    ids = [id for (id,) in trips(fleet, "id")]
    with transaction() as db:
        open_trips.add(db, ids)
        other = Job(uuid4(), fleet.fleet_id, "catch_up", {})
        for names in learning.LEARN.plan(db, other):
            learning.LEARN.run(db, other, names)
    assert [driver["trajectories"] for driver in fleet.items("/v1/drivers")] == [len(ids)]
    stepped.drain()
    with transaction() as db:
        counts = select(driver_models.c.trip_count).filter_by(fleet_id=fleet.fleet_id)
        assert db.scalars(counts).all() == [len(ids)]
