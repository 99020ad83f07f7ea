"""Everything that workers do: each kind of job with its stages in order, and the chores."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from pydantic import BaseModel
from sqlalchemy import Connection

from app.services import access, catching_up, jobs, weather
from app.services.behaviour import activation, feature_selection, labels, models, refitting
from app.services.drivers import evaluation, fleet_model, learning
from app.services.intake import assignment, cutting, preview, uploads
from app.services.intake.results import PreviewResult, UploadResult
from app.services.jobs import Job, Kind, Stage, pruning, side_by_side
from app.services.jobs.chores import Chore
from app.services.live import closing, handover
from app.services.networks import applying, updating
from app.services.notifications import notices, webhooks
from app.services.privacy import compacting, erasure
from app.services.reports import schedules
from app.services.scoring import assessing, fitting, review
from app.services.slices import analysis
from app.services.topics import job as topics
from app.services.trips import changes

# What follows any change to trips. Each stage finds its own work, and is skipped if it has none.
AFTER_CUTTING: Sequence[Stage[Any]] = (
    assignment.STAND_INS,
    analysis.MATCH_SAMPLE,
    *side_by_side(refitting.FIRST_FIT, analysis.MATCH),
    # Learning must follow matching: until then, a live trip counts as just begun.
    *side_by_side(fitting.STANDARDS, refitting.REFIT, learning.LEARN),
    *side_by_side(fleet_model.COUNT, labels.LABEL, assessing.SCORE),
)
# All that may be stale in a fleet, whichever fact changed.
WHOLE_FLEET: Sequence[Stage[Any]] = (
    erasure.ERASE,
    applying.STORE_WAYS,
    applying.FIND_TRIPS,
    review.OUTDATE,
    cutting.FIND_WINDOWS,
    cutting.CUT,
    *AFTER_CUTTING,
    erasure.SWEEP,
)
FOLLOW_UPS = (catching_up.follow_up, fleet_model.follow_up, compacting.follow_up)


def _correction(
    result: type[BaseModel],
    summarise: Callable[[Connection, Job], BaseModel],
    *first: Stage[Any],
) -> Kind:
    """A job that ends once all the fleet's results follow from its facts again."""
    return Kind(result, (*first, *WHOLE_FLEET), summarise, FOLLOW_UPS, catching_up.after_halt)


_KINDS = (
    Kind(
        UploadResult,
        (uploads.READ, uploads.CUT, *AFTER_CUTTING),
        uploads.summarise,
        FOLLOW_UPS,
        uploads.after_halt,
    ),
    Kind(PreviewResult, (preview.PREVIEW,)),
    Kind(
        closing.LiveResult,
        (closing.COMPACT, closing.CUT, *AFTER_CUTTING, closing.ANNOUNCE),
        closing.summarise,
        FOLLOW_UPS,
        catching_up.after_halt,
    ),
    _correction(updating.NetworkResult, updating.summarise, *updating.STAGES),
    _correction(catching_up.ReprocessResult, catching_up.summarise_reprocess),
    _correction(catching_up.CatchUpResult, catching_up.summarise),
    _correction(erasure.ErasureResult, erasure.summarise),
    _correction(activation.FitResult, activation.summarise, activation.FIT),
    _correction(labels.RelabelResult, labels.summarise),
    _correction(review.ReviewResult, review.summarise),
    Kind(feature_selection.SelectionResult, (feature_selection.SELECT,)),
    Kind(fleet_model.RecountResult, (fleet_model.COUNT,), fleet_model.summarise),
    Kind(evaluation.EvaluationResult, (evaluation.EVALUATE,)),
    Kind(evaluation.WeightsResult, (evaluation.FIT_WEIGHTS,)),
    Kind(topics.TopicsResult, (topics.FIT_FLEET, topics.FIT_DRIVERS), topics.summarise),
    Kind(compacting.CompactionResult, compacting.STAGES, compacting.summarise),
    Kind(schedules.ReportResult, schedules.STAGES),
    Kind(weather.WeatherResult, (weather.READ,)),
)
KINDS = {kind.name: kind for kind in _KINDS}

CHORES: dict[Chore, timedelta] = {
    catching_up.take_up_waiting: timedelta(minutes=1),
    erasure.enforce_retention: timedelta(minutes=1),
    handover.hand_over_left_behind: timedelta(minutes=1),
    schedules.send_due: timedelta(minutes=1),
    schedules.retry_failed: timedelta(minutes=1),
    changes.number_changes: timedelta(minutes=2),
    notices.drop_old_notices: timedelta(minutes=2),
    fleet_model.recount_large_fleets: timedelta(minutes=5),
    topics.refit_when_idle: timedelta(minutes=10),
    closing.drop_old_live_jobs: timedelta(minutes=10),
    catching_up.looking_for_leftovers(WHOLE_FLEET): timedelta(hours=1),
    webhooks.drop_old_deliveries: timedelta(hours=1),
    access.drop_ended_sessions: timedelta(hours=1),
    pruning.drop_old_jobs: timedelta(hours=1),
    models.drop_old_models: timedelta(hours=1),
    changes.forget_old_deletions: timedelta(hours=1),
    erasure.drop_old_erasures: timedelta(hours=1),
}


def cancel(fleet_id: int, job_id: UUID) -> None:
    jobs.cancel(KINDS, fleet_id, job_id)
