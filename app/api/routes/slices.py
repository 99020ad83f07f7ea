"""Slices of driving."""

from datetime import datetime
from typing import Annotated, Any, Literal
from uuid import UUID

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.api.paging import Page, Paging
from app.api.parameters import Reader, RowId
from app.services.trips import slices
from odograph.behaviour import LABELS, MEASURES, OBSTACLES

router = APIRouter(prefix="/v1", tags=["Behaviour"])

Label: Any = Literal[LABELS]
Measure: Any = Literal[MEASURES]
Obstacle: Any = Literal[OBSTACLES[1:]]


class Slice(BaseModel):
    """Labels are null only while its upload's job is running."""

    slice: int = Field(description="Its number within the trajectory.")
    start: datetime
    end: datetime
    lat: float = Field(description="At its middle, as are the heading and the road.")
    lon: float
    heading_deg: float | None
    label: Label | None = Field(description="A word that means the same under every model.")
    previous_label: Label | None = Field(description="That of the slice before it.")
    tsl1: int | None = Field(description="Its cluster at the first level. The model names each.")
    tsl2: int | None
    tsl3: int | None
    speeding: bool | None = Field(description="Null where the limit is unknown.")
    abnormal: bool | None = Field(description="False says nothing of what is `not_measurable`.")
    anomaly_score: float | None = Field(
        description="0 is usual or gentler; 1 or more is abnormal. Null if nothing was measurable."
    )
    reasons: list[str] | None = Field(examples=[["38 km/h over the limit for 20 s"]])
    not_measurable: dict[Measure, Obstacle] | None = Field(examples=[{"braking": "too_sparse"}])
    mean_speed_kmh: float
    speed_limit_kmh: float | None = Field(
        description="The limit that explains `speeding`: if that is true, the one most exceeded. "
        "Null if unknown, or if the road has none (`speeding` is then false)."
    )
    road_class: str | None = Field(examples=["residential"])
    weight_s: float = Field(description="Its time that no earlier slice covers.")
    distance_m: float = Field(description="Driven in that time.")
    interval_s: float = Field(description="Between its fixes.")
    speed_source: Literal["positions", "device"]
    precipitation_mm: float | None = Field(description="This and the next three: uploaded weather.")
    temperature_c: float | None
    wind_speed_mps: float | None
    wind_direction_deg: float | None
    model_id: UUID | None
    provisional: bool = Field(description="Its trip is still open, so it may yet change.")
    features: dict[str, float] | None = Field(None, description="With `features=true`.")


@router.get("/trajectories/{trajectory_id}/slices", response_model=Page[Slice])
def list_slices(
    fleet_id: Reader,
    trajectory_id: RowId,
    paging: Paging,
    features: bool = False,
    reasons_in: Annotated[Literal["km/h", "mph"], Query(description="For `reasons`.")] = "km/h",
) -> Any:
    """Each with its behaviour label, in time order."""
    return paging.by_position(
        lambda rows: slices.listing(fleet_id, trajectory_id, rows, features, reasons_in)
    )
