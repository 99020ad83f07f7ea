"""Long work, as stages of steps that PostgreSQL owns and any worker may take.

This package knows no kind of job. `app.services.workflows` lists them, and gives them to `runner`.

A job is committed with the request that made it. A step is one transaction. The step that ends a
stage plans the next from the stored state, so no step waits for another. The broker only wakes
workers, and may lose its queue.
"""

from app.services.jobs.model import (
    UNFINISHED,
    FollowUp,
    Job,
    Json,
    Kind,
    Request,
    Stage,
    batched,
    filled,
    side_by_side,
    url_of,
)
from app.services.jobs.progress import get, listing
from app.services.jobs.scheduling import abandon, cancel, halt, retry, submit, submit_once

__all__ = [
    "UNFINISHED",
    "FollowUp",
    "Job",
    "Json",
    "Kind",
    "Request",
    "Stage",
    "abandon",
    "batched",
    "cancel",
    "filled",
    "get",
    "halt",
    "listing",
    "retry",
    "side_by_side",
    "submit",
    "submit_once",
    "url_of",
]
