"""A dry run: the upload is really read and cut, in a savepoint that is then rolled back.

It adds only batches that nobody else can see, and holds no vehicle, so nothing waits for it.
"""

from collections import Counter
from uuid import UUID

import numpy as np
import pandas as pd
from sqlalchemy import Connection, func, select

from app.db.tables.uploads import fix_batches
from app.services import networks
from app.services.fleet_settings import settings_of
from app.services.intake import counting, reading, twins, windows
from app.services.intake.results import Measurable, PreviewResult, SampleFix, VehicleCoverage
from app.services.intake.windows import Stale
from app.services.jobs import Job, Json, Stage
from app.services.networks.notices import missing_roads
from odograph.cutting.notes import cutting_notes, fix_counts
from odograph.events.manoeuvres import SHARP_WINDOW_S
from odograph.events.motion import LONGEST_STEP_S
from odograph.localtime import timestamps, zone_at
from odograph.reading import Chunk
from odograph.trajectories import Trajectories
from odograph.units import DAY_S, KMH_PER_MPS

SAMPLE_ROWS = 10
SAMPLE_TRIPS = 20  # from each step's worth of fixes
LISTED_VEHICLES = 1000


def _preview(db: Connection, job: Job, _: None) -> PreviewResult:
    upload, settings = reading.upload_of(db, job), settings_of(db, job.fleet_id)
    sample: list[Json] = []
    count, counted, pairs = 0, [], []
    signs = Counter(kept=0, set_aside=0, disputed=0)
    intervals_s, on_roads, has_speed = [], [], False
    with db.begin_nested() as savepoint:
        read, rejected = reading.read(db, upload, lambda c: sample.extend(_sample(c, sample)))
        sized = windows.covering(db, job.fleet_id, fix_batches.c.upload_id == upload.id)
        for step in windows.in_steps(Stale(0, *pair) for pair in sized):
            owned = [one.window for one in step]
            found, counts, _ = windows.derive(
                db, job.fleet_id, settings.cutting, owned, owned, upload.serial
            )
            counted.append(counts)
            signs["disputed"] += counts.disputed
            if found := found and _holding(db, upload.id, found):
                count += len(found)
                signs.update(fix_counts(found))
                pairs += twins.of_trips(db, job.fleet_id, found)
                some = found.take(np.arange(0, len(found), max(1, len(found) // SAMPLE_TRIPS)))
                intervals_s.append(np.diff(some.fixes["time_s"])[np.diff(some.fixes.group) == 0])
                on_roads.append(networks.match(db, job.fleet_id, some)[0].matched_share)
                has_speed |= bool(np.isfinite(some.fixes.optional("speed_mps")).any())
        vehicles = _coverage(db, upload.id)
        savepoint.rollback()
    reading.keep_rejected(db, upload, rejected)

    gaps_s, shares = np.concatenate([[], *intervals_s]), np.concatenate([[], *on_roads])
    interval_s = float(np.median(gaps_s)) if gaps_s.size else None
    coverage = float(shares.mean()) if shares.size else None
    return PreviewResult(
        **reading.account(upload.id, read, counting.total(counted)),
        trajectories=count,
        missing=missing_roads(round(count * np.mean(shares == 0)) if count else 0),
        notes=cutting_notes(**signs),
        same_vehicles=twins.offers(pairs),
        sample=[SampleFix(**fix) for fix in sample],
        local_timezone=zone_at(sample[0]["lat"], sample[0]["lon"]) if sample else None,
        vehicle_count=len(vehicles),
        vehicles=[VehicleCoverage(**vehicle) for vehicle in vehicles[:LISTED_VEHICLES]],
        median_interval_s=interval_s,
        road_coverage=coverage,
        measurable=_measurable(
            interval_s, settings.slicing.max_interval_s, has_speed, bool(coverage)
        ),
    )


def _holding(db: Connection, upload_id: UUID, found: Trajectories) -> Trajectories:
    """Leave out the earlier uploads' trips that merely lie near this one's."""
    b = fix_batches.c
    spans = pd.DataFrame(
        db.execute(select(b.vehicle_id, b.start_s, b.end_s).filter_by(upload_id=upload_id)).all()
    )
    trips = found.trips[["vehicle_id"]].assign(
        first_s=found.fixes.first("time_s"), last_s=found.fixes.last("time_s")
    )
    spans = spans.sort_values("start_s")
    spans["end_s"] = spans.groupby("vehicle_id")["end_s"].cummax()
    latest = pd.merge_asof(
        trips.reset_index().sort_values("last_s"),
        spans,
        left_on="last_s",
        right_on="start_s",
        by="vehicle_id",
    )
    return found.take(np.sort(latest["index"][latest["end_s"] >= latest["first_s"]]))


def _sample(chunk: Chunk, so_far: list[Json]) -> list[Json]:
    return [
        row
        | {
            "time": timestamps([row["time_s"]])[0],
            "speed_kmh": None
            if pd.isna(row.get("speed_mps"))
            else round(row["speed_mps"] * KMH_PER_MPS, 1),
        }
        for row in chunk.fixes.slice(0, SAMPLE_ROWS - len(so_far)).to_pylist()
    ]


def _coverage(db: Connection, upload_id: UUID) -> list[Json]:
    b = fix_batches.c
    query = select(
        b.vehicle_id,
        func.sum(b["count"]).label("fixes"),
        func.to_timestamp(func.min(b.start_s)).label("first"),
        func.to_timestamp(func.max(b.end_s)).label("last"),
        func.count(func.floor(b.start_s / DAY_S).distinct()).label("days"),
    ).filter_by(upload_id=upload_id)
    return [
        row._asdict() for row in db.execute(query.group_by(b.vehicle_id).order_by(b.vehicle_id))
    ]


def _measurable(
    interval_s: float | None, max_gap_s: float, has_speed: bool, on_roads: bool
) -> list[Measurable]:
    moving, gap_s = interval_s is not None, interval_s or np.inf
    rate = f"Fixes are {gap_s:g} s apart" if moving else "No trip has two fixes"
    roads = "Loaded roads cover these fixes." if on_roads else "No loaded road covers these fixes."
    harsh = f"it takes the device's own speed every {SHARP_WINDOW_S:g} s or oftener"
    verdicts = {
        "routes": (moving and on_roads, roads),
        "behaviour": (gap_s <= max_gap_s, f"{rate}; slices need {max_gap_s:g} s or less."),
        "speeding": (
            on_roads and gap_s <= LONGEST_STEP_S,
            f"{rate}. {roads} It takes a fix every two minutes, and a mapped limit or a speed cap.",
        ),
        "harsh_driving": (
            has_speed and gap_s <= SHARP_WINDOW_S,
            f"{rate}, {'with' if has_speed else 'without'} speeds; {harsh}.",
        ),
        "destinations": (moving, f"{rate}; destinations need no roads and work at any rate."),
    }
    return [
        Measurable.model_validate({"what": what, "measurable": can, "reason": why})
        for what, (can, why) in verdicts.items()
    ]


PREVIEW = Stage("preview", _preview)
