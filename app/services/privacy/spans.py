"""Which of which vehicles' time an erasure covers."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select, union_all

from app.db.queries import among, seconds
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import fix_batches, roster, vehicles
from app.services.intake.batches import Window

EVER_S = 1e11  # beyond any fix, and within PostgreSQL's times
_HAIR_S = 1e-4


class Subject(NamedTuple):
    """What matches all of these. The period's end is excluded."""

    driver_id: str | None = None
    vehicle_id: str | None = None
    since_s: float = -EVER_S
    until_s: float = EVER_S


def spans_of(db: Connection, fleet_id: int, subject: Subject) -> list[Window]:
    if subject.driver_id is not None:
        spans = _with_driver(db, fleet_id, subject.driver_id)
    else:
        names = db.scalars(select(vehicles.c.vehicle_id).filter_by(fleet_id=fleet_id))
        spans = [Window(name, -EVER_S, EVER_S) for name in names]
    clipped = (
        Window(name, max(start_s, subject.since_s), min(end_s, subject.until_s))
        for name, start_s, end_s in spans
        if subject.vehicle_id in (None, name)
    )
    return [span for span in clipped if span.start_s < span.end_s]


def _with_driver(db: Connection, fleet_id: int, driver_id: str) -> list[Window]:
    """From one other driver's trip to the next, wherever this one had the vehicle in between.

    That takes in where it was parked before and after, which is what shows where someone lives.
    """
    t, b, r = trajectories.c, fix_batches.c, roster.c
    theirs = {"fleet_id": fleet_id, "driver_id": driver_id}
    stood_in = select(b.vehicle_id, b.start_s, b.end_s)
    stood_in = stood_in.filter_by(fleet_id=fleet_id, vehicle_id=driver_id, driver_id=None)
    had = _by_vehicle(
        db.execute(
            union_all(
                select(t.vehicle_id, seconds(t.start), seconds(t.end)).filter_by(**theirs),
                select(b.vehicle_id, b.start_s, b.end_s).filter_by(**theirs),
                select(
                    r.vehicle_id, seconds(r.start), func.coalesce(seconds(r.end), EVER_S)
                ).filter_by(**theirs),
                stood_in,
            )
        )
    )
    others = select(t.vehicle_id, seconds(t.start), seconds(t.end)).filter_by(fleet_id=fleet_id)
    others = others.where(among(t.vehicle_id, had), t.driver_id != driver_id)
    kept = _by_vehicle(db.execute(others))
    return [
        Window(name, *gap) for name, spans in had.items() for gap in _gaps_met(kept[name], spans)
    ]


def _by_vehicle(rows: Iterable[Any]) -> dict[str, list[tuple[float, float]]]:
    spans = defaultdict(list)
    for name, start_s, end_s in rows:
        spans[name].append((start_s, end_s))
    return spans


def _gaps_met(
    kept: list[tuple[float, float]], spans: list[tuple[float, float]]
) -> list[tuple[float, float]]:
    gaps, free_s = [], -EVER_S
    for start_s, end_s in (*sorted(kept), (EVER_S + _HAIR_S, math.inf)):
        if free_s < start_s - _HAIR_S:
            gaps.append((free_s, start_s - _HAIR_S))
        free_s = max(free_s, end_s + _HAIR_S)
    starts, ends = zip(*gaps, strict=True)
    met = {k for a, b in spans for k in range(bisect_right(ends, a), bisect_right(starts, b))}
    return [gaps[k] for k in sorted(met)]
