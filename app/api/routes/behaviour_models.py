"""The models that label slices."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from app.api.downloads import gives_file
from app.api.jobs import STARTS_JOB, accepted
from app.api.paging import Page, Paging
from app.api.parameters import Admin, Reader
from app.services.behaviour import activation, models, reports
from app.services.behaviour.activation import FitRequest
from odograph.behaviour import BehaviourParams
from odograph.behaviour.findings import Comparison, Report

router = APIRouter(prefix="/v1/behaviour-models", tags=["Behaviour models"])

PNG = "image/png"
Plot = Literal["clusters", "silhouettes", "features", "slices", "transitions"]


class BehaviourModel(BaseModel):
    id: UUID
    created_at: datetime
    active: bool = Field(description="Whether it labels the fleet's slices.")
    pinned: bool = Field(description="Whether it stays active whatever changes.")
    automatic: bool = Field(description="False if a user asked for it.")
    slices_used: int
    clusters: dict[str, list[str]] = Field(
        description="For each level, the name of cluster 0, 1 and so on.",
        examples=[{"tsl1": ["standing", "stop-and-go", "changing speed", "cruising"]}],
    )
    params: BehaviourParams
    seed: int


@router.get("")
def list_behaviour_models(fleet_id: Reader, paging: Paging) -> Page[BehaviourModel]:
    """List behaviour models.

    The newest comes first, each with its parameters and the names of its clusters.
    """
    return Page[BehaviourModel].model_validate(
        paging.by_key(
            lambda after, limit: models.listing(fleet_id, after, limit),
            created_at=datetime,
            id=UUID,
        )
    )


@router.post("", **STARTS_JOB)
def fit_behaviour_model(fleet_id: Admin, request: FitRequest | None = None) -> Response:
    """Fit a behaviour model.

    Uploads fit models automatically. Use this call to try other parameters or features.
    """
    return accepted(fleet_id, activation.request_fit(fleet_id, request or FitRequest()))


@router.get("/{model_id}")
def get_behaviour_model(fleet_id: Reader, model_id: UUID) -> BehaviourModel:
    """Get a behaviour model.

    The reply gives its parameters and the names of its clusters.
    """
    return BehaviourModel.model_validate(models.get(fleet_id, model_id))


@router.delete("/{model_id}", status_code=204)
def delete_behaviour_model(fleet_id: Admin, model_id: UUID) -> None:
    """Delete a behaviour model.

    Only a model that labels no slice can be deleted.
    """
    models.remove(fleet_id, model_id)


@router.post("/{model_id}/activation", **STARTS_JOB)
def activate_behaviour_model(fleet_id: Admin, model_id: UUID) -> Response:
    """Activate a behaviour model.

    The job relabels the fleet's slices with it. Automatic refits continue, with its parameters.
    """
    return accepted(fleet_id, activation.activate(fleet_id, model_id, pin=False))


@router.put("/{model_id}/pin", **STARTS_JOB)
def pin_behaviour_model(fleet_id: Admin, model_id: UUID) -> Response:
    """Pin a behaviour model.

    Activates the model and stops automatic refits, which also freezes the standards of the scores.
    """
    return accepted(fleet_id, activation.activate(fleet_id, model_id, pin=True))


@router.delete("/{model_id}/pin", **STARTS_JOB)
def unpin_behaviour_model(fleet_id: Admin, model_id: UUID) -> Response:
    """Unpin a behaviour model.

    Automatic refits resume, and the job makes one if it is due.
    """
    return accepted(fleet_id, activation.unpin(fleet_id, model_id))


@router.get("/{model_id}/report")
def get_behaviour_report(fleet_id: Reader, model_id: UUID) -> Report:
    """Get a model's report.

    Gives cluster profiles, silhouettes, the K-Means baseline, transitions, abnormal shares and
    feature rankings, on a sample of whole trips with about 20,000 slices. The report of an
    automatic model is made when it is first read, which takes a few seconds, and is then kept.
    """
    return reports.get(fleet_id, model_id)


@router.get("/{model_id}/plots/{plot}", **gives_file(PNG))
def get_behaviour_plot(fleet_id: Reader, model_id: UUID, plot: Plot) -> Response:
    """Get a figure of a model's report.

    The figure is a PNG image.
    """
    return Response(reports.plot(fleet_id, model_id, plot), media_type=PNG)


@router.get("/{model_id}/comparisons/{other_id}")
def compare_behaviour_models(fleet_id: Reader, model_id: UUID, other_id: UUID) -> Comparison:
    """Compare two behaviour models.

    Measures how far they agree on one sample of the fleet's slices.
    """
    return reports.compare(fleet_id, model_id, other_id)
