"""Trips thinned for the fleet's model, stored as a row for each driver and day."""

from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from sqlalchemy import ARRAY, Connection, Double, Text, delete, func, literal, select

from app.db.bulk import copy, fetch
from app.db.packed import pack, unpack
from app.db.tables.drivers import tracks
from app.services.drivers.fitting import Trip, loaded
from app.services.jobs.model import filled
from odograph.arrays import offsets_of
from odograph.destinations.fleet import tallies
from odograph.destinations.fleet.tracks import thinned
from odograph.ragged import Ragged
from odograph.units import DAY_S

Days = tuple[float, float]  # the first and the last, in UTC from 1970. They may be infinite.

_FIXES_AT_ONCE = 1_500_000
_k = tracks.c


def day_of(time_s: float) -> float:
    return float(np.floor(time_s / DAY_S))


def replace(
    db: Connection, fleet_id: int, days: Mapping[str, Days], trips: Iterable[Trip]
) -> Counter[str]:
    """Store these days of these drivers afresh, and give the change to the digest of each one's.

    `trips` come by driver and in time order, and may be of other days too.
    """
    first, last = (literal([span[k] for span in days.values()], ARRAY(Double)) for k in (0, 1))
    listed = func.unnest(literal([*days], ARRAY(Text)), first, last)
    spans = listed.table_valued("name", "first", "last").render_derived().c
    old = delete(tracks).where(
        _k.fleet_id == fleet_id, _k.driver_id == spans.name, _k.day.between(spans.first, spans.last)
    )
    change: Counter[str] = Counter()
    for name, points in fetch(db, old.returning(_k.driver_id, _k.points)):
        change[name] -= _digest(points)
    arrived = (trip for trip in trips if trip.arrived)
    by_day = ((key, [*own]) for key, own in groupby(arrived, _key))
    due = (own for (name, day), own in by_day if days[name][0] <= day <= days[name][1])
    for some, _ in filled(((own, sum(t.fix_count for t in own)) for own in due), _FIXES_AT_ONCE):
        if columns := _rows(db, fleet_id, [trip for own in some for trip in own]):
            copy(db, tracks, fleet_id, columns)
            for name, points in zip(columns["driver_id"], columns["points"], strict=True):
                change[name] += _digest(points)
    return change


def latest(db: Connection, fleet_id: int) -> list[Ragged]:
    """Each driver's, in time order, from as many whole days as fill the model."""
    newest = select(_k.day, _k.trip_count, _k.point_count).filter_by(fleet_id=fleet_id)
    c = newest.order_by(_k.day.desc()).limit(tallies.MOST_TRIPS).subquery().c
    later_trips, later_points = (
        func.sum(func.sum(count)).over(order_by=c.day.desc()) - func.sum(count) for count in c[1:]
    )
    has_room = (later_trips < tallies.MOST_TRIPS) & (later_points < tallies.MOST_POINTS)
    days = select(c.day, has_room.label("has_room")).group_by(c.day).subquery().c
    since = select(func.min(days.day)).where(days.has_room).scalar_subquery()
    wanted = select(_k.driver_id, _k.day, _k.trip_count, _k.points).filter_by(fleet_id=fleet_id)
    rows = sorted(fetch(db, wanted.where(_k.day >= since)))
    columns = dict(unpack(_k.points, (row[3] for row in rows)).columns)
    begins = columns.pop("begins")
    found = Ragged(np.append(np.flatnonzero(begins), begins.size), columns)
    counts = [sum(row[2] for row in own) for _, own in groupby(rows, lambda row: row[0])]
    return [found.take(slice(*span)) for span in pairwise(offsets_of(counts).tolist())]


def _key(trip: Trip) -> tuple[str, int]:
    return trip.driver_id, int(trip.start_s // DAY_S)


def _rows(db: Connection, fleet_id: int, trips: list[Trip]) -> dict[str, Any]:
    trips, found = loaded(db, fleet_id, trips)
    if not trips:
        return {}
    keys, counts = zip(*Counter(map(_key, trips)).items(), strict=True)
    points = thinned(found.fixes)
    points = points.assign(begins=(points.numbers() == 0).astype(np.int8))
    by_day = Ragged(points.offsets[offsets_of(counts)], points.columns)
    return {
        "driver_id": [name for name, _ in keys],
        "day": [day for _, day in keys],
        "trip_count": counts,
        "point_count": by_day.lengths.tolist(),
        "points": pack(_k.points, by_day),
    }


def _digest(points: bytes) -> int:
    return int.from_bytes(blake2b(points, digest_size=5).digest())
