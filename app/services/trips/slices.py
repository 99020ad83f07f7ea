"""A trajectory's slices."""

from uuid import UUID

import pandas as pd

from app.db.engine import transaction
from app.services import weather
from app.services.behaviour import labels
from app.services.errors import not_found
from app.services.frames import kmh, records
from app.services.jobs import Json
from app.services.live import provisional
from app.services.live.rules import rules_of
from app.services.trips.stored import load_slices
from app.services.trips.trajectories import require_analysed
from odograph.behaviour import readable
from odograph.behaviour.cascade import LEVELS
from odograph.feature_extraction import FEATURE_NAMES, feature_matrix
from odograph.ragged import Ragged
from odograph.slicing import Slices, slices

_AS_THEY_ARE = ["slice", "start", "end", "lat", "lon", "speeding", "speed_source", "road_class"]
_ROUNDED = ["heading_deg", "weight_s", "distance_m", "interval_s", "anomaly_score"]


def listing(
    fleet_id: int, trajectory_id: int, rows: slice, with_features: bool, speed_unit: str
) -> list[Json]:
    with transaction() as db:
        if trip := provisional.so_far(db, fleet_id, trajectory_id):
            rules, model_id = rules_of(db, fleet_id)
            sliced = slices(trip, rules.slicing)
            labelled = worded(rules.model.assign(rules.model.observe(sliced)), model_id, speed_unit)
        else:
            require_analysed(db, fleet_id, trajectory_id)
            sliced, stored = load_slices(db, fleet_id, [trajectory_id], with_features=with_features)
            if not len(sliced.table):
                raise not_found("trajectory", trajectory_id)
            labelled = labels.columns_of(db, sliced, speed_unit)
        outside = weather.columns_of(db, fleet_id, sliced).astype(float).round(4)
    frame = shaped(sliced, labelled).join(outside).assign(provisional=bool(trip))[rows]
    if with_features:
        matrix = (feature_matrix(sliced) if trip else stored["values"])[rows]
        frame["features"] = records(pd.DataFrame(matrix, columns=FEATURE_NAMES))
    return records(frame)


def worded(given: Ragged, model_id: UUID | None, speed_unit: str = "km/h") -> pd.DataFrame:
    """Labels that are not stored, as `labels.columns_of` gives those that are."""
    levels = {name: pd.arrays.IntegerArray(given[name].copy(), given[name] < 0) for name in LEVELS}
    return pd.DataFrame(
        readable(given, speed_unit) | levels | {"model_id": model_id and str(model_id)}
    )


def shaped(sliced: Slices, labelled: pd.DataFrame) -> pd.DataFrame:
    whole = pd.concat([sliced.frame(), labelled], axis=1)
    return whole[[*_AS_THEY_ARE, *labelled]].assign(
        **{name: whole[name].astype(float).round(4) for name in _ROUNDED},
        mean_speed_kmh=kmh(whole["mean_speed_mps"]),
        speed_limit_kmh=kmh(whole["limit_mps"]),
    )
