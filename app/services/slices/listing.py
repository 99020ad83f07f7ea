"""A trajectory's slices, and a fleet's, as JSON."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from app.db.engine import transaction
from app.db.queries import Cursor
from app.services import weather
from app.services.behaviour import slicing, words
from app.services.frames import records, rounded
from app.services.jobs import Json
from app.services.live import provisional
from app.services.live.rules import rules_of
from app.services.slices.selection import BATCH_SLICES, Wanted, kept, next_batch
from app.services.trips.trajectories import matched
from odograph.arrays import Ints
from odograph.feature_extraction import FEATURE_NAMES, feature_matrix
from odograph.scoring.verdicts import judge
from odograph.slicing import Slices, slices
from odograph.trajectories import KEYS


def listing(
    fleet_id: int, trajectory_id: int, feature_names: Sequence[str], speed_unit: str, rows: slice
) -> list[Json]:
    with transaction() as db:
        if trip := provisional.so_far(db, fleet_id, trajectory_id):
            rules, model_id = rules_of(db, fleet_id)
            held, found = rules.assessed(trip)
            sliced = slices(held, rules.slicing)
            given = rules.model.assign(rules.model.observe(sliced))
            given = given.assign(**judge(found, sliced.table).columns)
            labels = words.worded(given, [model_id], speed_unit)
        else:
            sliced = slicing.of_matched(db, fleet_id, matched(db, fleet_id, trajectory_id))
            labels = words.stored(db, sliced, speed_unit)
        columns = _columns(db, fleet_id, sliced, labels)
    columns["provisional"] = np.full(len(sliced), bool(trip))
    return _items(columns, sliced, rows, feature_names)


def of_fleet(
    fleet_id: int,
    wanted: Wanted,
    feature_names: Sequence[str],
    speed_unit: str,
    after: Cursor,
    limit: int,
) -> list[Json]:
    """In order of `trip_start`, `trajectory_id` and `slice`, which make the cursor."""
    items: list[Json] = []
    trip: Cursor = (after[0], after[1] - 1) if after else None  # its own trip may have more
    most_slices = limit
    while len(items) < limit:
        with transaction() as db:
            batch = next_batch(db, fleet_id, wanted, trip, most_slices)
            if not batch:
                break
            sliced, trip = batch.slices, batch.last
            most_slices = min(4 * most_slices, BATCH_SLICES)
            if not len(sliced):
                continue
            labels = words.stored(db, sliced, speed_unit)
            columns = _columns(db, fleet_id, sliced, labels)
        trips = sliced.trajectories.trips.iloc[sliced.table.group]
        columns |= {name: trips[name].array for name in KEYS}
        columns["trajectory_id"] = trips["id"].to_numpy()
        keep = kept(sliced, pd.DataFrame(labels), wanted)
        if after:
            keep &= (columns["trajectory_id"] != after[1]) | (columns["slice"] > after[2])
        rows = np.flatnonzero(keep)[: limit - len(items)]
        for item in _items(columns, sliced, rows, feature_names):
            items.append(item | {"trip_start": batch.starts[item["trajectory_id"]]})
    return items


def _columns(db: Connection, fleet_id: int, sliced: Slices, labels: Json) -> Json:
    outside = weather.columns_of(db, fleet_id, sliced)
    return words.shaped(sliced, labels) | {
        **dict(zip(outside, rounded(outside, 4).T, strict=True)),
        "slice": sliced.table.numbers(),
    }


def _items(
    columns: Json, sliced: Slices, rows: slice | Ints, feature_names: Sequence[str]
) -> list[Json]:
    items = records({name: column[rows] for name, column in columns.items()})
    if feature_names:
        chosen = feature_matrix(sliced)[rows][:, list(map(FEATURE_NAMES.index, feature_names))]
        for item, values in zip(items, chosen.tolist(), strict=True):
            item["features"] = dict(zip(feature_names, values, strict=True))
    return items
