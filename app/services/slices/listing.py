"""A trajectory's slices."""

import numpy as np

from app.db.engine import transaction
from app.services import weather
from app.services.behaviour import words
from app.services.errors import not_found
from app.services.frames import records, rounded
from app.services.jobs import Json
from app.services.live import provisional
from app.services.live.rules import rules_of
from app.services.trips.stored import load_slices
from app.services.trips.trajectories import require_analysed
from odograph.feature_extraction import FEATURE_NAMES, feature_matrix
from odograph.scoring.verdicts import judge
from odograph.slicing import slices


def listing(
    fleet_id: int, trajectory_id: int, rows: slice, with_features: bool, speed_unit: str
) -> list[Json]:
    with transaction() as db:
        if trip := provisional.so_far(db, fleet_id, trajectory_id):
            rules, model_id = rules_of(db, fleet_id)
            held, found = rules.assessed(trip)
            sliced = slices(held, rules.slicing)
            features = feature_matrix(sliced)
            given = rules.model.assign(rules.model.observe(sliced, features))
            given = given.assign(**judge(found, sliced.table).columns)
            labels = words.worded(given, [model_id], speed_unit)
        else:
            sliced, stored = load_slices(db, fleet_id, [trajectory_id], with_features=with_features)
            if not len(sliced.table):
                require_analysed(db, fleet_id, trajectory_id)
                raise not_found("trajectory", trajectory_id)
            features, labels = stored.optional("values"), words.stored(db, sliced, speed_unit)
        outside = weather.columns_of(db, fleet_id, sliced)
    columns = words.shaped(sliced, labels) | {
        **dict(zip(outside, rounded(outside, 4).T, strict=True)),
        "slice": sliced.table.numbers(),
        "provisional": np.full(len(sliced), bool(trip)),
    }
    items = records({name: column[rows] for name, column in columns.items()})
    if with_features:
        for item, values in zip(items, features[rows].tolist(), strict=True):
            item["features"] = dict(zip(FEATURE_NAMES, values, strict=True))
    return items
