"""How far a fleet's roads cover its trips."""

from collections.abc import Sequence
from uuid import UUID

from pydantic import BaseModel, Field
from sqlalchemy import Connection, exists, func, select

from app.db.engine import transaction
from app.db.tables.trajectories import analyses, trajectories

_a, _t = analyses.c, trajectories.c


class Coverage(BaseModel):
    trajectories: int
    without_roads: int = Field(description="Those of which no fix is matched to a road.")


def get(fleet_id: int) -> Coverage:
    with transaction() as db:
        return count(db, fleet_id)


def count(db: Connection, fleet_id: int) -> Coverage:
    trips = select(func.count()).where(_t.fleet_id == fleet_id)
    off_road = select(func.count()).where(_a.fleet_id == fleet_id, _a.matched_share == 0)
    total, without = db.execute(select(trips.scalar_subquery(), off_road.scalar_subquery())).one()
    return Coverage(trajectories=total, without_roads=without)


def why_unused(
    db: Connection, fleet_id: int, network_id: UUID, name: str, bbox: Sequence[float]
) -> str | None:
    """A warning, if the fleet has trips and none of them is matched on this network."""
    used = exists().where(
        _a.fleet_id == fleet_id, _a.network_id == network_id, _a.matched_share > 0
    )
    if db.scalar(select(used)):
        return None
    middle = func.ST_Centroid(_t.extent)
    latest = select(func.ST_Y(middle), func.ST_X(middle)).where(_t.fleet_id == fleet_id)
    if not (trip := db.execute(latest.order_by(_t.start.desc()).limit(1)).first()):
        return None
    west, south, east, north = bbox
    return (
        f"None of the fleet's trips is matched on '{name}'. Its roads lie from latitude "
        f"{south:.2f} to {north:.2f} and longitude {west:.2f} to {east:.2f}, and the latest trip "
        f"is near {trip[0]:.2f}, {trip[1]:.2f}."
    )
