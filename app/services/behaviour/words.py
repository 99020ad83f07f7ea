"""Labels and verdicts as the columns that users see."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from pandas.api.extensions import take
from sqlalchemy import Connection

from app.db.tables.behaviour import CODES, slice_labels
from app.services.frames import kmh, rounded
from app.services.scoring import verdicts as stored_verdicts
from app.services.trips.stored import rows_in, stored_for
from odograph.arrays import Array, Ints, offsets_of
from odograph.behaviour import readable
from odograph.behaviour.cascade import LEVELS
from odograph.ragged import Ragged
from odograph.scoring import verdicts
from odograph.slicing import Slices
from odograph.slicing.result import readable as readable_slices

_l = slice_labels.c
_AS_THEY_ARE = ["start", "end", "lat", "lon", "speeding", "speed_source", "road_class"]
_ROUNDED = ["heading_deg", "weight_s", "distance_m", "interval_s", "anomaly_score"]
_LABEL_TYPES = {"label": "str", "previous_label": "str", **dict.fromkeys(LEVELS, "Int8")}
_VERDICT_TYPES = {
    "abnormal": "boolean",
    "anomaly_score": "float32",
    "reasons": "object",
    "not_measurable": "object",
}


def worded(
    labels: Ragged, model_ids: Sequence[UUID | None], speed_unit: str = "km/h"
) -> dict[str, Any]:
    """Labels that have their verdicts' columns too, with the model that gave each trajectory's."""
    model_id = _model_ids(labels, model_ids)
    return _labels(labels) | verdicts.worded(labels, speed_unit) | {"model_id": model_id}


def stored(db: Connection, sliced: Slices, speed_unit: str = "km/h") -> dict[str, Any]:
    """The labels and verdicts of stored trips' slices, row for row. Missing until they are made."""
    codes, model_ids, ids = stored_for(db, sliced, _l.codes, _l.model_id)
    labels, (judged, verdict_rows) = decoded(codes), stored_verdicts.of_slices(db, sliced)
    columns = {
        name: pd.Series(index=range(len(sliced)), dtype=dtype).array
        for name, dtype in (_LABEL_TYPES | _VERDICT_TYPES | {"model_id": "str"}).items()
    }
    if labels.rows:
        found = _labels(labels) | {"model_id": _model_ids(labels, model_ids)}
        columns |= _taken(found, rows_in(labels, ids, sliced))
    if judged.rows:
        columns |= _taken(verdicts.worded(judged, speed_unit), verdict_rows)
    return columns


def decoded(codes: Sequence[bytes]) -> Ragged:
    cells = np.frombuffer(b"".join(codes), np.int8).reshape(-1, len(CODES))
    offsets = offsets_of([len(own) // len(CODES) for own in codes])
    return Ragged(offsets, dict(zip(CODES, cells.T, strict=True)))


def _labels(labels: Ragged) -> dict[str, Any]:
    return readable(labels) | {
        name: pd.arrays.IntegerArray(labels[name].copy(), labels[name] < 0) for name in LEVELS
    }


def _model_ids(labels: Ragged, model_ids: Sequence[UUID | None]) -> Array:
    return np.array([id and str(id) for id in model_ids], object)[labels.group]


def _taken(columns: dict[str, Any], rows: Ints) -> dict[str, Any]:
    return {name: take(column, rows, allow_fill=True) for name, column in columns.items()}


def shaped(sliced: Slices, labels: dict[str, Any]) -> dict[str, Any]:
    """The columns that a reply and a live notice share."""
    whole = readable_slices(sliced.table) | labels
    return {
        **{name: whole[name] for name in (*_AS_THEY_ARE, *labels)},
        **{name: rounded(whole[name], 4) for name in _ROUNDED},
        "mean_speed_kmh": kmh(whole["mean_speed_mps"]),
        "speed_limit_kmh": kmh(whole["limit_mps"]),
    }
