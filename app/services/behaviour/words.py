"""Labels as the columns that users see."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from pandas.api.extensions import take
from sqlalchemy import Connection, select

from app.db.bulk import fetch
from app.db.queries import among
from app.db.tables.behaviour import slice_labels
from app.services.frames import kmh, rounded
from odograph.behaviour import readable
from odograph.behaviour.cascade import LEVELS
from odograph.ragged import Ragged
from odograph.slicing import Slices
from odograph.slicing.result import readable as readable_slices

_l = slice_labels.c
_AS_THEY_ARE = ["start", "end", "lat", "lon", "speeding", "speed_source", "road_class"]
_ROUNDED = ["heading_deg", "weight_s", "distance_m", "interval_s", "anomaly_score"]
_TYPES = {
    "label": "str",
    "previous_label": "str",
    **dict.fromkeys(LEVELS, "Int8"),
    "abnormal": "boolean",
    "anomaly_score": "float32",
    "reasons": "object",
    "not_measurable": "object",
    "model_id": "str",
}


def worded(
    labels: Ragged, model_ids: Sequence[UUID | None], speed_unit: str = "km/h"
) -> dict[str, Any]:
    """The result of `BehaviourModel.assign`, with the model that gave each trajectory's."""
    levels = {
        name: pd.arrays.IntegerArray(labels[name].copy(), labels[name] < 0) for name in LEVELS
    }
    return readable(labels, speed_unit) | {
        **levels,
        "abnormal": pd.array(labels["abnormal"], "boolean"),
        "model_id": np.array([id and str(id) for id in model_ids], object)[labels.group],
    }


def stored(db: Connection, sliced: Slices, speed_unit: str = "km/h") -> dict[str, Any]:
    """The labels of `load_slices(...)`, row for row. They are missing until they are made."""
    ids = sliced.trajectories.trips["id"].tolist()
    query = select(_l.trajectory_id, _l.model_id, _l.labels).where(among(_l.trajectory_id, ids))
    rows = fetch(db, query)
    if not rows:
        return {
            name: pd.Series(index=range(len(sliced)), dtype=t).array for name, t in _TYPES.items()
        }
    found, model_ids, blobs = zip(*rows, strict=True)
    labels, table = Ragged.unpack(blobs), sliced.table
    place = pd.Index(found).get_indexer(ids)
    # A trip that was analysed again since it was loaded may have other slices now.
    labelled = (place >= 0) & (labels.lengths[place] == table.lengths)
    row = np.where(labelled[table.group], labels.offsets[place][table.group] + table.numbers(), -1)
    columns = worded(labels, model_ids, speed_unit)
    return {name: take(column, row, allow_fill=True) for name, column in columns.items()}


def shaped(sliced: Slices, labels: dict[str, Any]) -> dict[str, Any]:
    """The columns that a reply and a live notice share."""
    whole = readable_slices(sliced.table) | labels
    return {
        **{name: whole[name] for name in (*_AS_THEY_ARE, *labels)},
        **{name: rounded(whole[name], 4) for name in _ROUNDED},
        "mean_speed_kmh": kmh(whole["mean_speed_mps"]),
        "speed_limit_kmh": kmh(whole["limit_mps"]),
    }
