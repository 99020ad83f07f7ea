"""The streets whose speed limit most needs a look, from a fleet's latest trips."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field
from sqlalchemy import Connection, Row, select

from app.db.engine import transaction
from app.db.queries import among, seconds
from app.db.tables.scoring import trip_events, trip_scores
from app.db.tables.trajectories import analyses
from app.services import frames
from app.services.fleet_settings import settings_of
from app.services.networks import graphs
from app.services.scoring import corrections
from app.services.scoring.periods import Period
from app.services.trips.stored import load_edges
from odograph.ragged import Ragged
from odograph.road_checks import Reason, streets_to_check, way_labels
from odograph.roads.limits import CEILING, LIMIT_SOURCES, UNKNOWN
from odograph.roads.ways import ROAD_CLASSES

# Enough to find the streets that matter most, and little enough to answer at once.
MOST_TRIPS = 2_000
MOST_DISTANCE_M = 20_000_000

_a, _e, _s = analyses.c, trip_events.c, trip_scores.c


class Street(BaseModel):
    """Its way, direction and position are of the part where most was sped, or else driven."""

    name: str | None
    road_class: str
    way_id: int
    direction: Literal["forward", "backward"]
    lat: float
    lon: float
    speed_limit_kmh: float | None
    speed_limit_source: str
    usual_speed_kmh: float | None = Field(description="The median over the edges driven.")
    distance_m: float = Field(description="Driven on it in all.")
    passes: int = Field(description="The trips that drove on it.")
    speeding_passes: int
    drivers: int
    speeding_drivers: int = Field(description="Those who sped on half of their passes or more.")


class Attention(BaseModel):
    items: list[Street] = Field(description="The most pressing first.")
    trajectories: int = Field(description="How many trips were looked at.")
    since: datetime | None = Field(description="When the earliest of them started.")


def streets(fleet_id: int, reason: Reason, period: Period, limit: int) -> Attention:
    with transaction() as db:
        latest = _latest_trips(db, fleet_id, period)
        driven = load_edges(db, fleet_id, (trip.trajectory_id for trip in latest))
        place = {id: k for k, id in enumerate(driven.trajectories.trips["id"].tolist())}
        trips = [trip for trip in latest if trip.trajectory_id in place]
        if not trips:
            return Attention(items=[], trajectories=0, since=None)
        ids = [trip.trajectory_id for trip in trips]
        edges = driven.edges.take([place[id] for id in ids])
        if not settings_of(db, fleet_id).scoring.inferred_limits:
            inferred = edges["limit_source"] == CEILING
            edges = edges.assign(
                limit_mps=np.where(inferred, np.nan, edges["limit_mps"]),
                limit_source=np.where(inferred, UNKNOWN, edges["limit_source"]),
            )
        found = streets_to_check(
            edges,
            [trip.driver_id for trip in trips],
            _speeding(db, ids),
            _labels(db, (trip.network_id for trip in trips), edges),
            reason,
            corrections.in_force(db, fleet_id),
        )
    return Attention(items=_shown(found.head(limit)), trajectories=len(ids), since=trips[-1].start)


def _latest_trips(db: Connection, fleet_id: int, period: Period) -> Sequence[Row[*tuple[Any, ...]]]:
    """Of those that are scored and on roads, the newest first."""
    query = select(_s.trajectory_id, _s.driver_id, _s.start, _a.network_id, _a.distance_m)
    query = query.join_from(trip_scores, analyses, _s.trajectory_id == _a.trajectory_id)
    query = query.where(*period.conditions(fleet_id), _a.matched_share > 0)
    trips = db.execute(query.order_by(_s.start.desc(), _s.driver_id).limit(MOST_TRIPS)).all()
    enough = np.cumsum([trip.distance_m for trip in trips]).searchsorted(MOST_DISTANCE_M)
    return trips[: int(enough) + 1]


def _speeding(db: Connection, ids: list[int]) -> pd.DataFrame:
    """The events that stand, but for those over a vehicle's cap, which say nothing of the map."""
    query = select(_e.trajectory_id, seconds(_e.start), seconds(_e.end)).where(
        among(_e.trajectory_id, ids),
        _e.kind == "speeding",
        _e.limit_source != "vehicle_cap",
        _e.dismissal_id.is_(None),
    )
    events = pd.DataFrame(map(tuple, db.execute(query)), columns=["trajectory", "start_s", "end_s"])
    return events.assign(trajectory=pd.Index(ids).get_indexer(events["trajectory"]))


def _labels(db: Connection, network_ids: Iterable[UUID | None], edges: Ragged) -> pd.DataFrame:
    opened = (graphs.opened(db, id) for id in dict.fromkeys(network_ids) if id)
    return way_labels([roads.ways for roads in opened if roads], edges["way_id"])


def _shown(found: pd.DataFrame) -> list[Street]:
    found = found.assign(
        road_class=np.take(ROAD_CLASSES, found["road_class"]),
        direction=np.where(found["backward"], "backward", "forward"),
        speed_limit_kmh=frames.kmh(found["limit_mps"]),
        speed_limit_source=np.take(LIMIT_SOURCES, found["limit_source"]),
        usual_speed_kmh=frames.kmh(found["usual_speed_mps"]),
        distance_m=frames.rounded(found["distance_m"], 0),
    )
    return [Street(**row) for row in frames.records(found)]
