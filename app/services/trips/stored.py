"""Stored trajectories and results as the library's objects, in the order of their ids."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Column, Connection, select, true

from app.db.bulk import fetch
from app.db.packed import pack, unpack, unpack_fixes
from app.db.queries import Query, among, with_ids
from app.db.tables.trajectories import analyses, trajectories
from app.db.tables.uploads import vehicles
from odograph.arrays import Array, Ints
from odograph.fixes import POSITION
from odograph.matching.matched import Matched
from odograph.packing import edges, twkb
from odograph.ragged import Ragged
from odograph.slicing import Slices
from odograph.trajectories import Trajectories

_t, _a = trajectories.c, analyses.c
# A subquery, since PostgreSQL without statistics joins each trip to every vehicle of its fleet.
VEHICLE_TYPE = (
    select(vehicles.c.type)
    .filter_by(fleet_id=_t.fleet_id, vehicle_id=_t.vehicle_id)
    .scalar_subquery()
)
_TRIPS = (
    _t.id,
    _t.trip_id,
    _t.vehicle_id,
    _t.driver_id,
    VEHICLE_TYPE.label("vehicle_type"),
    _t.arrived,
    _t.digest,
)


Values = dict[str, list[bytes]]  # by column


class Loaded(NamedTuple):
    trajectories: Trajectories  # `trips` has the columns `id` and `digest` too
    values: Values


def _load(db: Connection, fleet_id: int, ids: Iterable[int], *names: str) -> Loaded:
    """Trajectories, with these columns of `analyses`. Missing ones are left out."""
    trips, values = _rows(db, fleet_id, ids, names, _t.fixes)
    none = Ragged([0], dict.fromkeys(POSITION, np.empty(0)))
    fixes = unpack_fixes(values["fixes"]) if len(trips) else none
    return Loaded(Trajectories(trips, fixes), values)


def _rows(
    db: Connection, fleet_id: int, ids: Iterable[int], names: Sequence[str], *own: Column[Any]
) -> tuple[pd.DataFrame, Values]:
    query = with_analysis(select(*_TRIPS, *own), names)
    rows = sorted(fetch(db, query.where(with_ids(trajectories, fleet_id, ids))), key=itemgetter(0))
    trips = pd.DataFrame([row[: len(_TRIPS)] for row in rows], columns=[c.name for c in _TRIPS])
    packed = enumerate([*(column.name for column in own), *names], len(_TRIPS))
    return trips, {name: [row[k] for row in rows] for k, name in packed}


def with_analysis(query: Query, names: Sequence[str]) -> Query:
    """A query of trajectories, with these columns of their analyses, looked up row by row."""
    if not names:
        return query
    own = select(*(analyses.c[name] for name in names)).where(analyses.c.trajectory_id == _t.id)
    found = own.offset(0).lateral()
    return query.add_columns(*found.c).select_from(trajectories.join(found, true()))


def load_trajectories(db: Connection, fleet_id: int, ids: Iterable[int]) -> Trajectories:
    return _load(db, fleet_id, ids).trajectories


def load_matched(db: Connection, fleet_id: int, ids: Iterable[int]) -> Matched:
    return _matched(_load(db, fleet_id, ids, "matched_fixes", "route", "path", "edges"))


def load_routes(
    db: Connection, fleet_id: int, ids: Iterable[int], *, paths: bool = True
) -> Matched:
    """Without edges, which slices and scores do not use. Without `paths`, the fixes stand in."""
    return _matched(_load(db, fleet_id, ids, "matched_fixes", *("route", "path") * paths))


def load_edges(db: Connection, fleet_id: int, ids: Iterable[int]) -> Matched:
    """Without fixes. `trips` has `interval_s`, the usual time between them."""
    names = "route", "path", "edges", "slice_outcomes"
    trips, values = _rows(db, fleet_id, ids, names)
    trips["interval_s"] = unpack(_a.slice_outcomes, values["slice_outcomes"])["median_interval_s"]
    none, path = _no_rows(len(trips)), _path(values)
    return Matched(Trajectories(trips, none), none, path, _edges(values, path))


def _matched(loaded: Loaded) -> Matched:
    trips, values = loaded
    fixes = unpack(_a.matched_fixes, values["matched_fixes"])
    path = _path(values) if "path" in values else fixes
    driven = _edges(values, path) if "edges" in values else _no_rows(len(trips))
    return Matched(trips, fixes, path, driven)


def _path(values: Values) -> Ragged:
    path = unpack(_a.path, values["path"])
    return twkb.read_lines(values["route"], path.offsets).assign(**path.columns)


def _edges(values: Values, path: Ragged) -> Ragged:
    return edges.along_path(unpack(_a.edges, values["edges"]), path)


def _no_rows(trips: int) -> Ragged:
    return Ragged(np.zeros(trips + 1), {})


def columns_of(matched: Matched) -> dict[str, list[bytes]]:
    """The columns of `analyses` that `load_matched` reads."""
    return {
        "route": twkb.lines(matched.path),
        "path": pack(_a.path, matched.path),
        "matched_fixes": pack(_a.matched_fixes, matched.fixes),
        "edges": pack(_a.edges, edges.against_path(matched.edges, matched.path)),
    }


def stored_for(db: Connection, sliced: Slices, *columns: Column[Any]) -> list[tuple[Any, ...]]:
    """Each of these columns of one table, and the trips' ids, of those that have a row in it."""
    ids, key = sliced.trajectories.trips["id"].tolist(), columns[0].table.c.trajectory_id
    rows = fetch(db, select(*columns, key).where(among(key, ids)))
    return list(zip(*rows, strict=True)) or [()] * (len(columns) + 1)


def rows_in(stored: Ragged, ids: Sequence[int], sliced: Slices) -> Ints:
    """The row of each slice in a table with a group for each of these trajectories, or -1."""
    if not len(ids):
        return np.full(len(sliced), -1)
    table, place = sliced.table, pd.Index(ids).get_indexer(sliced.trajectories.trips["id"])
    # A trip that is waiting to be analysed again may have other slices now.
    fits = (place >= 0) & (stored.lengths[place] == table.lengths)
    return np.where(fits[table.group], stored.offsets[place][table.group] + table.numbers(), -1)


def bytes_by_group(rows: Array, table: Ragged) -> list[bytes]:
    """An array with a row for each of the table's, as the bare bytes of each group."""
    return [rows[start:end].tobytes() for start, end in pairwise(table.offsets.tolist())]
