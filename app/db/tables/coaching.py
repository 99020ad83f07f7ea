"""Talks, what people have said about events, and when reports are sent."""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Column,
    Date,
    ForeignKey,
    Identity,
    Index,
    Integer,
    Table,
    Text,
)

from app.db.tables.base import Time, authored, created_at, fleet_id, metadata, required

talks = authored(
    "talks",
    required("driver_id", Text),
    required("date", Date),
    required("subject", Text),
    Index(None, "fleet_id", "date"),
)


def _about_an_event(name: str, *columns: Any) -> Table:
    """The event is named by whose, what and when it is, since its id may change."""
    return authored(
        name,
        *(required(name, Text) for name in ("driver_id", "vehicle_id", "kind")),
        *(required(name, Time) for name in ("start", "end")),
        *columns,
        Index(None, "fleet_id", "driver_id", "start"),
    )


disputes = _about_an_event("disputes")
confirmations = _about_an_event(
    "confirmations", Column("talk_id", ForeignKey("talks.id", ondelete="CASCADE"), index=True)
)

report_schedules = Table(
    "report_schedules",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    fleet_id(),
    Column("team", Text),
    required("weekday", Text),
    required("hour", Integer),
    required("emails", ARRAY(Text)),
    Column("job_id", ForeignKey("jobs.id", ondelete="SET NULL")),  # of the latest sending
    Column("due_since", Time),  # the latest of its times that has been taken up
    created_at(),
)
