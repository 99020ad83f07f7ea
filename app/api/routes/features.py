"""The features of slices: their catalogue, their export, and their selection."""

from enum import StrEnum
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from app.api.jobs import STARTS_JOB, accepted
from app.api.paging import Page, Paging
from app.api.parameters import Admin, Reader, Which
from app.services.behaviour import feature_selection
from app.services.behaviour.feature_selection import SelectionRequest
from app.services.table_formats import FORMATS, FormatName
from app.services.trips import export
from odograph.behaviour.words import LABELS
from odograph.feature_extraction import CATALOGUE

router = APIRouter(prefix="/v1", tags=["Behaviour"])

Label = StrEnum("Label", {label: label for label in LABELS})  # type: ignore[misc]
_FILE = {"schema": {"type": "string", "format": "binary"}}
_GEO = {FORMATS["geojson"].media_type: {"schema": {"type": "object", "title": "FeatureCollection"}}}
EXPORTS: dict[int | str, dict[str, Any]] = {
    200: {"content": {each.media_type: _FILE for each in FORMATS.values()} | _GEO}
}


class FeatureDefinition(BaseModel):
    name: str = Field(examples=["speed_hr14"])
    family: str = Field(examples=["Haralick"])
    unit: str
    doc: str = Field(examples=["Maximum correlation coefficient."])
    undefined: tuple[str, float] | None = Field(description="A case with no value, and its value.")
    categorical: bool


@router.get("/features", response_model=Page[FeatureDefinition])
def list_features(_: Reader, paging: Paging) -> Any:
    return paging.by_position(lambda rows: [feature._asdict() for feature in CATALOGUE[rows]])


@router.get(
    "/slices/export",
    response_class=StreamingResponse,
    responses=EXPORTS,
)
def export_slices(
    fleet_id: Reader,
    which: Which,
    format: FormatName = "csv",
    label: Annotated[list[Label] | None, Query(description="Repeat for any of several.")] = None,
    abnormal: bool | None = None,
    speeding: bool | None = None,
) -> Response:
    """Slices with labels, weather, GPS quality and all 138 features, as one streamed file.

    A slice counts if it overlaps the period and its middle is in the box.
    """
    parts = export.parts(fleet_id, export.Wanted(which, label or (), abnormal, speeding), format)
    attachment = {"Content-Disposition": f'attachment; filename="slices.{format}"'}
    return StreamingResponse(parts, headers=attachment, media_type=FORMATS[format].media_type)


@router.post("/feature-selections", **STARTS_JOB)
def select_features(fleet_id: Admin, asked: SelectionRequest | None = None) -> Response:
    """Rank the features on a sample of the fleet's slices, and search for the best subset."""
    return accepted(fleet_id, feature_selection.request(fleet_id, asked or SelectionRequest()))
