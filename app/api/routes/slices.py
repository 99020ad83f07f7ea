"""Slices of driving."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal
from uuid import UUID

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field, create_model

from app.api.downloads import TABLES, Bom, gives_file, table_file
from app.api.fields import COMMAS, SEVERAL, Fields
from app.api.paging import Number, Page, Paging
from app.api.parameters import Reader, RowId, Which
from app.services.slices import export, listing, selection
from app.services.table_formats import FormatName, check_chosen
from odograph.behaviour import LABELS, MEASURES, OBSTACLES
from odograph.feature_extraction import FEATURE_NAMES

router = APIRouter(prefix="/v1", tags=["Behaviour"])

Label: Any = Literal[LABELS]
Measure: Any = Literal[MEASURES]
Obstacle: Any = Literal[OBSTACLES[1:]]
SpeedUnit = Annotated[Literal["km/h", "mph"], Query(description="The speed unit of `reasons`.")]


class Slice(BaseModel):
    """Up to 32 s of driving. Its labels are null only while its upload's job is running."""

    slice: int = Field(description="Its number within the trajectory.")
    start: datetime
    end: datetime
    lat: float = Field(description="The position, heading and road are those of its middle.")
    lon: float
    heading_deg: float | None
    label: Label | None = Field(description="A word that means the same under every model.")
    previous_label: Label | None = Field(description="That of the slice before it.")
    tsl1: int | None = Field(description="Its cluster at the first level. The model names each.")
    tsl2: int | None
    tsl3: int | None
    speeding: bool | None = Field(description="Null where the limit is unknown.")
    abnormal: bool | None = Field(
        description="Whether it holds an event, or was far faster than is usual there. It leaves "
        "out whatever is `not_measurable`, and is null if that is everything."
    )
    anomaly_score: float | None = Field(
        description="Its highest measure over that measure's threshold: 1 or more is abnormal."
    )
    reasons: list[str] | None = Field(examples=[["up to 38 km/h over the limit for 20 s"]])
    not_measurable: dict[Measure, Obstacle] | None = Field(examples=[{"braking": "too_sparse"}])
    mean_speed_kmh: float
    speed_limit_kmh: float | None = Field(
        description="The limit that explains `speeding`: if that is true, the one most exceeded. "
        "Null if unknown, or if the road has none (`speeding` is then false)."
    )
    road_class: str | None = Field(examples=["residential"])
    weight_s: float = Field(description="Its duration, less the overlap with earlier slices.")
    distance_m: float = Field(description="The distance driven in `weight_s`.")
    interval_s: float = Field(description="The median time between its fixes.")
    speed_source: Literal["positions", "device"]
    precipitation_mm: float | None = Field(description="This and the next three: uploaded weather.")
    temperature_c: float | None
    wind_speed_mps: float | None
    wind_direction_deg: float | None
    model_id: UUID | None
    provisional: bool = Field(description="Its trip is still open, so it may yet change.")
    features: dict[str, float] | None = Field(None, description="With `features=true`.")


_OPTIONAL: dict[str, Any] = {
    name: (field.annotation, Field(None, description=field.description))
    for name, field in Slice.model_fields.items()
}
_OF_FLEET: dict[str, Any] = {
    "trajectory_id": (int, None),
    **dict.fromkeys(("trip_id", "vehicle_id", "driver_id"), (str, None)),
    **{name: field for name, field in _OPTIONAL.items() if name != "provisional"},
}
PartOfSlice: Any = create_model(
    "PartOfSlice", __doc__="A slice with only the `fields` asked for.", **_OPTIONAL
)
FleetSlice: Any = create_model(
    "FleetSlice", __doc__="A slice with its trip. It has only the `fields` asked for.", **_OF_FLEET
)


def _features_among(fields: list[str], model: type[BaseModel]) -> Sequence[str]:
    check_chosen(fields, [*model.model_fields, *FEATURE_NAMES])
    return FEATURE_NAMES if "features" in fields else [n for n in fields if n in FEATURE_NAMES]


def _with_only(fields: Iterable[str], page: dict[str, Any]) -> dict[str, Any]:
    shown = {*fields, "features"}
    return page | {"items": [{n: item[n] for n in shown if n in item} for item in page["items"]]}


@router.get("/trajectories/{trajectory_id}/slices", response_model_exclude_unset=True)
def list_slices(
    fleet_id: Reader,
    trajectory_id: RowId,
    paging: Paging,
    fields: Fields,
    features: bool = False,
    reasons_in: SpeedUnit = "km/h",
) -> Page[Slice] | Page[PartOfSlice]:
    """List a trajectory's slices.

    Each slice has its behaviour label, and they come in time order. `features=true` adds all 138
    features, and `fields` may name some of them.
    """
    named = _features_among(fields, Slice)
    page = paging.by_position(
        partial(
            listing.listing,
            fleet_id,
            trajectory_id,
            FEATURE_NAMES if features else named,
            reasons_in,
        )
    )
    if fields:
        return Page[PartOfSlice].model_validate(_with_only(fields, page))
    items = [{"features": None} | item for item in page["items"]]
    return Page[Slice].model_validate(page | {"items": items})


async def _wanted(
    which: Which,
    label: Annotated[
        list[Label] | None, COMMAS, Query(description=f"Any of these. {SEVERAL}")
    ] = None,
    abnormal: bool | None = None,
    speeding: bool | None = None,
) -> selection.Wanted:
    return selection.Wanted(which, label or (), abnormal, speeding)


Wanted = Annotated[selection.Wanted, Depends(_wanted)]


@router.get("/slices", response_model_exclude_unset=True)
def list_fleet_slices(
    fleet_id: Reader, wanted: Wanted, paging: Paging, fields: Fields, reasons_in: SpeedUnit = "km/h"
) -> Page[FleetSlice]:
    """List the fleet's slices.

    A slice is included if it overlaps the period and its middle lies in the box. They come trip by
    trip, in order of start. `fields` may also name features, or `features` for all 138.
    """
    features = _features_among(fields, FleetSlice)
    page = paging.by_key(
        partial(listing.of_fleet, fleet_id, wanted, features, reasons_in),
        trip_start=datetime,
        trajectory_id=Number,
        slice=Number,
    )
    return Page[FleetSlice].model_validate(_with_only(fields or FleetSlice.model_fields, page))


@router.get("/slices/export", **gives_file(*TABLES))
def export_slices(
    fleet_id: Reader, wanted: Wanted, fields: Fields, format: FormatName = "csv", bom: Bom = False
) -> Response:
    """Export slices.

    Streams slices with their labels, weather, GPS quality and all 138 features as one file. A slice
    is included if it overlaps the period and its middle lies in the box. The CSV is safe to open in
    a spreadsheet.
    """
    tables = export.tables(fleet_id, wanted, fields)
    return table_file("slices", format, export.schema(), tables, fields, bom)
