"""Which of a fleet's slices are wanted, loaded a batch of trajectories at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Connection, exists, select

from app.db.bulk import fetch
from app.db.queries import Cursor, among, page
from app.db.tables.behaviour import slice_labels, slice_verdicts
from app.db.tables.trajectories import analyses, trajectories
from app.services.behaviour import slicing, words
from app.services.trips.filters import Filter
from odograph.arrays import Bools, Ints
from odograph.behaviour import LABELS
from odograph.slicing import Slices

BATCH_SLICES = 10_000
BATCH_FIXES = 500_000
_BATCH_TRIPS = 1_000
_t, _a, _l, _v = trajectories.c, analyses.c, slice_labels.c, slice_verdicts.c


@dataclass(frozen=True)
class Wanted:
    """Slices that overlap the filter's period, have their middle in its box, and are so judged."""

    which: Filter
    labels: Sequence[str] = ()
    abnormal: bool | None = None
    speeding: bool | None = None


class Batch(NamedTuple):
    """In order of their trajectories' start."""

    slices: Slices
    starts: dict[int, datetime]  # of the trajectories, by id
    last: Cursor


def next_batch(
    db: Connection, fleet_id: int, wanted: Wanted, after: Cursor, most_slices: int
) -> Batch | None:
    """The trajectories that follow a start and an id. Not all of their slices need be `kept`."""
    query = select(_t.start, _t.id, _a.slice_count, _t.fix_count)
    query = query.select_from(trajectories.join(analyses))
    query = query.where(*wanted.which.conditions(db, fleet_id), _a.slice_count > 0)
    if wanted.abnormal:
        query = query.where(exists().where(_v.trajectory_id == _t.id, _v.abnormal_count > 0))
    most_trips = min(most_slices, _BATCH_TRIPS)
    if not (rows := db.execute(page(query, (_t.start, _t.id), after, most_trips)).all()):
        return None
    ids, slice_count, fix_count = np.array([row[1:] for row in rows]).T
    likely = _most_wanted(db, ids, slice_count, wanted)
    load = np.max([likely / most_slices, slice_count / BATCH_SLICES, fix_count / BATCH_FIXES], 0)
    rows = rows[: int(np.searchsorted(np.cumsum(load * (likely > 0)), 1)) + 1]
    starts = {row.id: row.start for row in compress(rows, likely)}
    sliced = slicing.of_stored(db, fleet_id, starts)
    order = np.argsort(pd.Index(starts).get_indexer(sliced.trajectories.trips["id"]))
    return Batch(sliced.take(order), starts, tuple(rows[-1][:2]))


def _most_wanted(db: Connection, ids: Ints, slice_count: Ints, wanted: Wanted) -> Ints:
    """How many of each trip's slices can be wanted. What is stored spares slicing it to see."""
    most = pd.Series(slice_count, ids)
    if wanted.abnormal:
        query = select(_v.trajectory_id, _v.abnormal_count)
        counts = dict(fetch(db, query.where(among(_v.trajectory_id, ids.tolist()))))
        most.loc[list(counts)] = list(counts.values())
    if not wanted.labels and wanted.speeding is None:
        return most.to_numpy()
    query = select(_l.trajectory_id, _l.codes).where(among(_l.trajectory_id, ids.tolist()))
    if stored := dict(fetch(db, query)):
        codes = words.decoded(list(stored.values()))
        fits = np.isin(codes["label"], [LABELS.index(label) for label in wanted.labels or LABELS])
        if wanted.speeding is not None:
            fits &= codes["speeding"] == 1 + wanted.speeding
        most.loc[list(stored)] = np.minimum(
            most.loc[list(stored)], codes.sums(fits).astype(np.int64)
        )
    return most.to_numpy()


def kept(sliced: Slices, judged: pd.DataFrame, wanted: Wanted) -> Bools:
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
