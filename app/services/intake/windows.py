"""Which stretches of time a change of fixes bears on, and what the fixes there now make.

A window owns the trajectories that start in it. Windows of any size can therefore be derived apart,
in any order, in memory that does not grow with a vehicle's history.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Connection, case, func, select, true

from app.db.tables.uploads import fix_batches
from app.services.intake import batches
from app.services.intake.batches import Window
from app.services.jobs import Json
from app.services.jobs.model import batched, filled
from odograph.arrays import Array, Bools
from odograph.cutting import CONTEXT_S, CutParams, assemble
from odograph.trajectories import Trajectories

WINDOW_FIXES = 150_000


class Derived(NamedTuple):
    trajectories: Trajectories | None  # None where the windows hold no fixes
    new_fixes: int  # those that the upload in question was the first to send
    disputed: int  # instants at which it disagrees with itself or with an earlier one


def plan(db: Connection, fleet_id: int, *conditions: ColumnElement[bool]) -> list[Json]:
    """Payloads `{"windows": [...]}` that cover all that the chosen batches bear on."""
    b, same = fix_batches.c, fix_batches.alias().c
    whole_trip = (
        select(func.min(same.start_s).label("start_s"), func.max(same.end_s).label("end_s"))
        .where(same.fleet_id == fleet_id, same.vehicle_id == b.vehicle_id)
        .where(same.trip_id == b.trip_id)
        .lateral()
    )
    start_s = func.least(b.start_s, whole_trip.c.start_s)
    end_s = func.greatest(b.end_s, whole_trip.c.end_s)
    group = case((b.trip_id.is_(None), b.id))
    spans = (
        select(b.vehicle_id, func.min(start_s), func.max(end_s), func.sum(b["count"]))
        .select_from(fix_batches.join(whole_trip, true()))
        .where(b.fleet_id == fleet_id, *conditions)
        .group_by(b.vehicle_id, b.trip_id, group)
        .order_by(b.vehicle_id, func.min(start_s))
    )
    by_vehicle = groupby(db.execute(spans).all(), lambda row: row[0])
    # Steps that share a vehicle wait for each other, so its windows stay together if they fit.
    runs = (run for _, rows in by_vehicle for run in filled(_joined(rows), WINDOW_FIXES))
    steps = batched(runs, WINDOW_FIXES)
    return [{"windows": [list(window) for run in step for window in run]} for step in steps]


def _joined(spans: Iterable[Any]) -> list[tuple[Window, int]]:
    """One vehicle's spans, padded, as disjoint windows of a bounded number of fixes."""
    windows: list[tuple[Window, int]] = []
    for vehicle_id, first_s, last_s, fixes in spans:
        start_s, end_s = first_s - CONTEXT_S, last_s + CONTEXT_S
        if windows and start_s <= windows[-1][0].end_s:
            previous, held = windows.pop()
            end_s = max(end_s, previous.end_s)
            if held + fixes > WINDOW_FIXES:
                windows.append((previous._replace(end_s=start_s), held))
            else:
                start_s, fixes = previous.start_s, held + fixes
        windows.append((Window(vehicle_id, start_s, end_s), fixes))
    return windows


def derive(
    db: Connection,
    fleet_id: int,
    params: CutParams,
    owned: list[Window],
    counted: list[Window],
    serial: int | None,
) -> Derived:
    """The trajectories that start in `owned`, and upload `serial`'s new fixes in `counted`."""
    reach_s = CONTEXT_S
    while True:
        wide = [Window(v, start - CONTEXT_S, end + reach_s + CONTEXT_S) for v, start, end in owned]
        sent, origin = batches.near(db, fleet_id, wide)
        if not origin:
            return Derived(None, 0, 0)
        assembly = assemble(sent, params, origin)
        trips, fixes = assembly.trajectories.trips, assembly.trajectories.fixes
        start_s, end_s = fixes.first("time_s"), fixes.last("time_s")
        mine = within(owned, trips["vehicle_id"].to_numpy(), start_s)
        # A trip that outlasts the reach may go on beyond what was loaded.
        if np.all((end_s - start_s <= reach_s) | trips["given"].to_numpy() | ~mine):
            break
        reach_s *= 4
    vehicle_ids = pd.Categorical(assembly.streams["vehicle_id"])

    def count(column: str) -> int:
        fixes = assembly.distinct.select(["time_s"]).where(assembly.distinct[column] == serial)
        return int(within(counted, vehicle_ids[fixes.group], fixes["time_s"]).sum())

    return Derived(assembly.trajectories.take(mine), count("origin"), count("disputed"))


def within(windows: list[Window], vehicle_id: Any, time_s: Array) -> Bools:
    """Which of these vehicles' instants lie in any of the windows."""
    inside = np.zeros(len(time_s), bool)
    rows_of = pd.Series(time_s).groupby(vehicle_id, observed=True).indices
    for name, start_s, end_s in windows:
        if (rows := rows_of.get(name)) is not None:
            times = time_s[rows]
            inside[rows[(times >= start_s) & (times < end_s)]] = True
    return inside
