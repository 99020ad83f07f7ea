"""The stage that matches trajectories to roads, slices them and describes the slices."""

from sqlalchemy import Connection, delete, update

from app.db.bulk import copy
from app.db.queries import among
from app.db.tables.scoring import trip_scores
from app.db.tables.trajectories import analyses
from app.services import networks, shapes
from app.services.fleet_settings import settings_of
from app.services.jobs import Job, Json, Stage
from app.services.trips import changes
from app.services.trips.stored import load_trajectories
from odograph.behaviour import observe
from odograph.blocks import spans
from odograph.feature_extraction import feature_matrix
from odograph.matching import Matched
from odograph.ragged import Ragged
from odograph.roads.limits import CEILING
from odograph.slicing import SliceParams, slices

# Results are written in short bursts. Long ones, from workers that began together, would queue for
# the same table while cores stood idle.
WRITE_FIXES = 25_000


def _plan(db: Connection, job: Job) -> list[Json]:
    return changes.in_batches(db, changes.touched(db, job).trajectories, ~changes.ANALYSED)


def _analyse(db: Connection, job: Job, payload: Json) -> None:
    ids = changes.hold(db, payload["ids"], ~changes.ANALYSED)
    trips = load_trajectories(db, job.fleet_id, ids)
    params = settings_of(db, job.fleet_id).slicing
    db.execute(delete(analyses).where(among(analyses.c.trajectory_id, ids)))
    # Their scores stand until the job replaces them, so that no scorecard has a gap meanwhile.
    db.execute(update(trip_scores).where(among(trip_scores.c.trajectory_id, ids)).values(version=0))
    for first, stop in spans(trips.fixes.offsets, WRITE_FIXES):
        matched, network_ids = networks.match(db, job.fleet_id, trips.take(slice(first, stop)))
        columns: Json = {"trajectory_id": ids[first:stop], "network_id": network_ids}
        copy(db, analyses, job.fleet_id, columns | _results(matched, params))


def _results(matched: Matched, params: SliceParams) -> Json:
    sliced = slices(matched, params)
    features = feature_matrix(sliced)
    mapped = (matched.path["limit_mps"] > 0) & (matched.path["limit_source"] != CEILING)
    return {
        "distance_m": matched.distance_m.tolist(),
        "matched_share": matched.matched_share.tolist(),
        "has_limits": (matched.path.sums(mapped) > 0).tolist(),
        "slice_count": sliced.table.lengths.tolist(),
        "route": shapes.ewkb(shapes.lines(matched.path)),
        "matched_fixes": matched.fixes.pack(),
        "path": matched.path.pack(),
        "edges": matched.edges.pack(),
        "slices": sliced.table.pack(),
        "features": Ragged(sliced.table.offsets, {"values": features}).pack(),
        "slice_outcomes": sliced.outcomes.pack(),
        "evidence": observe(sliced, features).pack(),
    }


MATCH = Stage("match", _analyse, _plan, weight=4)
