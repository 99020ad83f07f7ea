"""What each event cost its driver in a period."""

from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Double, case, func, literal, select, true
from sqlalchemy.dialects.postgresql import JSONB

from app.db.queries import Cursor, Query, page
from app.db.tables.scoring import trip_events
from app.db.tables.trajectories import trajectories
from app.services import caches
from app.services.fleet_settings import settings_of
from app.services.jobs import Json
from app.services.scoring import periods
from app.services.scoring.periods import Period
from odograph.events import KINDS
from odograph.scoring.cards import event_rates

SEVERE_PAGES = 5  # how many pages' worth of the most severe events are looked at first
_ROUNDING = 0.001  # of a stored severity

_e, _t = trip_events.c, trajectories.c
_rates: caches.Recent[dict[str, list[float]]] = caches.Recent(16)


class Costs(NamedTuple):
    period: Period
    rates: dict[str, list[float]]  # by driver with an event: `event_rates`

    @staticmethod
    def of(db: Connection, fleet_id: int, period: Period) -> "Costs":
        params = settings_of(db, fleet_id).scoring

        def work_out() -> dict[str, list[float]]:
            drivers, sums = periods.sums(db, fleet_id, period)
            rows = zip(drivers, event_rates(sums, params).tolist(), strict=True)
            return {driver: rates for driver, rates in rows if any(rates)}

        stamp = periods.stamp(db, fleet_id, period)
        return Costs(period, _rates.get((fleet_id, period, params), stamp, work_out))

    def points(self, event: Json) -> float:
        """Of a row of `trip_events` with its `trip_start`."""
        (since, until), rates = self.period.bounds, self.rates.get(event["driver_id"])
        if not (rates and since <= event["trip_start"] < until):
            return 0.0
        return round(float(event["charged"] * rates[KINDS.index(event["kind"])]), 4)

    def in_sql(self, driver_id: str | None) -> ColumnElement[Any]:
        """`points` for a query of events and their trips, but -1 if dismissed.

        Rates are looked up in one value, since a join to them is at the mercy of the planner.
        """
        own = {
            name: dict(zip(KINDS, rates, strict=True))
            for name, rates in self.rates.items()
            if driver_id in (None, name)
        }
        rate = literal(own, JSONB).op("->")(_e.driver_id).op("->")(_e.kind).cast(Double)
        since, until = self.period.bounds
        return case(
            (_e.dismissal_id.is_not(None), -1.0),
            ((_t.start >= since) & (_t.start < until), func.coalesce(_e.charged * rate, 0.0)),
            else_=0.0,
        )

    def may_be_on_page(
        self, db: Connection, query: Query, points: ColumnElement[Any], after: Cursor, limit: int
    ) -> ColumnElement[bool]:
        """A bound on severity, which has an index, so that a page does not price all history.

        The most severe events give a page that the true one at least equals. An event that is too
        mild to cost as much at the highest of all rates cannot be on it.
        """
        priced = query.with_only_columns(points.label("points"), _e.id, maintain_column_froms=True)
        severe = priced.order_by(_e.severity.desc()).limit(SEVERE_PAGES * limit).subquery().c
        best = page(
            select(severe.points), (severe.points, severe.id), after, limit, descending=True
        )
        found = db.scalars(best).all()
        if len(found) < limit or found[-1] <= 0:
            return true()
        return _e.severity >= found[-1] / max(map(max, self.rates.values())) - _ROUNDING
