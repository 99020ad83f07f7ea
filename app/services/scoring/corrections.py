"""Corrected speed limits: those in force, and what a new one would cover."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, select

from app.db.engine import transaction
from app.db.tables.scoring import limit_corrections
from app.services.fleet_settings import settings_of
from app.services.jobs import Json
from app.services.scoring import streets
from app.services.scoring.streets import Direction, Extent
from odograph.events import Correction, Review, limits_in_force
from odograph.geo import distances_m
from odograph.matching import Matched
from odograph.units import KMH_PER_MPS

_c = limit_corrections.c


def in_force(db: Connection, fleet_id: int) -> list[Correction]:
    return [
        Correction(way_id, backward, row.limit_kmh / KMH_PER_MPS)
        for (way_id, backward), row in _latest(db, fleet_id).items()
    ]


def proposed(
    db: Connection, fleet_id: int, way_id: int, direction: Direction, extent: Extent
) -> Json:
    """The columns of a new correction that come from the map, and from earlier corrections."""
    sides = streets.resolve(db, fleet_id, way_id, direction, extent)
    asked = sides[0]
    earlier = _latest(db, fleet_id).get((way_id, asked.direction == "backward"))
    return {
        "road_name": asked.name,
        "previous_limit_kmh": earlier.limit_kmh if earlier else asked.limit_kmh,
        "previous_limit_source": "corrected" if earlier else asked.limit_source,
        **{
            f"{way}_way_ids": sorted({side.way_id for side in sides if side.direction == way})
            for way in ("forward", "backward")
        },
    }


def same_in_force(db: Connection, fleet_id: int, new: Json) -> int | None:
    """The id of a correction that is just like `new`, and that no later one has overridden."""
    latest = _latest(db, fleet_id)
    rows = [latest.get(side) for side in _sides(new)]
    first = rows[0]
    if first is None or any(row is not first for row in rows):
        return None
    alike = first.limit_kmh == new["limit_kmh"] and _sides(first._mapping) == _sides(new)
    return first.id if alike else None


def way_ids(correction: Any) -> list[int]:
    """Of a row as a mapping."""
    return sorted({way_id for way_id, _ in _sides(correction)})


def preview(fleet_id: int, way_id: int, direction: Direction, extent: Extent) -> Json:
    with transaction() as db:
        return with_lines(db, fleet_id, proposed(db, fleet_id, way_id, direction, extent))


def with_lines(db: Connection, fleet_id: int, correction: Json) -> Json:
    """Ways that the fleet's roads no longer hold have no line."""
    lines = streets.lines(db, fleet_id, way_ids(correction))
    lengths_m = (
        distances_m(lat[:-1], lon[:-1], lat[1:], lon[1:]).sum()
        for lon, lat in map(np.transpose, lines)
    )
    return correction | {
        "way_ids": way_ids(correction),
        "length_m": round(float(sum(lengths_m)), 1),
        "geometry": {"type": "MultiLineString", "coordinates": lines},
    }


def _sides(correction: Any) -> list[tuple[int, bool]]:
    """Each way that it covers, and whether against the way's nodes."""
    return [
        (way_id, way == "backward")
        for way in ("forward", "backward")
        for way_id in correction[f"{way}_way_ids"]
    ]


def _latest(db: Connection, fleet_id: int) -> dict[tuple[int, bool], Row[Any]]:
    query = select(limit_corrections).filter_by(fleet_id=fleet_id, undone_at=None).order_by(_c.id)
    return {side: row for row in db.execute(query) for side in _sides(row._mapping)}


def applied(db: Connection, fleet_id: int, matched: Matched) -> Matched:
    """Matches are stored with the map's limits. This adds the fleet's corrections and caps."""
    review = Review(corrections=in_force(db, fleet_id))
    return limits_in_force(matched, settings_of(db, fleet_id).scoring, review)
