"""A fleet's slices with all their columns, streamed a batch of trajectories at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy import Connection, exists, select

from app.db.engine import transaction
from app.db.queries import page
from app.db.tables.behaviour import slice_verdicts
from app.db.tables.trajectories import analyses, trajectories
from app.services import weather
from app.services.behaviour import words
from app.services.frames import kmh
from app.services.table_formats import FORMATS, FormatName
from app.services.trips.filters import Filter
from app.services.trips.stored import load_slices
from odograph.arrays import Bools, Floats32
from odograph.feature_extraction import FEATURE_NAMES, feature_matrix
from odograph.slicing import Slices, slices
from odograph.trajectories import Trajectories

BATCH_SLICES = 10_000
BATCH_FIXES = 500_000
_BATCH_TRIPS = 1_000
_t, _a = trajectories.c, analyses.c


@dataclass(frozen=True)
class Wanted:
    """Slices that overlap the filter's period, have their middle in its box, and are so judged."""

    which: Filter
    labels: Sequence[str] = ()
    abnormal: bool | None = None
    speeding: bool | None = None


def parts(fleet_id: int, wanted: Wanted, format: FormatName) -> Iterator[bytes]:
    """In order of their trajectories' start. No connection is held while the client reads."""
    no_trips = {"id": [], "trip_id": pd.array([], "str")}
    nothing = slices(Trajectories.from_arrays([], [], [], lengths=[], trips=no_trips))
    with transaction() as db:
        schema = _schema(_frame(db, fleet_id, nothing, feature_matrix(nothing), Wanted(Filter())))
    return FORMATS[format].parts(schema, _tables(fleet_id, wanted, schema))


def _tables(fleet_id: int, wanted: Wanted, schema: pa.Schema) -> Iterator[pa.Table]:
    after = None
    while True:
        with transaction() as db:
            ids, after = _next_batch(db, fleet_id, wanted, after)
            if not ids:
                return
            sliced, features = load_slices(db, fleet_id, ids, with_features=True)
            if not len(sliced):
                continue
            order = np.argsort(pd.Index(ids).get_indexer(sliced.trajectories.trips["id"]))
            frame = _frame(db, fleet_id, sliced.take(order), features.take(order)["values"], wanted)
        yield pa.Table.from_pandas(frame, preserve_index=False, nthreads=1).cast(schema)


def _next_batch(db: Connection, fleet_id: int, wanted: Wanted, after: Any) -> tuple[list[int], Any]:
    query = select(_t.start, _t.id, _a.slice_count, _t.fix_count)
    query = query.select_from(trajectories.join(analyses))
    query = query.where(*wanted.which.conditions(db, fleet_id), _a.slice_count > 0)
    if wanted.abnormal:
        judged = slice_verdicts.c
        query = query.where(
            exists().where(judged.trajectory_id == _t.id, judged.abnormal_count > 0)
        )
    rows = db.execute(page(query, (_t.start, _t.id), after, _BATCH_TRIPS)).all()
    load = np.cumsum([max(r.slice_count / BATCH_SLICES, r.fix_count / BATCH_FIXES) for r in rows])
    rows = rows[: int(np.searchsorted(load, 1)) + 1]
    return [row.id for row in rows], tuple(rows[-1][:2]) if rows else None


def _frame(
    db: Connection, fleet_id: int, sliced: Slices, features: Floats32, wanted: Wanted
) -> pd.DataFrame:
    judged = pd.DataFrame(words.stored(db, sliced))
    keep = _kept(sliced, judged, wanted)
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
    values = pd.DataFrame(features[keep], columns=list(FEATURE_NAMES), copy=False)
    return pd.concat([leading, judged, outside, rest, values], axis=1)


def _kept(sliced: Slices, judged: pd.DataFrame, wanted: Wanted) -> Bools:
    table, which, keep = sliced.table, wanted.which, np.ones(len(sliced), np.bool_)
    if which.since:
        keep &= table["end_s"] >= which.since.timestamp()
    if which.until:
        keep &= table["start_s"] < which.until.timestamp()
    if which.bbox:
        west, south, east, north = which.bbox
        within = np.logical_and if west <= east else np.logical_or
        keep &= within(table["lon"] >= west, table["lon"] <= east)
        keep &= (table["lat"] >= south) & (table["lat"] <= north)
    if wanted.labels:
        keep &= judged["label"].isin(wanted.labels).to_numpy()
    if wanted.abnormal is not None:
        keep &= judged["abnormal"].eq(wanted.abnormal).to_numpy(np.bool_, na_value=False)
    if wanted.speeding is not None:
        keep &= sliced.spen == (-1 if wanted.speeding else 1)
    return keep


def _as_text(column: pd.Series, spell: Callable[[Any], str]) -> pd.Series:
    return column.map(spell, na_action="ignore").astype("str")


def _schema(empty: pd.DataFrame) -> pa.Schema:
    """Text, which no rows show as null or as categories, is always plain strings."""
    kinds = (pa.types.is_null, pa.types.is_dictionary, pa.types.is_large_string)
    return pa.schema(
        field.with_type(pa.string()) if any(kind(field.type) for kind in kinds) else field
        for field in pa.Schema.from_pandas(empty, preserve_index=False)
    )
