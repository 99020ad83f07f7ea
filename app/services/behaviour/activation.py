"""What users ask for: fit a model, activate it, pin it."""

from dataclasses import replace
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection, update

from app.db.engine import transaction
from app.db.tables.behaviour import active_behaviour_models
from app.services import jobs
from app.services.behaviour import models, reports
from app.services.behaviour.labels import RelabelRequest, labelled_by
from app.services.behaviour.refitting import fit
from app.services.behaviour.samples import require_slices, sampled_slices
from app.services.errors import again_after_deadlock
from app.services.fleet_settings import settings_of
from app.services.jobs import Job, Request, Stage
from app.services.trips.staleness import Reprocess
from odograph.behaviour import BehaviourParams
from odograph.behaviour.params import PAPER_MAIN, PAPER_SUPPLEMENTARY
from odograph.feature_selection import select_features


class FitRequest(Request):
    kind = "behaviour_fit"
    model_config = ConfigDict(
        extra="forbid", json_schema_extra={"examples": [{"features": "selected", "seed": 1}]}
    )

    params: BehaviourParams | None = Field(
        default=None,
        description="In place of the fleet's settings. What is left out takes its default.",
    )
    preset: Literal["paper"] | None = Field(default=None, description="Turns off our departures.")
    features: Literal["paper", "selected"] | None = Field(
        default=None,
        description="The paper's, or those that feature selection finds in this fleet's slices. "
        "By default, those that the parameters name.",
    )
    seed: int = Field(default=0, ge=0, lt=2**31)
    activate: bool = Field(default=False, description="Also relabel the fleet's slices with it.")
    pin: bool = Field(default=False, description="Activate it, and stop automatic refits.")


class Fitted(BaseModel):
    model_id: UUID


class FitResult(BaseModel):
    kind: Literal["behaviour_fit"] = "behaviour_fit"
    model_id: UUID
    model_url: str
    report_url: str
    slices: int = Field(description="How many were labelled again.")


def request_fit(fleet_id: int, request: FitRequest) -> UUID:
    with transaction() as db:
        require_slices(db, fleet_id)
        if request.activate or request.pin:
            models.refuse_if_pinned(models.active(db, fleet_id))
        params = request.params or settings_of(db, fleet_id).behaviour
        if request.preset:
            params = params.as_paper()
        if request.features == "paper":
            params = replace(
                params, main_features=PAPER_MAIN, supplementary_features=PAPER_SUPPLEMENTARY
            )
        return jobs.submit(db, fleet_id, request.model_copy(update={"params": params}))


@again_after_deadlock
def activate(fleet_id: int, model_id: UUID, *, pin: bool) -> UUID:
    with transaction() as db:
        _activate(db, fleet_id, model_id, pin)
        return jobs.submit(db, fleet_id, RelabelRequest())


@again_after_deadlock
def unpin(fleet_id: int, model_id: UUID) -> UUID:
    """The job refits if the pin held one back."""
    with transaction() as db:
        models.lock_choice(db, fleet_id)
        models.describe(db, fleet_id, model_id)
        this = update(active_behaviour_models).filter_by(fleet_id=fleet_id, model_id=model_id)
        db.execute(this.values(pinned=False))
        return jobs.submit(db, fleet_id, Reprocess())


def _activate(db: Connection, fleet_id: int, model_id: UUID, pin: bool) -> None:
    current = models.lock_choice(db, fleet_id)
    already = models.describe(db, fleet_id, model_id)["pinned"]
    models.refuse_if_pinned(current, model_id)
    models.make_active(db, fleet_id, model_id, pinned=pin or already)


def _fit(db: Connection, job: Job, _: None) -> Fitted:
    request, sliced = job.request(FitRequest), sampled_slices(db, job.fleet_id)
    params = request.params or BehaviourParams()
    if request.features == "selected":
        found = select_features(sliced, seed=request.seed)
        params = replace(
            params, main_features=found.main, supplementary_features=found.supplementary
        )
    model = fit(db, job.fleet_id, params, request.seed)
    model_id = models.store(db, job.fleet_id, model, automatic=False)
    reports.store(db, model_id, model, sliced)
    if request.activate or request.pin:
        _activate(db, job.fleet_id, model_id, request.pin)
    return Fitted(model_id=model_id)


def summarise(db: Connection, job: Job) -> FitResult:
    model_id = job.results(db, Fitted)[0].model_id
    url = f"/v1/behaviour-models/{model_id}"
    return FitResult(
        model_id=model_id, model_url=url, report_url=f"{url}/report", slices=labelled_by(db, job)
    )


FIT = Stage("fit model", _fit)
