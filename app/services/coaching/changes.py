"""How drivers' scores changed from one period to another, net of drift and of chance."""

from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, select

from app.db.tables.coaching import talks
from app.services.fleet_settings import settings_of
from app.services.frames import records
from app.services.jobs import Json
from app.services.scoring import periods
from app.services.scoring.periods import Period
from odograph.scoring.change import REASONS, net_changes

SPAN = timedelta(days=28)  # of what a change is measured from; and after a talk, of what follows
Days = tuple[date, date]  # the first, and the one after the last


def period_of(days: Days, zone: ZoneInfo) -> Period:
    return Period(*(datetime.combine(day, time(), zone) for day in days))


def between(db: Connection, fleet_id: int, before: Days, after: Days) -> dict[str, Json]:
    """By driver. The whole fleet is the yardstick, but for those who had a talk in that time."""
    settings = settings_of(db, fleet_id)
    earlier, later = (
        periods.sums(db, fleet_id, period_of(days, settings.zone)) for days in (before, after)
    )
    meanwhile = talks.c.fleet_id == fleet_id, talks.c.date >= before[0], talks.c.date < after[1]
    coached = db.scalars(select(talks.c.driver_id).where(*meanwhile)).all()
    table = net_changes(earlier, later, settings.scoring, coached)
    return {name: described(row) for name, row in zip(table.index, records(table), strict=True)}


def described(row: Json) -> Json:
    """One that is empty is of a driver who drove in neither period."""
    reason = row.get("reason", "too_little_before")
    figures = {name: row.get(name) for name in ("before", "after", "expected", "points", "verdict")}
    interval = None if reason else [row["low"], row["high"]]
    return figures | {"interval": interval, "reason": REASONS.get(reason), "reason_code": reason}
