"""The reply to any call that starts long work."""

import operator
from datetime import datetime
from functools import reduce
from typing import TYPE_CHECKING, Annotated, Any, Literal
from uuid import UUID

from fastapi import Response
from pydantic import BaseModel, Field

from app.services import jobs, workflows

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]

if TYPE_CHECKING:
    Result = BaseModel
else:
    _RESULTS = [kind.result for kind in workflows.KINDS.values()]
    Result = Annotated[reduce(operator.or_, _RESULTS), Field(discriminator="kind")]


class JobError(BaseModel):
    code: str = Field(examples=["timezone_needed"])
    detail: str = Field(description="What to change.")


class Job(BaseModel):
    id: UUID
    kind: str = Field(examples=["upload"])
    state: State
    stage: str = Field(description="The one under way, or `done`.", examples=["match"])
    progress: float = Field(ge=0, le=1)
    result: Result | None = Field(description="Once it has succeeded.")
    error: JobError | None = Field(description="Once it has failed.")
    upload_id: UUID | None = Field(description="Of an upload or its preview, to retry or delete.")
    created_at: datetime
    finished_at: datetime | None
    url: str


# The keyword arguments of a route that returns `accepted(...)`.
STARTS_JOB: dict[str, Any] = {
    "status_code": 202,
    "response_model": Job,
    "responses": {
        202: {
            "description": "The job, to poll",
            "headers": {"Location": {"schema": {"type": "string"}, "description": "The job's URL"}},
        }
    },
}


def accepted(fleet_id: int, job_id: UUID) -> Response:
    body = Job.model_validate(jobs.get(fleet_id, job_id)).model_dump_json()
    return Response(body, 202, {"Location": jobs.url_of(job_id)}, "application/json")
