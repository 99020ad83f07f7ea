"""Each driver's sums over a period: whole months, then whole days, then the trips at its ends."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, func, literal, select, union_all

from app.db.bulk import fetch
from app.db.queries import Query
from app.db.tables.score_sums import score_sums
from app.db.tables.scoring import SUMMED, trip_scores
from odograph.arrays import Floats

COLUMNS = ("trips", *SUMMED)
_EARLIEST, _LATEST = datetime(1900, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
_LONGEST = {"month": timedelta(days=31), "day": timedelta(days=1)}
_s, _sums = trip_scores.c, score_sums.c


class Period(NamedTuple):
    """Holds the trips that start in it, so that periods add up."""

    since: datetime | None = None
    until: datetime | None = None

    @property
    def bounds(self) -> tuple[datetime, datetime]:
        """In UTC, and far enough from the calendar's ends to be rounded."""
        since, until = (
            min(max(at, _EARLIEST), _LATEST).astimezone(UTC)
            for at in (self.since or _EARLIEST, self.until or _LATEST)
        )
        return since, until

    def conditions(self, fleet_id: int) -> list[ColumnElement[bool]]:
        """Of rows of `trip_scores`."""
        return _starting(_s, fleet_id, *self.bounds)


def stamp(db: Connection, fleet_id: int, period: Period) -> int | None:
    """A number that changes whenever a score in the period does. None if its months have none."""
    since, until = period.bounds
    months = _starting(_sums, fleet_id, _floor(since, "month"), until)
    return db.scalar(select(func.bit_xor(_sums.stamp)).where(_sums.span == "month", *months))


def settled_until(db: Connection, fleet_id: int) -> datetime | None:
    """The start of the last UTC month but one that has a score. Few uploads change earlier ones."""
    starts = select(_sums.start).filter_by(fleet_id=fleet_id, span="month").limit(1)
    if latest := db.scalar(starts.where(_sums.start <= func.now()).order_by(_sums.start.desc())):
        return db.scalar(starts.where(_sums.start < latest).order_by(_sums.start.desc()))
    return None


def months(db: Connection, fleet_id: int, period: Period) -> list[tuple[Period, int]]:
    """The period's part of each UTC month that has a score, with its `stamp`."""
    since, until = period.bounds
    query = select(_sums.start, func.bit_xor(_sums.stamp)).where(_sums.span == "month")
    query = query.where(*_starting(_sums, fleet_id, _floor(since, "month"), until))
    found = []
    for start, stamp in db.execute(query.group_by(_sums.start)):
        end = _floor(start.astimezone(UTC) + _LONGEST["month"], "month")
        found.append((Period(max(start, since), min(end, until)), stamp))
    return found


def sums(db: Connection, fleet_id: int, period: Period) -> tuple[list[str], dict[str, Floats]]:
    """The drivers with a trip in the period, in order of name, and their sums of `COLUMNS`."""
    if not (pieces := list(_pieces(fleet_id, *period.bounds, ("month", "day")))):
        return [], {name: np.empty(0) for name in COLUMNS}
    c = union_all(*pieces).subquery().c
    query = select(c.driver_id, *(func.sum(c[name]) for name in COLUMNS))
    rows = sorted(fetch(db, query.group_by(c.driver_id)))
    values = np.array([row[1:] for row in rows], np.float64).reshape(len(rows), len(COLUMNS))
    return [row[0] for row in rows], dict(zip(COLUMNS, values.T, strict=True))


def _pieces(
    fleet_id: int, since: datetime, until: datetime, spans: tuple[str, ...]
) -> Iterator[Query]:
    """Queries whose rows cover the period once, in the longest of these spans that fit."""
    if since >= until:
        return
    if not spans:
        trips = select(_s.driver_id, literal(1).label("trips"), *(_s[name] for name in SUMMED))
        yield trips.where(*_starting(_s, fleet_id, since, until))
        return
    span, shorter = spans[0], spans[1:]
    first, last = _ceiling(since, span), _floor(until, span)
    if first >= last:
        yield from _pieces(fleet_id, since, until, shorter)
        return
    whole = select(_sums.driver_id, *(_sums[name] for name in COLUMNS))
    yield whole.where(_sums.span == span, *_starting(_sums, fleet_id, first, last))
    yield from _pieces(fleet_id, since, first, shorter)
    yield from _pieces(fleet_id, last, until, shorter)


def _starting(c: Any, fleet_id: int, since: datetime, until: datetime) -> list[ColumnElement[bool]]:
    return [c.fleet_id == fleet_id, c.start >= since, c.start < until]


def _floor(at: datetime, span: str) -> datetime:
    return datetime(at.year, at.month, at.day if span == "day" else 1, tzinfo=UTC)


def _ceiling(at: datetime, span: str) -> datetime:
    return at if at == _floor(at, span) else _floor(_floor(at, span) + _LONGEST[span], span)
