"""The job runner, on a database of its own that no worker serves."""

import errno
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace
from typing import Literal
from uuid import uuid4

import pytest
from pydantic import BaseModel
from sqlalchemy import func, select, update

from app.db import schema
from app.db.engine import engine, transaction
from app.db.tables.jobs import steps
from app.services import access, jobs
from app.services.errors import TooMany
from app.services.jobs import runner
from app.services.trips import staleness
from app.settings import settings
from odograph.errors import InputError
from tests.service.stepped import idle_database

KINDS = {}


class Toy(jobs.Request):
    kind = "toy"
    names: list[str]


class Played(BaseModel):
    name: str


class Done(BaseModel):
    kind: Literal["toy"] = "toy"
    names: list[str]


@pytest.fixture(scope="module", autouse=True)
def database(service):
    with idle_database():
        schema.migrate()
        yield


@pytest.fixture
def toy():
    """Submits jobs of named steps. `toy.ran` lists those run; `toy.faults` are raised first."""

    def run(db: object, job: object, name: str) -> Played:
        if toy.faults.get(name):
            raise toy.faults[name].pop()
        toy.ran.append(name)
        return Played(name=name)

    def toy(*names, fleet_id=None, submit=jobs.submit):
        """The job is started, and so has its steps."""
        with transaction() as db:
            job_id = submit(db, fleet_id or toy.fleet_id, Toy(names=names))
            start = update(steps).filter_by(job_id=job_id, stage="start", progress=0)
            db.execute(start.values(due_at="2000-01-01"))
        while jobs.get(fleet_id or toy.fleet_id, job_id)["stage"] == "start":
            runner.run_next(KINDS)
        return job_id

    def summarise(db, job):
        return Done(names=[result.name for result in job.results(db, Played)])

    stage = jobs.Stage("play", run, lambda db, job: job.request(Toy).names)
    toy.halted = []
    KINDS["toy"] = jobs.Kind(
        Done, [stage], summarise, (), lambda db, job: toy.halted.append(job.id)
    )
    toy.ran, toy.faults, toy.fleet_id = [], {}, access.create_fleet(str(uuid4()))[0]
    toy.job = lambda job_id: jobs.get(toy.fleet_id, job_id)
    yield toy
    drain()


def drain():
    while runner.run_next(KINDS):
        pass


def test_progress_follows_the_steps_and_extra_wake_ups_do_nothing(toy):
    job_id = toy("a", "b", "c", "d")
    assert (toy.job(job_id)["state"], toy.job(job_id)["progress"]) == ("running", 0)
    runner.run_next(KINDS)
    assert (toy.job(job_id)["state"], toy.job(job_id)["progress"]) == ("running", 0.25)
    drain()
    drain()
    assert toy.job(job_id)["result"]["names"] == toy.ran == ["a", "b", "c", "d"]


def test_stages_side_by_side_are_queued_together_and_the_next_waits_for_both(toy):
    (play,) = KINDS["toy"].stages
    one, idle, last = (
        replace(play, name=name, plan=lambda db, job, steps=steps: steps)
        for name, steps in (("one", ["beside"]), ("idle", []), ("last", ["after"]))
    )
    KINDS["toy"] = replace(KINDS["toy"], stages=[*jobs.side_by_side(one, play, idle), last])
    job_id = toy("a", "b")
    with transaction() as db:
        queued = db.scalars(select(steps.c.stage).filter_by(job_id=job_id).order_by(steps.c.id))
        assert queued.all() == ["start", "one", "play", "play"]
    drain()
    assert toy.job(job_id)["result"]["names"] == ["beside", "a", "b", "after"]


def test_a_small_job_overtakes_a_huge_one(toy):
    toy(*["huge"] * 50)
    toy("small")
    drain()
    assert toy.ran.index("small") <= 2


def test_a_quiet_fleet_overtakes_a_busy_one(toy):
    for _ in range(20):
        toy("busy")
    toy("quiet", fleet_id=access.create_fleet(str(uuid4()))[0])
    drain()
    assert toy.ran.index("quiet") == 1


def test_a_step_that_another_worker_holds_is_left_to_it_until_it_dies(toy):
    toy("held", "free")
    with engine().connect() as other:
        step_id = other.scalar(select(func.min(steps.c.id)).where(steps.c.due_at.is_not(None)))
        other.execute(select(func.pg_advisory_lock(step_id)))
        drain()
        assert toy.ran == ["free"]
        other.invalidate()
    with transaction() as db:
        db.execute(select(func.pg_advisory_xact_lock(step_id)))
    drain()
    assert toy.ran == ["free", "held"]


@pytest.mark.parametrize(
    ("fault", "code"), [(InputError("why", "Because."), "why"), (KeyError(), "internal_error")]
)
def test_a_failing_job_harms_no_other_and_a_retry_carries_on(toy, fault, code):
    toy.faults["bad"] = [fault]
    failing, sound = toy("first", "bad", "last"), toy("other")
    drain()
    assert (toy.job(failing)["error"]["code"], toy.job(sound)["state"]) == (code, "succeeded")
    jobs.retry(toy.fleet_id, failing)
    drain()
    assert toy.job(failing)["result"]["names"] == ["first", "bad", "last"]
    assert toy.ran.count("first") == 1


def test_a_step_that_kills_its_worker_every_time_fails_with_that_reason(toy):
    toy.faults["poison"] = [SystemExit()] * 100
    job_id = toy("poison")
    while toy.job(job_id)["state"] != "failed":
        with suppress(SystemExit):
            drain()
    assert toy.job(job_id)["error"]["code"] == "too_many_attempts"
    assert len(toy.faults["poison"]) == 100 - runner.MAX_ATTEMPTS


def test_a_full_disk_is_waited_out(toy):
    toy.faults["write"] = [OSError(errno.ENOSPC, "full")] * 3 * runner.MAX_ATTEMPTS
    job_id = toy("write")
    while toy.faults["write"]:
        drain()
    drain()
    assert toy.job(job_id)["state"] == "succeeded"


def test_a_cancelled_job_stops(toy):
    job_id = toy("a", "b")
    runner.run_next(KINDS)
    jobs.cancel(KINDS, toy.fleet_id, job_id)
    drain()
    assert (toy.job(job_id)["state"], toy.ran) == ("cancelled", ["a"])
    assert toy.halted == [job_id]


def test_a_job_that_is_wanted_again_while_it_runs_repeats_its_stages(toy):
    job_id = toy("a", "b", submit=jobs.submit_once)
    runner.run_next(KINDS)
    assert toy("a", "b", submit=jobs.submit_once) == job_id
    drain()
    assert (toy.job(job_id)["state"], toy.ran) == ("succeeded", ["a", "b", "a", "b"])


def test_a_fleet_cannot_queue_without_end(toy, monkeypatch):
    monkeypatch.setattr(settings(), "max_waiting_jobs", 2)
    toy("a"), toy("b")
    with pytest.raises(TooMany):
        toy("c")


@pytest.mark.parametrize(("trips", "fixes"), [(0, 0), (3, 40), (9, 400_000), (23_000, 43)])
def test_every_trip_is_in_one_step_and_no_step_is_a_scrap(trips, fixes):
    rows = SimpleNamespace(all=lambda: [(id, fixes) for id in range(trips)])
    found = staleness.in_batches(SimpleNamespace(execute=lambda query: rows))
    assert [id for step in found for id in step] == list(range(trips))
    assert all(3 * len(step) > len(found[0]) for step in found)
