"""What a job is made of."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import Connection, select

from app.db.tables.jobs import jobs, steps

Json = dict[str, Any]
UNFINISHED = ("queued", "running")


@dataclass(frozen=True)
class Job:
    id: UUID
    fleet_id: int
    kind: str
    params: Json
    parent_id: UUID | None = None

    @property
    def adds_fixes(self) -> bool:
        """Then only the trajectories that it touches have changed."""
        return self.kind in ("upload", "live")

    def results(self, db: Connection, stage: str | None = None) -> list[Json]:
        """What its finished steps returned, in the order they were planned."""
        done = select(steps.c.result).where(steps.c.job_id == self.id, steps.c.result.is_not(None))
        if stage:
            done = done.where(steps.c.stage == stage)
        return list(db.scalars(done.order_by(steps.c.id)))

    def follow_ups(self, db: Connection) -> list["FollowUp"]:
        children = select(jobs.c.id, jobs.c.kind).where(jobs.c.parent_id == self.id)
        return [FollowUp(id=id, kind=kind, url=url_of(id)) for id, kind in db.execute(children)]


class FollowUp(BaseModel):
    id: UUID
    kind: str
    url: str


def one_step(db: Connection, job: Job) -> list[Json]:
    return [{}]


@dataclass(frozen=True)
class Stage:
    """`plan` lists payloads, quickly. Any worker then calls `run` on each, in a transaction.

    That transaction also marks the step done, so its writes happen exactly once.
    """

    name: str
    run: Callable[[Connection, Job, Json], Json | None]
    plan: Callable[[Connection, Job], Iterable[Json]] = one_step
    weight: float = 1.0  # its share of the progress bar


@dataclass(frozen=True)
class Kind:
    """A kind of job. Its name is the default of the `kind` field of its result."""

    result: type[BaseModel]
    stages: Sequence[Stage]
    # Gives the result. Without it, the result is what the job's only step returned.
    summarise: Callable[[Connection, Job], BaseModel] | None = None
    # Called after the last stage. Each submits a job of its own if one is needed.
    follow_ups: Sequence[Callable[[Connection, Job], None]] = ()

    @property
    def name(self) -> str:
        return self.result.model_fields["kind"].default

    def result_of(self, db: Connection, job: Job) -> BaseModel:
        return self.summarise(db, job) if self.summarise else self.result(**job.results(db)[0])


def kind_named(name: str) -> Kind:
    # Imported late, since the services that make up the workflows submit jobs themselves.
    from app.services.workflows import KINDS

    return KINDS[name]


def url_of(job_id: UUID) -> str:
    return f"/v1/jobs/{job_id}"


def batched(items: Iterable[tuple[Any, int]], most: int = 150_000) -> Iterator[list[Any]]:
    """Split (item, size in fixes) pairs into steps: enough to share, none large or trivial."""
    pairs = list(items)
    limit = min(max(sum(size for _, size in pairs) // 8, most // 8), most)
    return (batch for batch, _ in filled(pairs, limit))


def filled(items: Iterable[tuple[Any, int]], limit: int) -> Iterator[tuple[list[Any], int]]:
    """(item, size) pairs, in order, as batches within the limit, each with its own size."""
    batch: list[Any] = []
    total = 0
    for item, size in items:
        if batch and total + size > limit:
            yield batch, total
            batch, total = [], 0
        batch.append(item)
        total += size
    if batch:
        yield batch, total
