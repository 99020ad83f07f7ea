"""Whom an erasure is about, and which of which vehicles' time that covers."""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import Connection, func, select, union

from app.db.queries import among, seconds
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import fix_batches, roster, vehicles
from app.services.intake.assignment import STAND_IN
from app.services.times import EVER_S, Window

_t, _b, _r, _v = trajectories.c, fix_batches.c, roster.c, vehicles.c


class Subject(BaseModel):
    """What matches all of these. The period's end is excluded."""

    driver_id: str | None = None
    vehicle_id: str | None = None
    since_s: float = -EVER_S
    until_s: float = EVER_S
    expired: bool = False  # by the fleet's retention, rather than on request

    @property
    def is_a_driver(self) -> bool:
        """With all that they ever drove."""
        return self.driver_id is not None and self == Subject(driver_id=self.driver_id)

    @property
    def is_a_vehicle(self) -> bool:
        return self.vehicle_id is not None and self == Subject(vehicle_id=self.vehicle_id)

    @property
    def names(self) -> list[str]:
        return [name for name in (self.driver_id, self.vehicle_id) if name is not None]

    def clipped(self, windows: Iterable[Window]) -> list[Window]:
        cut = (
            Window(name, max(start_s, self.since_s), min(end_s, self.until_s))
            for name, start_s, end_s in windows
            if self.vehicle_id in (None, name)
        )
        return [window for window in cut if window.start_s < window.end_s]


class Erased(BaseModel):
    """What the facts said of the subject when its fixes went, to find its other traces by."""

    spans: list[Window]
    known: bool = True  # whether any fact named the subject
    aliases: dict[str, str] = {}  # the other ids of those vehicles
    driven: list[Window] = []  # a driver's trips and duties
    stood_in: list[str] = []  # the vehicles that went by the driver's id
    drivers: list[str] = []  # whose trips they were
    senders: list[UUID] = []  # the uploads that held the fixes


def vehicles_of(db: Connection, fleet_id: int, subject: Subject) -> list[str]:
    """Those whose fixes may be the subject's."""
    found: Any = select(_v.vehicle_id).filter_by(fleet_id=fleet_id, merged_into=None)
    if (name := subject.driver_id) is not None:
        theirs = {"fleet_id": fleet_id, "driver_id": name}
        found = union(
            found.where((_v.stand_in == name) | (_v.vehicle_id == name)),
            *(select(c.vehicle_id).filter_by(**theirs) for c in (_t, _b, _r)),
        )
    return [name for name in db.scalars(found) if subject.vehicle_id in (None, name)]


def find(db: Connection, fleet_id: int, subject: Subject, names: list[str]) -> Erased:
    """`names` are `vehicles_of` the subject. For a driver, their trips must be up to date."""
    merged = select(_v.vehicle_id, _v.merged_into).filter_by(fleet_id=fleet_id)
    aliases = dict(db.execute(merged.where(_v.merged_into.is_not(None))).all())
    if subject.driver_id is None:
        spans = subject.clipped(Window(name, -EVER_S, EVER_S) for name in names)
        return Erased(spans=spans, known=bool(spans), aliases=aliases)

    theirs = {"fleet_id": fleet_id, "driver_id": subject.driver_id}
    standing_in = select(_v.vehicle_id).where(_v.fleet_id == fleet_id, STAND_IN.in_(subject.names))
    stood_in = list(db.scalars(standing_in))
    trips = select(_t.vehicle_id, seconds(_t.start), seconds(_t.end))
    duties = select(_r.vehicle_id, seconds(_r.start), func.coalesce(seconds(_r.end), EVER_S))
    driven = [Window.through(*row) for row in db.execute(trips.filter_by(**theirs))]
    driven += [Window(*row) for row in db.execute(duties.filter_by(**theirs))]
    unnamed = among(_b.vehicle_id, stood_in) & _b.driver_id.is_(None)
    sent = select(_b.vehicle_id, _b.start_s, _b.end_s).filter_by(fleet_id=fleet_id)
    sent = sent.where(among(_b.vehicle_id, names), (_b.driver_id == subject.driver_id) | unnamed)
    had = by_vehicle([*driven, *(Window.through(*row) for row in db.execute(sent))])
    others = trips.filter_by(fleet_id=fleet_id).where(among(_t.vehicle_id, had))
    rows = db.execute(others.where(_t.driver_id != subject.driver_id))
    kept = by_vehicle(Window.through(*row) for row in rows)
    return Erased(
        spans=subject.clipped(gap for name in had for gap in _gaps_met(kept[name], had[name])),
        known=bool(had),
        aliases=aliases,
        driven=subject.clipped(driven),
        stood_in=stood_in,
    )


def by_vehicle(windows: Iterable[Window]) -> dict[str, list[Window]]:
    own = defaultdict(list)
    for window in windows:
        own[window.vehicle_id].append(window)
    return own


def _gaps_met(kept: list[Window], had: list[Window]) -> list[Window]:
    """From one other driver's trip to the next, wherever this one had the vehicle in between.

    That takes in where it was parked before and after, which is what shows where someone lives.
    """
    name, gaps, free_s = had[0].vehicle_id, [], -EVER_S
    for _, start_s, end_s in (*sorted(kept), Window(name, EVER_S, math.inf)):
        if free_s < start_s:
            gaps.append(Window(name, free_s, start_s))
        free_s = max(free_s, end_s)
    _, starts, ends = zip(*gaps, strict=True)
    met = {k for _, a, b in had for k in range(bisect_right(ends, a), bisect_left(starts, b))}
    return [gaps[k] for k in sorted(met)]
