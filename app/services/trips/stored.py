"""Stored trajectories and results as the library's objects, in the order of their ids."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Column, Connection, select, true

from app.db.bulk import fetch
from app.db.queries import Query, among, with_ids
from app.db.tables.trajectories import analyses, trajectories
from app.db.tables.uploads import vehicles
from odograph.arrays import Array, Ints
from odograph.fixes import POSITION
from odograph.matching.matched import Matched
from odograph.ragged import Ragged
from odograph.slicing import Slices
from odograph.trajectories import Trajectories

_t = trajectories.c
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


class Loaded(NamedTuple):
    trajectories: Trajectories  # `trips` has the columns `id` and `digest` too
    tables: list[Ragged]


def load(db: Connection, fleet_id: int, ids: Iterable[int], *packed: str) -> Loaded:
    """Trajectories, with the named packed columns of `analyses`. Missing ones are left out."""
    rows = fetch(
        db,
        with_analysis(select(*_TRIPS, _t.fixes), packed).where(
            with_ids(trajectories, fleet_id, ids)
        ),
    )
    rows.sort(key=lambda row: row[0])
    trips = pd.DataFrame([row[: len(_TRIPS)] for row in rows], columns=[c.name for c in _TRIPS])
    fixes, *tables = (
        Ragged.unpack(row[len(_TRIPS) + k] for row in rows) for k in range(1 + len(packed))
    )
    if not rows:
        fixes = Ragged([0], dict.fromkeys(POSITION, np.empty(0)))
    return Loaded(Trajectories(trips, fixes), tables)


def with_analysis(query: Query, names: Sequence[str]) -> Query:
    """A query of trajectories, with these columns of their analyses, looked up row by row."""
    if not names:
        return query
    own = select(*(analyses.c[name] for name in names)).where(analyses.c.trajectory_id == _t.id)
    found = own.offset(0).lateral()
    return query.add_columns(*found.c).select_from(trajectories.join(found, true()))


def load_trajectories(db: Connection, fleet_id: int, ids: Iterable[int]) -> Trajectories:
    return load(db, fleet_id, ids).trajectories


def load_matched(db: Connection, fleet_id: int, ids: Iterable[int]) -> Matched:
    """Check its length before use: with no trajectory, its tables have no columns."""
    trips, tables = load(db, fleet_id, ids, "matched_fixes", "path", "edges")
    fixes, path, edges = tables
    return Matched(trips, fixes, path, edges)


def load_routes(
    db: Connection, fleet_id: int, ids: Iterable[int], *, paths: bool = True
) -> Matched:
    """Without edges, which scoring does not use. Check its length before use.

    Paths are most of the bytes, and only speeding needs them. Without, the fixes stand in.
    """
    packed = ("matched_fixes", "path") if paths else ("matched_fixes",)
    trips, tables = load(db, fleet_id, ids, *packed)
    return Matched(trips, tables[0], tables[-1], Ragged(np.zeros(len(trips) + 1), {}))


def load_slices(
    db: Connection, fleet_id: int, ids: Iterable[int], *, with_features: bool
) -> tuple[Slices, Ragged]:
    """Slices without their series, which are not stored, and a table of their feature `values`.

    Check its length before use: with no trajectory, the tables have no columns.
    """
    packed = ["slices", "slice_outcomes", *["features"] * with_features]
    trips, (table, outcomes, *features) = load(db, fleet_id, ids, *packed)
    no_columns = table.select([])
    return Slices(trips, table, no_columns, outcomes), features[0] if features else no_columns


def of_slices(
    db: Connection, sliced: Slices, packed: Column[Any], *others: Column[Any]
) -> tuple[Ragged, Ints, list[tuple[Any, ...]]]:
    """A packed column with a row for each slice, as far as these trips have it yet.

    Also gives the row of each of `sliced` in it, or -1, and the values of other columns by group.
    """
    ids, key = sliced.trajectories.trips["id"].tolist(), packed.table.c.trajectory_id
    if not (rows := fetch(db, select(key, packed, *others).where(among(key, ids)))):
        return Ragged([0], {}), np.full(len(sliced), -1), []
    found, blobs, *values = zip(*rows, strict=True)
    stored, table, place = Ragged.unpack(blobs), sliced.table, pd.Index(found).get_indexer(ids)
    # A trip that was analysed again since it was loaded may have other slices now.
    fits = (place >= 0) & (stored.lengths[place] == table.lengths)
    row = stored.offsets[place][table.group] + table.numbers()
    return stored, np.where(fits[table.group], row, -1), values


def bytes_by_group(rows: Array, table: Ragged) -> list[bytes]:
    """An array with a row for each of the table's, as the bare bytes of each group."""
    return [rows[start:end].tobytes() for start, end in pairwise(table.offsets.tolist())]


def pack_fixes(fixes: Ragged) -> list[bytes]:
    """Each group with just the channels that it has, so that equal fixes give equal bytes."""
    channels = sorted(set(fixes.columns) - set(POSITION))
    if not channels:
        return fixes.select(POSITION).pack()
    has = np.stack([fixes.sums(~np.isnan(fixes[name])) > 0 for name in channels], axis=1)
    blobs = [b""] * len(fixes)
    for pattern in np.unique(has, axis=0):
        groups = np.flatnonzero((has == pattern).all(axis=1))
        names = [*POSITION, *np.array(channels)[pattern].tolist()]
        for group, blob in zip(groups, fixes.select(names).take(groups).pack(), strict=True):
            blobs[group] = blob
    return blobs
