"""Which trajectories a list is of, as conditions that stay quick however long the history is."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Connection, case, false, func, literal, or_, select, true

from app.db.queries import Query, among, looked_up, seconds
from app.db.tables.base import Time
from app.db.tables.scoring import trip_scores
from app.db.tables.trajectories import analyses, trajectories
from app.db.tables.uploads import fix_batches
from app.services.teams import Drivers
from odograph.units import DAY_S

FEW_TRIPS = 500
_t, _b = trajectories.c, fix_batches.c

Box = tuple[float, float, float, float]  # west, south, east, north


@dataclass(frozen=True)
class Filter:
    """The trajectories that overlap the period, and pass through the box.

    With `counted`, they must instead start in the period and be scored, as for a scorecard.
    """

    driver_id: str | None = None
    vehicle_id: str | None = None
    trip_id: str | None = None
    upload_id: UUID | None = None
    since: datetime | None = None
    until: datetime | None = None
    bbox: Box | None = None
    counted: bool = False
    drivers: Drivers = None

    def conditions(self, db: Connection, fleet_id: int) -> list[ColumnElement[bool]]:
        """Of rows of `trajectories`."""
        wanted = {name: getattr(self, name) for name in ("driver_id", "vehicle_id", "trip_id")}
        found = [_t[name] == value for name, value in wanted.items() if value is not None]
        if self.drivers is not None:
            found.append(among(_t.driver_id, self.drivers))
        if self.upload_id:
            candidates = _near_upload(fleet_id, self.upload_id)
            found.append(_narrowed(db, candidates, from_upload(self.upload_id)))
            found.append(during_upload(db, fleet_id, self.upload_id, _t.start))
        if self.counted:
            found.append(looked_up(trip_scores.c.trajectory_id == _t.id))
        if self.since and self.counted:
            found.append(_t.start >= self.since)
        elif self.since:
            earliest = literal(self.since, Time) - longest_trip(fleet_id)
            found += _t.end >= self.since, _t.start >= earliest
        if self.until:
            found.append(_t.start < self.until)
        if self.bbox:
            found.append(_passing_through(db, fleet_id, self.bbox))
        return [_t.fleet_id == fleet_id, *found]


def longest_trip(fleet_id: int) -> ColumnElement[Any]:
    """Its duration, from an index. No trip that started longer ago can still be under way."""
    other = trajectories.alias().c
    longest = select(func.max(other.end - other.start)).where(other.fleet_id == fleet_id)
    return longest.scalar_subquery()


def from_upload(upload_id: UUID) -> ColumnElement[bool]:
    """Whether a trip holds any of its fixes. The nearest batch is looked at first."""
    start_s, end_s = seconds(_t.start), seconds(_t.end)
    holding = select(1).where(
        # Not for an index: the vehicle's is the one to use.
        case((_b.upload_id == upload_id, True), else_=False),
        _b.fleet_id == _t.fleet_id,
        _b.vehicle_id == _t.vehicle_id,
        _b.start_s.between(start_s - DAY_S, end_s),
        _b.end_s >= start_s,
        _b.trip_id.is_(None) | (_b.trip_id == _t.trip_id),
    )
    return holding.order_by(_b.start_s.desc()).offset(0).exists()


def during_upload(
    db: Connection, fleet_id: int, upload_id: UUID, time: ColumnElement[Any]
) -> ColumnElement[bool]:
    """Whether a time is in the span in which its trips lie whole. A batch lasts less than a day.

    The span is looked up first, or PostgreSQL would take it to hold hardly any rows.
    """
    first, last = (
        select(func.to_timestamp(time_s)).where(_b.upload_id == upload_id).scalar_subquery()
        for time_s in (func.min(_b.start_s), func.max(_b.start_s) + DAY_S)
    )
    span = db.execute(select(first - longest_trip(fleet_id), last + longest_trip(fleet_id))).one()
    return time.between(*span) if all(span) else false()


def _near_upload(fleet_id: int, upload_id: UUID) -> Query:
    """The ids of all trips that may hold its fixes, some more than once."""
    trip, batch = trajectories.alias().c, fix_batches.alias()
    earliest = func.to_timestamp(batch.c.start_s) - longest_trip(fleet_id)
    near = select(trip.id).where(
        trip.fleet_id == fleet_id,
        trip.vehicle_id == batch.c.vehicle_id,
        trip.start.between(earliest, func.to_timestamp(batch.c.end_s)),
    )
    found = near.order_by(trip.vehicle_id, trip.start).offset(0).lateral()
    return (
        select(found.c.id)
        .select_from(batch.join(found, true()))
        .where(batch.c.upload_id == upload_id)
    )


def _passing_through(db: Connection, fleet_id: int, box: Box) -> ColumnElement[bool]:
    west, south, east, north = box
    sides = [(west, east)] if west <= east else [(west, 180), (-180, east)]
    envelopes = [func.ST_MakeEnvelope(w, south, e, north, 4326) for w, e in sides]
    near = or_(*map(_t.extent.intersects, envelopes))
    own = analyses.alias().c
    crosses = or_(*(func.ST_Intersects(func.route_lines(own.route), box) for box in envelopes))
    exact = case((near, looked_up(own.trajectory_id == _t.id, crosses)), else_=False)
    return _narrowed(db, select(_t.id).where(_t.fleet_id + 0 == fleet_id, near), exact)


def _narrowed(db: Connection, candidates: Query, test: ColumnElement[bool]) -> ColumnElement[bool]:
    """A test for each trip, and the candidates' ids too if they are few.

    Among many, a page soon fills by going through the trips in order. PostgreSQL's own estimates
    cannot tell the two cases apart.
    """
    ids = db.scalars(candidates.limit(FEW_TRIPS + 1)).all()
    return among(_t.id, ids) & test if len(ids) <= FEW_TRIPS else test
