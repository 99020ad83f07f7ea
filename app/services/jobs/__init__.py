"""Long work, as stages of steps that PostgreSQL owns and any worker may take.

`app.services.workflows` lists the stages of each kind of job.
"""

from app.services.jobs.model import UNFINISHED, FollowUp, Job, Json, Kind, Stage, batched, url_of
from app.services.jobs.progress import get, listing
from app.services.jobs.scheduling import abandon, cancel, halt, retry, submit

__all__ = [
    "UNFINISHED",
    "FollowUp",
    "Job",
    "Json",
    "Kind",
    "Stage",
    "abandon",
    "batched",
    "cancel",
    "get",
    "halt",
    "listing",
    "retry",
    "submit",
    "url_of",
]
