"""A reviewer's decisions. Each is recorded, can be undone, and outlasts reprocessing."""

from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from app.api.jobs import STARTS_JOB, accepted
from app.api.paging import Number, Page, Pager, Paging
from app.api.parameters import During, Reader, Reviewer, RowId, SeenOrOne
from app.api.routes.events import Kind
from app.services.scoring import corrections, review, review_log
from app.services.scoring.periods import Period
from app.services.scoring.streets import Direction, Extent

router = APIRouter(prefix="/v1", tags=["Scorecards"])


class Note(BaseModel):
    model_config = ConfigDict(extra="forbid")

    note: str | None = Field(
        None, max_length=2000, pattern=r"^[^\x00]*$", examples=["Checked against the dash camera."]
    )


WayId = Annotated[
    int, Field(gt=-(2**62), lt=2**62, description="As events give it.", examples=[4247505])
]
EXTENT = "`street` adds the ways that connect with it, and have its name and mapped limit."


class NewLimit(Note):
    way_id: WayId
    direction: Direction = "both"
    extent: Extent = Field("way", description=EXTENT)
    limit_kmh: float = Field(ge=5, le=400, examples=[70])


class Record(BaseModel):
    id: int
    note: str | None = Field(description="A later reviewer's follows on a line, after their name.")
    created_by: str = Field(description="The name of the person or the key.")
    created_at: datetime
    undone_by: str | None
    undone_at: datetime | None


class Dismissal(Record):
    """Covers the vehicle's events of this kind that overlap this time."""

    vehicle_id: str
    kind: Kind
    start: datetime
    end: datetime
    trajectory_id: int | None = Field(description="Null if the vehicle no longer has a trip then.")
    driver_id: str | None
    event_id: int | None = Field(description="Null if no such event is found any more.")
    road_name: str | None


class Covered(BaseModel):
    way_ids: list[int]
    road_name: str | None
    previous_limit_kmh: float | None = Field(description="A car's, before this correction.")
    previous_limit_source: str = Field(examples=["posted", "inferred", "corrected", "unknown"])


class LimitCorrection(Covered, Record):
    way_id: int
    direction: Direction
    extent: Extent
    limit_kmh: float


class CorrectionExtent(Covered):
    length_m: float
    geometry: dict[str, Any] = Field(description="A GeoJSON MultiLineString.")


def _listed(
    fleet_id: int,
    decision: review_log.Decision,
    drivers: review_log.Drivers,
    period: Period,
    paging: Pager,
) -> dict[str, Any]:
    return paging.by_key(
        lambda *page: review_log.listing(fleet_id, decision, drivers, period, *page), id=Number
    )


@router.post("/events/{event_id}/dismissal", **STARTS_JOB)
def dismiss_event(caller: Reviewer, event_id: RowId, body: Note | None = None) -> Response:
    """Dismiss an event.

    The event stays listed, marked as dismissed, and the job scores its trip again without it.
    Dismissing it again only adds the note.
    """
    return accepted(caller.fleet_id, review.dismiss(caller, event_id, body.note if body else None))


@router.get("/dismissals")
def list_dismissals(
    fleet_id: Reader, period: During, paging: Paging, drivers: SeenOrOne
) -> Page[Dismissal]:
    """List dismissals.

    The newest comes first. Those that were undone are included. A driver or a period keeps those on
    their trips that start in it.
    """
    return Page[Dismissal].model_validate(_listed(fleet_id, "dismissal", drivers, period, paging))


@router.get("/dismissals/{dismissal_id}")
def get_dismissal(fleet_id: Reader, dismissal_id: RowId) -> Dismissal:
    """Get a dismissal.

    The reply says who made it, when and why, and whether it was undone.
    """
    return Dismissal.model_validate(review_log.get(fleet_id, "dismissal", dismissal_id))


@router.delete("/dismissals/{dismissal_id}", **STARTS_JOB)
def undo_dismissal(caller: Reviewer, dismissal_id: RowId) -> Response:
    """Undo a dismissal.

    The record is kept and marked as undone. The job scores the trip again with the event.
    """
    return accepted(caller.fleet_id, review.undo(caller, "dismissal", dismissal_id))


@router.post("/limit-corrections", **STARTS_JOB)
def correct_limit(caller: Reviewer, body: NewLimit) -> Response:
    """Correct a speed limit.

    The new limit replaces the mapped one in past and future events, scores, slices and routes, for
    all vehicles at all times. The latest correction of a way holds.
    A street is resolved to its ways now. Sending the same again only adds the note.
    """
    return accepted(caller.fleet_id, review.correct_limit(caller, body.model_dump()))


@router.get("/limit-corrections")
def list_limit_corrections(
    fleet_id: Reader, period: During, paging: Paging, drivers: SeenOrOne
) -> Page[LimitCorrection]:
    """List limit corrections.

    The newest comes first. Those that were undone are included. A driver or a period keeps those on
    the roads of their trips that start in it.
    """
    return Page[LimitCorrection].model_validate(
        _listed(fleet_id, "limit_correction", drivers, period, paging)
    )


@router.get("/limit-corrections/extent")
def preview_limit_correction(
    fleet_id: Reader,
    way_id: WayId,
    direction: Direction = "both",
    extent: Annotated[Extent, Query(description=EXTENT)] = "way",
) -> CorrectionExtent:
    """See what a correction would cover.

    Gives its ways, their lines and the present limit. Nothing is changed.
    """
    return CorrectionExtent.model_validate(corrections.preview(fleet_id, way_id, direction, extent))


@router.get("/limit-corrections/{correction_id}/extent")
def get_limit_correction_extent(fleet_id: Reader, correction_id: RowId) -> CorrectionExtent:
    """See what a correction covers.

    Gives the lines of its ways, as far as the fleet's roads still hold them.
    """
    return CorrectionExtent.model_validate(review_log.extent(fleet_id, correction_id))


@router.get("/limit-corrections/{correction_id}")
def get_limit_correction(fleet_id: Reader, correction_id: RowId) -> LimitCorrection:
    """Get a limit correction.

    The reply says who made it, when and why, and whether it was undone.
    """
    return LimitCorrection.model_validate(
        review_log.get(fleet_id, "limit_correction", correction_id)
    )


@router.delete("/limit-corrections/{correction_id}", **STARTS_JOB)
def undo_limit_correction(caller: Reviewer, correction_id: RowId) -> Response:
    """Undo a limit correction.

    The record is kept and marked as undone. The job scores the affected trips again.
    """
    return accepted(caller.fleet_id, review.undo(caller, "limit_correction", correction_id))
