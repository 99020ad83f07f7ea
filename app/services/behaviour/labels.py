"""The stage that labels slices with the active model."""

import struct
from typing import Literal
from uuid import UUID

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, delete, select

from app.db.bulk import copy
from app.db.queries import among, looked_up
from app.db.tables.behaviour import (
    CODES,
    MISSING,
    SCORE_STEPS,
    active_behaviour_models,
    slice_labels,
)
from app.db.tables.trajectories import analyses, trajectories
from app.services.behaviour import models
from app.services.behaviour.samples import load_evidence
from app.services.jobs import Job, Json, Stage, batched
from app.services.trips import changes
from app.services.trips.stored import bytes_by_group
from odograph.arrays import Array
from odograph.ragged import Ragged
from odograph.units import KMH_PER_MPS

_t, _a, _l, _active = trajectories.c, analyses.c, slice_labels.c, active_behaviour_models.c
_POINT = np.dtype([("little", "u1"), ("type", "<u4"), ("xyzm", "<f8", 4)])
_ZM, _SRID = 0xC0000000, 0x20000000  # flags of an EWKB type

_IN_USE = select(_active.model_id).where(_active.fleet_id == _l.fleet_id).scalar_subquery()
_CURRENT = looked_up(_l.trajectory_id == _t.id, _l.model_id == _IN_USE)
_SLICED = looked_up(_a.trajectory_id == _t.id, _a.slice_count > 0)
# A trajectory with slices, and without the active model's labels for them.
UNLABELLED: ColumnElement[bool] = _SLICED & ~_CURRENT


def _plan_touched(db: Connection, job: Job) -> list[Json]:
    return changes.in_batches(db, changes.touched(db, job).trajectories, UNLABELLED)


def _plan_fleet(db: Connection, job: Job) -> list[Json]:
    sizes = select(_t.id, _t.fix_count).where(_t.fleet_id == job.fleet_id, UNLABELLED)
    return [{"ids": batch} for batch in batched(db.execute(sizes.order_by(_t.id)))]


def _label(db: Connection, job: Job, payload: Json) -> Json:
    ids = changes.hold(db, payload["ids"], UNLABELLED)
    model_id = models.hold_active(db, job.fleet_id) if ids else None
    if model_id is None:
        return {}
    model = models.load(job.fleet_id, model_id)
    ids, evidence = load_evidence(db, job.fleet_id, ids, model.params.features)
    labels = model.assign(evidence)
    columns = {
        "trajectory_id": ids,
        "model_id": [model_id] * len(ids),
        "abnormal_count": labels.sums(labels["abnormal"]).astype(int).tolist(),
        "labels": labels.pack(),
        "points": _points(evidence),
        "codes": bytes_by_group(_codes(evidence, labels), labels),
    }
    db.execute(delete(slice_labels).where(among(_l.trajectory_id, ids)))
    copy(db, slice_labels, job.fleet_id, columns)
    return {"labelled": labels.rows}


def _points(evidence: Ragged) -> list[bytes]:
    """Each group as a MultiPointZM in EWKB. Shapely cannot build one with measures."""
    points = np.empty(evidence.rows, _POINT)
    points["little"], points["type"] = 1, _ZM | 1
    points["xyzm"] = np.column_stack([evidence[n] for n in ("lon", "lat", "start_s", "end_s")])
    return [
        struct.pack("<BIII", 1, _ZM | _SRID | 4, 4326, len(body) // _POINT.itemsize) + body
        for body in bytes_by_group(points, evidence)
    ]


def _codes(evidence: Ragged, labels: Ragged) -> Array:
    score = np.minimum(labels["anomaly_score"] * SCORE_STEPS, MISSING - 1)
    codes = labels.columns | {
        "speeding": evidence["speeding"],
        "exceeded": np.packbits(labels["exceeded"], axis=1, bitorder="little")[:, 0],
        "score": np.nan_to_num(score, nan=MISSING),
        "speed_kmh": np.minimum(np.rint(evidence["speed_mean"] * KMH_PER_MPS), 255),
    }
    return np.column_stack([codes[name].astype(np.uint8) for name in CODES])


class RelabelResult(BaseModel):
    kind: Literal["relabel"] = "relabel"
    model_id: UUID | None = Field(description="The active model.")
    slices: int = Field(description="How many were labelled again.")


def labelled_by(db: Connection, job: Job) -> int:
    return sum(result.get("labelled", 0) for result in job.results(db, "label"))


def summarise(db: Connection, job: Job) -> RelabelResult:
    return RelabelResult(model_id=models.active_id(db, job.fleet_id), slices=labelled_by(db, job))


LABEL = Stage("label", _label, _plan_touched)
LABEL_FLEET = Stage("label", _label, _plan_fleet)
