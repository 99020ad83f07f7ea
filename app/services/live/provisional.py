"""An open trip as it stands: the batch path on its fixes so far, run when someone asks."""

from datetime import timedelta

from sqlalchemy import Connection, and_, func, select

from app.db.engine import transaction
from app.db.queries import seconds
from app.db.tables.live import live_vehicles
from app.db.tables.trajectories import trajectories
from app.db.tables.uploads import vehicles
from app.services import networks
from app.services.fleet_settings import settings_of
from app.services.intake import windows
from app.services.live.ingest import AHEAD_S
from app.services.scoring import corrections
from app.services.times import Window
from app.services.trips import trajectories as stored
from app.services.trips.open_trips import IS_OPEN
from odograph.cutting.params import LONGEST_WAIT_S
from odograph.matching import Matched
from odograph.trajectories import Trajectories

_t = trajectories.c


def so_far(db: Connection, fleet_id: int, trajectory_id: int) -> Matched | None:
    """None unless the trip is open."""
    its_vehicle = and_(vehicles.c.fleet_id == fleet_id, vehicles.c.vehicle_id == _t.vehicle_id)
    query = select(_t.vehicle_id, _t.driver_id, _t.start, _t.end, vehicles.c.type)
    query = query.select_from(trajectories.join(vehicles, its_vehicle))
    row = db.execute(query.where(_t.fleet_id == fleet_id, _t.id == trajectory_id, IS_OPEN)).first()
    if row is None:
        return None
    start_s, end_s = row.start.timestamp(), row.end.timestamp()
    owned = [Window(row.vehicle_id, start_s - LONGEST_WAIT_S, end_s)]
    cutting = settings_of(db, fleet_id).cutting
    found = windows.derive(db, fleet_id, cutting, owned).trajectories
    if not found or found.fixes.last("time_s")[-1] < start_s:
        return None
    trip = found.take([len(found) - 1])
    followed = select(live_vehicles.c.end).filter_by(fleet_id=fleet_id, vehicle_id=row.vehicle_id)
    latest = func.greatest(func.now() + timedelta(seconds=AHEAD_S), followed.scalar_subquery())
    due = trip.fixes["time_s"] <= max(db.execute(select(seconds(latest))).scalar_one(), end_s)
    trip = Trajectories(trip.trips, trip.fixes.where(due))  # a fix that is dated ahead waits
    trip.trips[["driver_id", "vehicle_type"]] = row.driver_id, row.type
    return networks.match(db, fleet_id, trip)[0]


def matched(fleet_id: int, trajectory_id: int) -> Matched:
    """Of any trajectory, open or not, with the limits in force."""
    with transaction() as db:
        found = so_far(db, fleet_id, trajectory_id) or stored.matched(db, fleet_id, trajectory_id)
        return corrections.applied(db, fleet_id, found)
