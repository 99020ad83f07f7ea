"""The stage that matches trajectories to roads, slices them and describes the slices."""

from sqlalchemy import ColumnElement, Connection, delete

from app.db.bulk import copy
from app.db.engine import lock
from app.db.queries import among, distinct_values, looked_up
from app.db.tables.trajectories import analyses, trajectories
from app.services import networks, shapes
from app.services.fleet_settings import FleetSettings, settings_of
from app.services.jobs import Job, Json, Stage
from app.services.scoring import assessing, corrections
from app.services.trips import staleness
from app.services.trips.open_trips import IS_JUST_BEGUN
from app.services.trips.staleness import Redone, analysis_version
from app.services.trips.stored import load_trajectories
from odograph.behaviour import observe
from odograph.blocks import spans
from odograph.events import Review, limits_in_force
from odograph.feature_extraction import feature_matrix
from odograph.geometry import lines
from odograph.matching import Matched
from odograph.ragged import Ragged
from odograph.roads.limits import CEILING
from odograph.slicing import slices

# Results are written in short bursts. Long ones, from workers that began together, would queue for
# the same table while cores stood idle.
WRITE_FIXES = 25_000


def any_outdated(db: Connection, fleet_id: int) -> bool:
    stored = distinct_values(db, analyses.c.version, fleet_id)
    return bool(set(stored) - {analysis_version(settings_of(db, fleet_id))})


def _lacking(version: int) -> ColumnElement[bool]:
    return ~looked_up(analyses.c.trajectory_id == trajectories.c.id, analyses.c.version == version)


def _plan(db: Connection, job: Job) -> list[list[int]]:
    wanted = [
        staleness.in_scope(db, job),
        _lacking(analysis_version(settings_of(db, job.fleet_id))),
    ]
    if not staleness.only_adds_fixes(job):
        wanted.append(~IS_JUST_BEGUN)
    return staleness.in_batches(db, *wanted)


def _analyse(db: Connection, job: Job, planned: list[int]) -> Redone:
    lock(db, job.fleet_id, assessing.REVIEWS_LOCK, shared=True)
    settings = settings_of(db, job.fleet_id)
    review = Review(corrections=corrections.in_force(db, job.fleet_id))
    version = analysis_version(settings)
    ids = staleness.hold(db, planned, _lacking(version))
    trips = load_trajectories(db, job.fleet_id, ids)
    db.execute(delete(analyses).where(among(analyses.c.trajectory_id, ids)))
    staleness.outdate_scores(db, ids)
    for first, stop in spans(trips.fixes.offsets, WRITE_FIXES):
        matched, network_ids = networks.match(db, job.fleet_id, trips.take(slice(first, stop)))
        columns: Json = {"trajectory_id": ids[first:stop], "network_id": network_ids}
        columns["version"] = [version] * len(network_ids)
        copy(db, analyses, job.fleet_id, columns | _results(matched, settings, review))
    return Redone(trajectories=ids)


def _results(matched: Matched, settings: FleetSettings, review: Review) -> Json:
    sliced = slices(limits_in_force(matched, settings.scoring, review), settings.slicing)
    features = feature_matrix(sliced)
    mapped = (matched.path["limit_mps"] > 0) & (matched.path["limit_source"] != CEILING)
    return {
        "distance_m": matched.distance_m.tolist(),
        "matched_share": matched.matched_share.tolist(),
        "has_limits": (matched.path.sums(mapped) > 0).tolist(),
        "slice_count": sliced.table.lengths.tolist(),
        "route": shapes.ewkb(lines(matched.path)),
        "matched_fixes": matched.fixes.pack(),
        "path": matched.path.pack(),
        "edges": matched.edges.pack(),
        "slices": sliced.table.pack(),
        "features": Ragged(sliced.table.offsets, {"values": features}).pack(),
        "slice_outcomes": sliced.outcomes.pack(),
        "observations": observe(sliced, features).pack(),
    }


MATCH = Stage("match", _analyse, _plan, weight=4)
