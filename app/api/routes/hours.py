"""Idling, night driving, long stints and use outside working hours."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.api.paging import Page, Paging
from app.api.parameters import During, Reader, SeenOrOne
from app.services import hours
from odograph.hours import Kind

router = APIRouter(prefix="/v1/hours", tags=["Hours"])


class Amount(BaseModel):
    hours: float
    episodes: int


class Hours(BaseModel):
    driving_h: float
    idling: Amount | None = Field(description="Null where no ignition is reported.")
    no_idling_reason: str | None
    night: Amount
    long_stint: Amount = Field(description="All the driving in such stints.")
    out_of_hours: Amount


class DriverHours(Hours):
    driver_id: str


class HoursByDriver(Page[DriverHours]):
    total: Hours = Field(description="Of all pages, and of any idling that is nobody's.")


class Episode(BaseModel):
    kind: Kind
    driver_id: str | None = Field(description="Null for idling 12 hours or more from any trip.")
    vehicle_id: str = Field(description="Of a stint, the first.")
    start: datetime
    end: datetime
    duration_s: float = Field(description="Of a stint, without its short stops.")
    lat: float | None = Field(description="Where it idled. Null for the other kinds.")
    lon: float | None


@router.get("")
def list_hours(
    fleet_id: Reader,
    period: During,
    drivers: SeenOrOne,
    paging: Paging,
    order: Annotated[Kind | None, Query(description="The most first. Else by driver.")] = None,
) -> HoursByDriver:
    """List hours by driver.

    Adds up the trips and the episodes that start in the period. The fleet's `hours` settings say
    what counts. Hours are no part of a score.
    """
    found = hours.summary(fleet_id, period, drivers, order)
    return HoursByDriver.model_validate(found | paging.by_position(found["items"].__getitem__))


@router.get("/episodes")
def list_episodes(
    fleet_id: Reader,
    period: During,
    drivers: SeenOrOne,
    paging: Paging,
    kind: Kind | None = None,
    order: Annotated[
        Literal["start", "duration"], Query(description="The earliest first, or the longest.")
    ] = "start",
) -> Page[Episode]:
    """List episodes.

    Gives each spell of idling, long stint, and part of a trip at night or outside working hours,
    that starts in the period.
    """
    return Page[Episode].model_validate(
        paging.by_position(
            lambda rows: hours.episodes(fleet_id, period, drivers, kind, order, rows)
        )
    )
