"""Trips, the roads they drove, and the stops between them."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.api.paging import Number, Page, Paging
from app.api.parameters import During, Name, Reader, RowId, WhichCounted
from app.api.schemas import Feature, MultiLineString
from app.services import frames
from app.services.frames import records
from app.services.live import provisional
from app.services.trips import details, stops, trajectories
from app.services.trips.filters import Filter

router = APIRouter(prefix="/v1", tags=["Trajectories"])


class TripEnd(BaseModel):
    lat: float
    lon: float
    name: str | None = Field(description="Of the driver's place there, or else the nearest street.")


class TripDetails(BaseModel):
    origin: TripEnd
    destination: TripEnd
    events: int | None = Field(description="Those not dismissed. Null until it is scored.")
    stop_after_s: float | None = Field(description="Until the driver's next trip, if any.")


class Trajectory(BaseModel):
    """A trip. Its measures are null until it has been processed."""

    id: int = Field(description="Assigned by odograph. It survives extension and reprocessing.")
    trip_id: str = Field(description="Your own id, or else one made of the vehicle and the start.")
    vehicle_id: str = Field(examples=["van-7"])
    driver_id: str = Field(description="From the roster, else the fixes, else the vehicle.")
    start: datetime
    end: datetime
    arrived: bool = Field(description="False where recording broke off short of a destination.")
    provisional: bool = Field(description="It is a live trip that has not been closed yet.")
    fixes: int
    fixes_set_aside: int = Field(description="Position jumps and the like; not among `fixes`.")
    median_interval_s: float | None = None
    distance_m: float | None
    matched_share: float | None = Field(description="The share of its fixes matched to a road.")
    network_id: UUID | None
    slices: int | None
    slices_dropped: dict[str, int] | None = Field(None, description="Reason to count.")
    no_slices_reason: str | None = None
    details: TripDetails | None = Field(None, description="In a list, with `details=true`.")


class Part(BaseModel):
    matched: bool = Field(description="False where it follows the fixes, for want of a road.")


class RouteProperties(BaseModel):
    trip_id: str
    distance_m: float
    matched_share: float
    parts: list[Part] = Field(description="One for each line of the geometry.")


Route = Feature[MultiLineString, RouteProperties]


class OnRoad(BaseModel):
    way_id: int | None = Field(description="The OpenStreetMap way. Null off the road.")
    road_class: str | None = Field(examples=["residential"])
    speed_limit_kmh: float | None = Field(description="Null if unknown, or if there is none.")
    speed_limit_source: str = Field(examples=["posted"])
    flags: list[str] = Field(examples=[["wrong_way"]])


class MatchedFix(OnRoad):
    time: datetime
    lat: float
    lon: float
    speed_kmh: float | None = Field(description="The device's own.")
    matched_lat: float | None
    matched_lon: float | None
    distance_m: float = Field(description="Driven since the start.")
    offset_m: float | None = Field(description="Along the way, from its first node.")
    road_distance_m: float | None
    confidence: float | None = Field(description="The probability that the road is right.")


class Edge(OnRoad):
    entry: datetime
    distance_m: float = Field(description="Driven before entering it.")
    length_m: float
    speed_kmh: float | None


class Stop(BaseModel):
    vehicle_id: str
    kind: Literal["parked", "silent"] = Field(description="Silent: it resumed somewhere else.")
    start: datetime
    end: datetime
    duration_s: float
    lat: float
    lon: float


@router.get("/trajectories")
def list_trajectories(
    fleet_id: Reader,
    which: WhichCounted,
    paging: Paging,
    newest_first: bool = False,
    detailed: Annotated[
        bool, Query(alias="details", description="Add where from and to, events and stops.")
    ] = False,
) -> Page[Trajectory]:
    """List trajectories.

    Gives the trips that overlap the period and pass through the box, in order of start time.
    """
    page = paging.by_key(
        lambda after, limit: trajectories.listing(fleet_id, which, after, limit, newest_first),
        start=datetime,
        id=Number,
    )
    return Page[Trajectory].model_validate(
        page | {"items": details.added(fleet_id, page["items"])} if detailed else page
    )


@router.get("/trajectories/{trajectory_id}")
def get_trajectory(fleet_id: Reader, trajectory_id: RowId) -> Trajectory:
    """Get a trajectory.

    The reply summarises the trip and, if it has no slices, says why.
    """
    return Trajectory.model_validate(trajectories.get(fleet_id, trajectory_id))


@router.get("/trajectories/{trajectory_id}/route")
def get_route(fleet_id: Reader, trajectory_id: RowId) -> Route:
    """Get a trajectory's route.

    The driven geometry is a GeoJSON feature, with one line for each stretch on or off the roads.
    """
    return Route.model_validate(trajectories.route_of(provisional.matched(fleet_id, trajectory_id)))


@router.get("/trajectories/{trajectory_id}/fixes")
def list_fixes(fleet_id: Reader, trajectory_id: RowId, paging: Paging) -> Page[MatchedFix]:
    """List a trajectory's fixes.

    Each fix is given as it was sent, and with its matched position, road and speed limit.
    """
    fixes = frames.fixes_of(provisional.matched(fleet_id, trajectory_id))
    return Page[MatchedFix].model_validate(paging.by_position(lambda rows: records(fixes[rows])))


@router.get("/trajectories/{trajectory_id}/edges")
def list_edges(fleet_id: Reader, trajectory_id: RowId, paging: Paging) -> Page[Edge]:
    """List a trajectory's edges.

    An edge is a stretch of road between junctions. They come in the order driven, each with its
    entry time and mean speed.
    """
    edges = frames.edges_of(provisional.matched(fleet_id, trajectory_id))
    return Page[Edge].model_validate(paging.by_position(lambda rows: records(edges[rows])))


@router.get("/stops")
def list_stops(
    fleet_id: Reader, paging: Paging, period: During, vehicle_id: str | None = None
) -> Page[Stop]:
    """List stops.

    A stop is the time between two of a vehicle's trips. They are ordered by vehicle, then by start
    time.
    """
    which = Filter(vehicle_id=vehicle_id, since=period.since, until=period.until)
    return Page[Stop].model_validate(
        paging.by_key(
            lambda after, limit: stops.listing(fleet_id, which, after, limit),
            vehicle_id=Name,
            end=datetime,
        )
    )
