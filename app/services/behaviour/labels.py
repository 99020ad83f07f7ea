"""Labelling slices with the active model, and the stage for those that lack its labels."""

from itertools import compress
from typing import Literal
from uuid import UUID

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, delete, select

from app.db.bulk import copy
from app.db.queries import among, distinct_values, looked_up
from app.db.tables.behaviour import CODES, active_behaviour_models, slice_labels
from app.db.tables.trajectories import analyses, trajectories
from app.services.behaviour import models, slicing
from app.services.jobs import Job, Json, Request, Stage
from app.services.trips import staleness
from app.services.trips.stored import bytes_by_group
from odograph.arrays import Array
from odograph.packing import twkb
from odograph.ragged import Ragged
from odograph.slicing import Slices
from odograph.units import KMH_PER_MPS

_t, _a, _l, _active = trajectories.c, analyses.c, slice_labels.c, active_behaviour_models.c

_IN_USE = select(_active.model_id).where(_active.fleet_id == _l.fleet_id).scalar_subquery()
_CURRENT = looked_up(_l.trajectory_id == _t.id, _l.model_id == _IN_USE)
_SLICED = looked_up(_a.trajectory_id == _t.id, _a.slice_count > 0)
# A trajectory with slices, and without the active model's labels for them.
UNLABELLED: ColumnElement[bool] = ~_CURRENT & _SLICED


class Labelled(BaseModel):
    slices: int


def any_outdated(db: Connection, fleet_id: int) -> bool:
    return bool(set(distinct_values(db, _l.model_id, fleet_id)) - {models.active_id(db, fleet_id)})


def _plan(db: Connection, job: Job) -> list[list[int]]:
    return staleness.in_batches(db, staleness.in_scope(db, job), UNLABELLED)


def _label(db: Connection, job: Job, planned: list[int]) -> Labelled | None:
    ids = staleness.hold(db, planned, UNLABELLED)
    model_id = models.hold_active(db, job.fleet_id) if ids else None
    if model_id is None:
        return None
    db.execute(delete(slice_labels).where(among(_l.trajectory_id, ids)))
    sliced = slicing.of_stored(db, job.fleet_id, ids)
    _store(db, job.fleet_id, model_id, sliced)
    return Labelled(slices=len(sliced))


def label_new(db: Connection, fleet_id: int, sliced: Slices) -> None:
    """Of trips that the caller holds and has just matched, which spares slicing them again."""
    if len(sliced) and (model_id := models.hold_active(db, fleet_id)):
        _store(db, fleet_id, model_id, sliced)


def _store(db: Connection, fleet_id: int, model_id: UUID, sliced: Slices) -> None:
    model, kept = models.load(fleet_id, model_id), sliced.table.lengths > 0
    observed = model.observe(sliced)
    labels, ids = model.assign(observed), sliced.trajectories.trips["id"].tolist()
    columns: Json = {
        "trajectory_id": ids,
        "model_id": [model_id] * len(ids),
        "codes": bytes_by_group(_codes(observed, labels), labels),
        "points": twkb.timed_points(observed),
    }
    copy(db, slice_labels, fleet_id, {n: list(compress(c, kept)) for n, c in columns.items()})


def _codes(observed: Ragged, labels: Ragged) -> Array:
    codes = labels.columns | {
        "speeding": observed["speeding"],
        "speed_kmh": np.minimum(np.rint(observed["speed_mean"] * KMH_PER_MPS), 255),
    }
    return np.column_stack([codes[name].astype(np.uint8) for name in CODES])


class RelabelRequest(Request):
    kind = "relabel"


class RelabelResult(BaseModel):
    kind: Literal["relabel"] = "relabel"
    model_id: UUID | None = Field(description="The active model.")
    slices: int = Field(description="How many were labelled again.")


def labelled_by(db: Connection, job: Job) -> int:
    return sum(result.slices for result in job.results(db, Labelled))


def summarise(db: Connection, job: Job) -> RelabelResult:
    return RelabelResult(model_id=models.active_id(db, job.fleet_id), slices=labelled_by(db, job))


LABEL = Stage("label", _label, _plan, weight=0.3)
