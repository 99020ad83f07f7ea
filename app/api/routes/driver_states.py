"""A driver's learned roads and places, and where each of them leads."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from app.api.paging import Page, Paging
from app.api.parameters import DRIVER, Admin, DriverId, Name, Reader, RowId, degrees
from app.api.schemas import FeatureCollection, LineString
from app.services.drivers import answers
from app.services.drivers.models import Using

router = APIRouter(prefix="/v1", tags=["Destinations"])

Kind = Literal["road", "source", "destination"]
Chain = Literal["augmented", "plain"]
Most = Annotated[int, Query(ge=1, le=20, description="How many destinations to give.")]
Source = Annotated[
    int | None, Query(description="The id of the source state where the trip began.")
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
    distance_m: float | None = Field(None, description="From `near`.")


class AtPlace(BaseModel):
    place_id: int = Field(description="Permanent, among this driver's places.")
    name: str | None = Field(examples=["Depot"])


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


class LearnedRoute(Answered):
    probability: float = Field(
        description="The probability of passing through exactly these states."
    )
    log_probability: float
    states: list[int]
    geometry: LineString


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
    lat: float
    lon: float
    arrivals: int
    departures: int
    last_arrival: datetime | None
    source_state: int | None
    destination_state: int | None


class PlaceChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name | None = Field(description="Null removes the name.", examples=["Depot"])


@router.get(f"{DRIVER}/states", response_model=Page[State])
def list_states(
    fleet_id: Reader,
    driver_id: DriverId,
    paging: Paging,
    kind: Kind | None = None,
    near: Annotated[str | None, Query(description="lat,lon", examples=["60.17,24.94"])] = None,
    heading: Annotated[
        float | None, Query(ge=-360, le=360, description="The direction of travel, in degrees.")
    ] = None,
) -> Any:
    """List a driver's states.

    A state is a learned stretch of road, a source or a destination. With `near`, the nearest comes
    first. With `heading`, the states that face that way come first.
    """
    position = None if near is None else degrees("near", near, lat=90, lon=180)
    with Using(fleet_id, driver_id) as driver:
        found = answers.states(driver, kind, position, heading)
        return paging.by_position(lambda rows: answers.shaped(driver, found.iloc[rows]))


@router.get(f"{DRIVER}/states/{{state_id}}/destinations", response_model=Absorption)
def list_destinations(
    fleet_id: Reader,
    driver_id: DriverId,
    state_id: int,
    paging: Paging,
    source: Source = None,
    chain: Chain = "augmented",
) -> Any:
    """List the destinations of a state.

    Gives the absorption probabilities, highest first, which sum to 1 over all pages. Without
    `source`, the augmented chain weighs the sources by their visits to the state. If the source
    never reached the state, the plain chain answers and `fell_back` is true. A state from which no
    trip has arrived has no destinations.
    """
    with Using(fleet_id, driver_id) as driver:
        found = answers.absorption(driver, state_id, source, chain)
        page = paging.by_position(lambda rows: answers.destinations(driver, found, rows))
    return page | answers.how_answered(found, chain)


@router.get(f"{DRIVER}/states/{{state_id}}/routes", response_model=Page[RouteToPlace])
def list_routes_to_destinations(
    fleet_id: Reader,
    driver_id: DriverId,
    state_id: int,
    paging: Paging,
    source: Source = None,
    chain: Chain = "augmented",
    most: Most = 5,
) -> Any:
    """List routes from a state.

    Gives the `most` likeliest destinations, each with the likeliest route to it.
    """
    with Using(fleet_id, driver_id) as driver:
        found = answers.likeliest_routes(driver, state_id, source, chain, most)
    return paging.by_position(found.__getitem__)


@router.get(f"{DRIVER}/routes", response_model=LearnedRoute)
def get_likeliest_route(
    fleet_id: Reader,
    driver_id: DriverId,
    from_state: int,
    to_state: int,
    source: Source = None,
    chain: Chain = "augmented",
) -> Any:
    """Get the likeliest route between two states.

    The reply gives the states on the way, the geometry and the route's probability.
    """
    with Using(fleet_id, driver_id) as driver:
        return answers.route(driver, from_state, to_state, source, chain)


@router.get(f"{DRIVER}/network", response_model=FeatureCollection[LineString, Transition])
def get_learned_network(fleet_id: Reader, driver_id: DriverId, source: Source = None) -> Any:
    """Get a driver's learned road network.

    Gives the plain chain's transitions as GeoJSON or, with `source`, the augmented chain's under
    that source.
    """
    with Using(fleet_id, driver_id) as driver:
        return answers.network(driver, source)


@router.get(f"{DRIVER}/likeliest-destinations", response_model=Page[Likeliest])
def list_likeliest_destinations(
    fleet_id: Reader,
    driver_id: DriverId,
    paging: Paging,
    source: Source = None,
    chain: Chain = "augmented",
) -> Any:
    """List each road state's likeliest destination.

    This is the paper's figure 6. With `source`, only the states reached from that source are
    listed.
    """
    with Using(fleet_id, driver_id) as driver:
        found = answers.likeliest_destinations(driver, source, chain)
        return paging.by_position(lambda rows: answers.shaped(driver, found.iloc[rows]))


@router.get("/trajectories/{trajectory_id}/destinations", response_model=Page[Step])
def list_destinations_along(
    fleet_id: Reader,
    trajectory_id: RowId,
    paging: Paging,
    chain: Chain = "augmented",
    most: Most = 5,
) -> Any:
    """List destinations along a trajectory.

    Gives the absorption probabilities at each state that the trip entered, as in the paper's figure
    3. The model has learned this trip too, so this is not a forecast.
    """
    return paging.by_position(
        lambda rows: answers.along(fleet_id, trajectory_id, chain, most, rows)
    )


@router.get(f"{DRIVER}/places", response_model=Page[Place])
def list_places(fleet_id: Reader, driver_id: DriverId, paging: Paging) -> Any:
    """List a driver's places.

    A place is where trips began or arrived. The one with most arrivals comes first.
    """
    with Using(fleet_id, driver_id) as driver:
        found = driver.model.places()
        return paging.by_position(lambda rows: answers.shaped(driver, found.iloc[rows]))


@router.get(f"{DRIVER}/places/{{place_id}}", response_model=Place)
def get_place(fleet_id: Reader, driver_id: DriverId, place_id: RowId) -> Any:
    """Get a place.

    The reply gives its name, position, visits and states.
    """
    with Using(fleet_id, driver_id) as driver:
        return answers.place(driver, place_id)


@router.patch(f"{DRIVER}/places/{{place_id}}", response_model=Place)
def name_place(fleet_id: Admin, driver_id: DriverId, place_id: RowId, change: PlaceChange) -> Any:
    """Name a place.

    The name is stored by position, so it survives a refit of the driver's model.
    """
    return answers.name_place(fleet_id, driver_id, place_id, change.name)
