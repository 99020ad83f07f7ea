"""The inbox of events to review, drivers' disputes, and talks."""

import datetime as dt
from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from app.api.paging import Number, Page, Paging
from app.api.parameters import DRIVER, Day, DriverId, Reader, Reviewer, RowId, SeenOrOne, Title
from app.api.routes.events import Chosen, Event, Kind, paged_events
from app.api.routes.review import Note
from app.services.coaching import confirmations, disputes, talks

router = APIRouter(prefix="/v1", tags=["Coaching"])

Words = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=2000, pattern=r"^[^\x00]*$")
]


class AboutEvent(BaseModel):
    id: int
    driver_id: str
    vehicle_id: str
    kind: Kind
    start: dt.datetime
    end: dt.datetime
    note: str | None
    created_by: str
    created_at: dt.datetime


class Confirmation(AboutEvent):
    talk_id: int | None = Field(description="If it was made by recording a talk.")


class NewDispute(BaseModel):
    model_config = ConfigDict(extra="forbid")

    note: Words = Field(min_length=1, examples=["A cyclist pulled out."])


class Dispute(AboutEvent):
    state: disputes.State = Field(
        description="Accepted: the event is dismissed. Rejected: it has been confirmed since. "
        "Lapsed: the driver no longer has such an event."
    )
    event: Event | None
    answer: str | None = Field(description="The note of that dismissal or confirmation.")
    answered_by: str | None


class NewTalk(Note):
    date: Day | None = Field(None, description="By default, today.")
    subject: Title = Field(examples=["Speeding"])
    event_ids: list[Annotated[int, Field(ge=0, lt=2**63)]] = Field([], max_length=100)


class ScoreChange(BaseModel):
    before: float | None = Field(description="The score of the 28 days before.")
    after: float | None = Field(description="The score since, for up to 28 days.")
    expected: float | None = Field(
        description="What `after` would have been anyway, by the fleet's drift and by regression "
        "to the mean."
    )
    points: float | None = Field(description="`after` less `expected`.")
    interval: tuple[float, float] | None = Field(description="Of `points`: 90 %.")
    verdict: Literal["improved", "worsened", "unclear"] | None
    reason: str | None = Field(description="Why the last four are null.")
    reason_code: Literal["too_little_before", "too_little_after", "too_few_peers"] | None


class Talk(BaseModel):
    id: int
    driver_id: str
    date: dt.date
    subject: str
    note: str | None
    events: list[Event] = Field(description="Those that the driver still has.")
    change: ScoreChange
    created_by: str
    created_at: dt.datetime


@router.get("/inbox")
def list_inbox(fleet_id: Reader, choice: Chosen, paging: Paging) -> Page[Event]:
    """List the events that await review.

    Gives those that nobody has dismissed, confirmed or talked about, the costliest first.
    """
    waiting = replace(choice, dismissed=False, also=confirmations.UNCONFIRMED)
    return Page[Event].model_validate(paged_events(fleet_id, waiting, "points", paging))


@router.post("/events/{event_id}/confirmation", status_code=201)
def confirm_event(caller: Reviewer, event_id: RowId, body: Note | None = None) -> Confirmation:
    """Confirm an event.

    It still counts, and leaves the inbox. If its driver has disputed it, this rejects the dispute,
    and they are shown the note.
    """
    return Confirmation.model_validate(
        confirmations.confirm(caller, event_id, body.note if body else None)
    )


@router.get("/confirmations")
def list_confirmations(fleet_id: Reader, drivers: SeenOrOne, paging: Paging) -> Page[Confirmation]:
    """List confirmations.

    The newest comes first.
    """
    return Page[Confirmation].model_validate(
        paging.by_key(lambda *page: confirmations.listing(fleet_id, drivers, *page), id=Number)
    )


@router.delete("/confirmations/{confirmation_id}", status_code=204)
def undo_confirmation(caller: Reviewer, confirmation_id: RowId) -> None:
    """Undo a confirmation.

    The event returns to the inbox, and any dispute of it waits again.
    """
    confirmations.undo(caller.fleet_id, confirmation_id)


@router.post("/events/{event_id}/dispute", status_code=201)
def dispute_event(_: Reader, event_id: RowId, body: NewDispute, request: Request) -> Dispute:
    """Dispute an event.

    Only its driver can, signed in or by a key that is limited to them. The event counts until a
    reviewer dismisses it.
    """
    return Dispute.model_validate(disputes.open_dispute(request.state.caller, event_id, body.note))


@router.get("/disputes")
def list_disputes(
    fleet_id: Reader, drivers: SeenOrOne, paging: Paging, state: disputes.State | None = None
) -> Page[Dispute]:
    """List disputes.

    The newest comes first. Dismiss or confirm its event to settle one.
    """
    return Page[Dispute].model_validate(
        paging.by_key(lambda *page: disputes.listing(fleet_id, drivers, state, *page), id=Number)
    )


@router.delete("/disputes/{dispute_id}", status_code=204)
def withdraw_dispute(_: Reader, dispute_id: RowId, request: Request) -> None:
    """Withdraw a dispute.

    Only its driver can, and only while it waits.
    """
    disputes.withdraw(request.state.caller, dispute_id)


@router.post(f"{DRIVER}/talks", status_code=201)
def record_talk(caller: Reviewer, driver_id: DriverId, talk: NewTalk) -> Talk:
    """Record a talk.

    Its events are confirmed. The driver is not shown the talk, but their export holds it.
    """
    return Talk.model_validate(
        talks.add(caller, driver_id, talk.model_dump(exclude={"event_ids"}), talk.event_ids)
    )


@router.get("/talks")
def list_talks(fleet_id: Reader, drivers: SeenOrOne, paging: Paging) -> Page[Talk]:
    """List talks.

    The latest comes first. Each has the change in the driver's score since, net of the fleet's
    drift and of regression to the mean.
    """
    return Page[Talk].model_validate(
        paging.by_key(
            lambda *page: talks.listing(fleet_id, drivers, *page), date=dt.date, id=Number
        )
    )


@router.get("/talks/{talk_id}")
def get_talk(fleet_id: Reader, talk_id: RowId) -> Talk:
    """Get a talk.

    It has its events, and the change in the driver's score since.
    """
    return Talk.model_validate(talks.get(fleet_id, talk_id))


@router.delete("/talks/{talk_id}", status_code=204)
def delete_talk(caller: Reviewer, talk_id: RowId) -> None:
    """Delete a talk.

    Its events return to the inbox.
    """
    talks.remove(caller.fleet_id, talk_id)
