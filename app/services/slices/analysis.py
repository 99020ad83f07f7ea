"""The stage that matches trajectories to roads, and slices and labels them."""

from sqlalchemy import ColumnElement, Connection, delete

from app.db.bulk import copy
from app.db.engine import lock
from app.db.packed import pack
from app.db.queries import among, distinct_values, looked_up, seconds
from app.db.tables.trajectories import analyses, trajectories
from app.services import networks
from app.services.behaviour import labels, models, samples
from app.services.fleet_settings import settings_of
from app.services.jobs import Job, Json, Stage
from app.services.scoring import assessing, corrections
from app.services.trips import staleness
from app.services.trips.open_trips import IS_JUST_BEGUN, just_begun
from app.services.trips.staleness import Redone, analysis_version
from app.services.trips.stored import columns_of, load_trajectories
from odograph.events import Review, limits_in_force
from odograph.matching import Matched
from odograph.roads.limits import CEILING
from odograph.slicing import Slices, slices

_a, _t = analyses.c, trajectories.c


def any_outdated(db: Connection, fleet_id: int) -> bool:
    stored = distinct_values(db, analyses.c.version, fleet_id)
    return bool(set(stored) - {analysis_version(settings_of(db, fleet_id))})


def _lacking(version: int) -> ColumnElement[bool]:
    return ~looked_up(_a.trajectory_id == _t.id, _a.version == version)


def _due(db: Connection, job: Job) -> list[ColumnElement[bool]]:
    wanted = [
        staleness.in_scope(db, job),
        _lacking(analysis_version(settings_of(db, job.fleet_id))),
    ]
    if not staleness.only_adds_fixes(job):
        wanted.append(~IS_JUST_BEGUN)
    return wanted


def _plan(db: Connection, job: Job) -> list[list[int]]:
    return staleness.in_batches(db, *_due(db, job))


def _plan_sample(db: Connection, job: Job) -> list[list[int]]:
    """A large fleet's first model is fitted early, so that the rest are labelled when matched."""
    if models.active_id(db, job.fleet_id):
        return []
    return samples.likely_drawn(db, settings_of(db, job.fleet_id), *_due(db, job))


def _analyse(db: Connection, job: Job, planned: list[int]) -> Redone:
    lock(db, job.fleet_id, assessing.REVIEWS_LOCK, shared=True)
    settings = settings_of(db, job.fleet_id)
    review = Review(corrections=corrections.in_force(db, job.fleet_id))
    version = analysis_version(settings)
    ids = staleness.hold(db, planned, _lacking(version))
    trips = load_trajectories(db, job.fleet_id, ids)
    # Until now these were kept from their drivers' models.
    begun = just_begun(job.fleet_id, _t.driver_id, seconds(_t.start)).where(among(_t.id, ids))
    staleness.outdate_drivers(db, job.fleet_id, map(tuple, db.execute(begun)))
    db.execute(delete(analyses).where(among(analyses.c.trajectory_id, ids)))
    staleness.outdate_scores(db, ids)
    if ids:
        matched, network_ids = networks.match(db, job.fleet_id, trips)
        columns: Json = {"trajectory_id": ids, "network_id": network_ids}
        columns["version"] = [version] * len(ids)
        sliced = slices(limits_in_force(matched, settings.scoring, review), settings.slicing)
        copy(db, analyses, job.fleet_id, columns | _results(matched, sliced))
        labels.label_new(db, job.fleet_id, sliced)
    return Redone(trajectories=ids)


def _results(matched: Matched, sliced: Slices) -> Json:
    mapped = (matched.path["limit_mps"] > 0) & (matched.path["limit_source"] != CEILING)
    return {
        "distance_m": matched.distance_m.tolist(),
        "matched_share": matched.matched_share.tolist(),
        "has_limits": (matched.path.sums(mapped) > 0).tolist(),
        "slice_count": sliced.table.lengths.tolist(),
        "slice_times": pack(_a.slice_times, sliced.table),
        "slice_outcomes": pack(_a.slice_outcomes, sliced.outcomes),
        **columns_of(matched),
    }


MATCH_SAMPLE = Stage("match sample", _analyse, _plan_sample, weight=0.3)
MATCH = Stage("match", _analyse, _plan, weight=4)
