"""Topics over drivers' signals: each driver's own, and those that the fleet shares."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.api.paging import Page, Paging
from app.api.parameters import DRIVER, DriverId, Name, Reader, RowId
from app.api.schemas import FeatureCollection, Point
from app.services.topics import reading

router = APIRouter(prefix="/v1", tags=["Topics"])

_VALUES = [{"speed_kmh": 53.1, "time_of_day_h": 7.2}]
_TOPICS = f"{DRIVER}/topics"


class SignalBin(BaseModel):
    """An open end is null. A bin of the time of day may run past midnight."""

    low: float | None
    centre: float
    high: float | None


class Signal(BaseModel):
    name: str = Field(examples=["speed_kmh"])
    bins: list[SignalBin]


class Topic(BaseModel):
    """Largest first. One with a share of 0 stands for all topics not yet seen."""

    id: int = Field(description="Its position. A new fit numbers the topics afresh.")
    share: float = Field(description="Of the fixes.", examples=[0.08])
    likeliest: dict[str, float | None] = Field(description="Bin centres.", examples=_VALUES)
    marginals: dict[str, list[float]] = Field(description="For each signal, over its bins.")
    probabilities: list[float] = Field(description="Of each word. The last signal runs fastest.")


class TopicPage(Page[Topic]):
    signals: list[Signal]
    fitted_at: datetime | None
    reason: str | None = Field(description="Why there are no topics, if there are none.")


class FleetTopics(TopicPage):
    model_id: UUID | None


class HeldOutScore(BaseModel):
    """Mean log probability in nats a word. Higher is better."""

    hdp: float = Field(examples=[-2.66])
    independent: float = Field(description="Each road state by itself.", examples=[-2.81])
    words: int
    equation_1: float | None = Field(
        description="By the paper's equation 1, which overstates the fit."
    )


class TopicEvaluation(BaseModel):
    held_out_words: HeldOutScore | None = Field(None, description="The paper's measure.")
    later_trips: HeldOutScore | None = Field(None, description="The last fifth of the trips.")
    reason: str | None = Field(description="Why a measure is null.")


class DriverTopics(TopicPage):
    refit_pending: bool = Field(description="Always false, since the call itself refits them.")
    trips: int
    fixes: int = Field(description="Those in a road state, with every signal.")
    road_states: int
    evaluation: TopicEvaluation | None


class TopicMixture(BaseModel):
    state: int = Field(description="A road state's id.")
    proportions: list[float] = Field(description="By topic id.", examples=[[0.9, 0.08, 0.02]])


class TopicMapState(BaseModel):
    state: int
    fixes: int
    visits: int = Field(description="Trips through it.")
    topic: int = Field(description="The likeliest.")
    modelled: dict[str, float] = Field(description="Likeliest bins' centres.", examples=_VALUES)
    empirical: dict[str, float] = Field(description="Commonest bins' centres.", examples=_VALUES)
    forecast_speed_kmh: float | None = Field(None, description="The mean at `hour`, if given.")


class TopicProfile(BaseModel):
    driver_id: str = Field(examples=["van-7"])
    model_id: UUID = Field(description="Of the fleet's topics.")
    shares: list[float] = Field(description="Of the driver's fixes, by the fleet's topic id.")


class SimilarDriver(TopicProfile):
    distance: float = Field(description="Hellinger: 0 for equal shares, 1 for none in common.")


@router.get(_TOPICS)
def list_driver_topics(fleet_id: Reader, driver_id: DriverId, paging: Paging) -> DriverTopics:
    """List a driver's topics.

    A topic is a recurring driving situation. From 20 trips on, the reply also says how well the
    topics predict. They are fitted during the first call, and the first after the trips change.
    """
    topics = reading.of_driver(fleet_id, driver_id)
    return DriverTopics.model_validate(
        paging.by_position(lambda rows: reading.topics_of(topics.model, rows)) | topics.summary()
    )


@router.get(f"{_TOPICS}/mixtures")
def list_topic_mixtures(
    fleet_id: Reader, driver_id: DriverId, paging: Paging
) -> Page[TopicMixture]:
    """List topic mixtures.

    Gives each road state's mixture of the driver's topics.
    """
    return Page[TopicMixture].model_validate(
        paging.by_position(reading.of_driver(fleet_id, driver_id).mixtures)
    )


@router.get(f"{_TOPICS}/mixtures/{{state_id}}")
def get_topic_mixture(fleet_id: Reader, driver_id: DriverId, state_id: RowId) -> TopicMixture:
    """Get one state's topic mixture.

    The proportions are ordered by topic id.
    """
    return TopicMixture.model_validate(reading.of_driver(fleet_id, driver_id).mixture(state_id))


@router.get(f"{_TOPICS}/map")
def get_topic_map(
    fleet_id: Reader,
    driver_id: DriverId,
    hour: Annotated[float | None, Query(ge=0, lt=24, description="Local time of day.")] = None,
) -> FeatureCollection[Point, TopicMapState]:
    """Get a driver's topic map.

    Gives each road state's likeliest topic, speed and time of day as GeoJSON, as in the paper's
    figures 5 and 7. With `hour`, it adds the speed to expect then.
    """
    return FeatureCollection[Point, TopicMapState].model_validate(
        {"features": reading.of_driver(fleet_id, driver_id).features(hour)}
    )


@router.get(f"{_TOPICS}/similar")
def list_similar_drivers(
    fleet_id: Reader, driver_id: DriverId, paging: Paging
) -> Page[SimilarDriver]:
    """List similar drivers.

    The other drivers come nearest first, by their shares of the fleet's topics.
    """
    return Page[SimilarDriver].model_validate(
        paging.by_position(lambda rows: reading.similar(fleet_id, driver_id, rows))
    )


@router.get("/topics")
def list_fleet_topics(fleet_id: Reader, paging: Paging) -> FleetTopics:
    """List the fleet's topics.

    All drivers share these topics, and are compared through them. If they are out of date, this
    call, like the profiles and similar drivers, starts a job and waits for it. After 50 s it gives
    409, and the job carries on.
    """
    model, summary = reading.of_fleet(fleet_id)
    return FleetTopics.model_validate(
        paging.by_position(lambda rows: reading.topics_of(model, rows)) | summary
    )


@router.get("/topics/profiles")
def list_topic_profiles(fleet_id: Reader, paging: Paging) -> Page[TopicProfile]:
    """List drivers' topic profiles.

    A profile is the share of a driver's fixes in each of the fleet's topics.
    """
    return Page[TopicProfile].model_validate(
        paging.by_key(lambda after, limit: reading.profiles(fleet_id, after, limit), driver_id=Name)
    )
