"""A driver's learned roads and places, and where each of them leads."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from app.api.paging import Page, Paging
from app.api.parameters import DRIVER, Admin, DriverId, Reader, RowId, Title, degrees
from app.api.schemas import FeatureCollection, LineString
from app.services.drivers import answers, locating
from app.services.drivers.models import Using
from odograph.destinations.locating import FARTHEST_M, NEAR_M

router = APIRouter(prefix="/v1", tags=["Destinations"])

Kind = Literal["road", "source", "destination"]
Chain = Literal["augmented", "plain"]
Most = Annotated[int, Query(ge=1, le=20, description="How many destinations to give.")]
Source = Annotated[
    int | None,
    Query(description="Where the trip began: the id of a source state, or a `place_id`."),
]
Heading = Annotated[
    float | None, Query(ge=-360, le=360, description="The direction of travel, in degrees.")
]


class State(BaseModel):
    id: int = Field(
        description="Stable until the model is refitted, after which it answers 410.",
        examples=[20000017],
    )
    kind: Kind
    lat: float
    lon: float
    heading: float | None = Field(description="Degrees clockwise from north. Null for a place.")
    visits: int
    dead_reckoning_share: float
    place_id: int | None
    name: str | None
    way_id: int | None = Field(description="The OSM way that it lies on, or that a place is near.")
    street: str | None
    distance_m: float | None = Field(None, description="From the position asked for.")


class Named(BaseModel):
    name: str | None = Field(
        description="The names that people gave the place, joined by ` / `, or else its street's.",
        examples=["Depot"],
    )
    named: bool = Field(description="Whether people gave it a name.")
    street: str | None = Field(description="The nearest with a name, within 150 m.")


class AtPlace(Named):
    place_id: int = Field(description="Permanent, among this driver's places.")


class Absorbed(AtPlace):
    id: int = Field(description="The destination state.")
    lat: float
    lon: float
    probability: float = Field(examples=[0.62])


class Answered(BaseModel):
    chain: Chain = Field(description="The chain that gave this answer.")
    fell_back: bool = Field(description="Whether the plain chain stood in for the augmented.")


class Absorption(Page[Absorbed], Answered):
    note: str | None


class AbsorptionThere(Absorption):
    state: State
    distance_m: float = Field(description="From the position or the way to the state.")


class LearnedRoute(Answered):
    probability: float = Field(
        description="The probability of passing through exactly these states."
    )
    log_probability: float
    states: list[int]
    geometry: LineString = Field(description="Along the fleet's roads, where it has any.")


class RouteToPlace(Absorbed):
    route: LearnedRoute


class Transition(BaseModel):
    from_state: int
    to_state: int
    trips: int
    probability: float = Field(description="The probability of this step on leaving `from_state`.")


class Chance(AtPlace):
    destination_state: int
    probability: float


class Likeliest(Chance):
    id: int = Field(description="The road state, whose position this is.")
    lat: float
    lon: float


class Step(BaseModel):
    time: datetime
    lat: float
    lon: float
    state: int
    chain: Chain
    destinations: list[Chance] = Field(
        description="The same destinations, in the same order, at every step."
    )


class Place(AtPlace):
    names: list[str] = Field(description="Given by people. Several, if a refit merged places.")
    lat: float
    lon: float
    arrivals: int
    departures: int
    last_arrival: datetime | None
    source_state: int | None
    destination_state: int | None


class PlaceChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Title | None = Field(description="Null removes the name.", examples=["Depot"])


@router.get(f"{DRIVER}/states")
def list_states(
    fleet_id: Reader,
    driver_id: DriverId,
    paging: Paging,
    kind: Kind | None = None,
    near: Annotated[str | None, Query(description="lat,lon", examples=["60.17,24.94"])] = None,
    heading: Heading = None,
) -> Page[State]:
    """List a driver's states.

    A state is a learned stretch of road, a source or a destination. With `near`, the nearest comes
    first. With `heading`, the states that face that way come first.
    """
    position = None if near is None else degrees("near", near, lat=90, lon=180)
    with Using(fleet_id, driver_id) as driver:
        found = answers.states(driver, kind, position, heading)
        return Page[State].model_validate(
            paging.by_position(lambda rows: answers.shaped_states(driver, found.iloc[rows]))
        )


@router.get(f"{DRIVER}/states/{{state_id}}/destinations")
def list_destinations(
    fleet_id: Reader,
    driver_id: DriverId,
    state_id: int,
    paging: Paging,
    source: Source = None,
    chain: Chain = "augmented",
) -> Absorption:
    """List the destinations of a state.

    Gives the absorption probabilities, highest first, which sum to 1 over all pages. Without
    `source`, the augmented chain weighs the sources by their visits to the state. If the source
    never reached the state, the plain chain answers and `fell_back` is true. A state from which no
    trip has arrived has no destinations.
    """
    with Using(fleet_id, driver_id) as driver:
        found = answers.absorption(driver, state_id, source, chain)
        page = paging.by_position(lambda rows: answers.destinations(driver, found, rows))
    return Absorption.model_validate(page | answers.how_answered(found, chain))


@router.get(f"{DRIVER}/destinations")
def list_destinations_from(
    fleet_id: Reader,
    driver_id: DriverId,
    paging: Paging,
    lat: Annotated[float | None, Query(ge=-90, le=90)] = None,
    lon: Annotated[float | None, Query(ge=-180, le=180)] = None,
    heading: Heading = None,
    way_id: Annotated[
        int | None, Query(ge=-(2**62), le=2**62, description="An OSM way, in place of a position.")
    ] = None,
    within_m: Annotated[
        float, Query(ge=1, le=FARTHEST_M, description="How far off the state may be.")
    ] = NEAR_M,
    source: Source = None,
    chain: Chain = "augmented",
) -> AbsorptionThere:
    """List the destinations from a position or a way.

    Finds the driver's road state there, and gives it with its absorption probabilities. With
    `heading`, the state must face within 60 degrees of it. On a way, it is the most visited state.
    The reply is 404 if no state is near.
    """
    with Using(fleet_id, driver_id) as driver:
        state = locating.road_state(driver, lat, lon, way_id, heading, within_m)
        found = answers.absorption(driver, state["id"], source, chain)
        page = paging.by_position(lambda rows: answers.destinations(driver, found, rows))
    there = {"state": state, "distance_m": state["distance_m"]}
    return AbsorptionThere.model_validate(page | answers.how_answered(found, chain) | there)


@router.get(f"{DRIVER}/states/{{state_id}}/routes")
def list_routes_to_destinations(
    fleet_id: Reader,
    driver_id: DriverId,
    state_id: int,
    paging: Paging,
    source: Source = None,
    chain: Chain = "augmented",
    most: Most = 5,
) -> Page[RouteToPlace]:
    """List routes from a state.

    Gives the `most` likeliest destinations, each with the likeliest route to it.
    """
    with Using(fleet_id, driver_id) as driver:
        found = answers.likeliest_routes(driver, state_id, source, chain, most)
    return Page[RouteToPlace].model_validate(paging.by_position(found.__getitem__))


@router.get(f"{DRIVER}/routes")
def get_likeliest_route(
    fleet_id: Reader,
    driver_id: DriverId,
    from_state: int,
    to_state: int,
    source: Source = None,
    chain: Chain = "augmented",
) -> LearnedRoute:
    """Get the likeliest route between two states.

    The reply gives the states on the way, the geometry and the route's probability.
    """
    with Using(fleet_id, driver_id) as driver:
        return LearnedRoute.model_validate(
            answers.route(driver, from_state, to_state, source, chain)
        )


@router.get(f"{DRIVER}/network")
def get_learned_network(
    fleet_id: Reader, driver_id: DriverId, source: Source = None
) -> FeatureCollection[LineString, Transition]:
    """Get a driver's learned road network.

    Gives the plain chain's transitions as GeoJSON or, with `source`, the augmented chain's under
    that source.
    """
    with Using(fleet_id, driver_id) as driver:
        return FeatureCollection[LineString, Transition].model_validate(
            answers.network(driver, source)
        )


@router.get(f"{DRIVER}/likeliest-destinations")
def list_likeliest_destinations(
    fleet_id: Reader,
    driver_id: DriverId,
    paging: Paging,
    source: Source = None,
    chain: Chain = "augmented",
) -> Page[Likeliest]:
    """List each road state's likeliest destination.

    This is the paper's figure 6. With `source`, only the states reached from that source are
    listed.
    """
    with Using(fleet_id, driver_id) as driver:
        found = answers.likeliest_destinations(driver, source, chain)
        return Page[Likeliest].model_validate(
            paging.by_position(lambda rows: answers.shaped(driver, found.iloc[rows]))
        )


@router.get("/trajectories/{trajectory_id}/destinations")
def list_destinations_along(
    fleet_id: Reader,
    trajectory_id: RowId,
    paging: Paging,
    chain: Chain = "augmented",
    most: Most = 5,
) -> Page[Step]:
    """List destinations along a trajectory.

    Gives the absorption probabilities at each state that the trip entered, as in the paper's figure
    3. The model has learned this trip too, so this is not a forecast.
    """
    return Page[Step].model_validate(
        paging.by_position(lambda rows: answers.along(fleet_id, trajectory_id, chain, most, rows))
    )


@router.get(f"{DRIVER}/places")
def list_places(fleet_id: Reader, driver_id: DriverId, paging: Paging) -> Page[Place]:
    """List a driver's places.

    A place is where trips began or arrived. The one with most arrivals comes first.
    """
    with Using(fleet_id, driver_id) as driver:
        found = driver.model.places()
        return Page[Place].model_validate(
            paging.by_position(lambda rows: answers.shaped_places(driver, found.iloc[rows]))
        )


@router.get(f"{DRIVER}/places/{{place_id}}")
def get_place(fleet_id: Reader, driver_id: DriverId, place_id: RowId) -> Place:
    """Get a place.

    The reply gives its name, position, visits and states.
    """
    with Using(fleet_id, driver_id) as driver:
        return Place.model_validate(answers.place(driver, place_id))


@router.patch(f"{DRIVER}/places/{{place_id}}")
def name_place(fleet_id: Admin, driver_id: DriverId, place_id: RowId, change: PlaceChange) -> Place:
    """Name a place.

    The name is stored by position, so it survives a refit of the driver's model. It replaces all
    the names that the place has.
    """
    return Place.model_validate(answers.name_place(fleet_id, driver_id, place_id, change.name))
