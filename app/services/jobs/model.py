"""What a job is made of."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import Any, ClassVar, Generic, TypeVar, get_type_hints
from uuid import UUID

from pydantic import BaseModel, TypeAdapter
from sqlalchemy import Connection, Row, select

from app.db.tables.jobs import jobs, steps

Json = dict[str, Any]
UNFINISHED = ("queued", "running")
START = "start"  # the stage of a job whose first step is not planned yet


class Request(BaseModel):
    """What a job was asked to do. Each kind of job has a subclass, which names the kind."""

    kind: ClassVar[str]


Asked = TypeVar("Asked", bound=Request)
Found = TypeVar("Found", bound=BaseModel)
Payload = TypeVar("Payload")


class FollowUp(BaseModel):
    id: UUID
    kind: str
    url: str


@dataclass(frozen=True)
class Job:
    id: UUID
    fleet_id: int
    kind: str
    params: Json
    parent_id: UUID | None = None

    @staticmethod
    def of(row: Row[Any]) -> "Job":
        return Job(row.id, row.fleet_id, row.kind, row.params, row.parent_id)

    def request(self, of_type: type[Asked]) -> Asked:
        return of_type.model_validate(self.params)

    def results(self, db: Connection, of_type: type[Found]) -> list[Found]:
        """What its finished steps returned of this type, in the order that they were planned."""
        named = steps.c.result[of_type.__name__]
        done = select(named).where(steps.c.job_id == self.id, named.is_not(None))
        return [of_type.model_validate(found) for found in db.scalars(done.order_by(steps.c.id))]

    def follow_ups(self, db: Connection) -> list[FollowUp]:
        """The fleet's unfinished background jobs, since one job may follow several."""
        waiting = select(jobs.c.id, jobs.c.kind).filter_by(fleet_id=self.fleet_id, finished_at=None)
        rows = db.execute(waiting.where(jobs.c.background).order_by(jobs.c.created_at))
        return [FollowUp(id=id, kind=kind, url=url_of(id)) for id, kind in rows]


def one_step(db: Connection, job: Job) -> list[Any]:
    return [None]


@dataclass(frozen=True)
class Stage(Generic[Payload]):
    """`plan` lists payloads, quickly. Any worker then calls `run` on each, in a transaction.

    That transaction also marks the step done, so its writes happen exactly once. The step that
    ends a stage plans the next in the same transaction. A payload is of the type that `run`
    declares. `run` may return models, one of each type, which `Job.results` gives to later stages.
    """

    name: str
    run: Callable[[Connection, Job, Payload], BaseModel | Sequence[BaseModel] | None]
    plan: Callable[[Connection, Job], Iterable[Payload]] = one_step
    weight: float = 1.0  # its share of the progress bar
    beside: bool = False  # whether it is queued with the stage before; see `side_by_side`

    def planned(self, db: Connection, job: Job) -> list[Any]:
        """The payloads as JSON."""
        return [self._payloads.dump_python(one, mode="json") for one in self.plan(db, job)]

    def perform(self, db: Connection, job: Job, payload: Any) -> Json:
        """Run a step from JSON to JSON."""
        found = self.run(db, job, self._payloads.validate_python(payload)) or ()
        models = [found] if isinstance(found, BaseModel) else found
        return {type(model).__name__: model.model_dump(mode="json") for model in models}

    @cached_property
    def _payloads(self) -> TypeAdapter[Payload]:
        _, _, payload_type, _ = get_type_hints(self.run).values()
        return TypeAdapter(payload_type)


def side_by_side(first: Stage[Any], *others: Stage[Any]) -> list[Stage[Any]]:
    """Stages that need nothing of each other, so that one with a single step idles no worker."""
    return [first, *(replace(stage, beside=True) for stage in others)]


Hook = Callable[[Connection, Job], None]


@dataclass(frozen=True)
class Kind:
    """A kind of job. Its name is the default of the `kind` field of its result."""

    result: type[BaseModel]
    stages: Sequence[Stage[Any]]
    # Gives the result. Without it, the result is what the job's only step returned.
    summarise: Callable[[Connection, Job], BaseModel] | None = None
    # Called after the last stage. Each submits a job of its own if one is needed.
    follow_ups: Sequence[Hook] = ()
    # Called in the transaction that fails or cancels the job.
    after_halt: Hook = lambda db, job: None

    @property
    def name(self) -> str:
        return self.result.model_fields["kind"].default

    def after(self, finished: str | None) -> Iterator[list[Stage[Any]]]:
        """The stages that follow one and those beside it, as they are queued together."""
        starts = [k for k, stage in enumerate(self.stages) if not stage.beside]
        done = [stage.name for stage in self.stages].index(finished) if finished else -1
        spans = pairwise([*starts, len(self.stages)])
        return (list(self.stages[first:stop]) for first, stop in spans if first > done)

    def result_of(self, db: Connection, job: Job) -> BaseModel:
        return self.summarise(db, job) if self.summarise else job.results(db, self.result)[0]


Kinds = Mapping[str, Kind]


def url_of(job_id: UUID) -> str:
    return f"/v1/jobs/{job_id}"


def batched(items: Iterable[tuple[Any, int]], most: int = 150_000) -> Iterator[list[Any]]:
    """Split (item, size in fixes) pairs into steps: enough to share, none large or trivial."""
    pairs = list(items)
    sizes = [size for _, size in pairs]
    eighth = sum(sizes) // 8 + int(median(sizes or [0]))  # with room, or a scrap would be left over
    limit = min(max(eighth, most // 8), most)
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
