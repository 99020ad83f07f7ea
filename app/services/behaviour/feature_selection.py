"""Feature selection as a job, on a sample of the fleet's own slices."""

from typing import Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from app.db.engine import transaction
from app.services import jobs
from app.services.behaviour.samples import require_slices, sampled_slices
from app.services.frames import records
from app.services.jobs import Job, Request, Stage
from odograph.feature_selection import SelectionParams, select_features


class SelectionRequest(Request):
    kind = "feature_selection"
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"seed": 1}]})

    params: SelectionParams = SelectionParams()
    seed: int = Field(default=0, ge=0, lt=2**31)


class ChosenFeatures(BaseModel):
    main_features: list[str] = Field(examples=[["speed_hr14", "speed_gamr"]])
    supplementary_features: list[str] = Field(examples=[["speed_rl03", "turn_rate_rsr"]])


class RankedFeature(BaseModel):
    feature: str
    role: Literal["main", "supplementary", "shortlist", "ranked"]
    mean_rank: float
    ranks: dict[str, float] = Field(description="Under each of the six analyses; 1 is best.")
    measures: dict[str, float] = Field(description="What those rest on; more is better.")


class Subset(BaseModel):
    features: list[str]
    clusters: int = Field(description="1 where EM found no groups, and then there are no scores.")
    silhouette: float | None
    fisher: float | None = Field(description="Scatter between clusters over scatter within them.")


class SelectionResult(BaseModel):
    kind: Literal["feature_selection"] = "feature_selection"
    params: ChosenFeatures = Field(description="Send as `params` to fit a behaviour model on them.")
    best: Subset = Field(description="The clustering of the main features.")
    slices: int = Field(description="In the sample.")
    intrinsic_dimension: float = Field(description="The correlation dimension of all features.")
    shortlist: list[str]
    excluded: dict[str, str] = Field(examples=[{"road_limit": "mostly_missing"}])
    ranking: list[RankedFeature] = Field(description="Best first.")
    trials: list[Subset] = Field(description="Every subset that was clustered.")


def request(fleet_id: int, asked: SelectionRequest) -> UUID:
    with transaction() as db:
        require_slices(db, fleet_id)
        return jobs.submit(db, fleet_id, asked)


def _select(db: Connection, job: Job, _: None) -> SelectionResult:
    asked = job.request(SelectionRequest)
    found = select_features(sampled_slices(db, job.fleet_id), params=asked.params, seed=asked.seed)
    ranking = found.ranking.drop(columns=["role", "mean_rank"])
    ranks = ranking.filter(like="_rank")
    ranked = found.ranking[["role", "mean_rank"]].assign(
        ranks=records(ranks.rename(columns=lambda name: name.removesuffix("_rank"))),
        measures=records(ranking.drop(columns=list(ranks))),
    )
    trials = records(found.trials)
    result = {
        "params": {"main_features": found.main, "supplementary_features": found.supplementary},
        "best": next(trial for trial in trials if trial["features"] == found.main),
        "slices": found.rows,
        "intrinsic_dimension": found.intrinsic_dimension,
        "shortlist": found.shortlist,
        "excluded": found.excluded,
        "ranking": records(ranked.reset_index()),
        "trials": trials,
    }
    return SelectionResult.model_validate(result)


SELECT = Stage("select", _select)
