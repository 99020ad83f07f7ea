"""Dismissing events and correcting limits. A decision is undone, never deleted."""

from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    exists,
    func,
    insert,
    literal,
    select,
    update,
)

from app.db.engine import transaction
from app.db.queries import Cursor, dicts, page
from app.db.tables.fleets import api_keys
from app.db.tables.networks import networks, road_ways
from app.db.tables.scoring import dismissals, limit_corrections, trip_scores
from app.db.tables.trajectories import trajectories
from app.services import jobs
from app.services.access import Caller
from app.services.errors import not_found
from app.services.intake.batches import merged_ids
from app.services.jobs import Job, Json, Stage
from app.services.scoring import assessing, events

Decision = Literal["dismissal", "limit_correction"]
_TABLES: dict[str, Table] = {"dismissal": dismissals, "limit_correction": limit_corrections}
_s, _t = trip_scores.c, trajectories.c


class ReviewResult(BaseModel):
    kind: Literal["review"] = "review"
    decision: Decision
    decision_id: int
    url: str = Field(description="DELETE it to undo the decision.")
    trajectories: int = Field(description="How many were scored again.")


def dismiss(caller: Caller, event_id: int, note: str | None) -> UUID:
    """Dismissing an event twice records it once."""
    with transaction() as db:
        assessing.await_steps(db, caller.fleet_id)
        event = events.find(db, caller.fleet_id, event_id)
        key = {name: event[name] for name in ("vehicle_id", "kind", "start", "end")}
        standing = select(dismissals.c.id).filter_by(fleet_id=caller.fleet_id, undone_at=None)
        known = db.scalar(standing.filter_by(**key))
        known = known or db.scalar(standing.filter_by(id=event["dismissal_id"]))
        decision_id = known or _record(db, caller, dismissals, key | {"note": note})
        return _apply(db, caller.fleet_id, "dismissal", decision_id)


def correct_limit(caller: Caller, correction: Json) -> UUID:
    own = select(networks.c.id).filter_by(fleet_id=caller.fleet_id)
    way = road_ways.c.network_id.in_(own), road_ways.c.way_id == correction["way_id"]
    with transaction() as db:
        if not db.scalar(select(exists().where(*way))):
            raise not_found("way", correction["way_id"])
        decision_id = _record(db, caller, limit_corrections, correction)
        return _apply(db, caller.fleet_id, "limit_correction", decision_id)


def undo(caller: Caller, decision: Decision, decision_id: int) -> UUID:
    table = _TABLES[decision]
    with transaction() as db:
        _find(db, caller.fleet_id, decision, decision_id)
        standing = update(table).filter_by(id=decision_id, undone_at=None)
        db.execute(standing.values(undone_at=func.now(), undone_by=_name(caller)))
        return _apply(db, caller.fleet_id, decision, decision_id)


def get(fleet_id: int, decision: Decision, decision_id: int) -> Json:
    with transaction() as db:
        return _find(db, fleet_id, decision, decision_id)


def listing(fleet_id: int, decision: Decision, after: Cursor, limit: int) -> list[Json]:
    """Newest first, the undone too."""
    table = _TABLES[decision]
    query = select(table).filter_by(fleet_id=fleet_id)
    return dicts(page(query, [table.c.id], after, limit, descending=True))


def _find(db: Connection, fleet_id: int, decision: str, decision_id: int) -> Json:
    query = select(_TABLES[decision]).filter_by(fleet_id=fleet_id, id=decision_id)
    if (row := db.execute(query).first()) is None:
        raise not_found(decision, decision_id)
    return row._asdict()


def _name(caller: Caller) -> Any:
    name = select(api_keys.c.name).filter_by(id=caller.key_id).scalar_subquery()
    return func.coalesce(name, f"key {caller.key_id}")


def _record(db: Connection, caller: Caller, table: Table, row: Json) -> int:
    added = insert(table).values(fleet_id=caller.fleet_id, created_by=_name(caller), **row)
    return db.execute(added.returning(table.c.id)).scalar_one()


def _apply(db: Connection, fleet_id: int, decision: Decision, decision_id: int) -> UUID:
    return jobs.submit(db, fleet_id, "review", {"decision": decision, "decision_id": decision_id})


def _outdate(db: Connection, job: Job, payload: Json) -> Json:
    """Mark the trips that the decision bears on. It may have been erased since."""
    assessing.await_steps(db, job.fleet_id)
    table = _TABLES[job.params["decision"]]
    row = db.execute(select(table).filter_by(id=job.params["decision_id"])).first()
    if row is None:
        return {}
    concerned: ColumnElement[bool]
    if table is dismissals:
        vehicle_id = merged_ids(db, job.fleet_id).get(row.vehicle_id, row.vehicle_id)
        trips = select(_t.id).filter_by(fleet_id=job.fleet_id, vehicle_id=vehicle_id)
        concerned = _s.trajectory_id.in_(trips.where(_t.start <= row.end, _t.end >= row.start))
    else:
        way = literal(row.way_id.to_bytes(8, "little", signed=True))
        concerned = func.pg_catalog.position(_s.ways, way) > 0
    marked = update(trip_scores).filter_by(fleet_id=job.fleet_id).where(concerned).values(version=0)
    return {"trajectories": list(db.scalars(marked.returning(_s.trajectory_id)))}


def summarise(db: Connection, job: Job) -> ReviewResult:
    url = f"/v1/{job.params['decision'].replace('_', '-')}s/{job.params['decision_id']}"
    count = len(job.results(db, "review")[0].get("trajectories", ()))
    return ReviewResult(**job.params, url=url, trajectories=count)


OUTDATE = Stage("review", _outdate)
