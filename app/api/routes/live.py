"""What vehicles are doing now."""

from datetime import datetime
from typing import Annotated, get_args

from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from app.api import streams
from app.api.paging import Page, Paging
from app.api.parameters import Name, Reader, Seen, VehicleId
from app.api.routes.predictions import Estimate, LikelyDestination
from app.api.routes.slices import Label
from app.services.live import positions
from app.services.notifications.notices import Type, Wanted

router = APIRouter(prefix="/v1/live", tags=["Live"])

_TYPE = "|".join(get_args(Type)).replace(".", r"\.")


class LiveVehicle(BaseModel):
    """Fields `trajectory_id` to `estimate` describe the open trip, provisionally."""

    vehicle_id: str = Field(examples=["van-7"])
    driver_id: str = Field(description="The driver of its latest trip.")
    time: datetime = Field(description="The time of its latest fix, which gives the position.")
    heard_at: datetime = Field(description="When a fix last came, by the server's clock.")
    lat: float
    lon: float
    speed_kmh: float | None = Field(description="The device's own.")
    heading: float | None
    driving: bool = Field(description="Whether a trip is open.")
    trajectory_id: int | None = None
    trip_start: datetime | None = None
    label: Label | None = Field(None, description="Of the latest slice, as are the next two.")
    abnormal: bool | None = None
    reasons: list[str] = []
    destinations: list[LikelyDestination] = Field(
        [], description="Empty until the driver has a closed trip, or the fleet a shared place."
    )
    estimate: Estimate | None = None
    warnings: list[str] = Field(description="About its fixes: faults, and a doubtful speed unit.")


class Fault(BaseModel):
    vehicle_id: str
    reason: str = Field(examples=["future_time"])
    detail: str
    fixes: int
    last_at: datetime


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


@router.get("/vehicles")
def list_live_vehicles(
    fleet_id: Reader,
    paging: Paging,
    drivers: Seen,
    driving: bool | None = None,
    vehicle_id: str | None = None,
    driver_id: str | None = None,
) -> Page[LiveVehicle]:
    """List live vehicles.

    Gives each vehicle's latest position and, while it drives, its label and likely destinations,
    ordered by id.
    """
    wanted = {"driving": driving, "vehicle_id": vehicle_id, "driver_id": driver_id}
    return Page[LiveVehicle].model_validate(
        paging.by_key(
            lambda after, limit: positions.listing(fleet_id, wanted, after, limit, drivers),
            vehicle_id=Name,
        )
    )


@router.get("/vehicles/{vehicle_id:text}")
def get_live_vehicle(fleet_id: Reader, vehicle_id: VehicleId, request: Request) -> LiveVehicle:
    """Get a live vehicle.

    Gives its latest position and, while it drives, its label and likely destinations.
    """
    return LiveVehicle.model_validate(
        positions.get(fleet_id, vehicle_id, request.state.caller.drivers)
    )


@router.get("/faults")
def list_live_faults(fleet_id: Reader, paging: Paging) -> Page[Fault]:
    """List faults in live fixes.

    Counts the live fixes that were set aside or corrected, by vehicle and reason.
    """
    return Page[Fault].model_validate(
        paging.by_key(
            lambda after, limit: positions.faults(fleet_id, after, limit),
            vehicle_id=Name,
            reason=Name,
        )
    )


@router.get("/stream", response_class=EventStream, status_code=200)
async def stream_events(
    fleet_id: Reader,
    request: Request,
    types: Annotated[
        str | None, Query(pattern=f"^({_TYPE})(,({_TYPE}))*$", examples=["slice,prediction"])
    ] = None,
    vehicle_id: str | None = None,
    driver_id: str | None = None,
    last_event_id: Annotated[
        int | None, Header(ge=0, lt=2**62, description="Resume after it. 0 gives all that is kept.")
    ] = None,
) -> EventStream:
    """Stream live events.

    Sends slices, events, predictions, trips and job progress as server-sent events, from now on or
    from `Last-Event-ID`.
    """
    wanted = Wanted(types.split(",") if types else (), vehicle_id, driver_id)
    events = await streams.opened(request, fleet_id, wanted, last_event_id)
    return EventStream(events, headers={"X-Accel-Buffering": "no"})
