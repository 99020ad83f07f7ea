"""A fleet's slices with all their columns, streamed a batch of trajectories at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import Connection

from app.db.engine import transaction
from app.db.queries import Cursor
from app.services import weather
from app.services.behaviour import words
from app.services.frames import kmh
from app.services.slices.selection import BATCH_SLICES, Wanted, kept, next_batch
from app.services.table_formats import plain_schema
from app.services.trips.filters import Filter
from odograph.feature_extraction import FEATURE_NAMES, feature_matrix
from odograph.slicing import Slices, slices
from odograph.trajectories import Trajectories

_NO_FLEET = 0


@cache
def schema() -> pa.Schema:
    no_trips = {"id": [], "trip_id": pd.array([], "str")}
    nothing = slices(Trajectories.from_arrays([], [], [], lengths=[], trips=no_trips))
    with transaction() as db:
        empty = _frame(db, _NO_FLEET, nothing, Wanted(Filter()), with_features=True)
    return plain_schema(pa.Schema.from_pandas(empty, preserve_index=False))


def tables(fleet_id: int, wanted: Wanted, fields: Sequence[str] = ()) -> Iterator[pa.Table]:
    """In order of their trajectories' start. No connection is held while the client reads.

    The features, which are most of the work, are left out if `fields` names only others.
    """
    with_features = not fields or not set(fields).isdisjoint(FEATURE_NAMES)
    after: Cursor = None
    while True:
        with transaction() as db:
            if not (batch := next_batch(db, fleet_id, wanted, after, BATCH_SLICES)):
                return
            after = batch.last
            if not len(batch.slices):
                continue
            frame = _frame(db, fleet_id, batch.slices, wanted, with_features)
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        yield table.cast(pa.schema(map(schema().field, table.column_names)))


def _frame(
    db: Connection, fleet_id: int, sliced: Slices, wanted: Wanted, with_features: bool
) -> pd.DataFrame:
    judged = pd.DataFrame(words.stored(db, sliced))
    keep = kept(sliced, judged, wanted)
    number = sliced.table.numbers()
    sliced, judged = sliced.where(keep), judged[keep].reset_index(drop=True)
    judged["reasons"] = _as_text(judged["reasons"], "; ".join)
    judged["not_measurable"] = _as_text(
        judged["not_measurable"], lambda why: "; ".join(map(": ".join, why.items()))
    )
    frame = sliced.frame().rename(columns={"trajectory": "trajectory_id"})
    frame["trajectory_id"] = sliced.trajectories.trips["id"].to_numpy(np.int64)[sliced.table.group]
    frame["slice"] = number[keep]
    judged["mean_speed_kmh"] = kmh(sliced.table["mean_speed_mps"])
    judged["speed_limit_kmh"] = kmh(sliced.table["limit_mps"])
    leading, rest = frame.loc[:, :"lon"], frame.loc[:, "heading_deg":]
    outside = weather.columns_of(db, fleet_id, sliced)
    parts = [leading, judged, outside, rest]
    if with_features:
        parts.append(pd.DataFrame(feature_matrix(sliced), columns=list(FEATURE_NAMES), copy=False))
    return pd.concat(parts, axis=1)


def _as_text(column: pd.Series, spell: Callable[[Any], str]) -> Any:
    """Most rows share their value with many others, and it is spelt only once."""
    which, _ = pd.factorize(np.fromiter(map(id, column.to_numpy()), np.int64, len(column)))
    distinct = column.iloc[np.unique(which, return_index=True)[1]]
    return distinct.map(spell, na_action="ignore").astype("str").array.take(which)
