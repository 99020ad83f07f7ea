"""The features of slices: their catalogue and their selection."""

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from app.api.jobs import STARTS_JOB, accepted
from app.api.paging import Page, Paging
from app.api.parameters import Admin, Reader
from app.services.behaviour import feature_selection
from app.services.behaviour.feature_selection import SelectionRequest
from odograph.feature_extraction import CATALOGUE

router = APIRouter(prefix="/v1", tags=["Behaviour models"])


class FeatureDefinition(BaseModel):
    name: str = Field(examples=["speed_hr14"])
    family: str = Field(examples=["Haralick"])
    unit: str
    doc: str = Field(examples=["Maximum correlation coefficient."])
    undefined: tuple[str, float] | None = Field(
        description="When it is mathematically undefined, and the value given then."
    )
    categorical: bool


@router.get("/features")
def list_features(_: Reader, paging: Paging) -> Page[FeatureDefinition]:
    """List the features.

    Gives the name, family, unit and definition of each feature of a slice.
    """
    return Page[FeatureDefinition].model_validate(
        paging.by_position(lambda rows: [feature._asdict() for feature in CATALOGUE[rows]])
    )


@router.post("/feature-selections", **STARTS_JOB)
def select_features(fleet_id: Admin, asked: SelectionRequest | None = None) -> Response:
    """Select features.

    Ranks the features on a sample of the fleet's slices, and searches for the best subset. To fit a
    model on that subset, send the result's `params` to `POST /v1/behaviour-models`.
    """
    return accepted(fleet_id, feature_selection.request(fleet_id, asked or SelectionRequest()))
