"""Match one trip at once, and store nothing."""

import pandas as pd

from app.db.engine import transaction
from app.services import frames
from app.services.jobs import Json
from app.services.networks.matching import match
from app.services.networks.notices import missing_roads
from app.services.trips import trajectories
from odograph.cutting import CutParams, read_trajectories
from odograph.errors import InputError
from odograph.trajectories import Trajectories


def match_trip(fleet_id: int, fixes: list[Json], trip_id: str, vehicle_type: str | None) -> Json:
    """The fixes are cleaned as an upload's are, so the route is the one an upload would get."""
    frame = pd.DataFrame(fixes).dropna(axis="columns", how="all")
    frame = frame.assign(time=pd.to_datetime(frame["time"], utc=True), trip_id=trip_id)
    trips = read_trajectories(frame, vehicle_id="vehicle", cutting=CutParams(split_trip_ids=False))
    if len(trips) != 1:
        detail = (
            f"These fixes make {len(trips)} trips. Send those of one drive here, or upload them to "
            "/v1/trajectories, which accounts for each."
        )
        raise InputError("not_one_trip", detail)
    typed = Trajectories(trips.trips.assign(vehicle_type=vehicle_type), trips.fixes)
    with transaction() as db:
        matched, (network_id,) = match(db, fleet_id, typed)
    return {
        "network_id": network_id,
        "distance_m": round(float(matched.distance_m[0]), 1),
        "matched_share": float(matched.matched_share[0]),
        "route": trajectories.route_of(matched),
        "fixes": frames.records(frames.fixes_of(matched)),
        "fixes_set_aside": len(fixes) - trips.fixes.rows,
        "edges": frames.records(frames.edges_of(matched)),
        "missing": missing_roads(int(network_id is None)),
    }
