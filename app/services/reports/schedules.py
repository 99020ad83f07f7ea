"""Sending the weekly report: to the webhooks that ask for it, and by e-mail."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any, Literal
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, delete, func, insert, select, update

from app.db.engine import lock, transaction
from app.db.queries import dicts
from app.db.tables.coaching import report_schedules
from app.db.tables.jobs import jobs as job_table
from app.services import jobs, teams
from app.services.coaching.changes import period_of
from app.services.errors import Conflict, not_found
from app.services.fleet_settings import settings_of
from app.services.jobs import Job, Json, Request, Stage
from app.services.notifications.notices import Notice, publish
from app.services.reports import mail, text, weekly
from app.services.reports.model import WeeklyReport
from app.services.reports.weekly import WEEK
from odograph.hours.params import WEEKDAYS

MOST_SCHEDULES = 100  # of a fleet
RETRY_AFTER, RETRY_FOR = timedelta(minutes=15), timedelta(days=1)
_s, _j = report_schedules.c, job_table.c
_WITH_JOB = report_schedules.outerjoin(job_table, _j.id == _s.job_id)


class ReportRequest(Request):
    kind = "report"
    schedule_id: int
    week: date


class ReportResult(BaseModel):
    kind: Literal["report"] = "report"
    week: date
    emails: int = Field(description="How many recipients the SMTP server took.")


def create(fleet_id: int, wanted: Json) -> Json:
    if wanted["emails"]:
        mail.checked_settings()
    if wanted["team"]:
        teams.drivers_of_known(fleet_id, wanted["team"])
    with transaction() as db:
        lock(db, fleet_id, "report schedules")
        if (
            db.execute(select(func.count()).where(_s.fleet_id == fleet_id)).one()[0]
            >= MOST_SCHEDULES
        ):
            raise Conflict("too_many_schedules", f"A fleet may have {MOST_SCHEDULES}. Delete one.")
        added = insert(report_schedules).values(fleet_id=fleet_id, **wanted)
        return db.execute(added.returning(report_schedules)).one()._asdict()


def listing(fleet_id: int) -> list[Json]:
    last = _j.state.label("last_state"), _j.error["detail"].astext.label("last_error")
    query = select(report_schedules, *last, _j.created_at.label("last_at")).select_from(_WITH_JOB)
    return dicts(query.where(_s.fleet_id == fleet_id).order_by(_s.id))


def remove(fleet_id: int, schedule_id: int) -> None:
    this = delete(report_schedules).filter_by(fleet_id=fleet_id, id=schedule_id)
    with transaction() as db:
        if not db.execute(this).rowcount:
            raise not_found("schedule", schedule_id)


def send_now(fleet_id: int, schedule_id: int, day: date | None) -> UUID:
    """Without a day, the report is of last week."""
    with transaction() as db:
        _schedule(db, fleet_id, schedule_id)
        day = day or datetime.now(settings_of(db, fleet_id).zone).date() - WEEK
        return _submit(db, fleet_id, schedule_id, day)


def latest_due(weekday: str, hour: int, zone: ZoneInfo, now: datetime) -> datetime:
    """The last time that a schedule came round."""
    day = weekly.monday_of(now.astimezone(zone).date()) + timedelta(days=WEEKDAYS.index(weekday))
    times = (datetime.combine(one, time(hour), zone) for one in (day, day - WEEK))
    return next(at for at in times if at <= now)


def send_due(db: Connection) -> None:
    """After a long stop, only the latest report is sent."""
    now = datetime.now(UTC)
    for row in db.execute(select(report_schedules)).all():
        due = latest_due(row.weekday, row.hour, settings_of(db, row.fleet_id).zone, now)
        if due > (row.due_since or row.created_at):
            db.execute(update(report_schedules).filter_by(id=row.id).values(due_since=due))
            _submit(db, row.fleet_id, row.id, due.date() - WEEK)


def retry_failed(db: Connection) -> None:
    failed = select(_j.fleet_id, _j.id).select_from(_WITH_JOB).where(_j.state == "failed")
    waited = _j.finished_at < func.now() - RETRY_AFTER, _j.created_at > func.now() - RETRY_FOR
    for fleet_id, job_id in db.execute(failed.where(*waited)).all():
        jobs.retry(fleet_id, job_id)


def _submit(db: Connection, fleet_id: int, schedule_id: int, day: date) -> UUID:
    job_id = jobs.submit(
        db, fleet_id, ReportRequest(schedule_id=schedule_id, week=weekly.monday_of(day))
    )
    db.execute(update(report_schedules).filter_by(id=schedule_id).values(job_id=job_id))
    return job_id


def _schedule(db: Connection, fleet_id: int, schedule_id: int) -> Row[Any]:
    row = db.execute(select(report_schedules).filter_by(fleet_id=fleet_id, id=schedule_id)).first()
    if row is None:
        raise not_found("schedule", schedule_id)
    return row


def _report(db: Connection, schedule: Row[Any], week: date) -> WeeklyReport:
    drivers = teams.drivers_of(db, schedule.fleet_id, schedule.team) if schedule.team else None
    return weekly.make(schedule.fleet_id, week, schedule.team, drivers)


def _publish(db: Connection, job: Job, _: None) -> None:
    asked = job.request(ReportRequest)
    report = _report(db, _schedule(db, job.fleet_id, asked.schedule_id), asked.week)
    since, until = period_of((report.trend[0].week, asked.week + WEEK), ZoneInfo(report.timezone))
    notice = Notice("report.weekly", report.model_dump_json(), start=since, end=until)
    publish(db, job.fleet_id, [notice])


def _mail(db: Connection, job: Job, _: None) -> ReportResult:
    asked = job.request(ReportRequest)
    schedule, taken = _schedule(db, job.fleet_id, asked.schedule_id), 0
    if schedule.emails:
        report = _report(db, schedule, asked.week)
        taken = mail.send(schedule.emails, text.title(report), text.body(report))
    return ReportResult(week=asked.week, emails=taken)


# Apart, so that trying the e-mail again does not repeat the webhooks.
STAGES = Stage("webhooks", _publish), Stage("e-mail", _mail)
