"""Speeding and harsh driving."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field, FiniteFloat

from app.api.downloads import TABLES, Bom, gives_file, table_file
from app.api.fields import Fields
from app.api.paging import Number, Page, Pager, Paging
from app.api.parameters import During, Reader, RowId, WhichCounted
from app.services.scoring import events, hot_spots
from app.services.scoring.events import Choice, Order
from app.services.table_formats import FormatName
from odograph.events import KINDS

router = APIRouter(prefix="/v1/events", tags=["Scorecards"])

Kind: Any = Literal[KINDS]


class Event(BaseModel):
    """The place, road and figures are those of the event's worst moment."""

    id: int
    kind: Kind
    trajectory_id: int
    trajectory_url: str
    trip_id: str
    vehicle_id: str
    driver_id: str
    start: datetime
    end: datetime
    peak: datetime = Field(description="Its worst moment.")
    duration_s: float = Field(examples=[42.0])
    distance_m: float
    lat: float
    lon: float
    speed_kmh: float = Field(examples=[71.5])
    speed_limit_kmh: float | None = Field(description="Null for a harsh event.", examples=[50.0])
    speed_limit_source: str | None = Field(examples=["posted", "corrected", "vehicle_cap"])
    excess_kmh: float | None = Field(examples=[21.5])
    acceleration_mps2: float | None = Field(description="Of a harsh event: the mean over 2 s.")
    way_id: int | None = Field(description="The OpenStreetMap way. Null off the road.")
    direction: Literal["forward", "backward"] | None = Field(description="Along the way's nodes.")
    road_name: str | None
    severity: float = Field(
        description="1 is a manoeuvre that is just harsh, or 500 m at 20 % over the limit."
    )
    points_lost: float = Field(
        description="What it cost its driver's score for the period asked for. 0 if it is "
        "dismissed, or if its trip started outside the period.",
        examples=[0.42],
    )
    dismissed: bool
    dismissal_id: int | None


class HotSpot(BaseModel):
    lat: float
    lon: float
    bbox: list[float] = Field(description="Around its events: west, south, east, north.")
    way_id: int | None = Field(description="The way with most of its events.")
    road_name: str | None
    events: int
    drivers: int = Field(
        description="Many drivers at one spot suggest a fault in the road or its mapped limit."
    )
    severity: float
    kinds: dict[Kind, int] = Field(examples=[{"speeding": 14, "harsh_braking": 2}])


async def _choice(
    which: WhichCounted,
    kind: Kind | None = None,
    trajectory_id: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
    dismissed: Annotated[
        bool | None, Query(description="By default both, unless `counted`.")
    ] = None,
) -> Choice:
    return Choice(which, kind, trajectory_id, dismissed)


Chosen = Annotated[Choice, Depends(_choice)]


def paged_events(fleet_id: int, choice: Choice, order: Order, paging: Pager) -> dict[str, Any]:
    return paging.by_key(
        lambda after, limit: events.listing(fleet_id, choice, order, after, limit),
        **{order: datetime if order == "start" else FiniteFloat, "id": Number},
    )


@router.get("")
def list_events(
    fleet_id: Reader,
    choice: Chosen,
    paging: Paging,
    order: Annotated[
        Order,
        Query(
            description="The earliest first, the most severe, or the costliest. "
            "By `points`, the dismissed come last."
        ),
    ] = "start",
) -> Page[Event]:
    """List events.

    Gives the speeding and harsh events that start in the period and lie in the box.
    """
    return Page[Event].model_validate(paged_events(fleet_id, choice, order, paging))


@router.get("/export", **gives_file(*TABLES))
def export_events(
    fleet_id: Reader, choice: Chosen, fields: Fields, format: FormatName = "csv", bom: Bom = False
) -> Response:
    """Export events.

    Streams all the matching events as one file. The CSV is safe to open in a spreadsheet.
    """
    tables = events.tables(fleet_id, choice)
    return table_file("events", format, events.SCHEMA, tables, fields, bom)


@router.get("/hot-spots")
def list_hot_spots(
    fleet_id: Reader,
    choice: Chosen,
    paging: Paging,
    size_m: Annotated[float, Query(ge=10, le=100_000, description="The side of a square.")] = 200,
) -> Page[HotSpot]:
    """List hot spots.

    Gives the squares of the map where events gather, the worst first. Dismissed events do not
    count.
    """
    return Page[HotSpot].model_validate(
        paging.by_position(lambda rows: hot_spots.listing(fleet_id, choice, size_m, rows))
    )


@router.get("/{event_id}")
def get_event(fleet_id: Reader, event_id: RowId, period: During) -> Event:
    """Get an event.

    The reply links to the event's trajectory, and says whether it has been dismissed and what it
    cost in the period.
    """
    return Event.model_validate(events.get(fleet_id, event_id, period))
