"""Everything that workers do: each kind of job with its stages in order, and the chores."""

from datetime import timedelta

from app.services import access, reprocessing, weather
from app.services.behaviour import choosing, feature_selection, labels, refitting
from app.services.drivers import judging, learning
from app.services.intake import preview, uploads
from app.services.intake.results import PreviewResult, UploadResult
from app.services.jobs import Kind
from app.services.jobs.chores import Chore
from app.services.live import closing, stretches
from app.services.networks import updating
from app.services.notifications import notices, webhooks
from app.services.privacy import erasure
from app.services.scoring import assessing, review
from app.services.topics import job as topics
from app.services.trips import analysis

_AFTER_LABELS = (assessing.BASELINES, assessing.SCORE, learning.LEARN)
# What follows any change to trajectories, and what follows a change of behaviour model.
PROCESSING = (analysis.MATCH, refitting.REFIT, labels.LABEL, *_AFTER_LABELS)
RELABELLING = (labels.LABEL_FLEET, *_AFTER_LABELS)
FOLLOW_UPS = (assessing.follow_up, judging.follow_up, topics.follow_up)

_KINDS = (
    Kind(UploadResult, (uploads.READ, uploads.CUT, *PROCESSING), uploads.summarise, FOLLOW_UPS),
    Kind(PreviewResult, (preview.PREVIEW,)),
    Kind(
        closing.LiveResult,
        (closing.COMPACT, closing.CUT, *PROCESSING, closing.ANNOUNCE),
        closing.summarise,
        FOLLOW_UPS,
    ),
    Kind(updating.NetworkResult, (*updating.STAGES, *PROCESSING), updating.summarise, FOLLOW_UPS),
    Kind(
        reprocessing.ReprocessResult,
        (reprocessing.CUT, *PROCESSING),
        reprocessing.summarise,
        FOLLOW_UPS,
    ),
    Kind(
        erasure.ErasureResult,
        (erasure.ERASE, erasure.CUT, *PROCESSING, erasure.SWEEP),
        erasure.summarise,
        FOLLOW_UPS,
    ),
    Kind(choosing.FitResult, (choosing.FIT, *RELABELLING), choosing.summarise, FOLLOW_UPS),
    Kind(labels.RelabelResult, RELABELLING, labels.summarise, FOLLOW_UPS),
    Kind(feature_selection.SelectionResult, (feature_selection.SELECT,)),
    Kind(review.ReviewResult, (review.OUTDATE, assessing.SCORE), review.summarise),
    Kind(judging.EvaluationResult, (judging.EVALUATE,)),
    Kind(judging.WeightsResult, (judging.FIT_WEIGHTS,)),
    Kind(topics.TopicsResult, (topics.FIT_FLEET, topics.FIT_DRIVERS), topics.summarise),
    Kind(weather.WeatherResult, (weather.READ,)),
)
KINDS = {kind.name: kind for kind in _KINDS}

CHORES: dict[Chore, timedelta] = {
    erasure.enforce_retention: timedelta(minutes=1),
    stretches.close_orphaned_trips: timedelta(minutes=1),
    notices.drop_old_notices: timedelta(minutes=2),
    closing.drop_old_live_jobs: timedelta(minutes=10),
    webhooks.drop_old_deliveries: timedelta(hours=1),
    access.drop_ended_sessions: timedelta(hours=1),
}
