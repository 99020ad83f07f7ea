"""Following, cancelling and retrying jobs."""

import asyncio
import time
from datetime import datetime
from typing import Annotated
from uuid import UUID

from fastapi import APIRouter, Query, Response
from starlette.concurrency import run_in_threadpool

from app.api.jobs import STARTS_JOB, Job, State, accepted
from app.api.paging import Page, Paging
from app.api.parameters import Admin, Reader
from app.services import jobs, workflows

LONGEST_HOLD_S = 300
# A held job is polled often at first, so that a short one is answered promptly, and then less so.
FIRST_POLL_S, LONGEST_POLL_S, POLL_GROWTH = 0.01, 0.25, 0.05

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])


@router.get("")
def list_jobs(fleet_id: Reader, paging: Paging, state: State | None = None) -> Page[Job]:
    """List jobs.

    The newest comes first.
    """
    return Page[Job].model_validate(
        paging.by_key(
            lambda after, limit: jobs.listing(fleet_id, state, after, limit),
            created_at=datetime,
            id=UUID,
        )
    )


@router.get("/{job_id}")
async def get_job(
    fleet_id: Reader,
    job_id: UUID,
    wait: Annotated[
        float,
        Query(ge=0, description=f"Seconds to wait for the job to end, {LONGEST_HOLD_S} at most."),
    ] = 0,
) -> Job:
    """Get a job.

    With `wait`, the reply is held until the job has ended or that many seconds have passed.
    """
    began = time.monotonic()
    while True:
        job = await run_in_threadpool(jobs.get, fleet_id, job_id)
        waited_s = time.monotonic() - began
        left_s = min(wait, LONGEST_HOLD_S) - waited_s
        if job["state"] not in jobs.UNFINISHED or left_s <= 0:
            return Job.model_validate(job)
        await asyncio.sleep(min(FIRST_POLL_S + POLL_GROWTH * waited_s, LONGEST_POLL_S, left_s))


@router.post("/{job_id}/cancel")
def cancel_job(fleet_id: Admin, job_id: UUID) -> Job:
    """Cancel a job.

    Its work stops within seconds. The facts that it has changed stay changed, and their results are
    made in the background. To undo an upload, delete the upload. An erasure cannot be undone.
    """
    workflows.cancel(fleet_id, job_id)
    return Job.model_validate(jobs.get(fleet_id, job_id))


@router.post("/{job_id}/retry", **STARTS_JOB)
def retry_job(fleet_id: Admin, job_id: UUID) -> Response:
    """Retry a job.

    A failed or cancelled job continues from where it stopped.
    """
    jobs.retry(fleet_id, job_id)
    return accepted(fleet_id, job_id)
