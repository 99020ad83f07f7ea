"""Long work, as stages of steps that PostgreSQL owns and any worker may take.

This package knows no kind of job. `app.services.workflows` lists them, and gives them to `runner`.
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
    "submit",
    "submit_once",
    "url_of",
]
