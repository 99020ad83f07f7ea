"""From a lost point to the trips, events and places that cost it."""

import numpy as np
import pandas as pd
from sqlalchemy import select

from app.db.engine import transaction
from app.db.queries import among
from app.db.tables.scoring import trip_events
from app.db.tables.trajectories import trajectories
from app.services.errors import Conflict
from app.services.fleet_settings import settings_of
from app.services.frames import kmh, records, rounded
from app.services.jobs import Json
from app.services.scoring import standards
from app.services.scoring.assessing import review_of
from app.services.scoring.periods import Period
from app.services.scoring.scorecards import ledger
from app.services.trips.stored import load_routes
from app.services.trips.trajectories import require_analysed
from odograph.events import KINDS
from odograph.scoring import PARTS, apportion
from odograph.scoring.months import months_of
from odograph.scoring.params import PACE, SLOW_ZONES
from odograph.scoring.risk import EVENT_PARTS

_e, _t = trip_events.c, trajectories.c
_PART_OF_KIND = {kind: PARTS[part] for kind, part in zip(KINDS, EVENT_PARTS, strict=True)}


def trips(
    fleet_id: int, driver_id: str, period: Period, part: str | None, rows: slice
) -> list[Json]:
    """A row for each trip and part that cost points, the costliest first."""
    with transaction() as db:
        own = ledger(db, fleet_id, driver_id, period)
        lost = apportion(own, settings_of(db, fleet_id).scoring)
        lost = (lost[lost["part"] == part] if part else lost)[rows]
        shown = own.loc[lost.index, ["trajectory_id", "start", "distance_m"]]
        ids = shown["trajectory_id"].tolist()
        names = db.execute(select(_t.id, _t.trip_id, _t.vehicle_id).where(among(_t.id, ids)))
        keys = {row.id: row._asdict() for row in names}
        charged = select(_e.id, _e.trajectory_id, _e.kind, _e.charged).where(_e.charged > 0)
        events: dict[tuple[int, str], dict[int, float]] = {}
        for e in db.execute(charged.where(among(_e.trajectory_id, ids)).order_by(_e.start)):
            events.setdefault((e.trajectory_id, _PART_OF_KIND[e.kind]), {})[e.id] = e.charged

    items = []
    for trip, loss in zip(records(shown), records(lost), strict=True):
        id, name = trip["trajectory_id"], loss["part"]
        if id not in keys:  # deleted meanwhile
            continue
        severities = events.get((id, name), {})
        each = loss["event_points"] / (sum(severities.values()) or 1)
        url = f"/v1/trajectories/{id}/comparisons?part={name}"
        items.append(
            trip
            | keys[id]
            | {
                "part": name,
                "distance_km": round(trip["distance_m"] / 1000, 3),
                "points_lost": round(loss["points"], 3),
                "above_usual": loss["above_usual"] and rounded(loss["above_usual"], 3),
                "events": [
                    {"id": event, "points_lost": round(each * severity, 3)}
                    for event, severity in severities.items()
                ],
                "comparisons_url": url if loss["points"] > loss["event_points"] else None,
            }
        )
    return items


def comparisons(fleet_id: int, trajectory_id: int, part: str | None) -> pd.DataFrame:
    """Worked out again from the trip's fixes and its model, which is quicker than storing them."""
    with transaction() as db:
        require_analysed(db, fleet_id, trajectory_id)
        matched, settings = load_routes(db, fleet_id, [trajectory_id]), settings_of(db, fleet_id)
        months = months_of(matched.trajectories.fixes.first("time_s"), settings.timezone).tolist()
        if not (standard := months and standards.load(db, fleet_id, *months)[1]):
            raise Conflict("not_processed", "It is not scored yet. Wait for its job.")
        review, _ = review_of(db, fleet_id, matched)
    found = standard.assess(matched, settings.scoring, review).comparisons()
    found = found[found["part"] == part] if part else found
    speeds = found["part"].isin([PARTS[PACE], PARTS[SLOW_ZONES]])
    total = found.groupby("part", observed=True)["excess"].transform("sum")
    return found[["part", "start", "end"]].assign(
        lat=found["lat"].round(7),
        lon=found["lon"].round(7),
        speed_kmh=np.where(speeds, kmh(found["value"]), np.nan),
        usual_speed_kmh=np.where(speeds, kmh(found["usual"]), np.nan),
        acceleration_mps2=found["value"].where(~speeds).round(2),
        usual_acceleration_mps2=found["usual"].where(~speeds).round(2),
        share=(found["excess"] / total).round(4),
    )
