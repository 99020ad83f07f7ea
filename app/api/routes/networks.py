"""Road networks, and matching one trip on them."""

from typing import Annotated, Literal, Self
from uuid import UUID

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from app.api.bodies import Body, file_or
from app.api.jobs import STARTS_JOB, accepted
from app.api.paging import Number, Page, Paging
from app.api.parameters import Admin, During, Name, Reader, Within
from app.api.routes.trajectories import Edge, MatchedFix, Route
from app.api.schemas import MOST_FIXES, Feature, Fix, MultiLineString
from app.services.intake.results import Missing
from app.services.networks import areas, catalogue, coverage, one_trip, updating
from app.services.networks.updating import Network
from app.services.scoring import attention
from odograph.fixes import VehicleType
from odograph.road_checks import Reason

router = APIRouter(prefix="/v1", tags=["Roads"])

Longitude = Annotated[float, Field(ge=-180, le=180)]
Latitude = Annotated[float, Field(ge=-90, le=90)]


class RoadsToFetch(BaseModel):
    """Roads to download from OpenStreetMap's servers, which learn the area. Give one field."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [
                {"missing": True},
                {"place": "Porto, Portugal"},
                {"bbox": [-8.7, 41.1, -8.5, 41.2]},
            ]
        },
    )

    missing: Literal[True] | None = Field(None, description="Wherever trajectories lack roads.")
    place: Name | None = None
    bbox: tuple[Longitude, Latitude, Longitude, Latitude] | None = Field(
        None, description="West, south, east, north."
    )

    @model_validator(mode="after")
    def _one_area(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError("give one of missing, place and bbox, or send a file")
        if self.bbox and (self.bbox[1] >= self.bbox[3] or not areas.of_bbox(*self.bbox).area):
            raise ValueError("bbox must be west, south, east, north, with some area")
        return self


class Way(BaseModel):
    """Forward is the order of the coordinates. Limits are for cars, without conditional ones."""

    way_id: int
    name: str | None
    road_class: str = Field(examples=["residential"])
    access: Literal["open", "restricted", "closed"]
    forward: bool = Field(description="Whether it may be driven forward.")
    backward: bool
    link: bool
    roundabout: bool
    tunnel: bool
    bridge: bool
    forward_limit_kmh: float | None = Field(description="Null if unknown, or if there is none.")
    forward_limit_source: str = Field(examples=["legal_default"])
    backward_limit_kmh: float | None
    backward_limit_source: str


class WayFeature(Feature[MultiLineString, Way]):
    id: int


class TripToMatch(BaseModel):
    trip_id: Name = "trip"
    vehicle_type: VehicleType | None = Field(None, description="Picks the speed limits.")
    fixes: list[Fix] = Field(min_length=1, max_length=MOST_FIXES)


class Match(BaseModel):
    network_id: UUID | None
    distance_m: float
    matched_share: float
    route: Route
    fixes: list[MatchedFix] = Field(description="In order of time.")
    fixes_set_aside: int = Field(description="Repeats, position jumps and the like.")
    edges: list[Edge]
    missing: list[Missing]


@router.post(
    "/networks",
    **STARTS_JOB,
    openapi_extra=file_or(
        RoadsToFetch, "An .osm.pbf, .osm, .osm.gz or .osm.bz2 extract, or GraphML."
    ),
)
def add_network(fleet_id: Admin, sent: Body) -> Response:
    """Add a road network.

    Upload an extract, or name an area to download from OpenStreetMap's servers. The trajectories
    that the new roads cover are matched again.
    """
    if sent.name:
        return accepted(fleet_id, updating.upload(fleet_id, sent.name, sent.content))
    wanted = sent.parsed(RoadsToFetch).model_dump(exclude_none=True)
    return accepted(fleet_id, updating.fetch(fleet_id, wanted))


@router.get("/networks")
def list_networks(fleet_id: Reader, paging: Paging) -> Page[Network]:
    """List road networks.

    The newest comes first. Each gives its source, size, bounding box and share of ways with a known
    speed limit.
    """
    return Page[Network].model_validate(
        paging.by_key(lambda after, n: catalogue.listing(fleet_id, after, n), serial=Number)
    )


@router.get("/networks/{network_id}")
def get_network(fleet_id: Reader, network_id: UUID) -> Network:
    """Get a road network.

    The reply gives its source, size, bounding box and share of ways with a known speed limit.
    """
    return Network.model_validate(catalogue.get(fleet_id, network_id))


@router.delete("/networks/{network_id}", **STARTS_JOB)
def delete_network(fleet_id: Admin, network_id: UUID) -> Response:
    """Delete a road network.

    The trajectories that it covered are matched again on the remaining networks.
    """
    return accepted(fleet_id, updating.remove(fleet_id, network_id))


@router.get("/networks/{network_id}/ways")
def list_ways(
    fleet_id: Reader,
    network_id: UUID,
    paging: Paging,
    box: Within,
    way_id: Annotated[int | None, Query(ge=-(2**63), lt=2**63)] = None,
) -> Page[WayFeature]:
    """List a network's ways.

    Each is a GeoJSON feature with its name, rules and speed limits. A way that the extract clips
    may come in several pieces.
    """
    within = areas.of_bbox(*box) if box else None
    return Page[WayFeature].model_validate(
        paging.by_key(
            lambda after, n: catalogue.way_features(fleet_id, network_id, within, way_id, after, n),
            id=Annotated[int, Field(ge=0, lt=2**31)],
        )
    )


@router.get("/roads/coverage")
def get_road_coverage(fleet_id: Reader) -> coverage.Coverage:
    """Count the trips that have no roads.

    They have no routes or speed limits, whatever networks the fleet has elsewhere.
    """
    return coverage.get(fleet_id)


@router.get("/roads/attention")
def list_roads_to_check(
    fleet_id: Reader,
    period: During,
    reason: Reason = "mostly_speeding",
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
) -> attention.Attention:
    """List the streets that need a look.

    With `mostly_speeding`, most of their drivers speed, so the limit may be wrong. With `no_limit`,
    they are much driven and have no limit or only an inferred one. The period's latest 2,000 trips
    are looked at, up to 20,000 km. A street leaves the lists once its limit is corrected.
    """
    return attention.streets(fleet_id, reason, period, limit)


@router.post("/match")
def match_trip(fleet_id: Reader, trip: TripToMatch) -> Match:
    """Match one trip.

    Matches the fixes to the fleet's roads and replies at once, without a job. Nothing is stored.
    """
    fixes = [vars(fix) for fix in trip.fixes]
    return Match.model_validate(
        one_trip.match_trip(fleet_id, fixes, trip.trip_id, trip.vehicle_type)
    )
