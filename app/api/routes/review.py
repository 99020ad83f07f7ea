"""A reviewer's decisions. Each is recorded, can be undone, and outlasts reprocessing."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from app.api.jobs import STARTS_JOB, accepted
from app.api.paging import Number, Page, Pager, Paging
from app.api.parameters import Admin, Reader, RowId
from app.api.routes.events import Kind
from app.services.access import Caller
from app.services.scoring import review

router = APIRouter(prefix="/v1", tags=["Scorecards"])


async def _reviewer(request: Request, _: Admin) -> Caller:
    return request.state.caller


Reviewer = Annotated[Caller, Depends(_reviewer)]


class Note(BaseModel):
    model_config = ConfigDict(extra="forbid")

    note: str | None = Field(
        None, max_length=2000, pattern=r"^[^\x00]*$", examples=["Checked against the dash camera."]
    )


class NewLimit(Note):
    way_id: int = Field(gt=-(2**62), lt=2**62, description="As events give it.", examples=[4247505])
    direction: Literal["forward", "backward", "both"] = "both"
    limit_kmh: float = Field(ge=5, le=400, examples=[70])


class Record(BaseModel):
    id: int
    note: str | None
    created_by: str = Field(description="The name of the key.")
    created_at: datetime
    undone_by: str | None
    undone_at: datetime | None


class Dismissal(Record):
    """Covers the vehicle's events of this kind that lie mostly within this time."""

    vehicle_id: str
    kind: Kind
    start: datetime
    end: datetime


class LimitCorrection(Record):
    way_id: int
    direction: Literal["forward", "backward", "both"]
    limit_kmh: float


def _listed(fleet_id: int, decision: review.Decision, paging: Pager) -> Any:
    return paging.by_key(lambda *page: review.listing(fleet_id, decision, *page), id=Number)


@router.post("/events/{event_id}/dismissal", **STARTS_JOB)
def dismiss_event(caller: Reviewer, event_id: RowId, body: Note | None = None) -> Response:
    """Dismiss an event.

    The event stays listed, marked as dismissed, and the job scores its trip again without it.
    """
    return accepted(caller.fleet_id, review.dismiss(caller, event_id, body.note if body else None))


@router.get("/dismissals", response_model=Page[Dismissal])
def list_dismissals(fleet_id: Reader, paging: Paging) -> Any:
    """List dismissals.

    The newest comes first. Those that were undone are included.
    """
    return _listed(fleet_id, "dismissal", paging)


@router.get("/dismissals/{dismissal_id}", response_model=Dismissal)
def get_dismissal(fleet_id: Reader, dismissal_id: RowId) -> Any:
    """Get a dismissal.

    The reply says which key made it, when and why, and whether it was undone.
    """
    return review.get(fleet_id, "dismissal", dismissal_id)


@router.delete("/dismissals/{dismissal_id}", **STARTS_JOB)
def undo_dismissal(caller: Reviewer, dismissal_id: RowId) -> Response:
    """Undo a dismissal.

    The record is kept and marked as undone. The job scores the trip again with the event.
    """
    return accepted(caller.fleet_id, review.undo(caller, "dismissal", dismissal_id))


@router.post("/limit-corrections", **STARTS_JOB)
def correct_limit(caller: Reviewer, body: NewLimit) -> Response:
    """Correct a speed limit.

    The new limit replaces the mapped one in past and future events and scores, for all vehicles at
    all times. Slices and routes keep the mapped limit. The latest correction of a way holds.
    """
    return accepted(caller.fleet_id, review.correct_limit(caller, body.model_dump()))


@router.get("/limit-corrections", response_model=Page[LimitCorrection])
def list_limit_corrections(fleet_id: Reader, paging: Paging) -> Any:
    """List limit corrections.

    The newest comes first. Those that were undone are included.
    """
    return _listed(fleet_id, "limit_correction", paging)


@router.get("/limit-corrections/{correction_id}", response_model=LimitCorrection)
def get_limit_correction(fleet_id: Reader, correction_id: RowId) -> Any:
    """Get a limit correction.

    The reply says which key made it, when and why, and whether it was undone.
    """
    return review.get(fleet_id, "limit_correction", correction_id)


@router.delete("/limit-corrections/{correction_id}", **STARTS_JOB)
def undo_limit_correction(caller: Reviewer, correction_id: RowId) -> Response:
    """Undo a limit correction.

    The record is kept and marked as undone. The job scores the affected trips again.
    """
    return accepted(caller.fleet_id, review.undo(caller, "limit_correction", correction_id))
