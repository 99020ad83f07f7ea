"""The job runner, on a database of its own that no worker serves."""

import errno
from contextlib import suppress
from typing import Literal
from uuid import uuid4

import pytest
from pydantic import BaseModel
from sqlalchemy import func, select, text

from app.db import schema
from app.db.engine import engine, transaction
from app.db.tables.jobs import steps
from app.services import access, jobs, workflows
from app.services.errors import TooMany
from app.services.jobs import runner
from app.settings import settings
from odograph.errors import InputError


class Done(BaseModel):
    kind: Literal["toy"] = "toy"
    names: list[str]


@pytest.fixture(scope="module", autouse=True)
def idle_database(service):
    name = f"idle_{uuid4().hex}"
    with engine().execution_options(isolation_level="AUTOCOMMIT").connect() as db:
        db.execute(text(f"CREATE DATABASE {name}"))
    with pytest.MonkeyPatch.context() as patch:
        url = settings().database_url.replace("/postgres?", f"/{name}?")
        patch.setattr(settings(), "database_url", url)
        engine.cache_clear()
        schema.migrate()
        yield
        engine().dispose()
    engine.cache_clear()


@pytest.fixture
def toy(monkeypatch):
    """Submits jobs of named steps. `toy.ran` lists those run; `toy.faults` are raised first."""

    def run(db, job, payload):
        if toy.faults.get(payload["name"]):
            raise toy.faults[payload["name"]].pop()
        toy.ran.append(payload["name"])
        return payload

    def toy(*names, fleet_id=None):
        with transaction() as db:
            return jobs.submit(db, fleet_id or toy.fleet_id, "toy", {"names": names})

    def summarise(db, job):
        return Done(names=[result["name"] for result in job.results(db)])

    stage = jobs.Stage("play", run, lambda db, job: [{"name": n} for n in job.params["names"]])
    monkeypatch.setitem(workflows.KINDS, "toy", jobs.Kind(Done, [stage], summarise))
    toy.ran, toy.faults, toy.fleet_id = [], {}, access.create_fleet(str(uuid4()))[0]
    toy.job = lambda job_id: jobs.get(toy.fleet_id, job_id)
    yield toy
    drain()


def drain():
    while runner.run_next():
        pass


def test_progress_follows_the_steps_and_extra_wake_ups_do_nothing(toy):
    job_id = toy("a", "b", "c", "d")
    assert (toy.job(job_id)["state"], toy.job(job_id)["progress"]) == ("queued", 0)
    runner.run_next()
    assert (toy.job(job_id)["state"], toy.job(job_id)["progress"]) == ("running", 0.25)
    drain()
    drain()
    assert toy.job(job_id)["result"]["names"] == toy.ran == ["a", "b", "c", "d"]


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
    runner.run_next()
    jobs.cancel(toy.fleet_id, job_id)
    drain()
    assert (toy.job(job_id)["state"], toy.ran) == ("cancelled", ["a"])


def test_a_fleet_cannot_queue_without_end(toy, monkeypatch):
    monkeypatch.setattr(settings(), "max_waiting_jobs", 2)
    toy("a"), toy("b")
    with pytest.raises(TooMany):
        toy("c")
