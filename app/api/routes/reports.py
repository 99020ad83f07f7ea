"""The weekly report, and when it is sent."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from app.api.jobs import STARTS_JOB, State, accepted
from app.api.paging import Page, Paging
from app.api.parameters import Admin, Day, Reader, RowId, Seen, Title
from app.services.reports import mail, schedules, weekly
from app.services.reports.model import WeeklyReport
from odograph.hours.params import Weekday

router = APIRouter(prefix="/v1", tags=["Reports"])

Address = Annotated[str, StringConstraints(max_length=254, pattern=mail.ADDRESS)]
Week = Annotated[Day | None, Query(description="Any day of it.")]


class NewSchedule(BaseModel):
    model_config = ConfigDict(extra="forbid")

    team: Title | None = None
    weekday: Weekday = "mon"
    hour: int = Field(7, ge=0, le=23, description="In the fleet's time zone.")
    emails: list[Address] = Field([], max_length=20, examples=[["safety@example.org"]])


class Schedule(NewSchedule):
    model_config = ConfigDict(extra="ignore")

    id: int
    last_at: datetime | None = Field(
        None, description="Of the latest sending, as are the next two."
    )
    last_state: State | None = None
    last_error: str | None = None


class Schedules(Page[Schedule]):
    can_email: bool = Field(description="Whether the operator has set an SMTP server.")


@router.get("/report")
def get_report(
    fleet_id: Reader, drivers: Seen, request: Request, week: Week = None
) -> WeeklyReport:
    """Get a weekly report.

    Gives the trend, who changed, who to talk to, hours, hot spots and silent trackers, for the
    fleet or a team. Weeks start on Monday. By default it is the latest that is over and has a trip.
    """
    team = request.query_params.get("team") or request.state.caller.team
    return weekly.make(fleet_id, week, team, drivers)


@router.post("/report-schedules", status_code=201)
def create_schedule(fleet_id: Admin, wanted: NewSchedule) -> Schedule:
    """Schedule the weekly report.

    At that time each week, the report of the week before goes to these addresses, and to every
    webhook that takes `report.weekly`.
    """
    return Schedule.model_validate(schedules.create(fleet_id, wanted.model_dump()))


@router.get("/report-schedules")
def list_schedules(fleet_id: Admin, paging: Paging) -> Schedules:
    """List the report's schedules.

    Each says how its latest sending went. One that failed is tried every 15 minutes for a day.
    """
    page = paging.by_position(schedules.listing(fleet_id).__getitem__)
    return Schedules.model_validate(page | {"can_email": bool(mail.SmtpSettings().host)})


@router.post("/report-schedules/{schedule_id}/send", **STARTS_JOB)
def send_report(fleet_id: Admin, schedule_id: RowId, week: Week = None) -> Response:
    """Send a schedule's report now.

    By default it is last week's. The schedule goes on as before.
    """
    return accepted(fleet_id, schedules.send_now(fleet_id, schedule_id, week))


@router.delete("/report-schedules/{schedule_id}", status_code=204)
def delete_schedule(fleet_id: Admin, schedule_id: RowId) -> None:
    """Delete a schedule.

    No more reports are sent for it.
    """
    schedules.remove(fleet_id, schedule_id)
