"""What an erasure must remove besides the fixes, the uploads and all that derives from them."""

from collections.abc import Iterable
from datetime import datetime, time
from itertools import product
from math import inf
from typing import Any

from sqlalchemy import Connection, Table, delete, exists, func, literal, or_, select, text
from sqlalchemy.dialects.postgresql import JSONB, JSONPATH

from app.db.queries import among, seconds
from app.db.tables.all_tables import metadata
from app.db.tables.coaching import talks
from app.db.tables.drivers import place_names
from app.db.tables.fleets import api_keys
from app.db.tables.jobs import jobs, steps
from app.db.tables.live import live_vehicles, live_windows
from app.db.tables.notifications import deliveries, notifications
from app.db.tables.people import driver_teams, people
from app.db.tables.uploads import fix_batches, roster, uploads, vehicles
from app.services.drivers.fitting import load_models
from app.services.drivers.models import named_places
from app.services.fleet_settings import settings_of
from app.services.intake.assignment import STAND_IN
from app.services.live import handover
from app.services.privacy.subjects import Erased, Subject
from app.services.times import WINDOWS, Window, bound
from app.services.trips import staleness

_PERSONAL = talks, driver_teams, api_keys, people

# A vehicle that has driven on since stays in the live view, and reads its recent fixes afresh.
_SPARE_LIVE = text(f"""
    UPDATE live_vehicles v SET start = to_timestamp(w.end_s), revision = -v.revision
    FROM {WINDOWS} WHERE v.fleet_id = :fleet_id AND v.vehicle_id = w.vehicle_id
      AND v.start < to_timestamp(w.end_s) AND v.trip_start >= to_timestamp(w.end_s)
""")


def drop_facts(db: Connection, fleet_id: int, subject: Subject, spans: list[Window]) -> None:
    """Rows of any table that name the subject, or one of these vehicles at one of these times."""
    kept = fix_batches, live_windows  # the first are trimmed, and the second lead to other trips
    tables = [
        table
        for table in reversed(metadata.sorted_tables)
        if not table.info.get("derived") and table not in kept
    ]
    _drop_personal(db, fleet_id, subject)
    _drop_overlapping(db, fleet_id, spans, (table for table in tables if table is not roster))
    if subject.is_a_driver or subject.is_a_vehicle:
        column, (name,) = "driver_id" if subject.is_a_driver else "vehicle_id", subject.names
        for table in (table for table in tables if column in table.c):
            db.execute(delete(table).filter_by(fleet_id=fleet_id, **{column: name}))
    if subject.is_a_driver:
        staleness.outdate_drivers(db, fleet_id, product(subject.names, (-inf, inf)))
    if subject.is_a_vehicle:
        db.execute(delete(vehicles).filter_by(fleet_id=fleet_id, merged_into=subject.vehicle_id))
        db.execute(delete(live_windows).filter_by(fleet_id=fleet_id, vehicle_id=subject.vehicle_id))


def knows_driver(db: Connection, fleet_id: int, driver_id: str) -> bool:
    """Whether a driver has a login, a team or a talk, which they may have with no trip."""
    found = (
        exists().where(t.c.fleet_id == fleet_id, t.c.driver_id == driver_id) for t in _PERSONAL
    )
    return bool(db.scalar(select(or_(*found))))


def _drop_personal(db: Connection, fleet_id: int, subject: Subject) -> None:
    """The talks of a period, and the records of the driver whom a vehicle stands in for."""
    if subject.is_a_vehicle:
        stand_in = select(STAND_IN).filter_by(fleet_id=fleet_id, vehicle_id=subject.vehicle_id)
        for table in _PERSONAL:
            db.execute(
                delete(table).filter_by(fleet_id=fleet_id, driver_id=stand_in.scalar_subquery())
            )
    elif subject.vehicle_id is None:
        zone = settings_of(db, fleet_id).zone
        rows = db.execute(
            select(talks.c.id, talks.c.driver_id, talks.c.date).filter_by(fleet_id=fleet_id)
        )
        during = [
            id
            for id, driver_id, day in rows
            if subject.driver_id in (None, driver_id)
            and subject.since_s <= datetime.combine(day, time(), zone).timestamp() < subject.until_s
        ]
        db.execute(delete(talks).where(among(talks.c.id, during)))


def sweep(db: Connection, fleet_id: int, subject: Subject, erased: Erased) -> None:
    """What can go only once the results are redone, and what the live feed wrote meanwhile."""
    _drop_overlapping(db, fleet_id, erased.spans, (notifications, deliveries, live_vehicles))
    for table in (notifications, deliveries):  # a report may tell of anyone in its weeks
        during = seconds(table.c.start) < subject.until_s, seconds(table.c.end) > subject.since_s
        db.execute(delete(table).filter_by(fleet_id=fleet_id, type="report.weekly").where(*during))
    _drop_names_of_lost_places(db, fleet_id, erased.drivers)
    if subject.is_a_driver or subject.is_a_vehicle:
        _drop_jobs_naming(db, fleet_id, *subject.names)


def _drop_overlapping(
    db: Connection, fleet_id: int, spans: list[Window], tables: Iterable[Table]
) -> None:
    given = bound(fleet_id, spans)
    handover.hand_over_pending(db, fleet_id, {span.vehicle_id for span in spans})
    db.execute(_SPARE_LIVE, given)
    for table in tables:
        if {"vehicle_id", "start", "end"} <= set(table.c.keys()):
            overlapping = text(f"""
                DELETE FROM {table.name} r USING {WINDOWS}
                WHERE r.fleet_id = :fleet_id AND r.vehicle_id = w.vehicle_id
                  AND r.start < to_timestamp(w.end_s) AND r."end" >= to_timestamp(w.start_s)
            """)
            db.execute(overlapping, given)


def _drop_names_of_lost_places(db: Connection, fleet_id: int, drivers: list[str]) -> None:
    """A name outlasts any model, but must not outlast the erasure of every visit to its place."""
    theirs = among(place_names.c.driver_id, drivers)
    named = select(place_names.c.driver_id).filter_by(fleet_id=fleet_id).where(theirs)
    kept = [
        row_id
        for driver_id, (_, model) in load_models(db, fleet_id, db.scalars(named)).items()
        for row_id, *_ in named_places(db, {"fleet_id": fleet_id, "driver_id": driver_id}, model)
    ]
    lost = delete(place_names).filter_by(fleet_id=fleet_id)
    db.execute(lost.where(theirs, ~among(place_names.c.id, kept)))


def _drop_jobs_naming(db: Connection, fleet_id: int, name: str) -> None:
    def names(*columns: Any) -> Any:
        anywhere = literal("$.** ? (@ == $name)").cast(JSONPATH)
        given = literal({"name": name}, JSONB)
        return or_(*(func.jsonb_path_exists(column, anywhere, given) for column in columns))

    ended = select(jobs.c.id).where(jobs.c.fleet_id == fleet_id, jobs.c.finished_at.is_not(None))
    left_over = select(steps.c.job_id).where(
        steps.c.job_id.in_(ended), names(steps.c.payload, steps.c.result)
    )
    db.execute(delete(steps).where(steps.c.job_id.in_(left_over)))
    plain = jobs.c.id.in_(ended) & ~exists().where(uploads.c.job_id == jobs.c.id)
    db.execute(delete(jobs).where(plain, names(jobs.c.params, jobs.c.result)))
