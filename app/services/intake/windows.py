"""Which of a vehicle's time a change of fixes bears on, and what the fixes there now make.

A window owns the trajectories that start in it. Windows of any size can therefore be derived apart,
in any order, in memory that does not grow with a vehicle's history.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Connection, delete, select, union_all

from app.db.bulk import copy, new_ids
from app.db.queries import among
from app.db.tables.staleness import stale_windows
from app.db.tables.uploads import fix_batches
from app.services.fleet_settings import settings_of
from app.services.intake import batches
from app.services.intake.counting import Counts, count_rows
from app.services.jobs import batched, filled
from app.services.times import Window, within
from odograph.cutting import CONTEXT_S, CutParams, assemble
from odograph.errors import InputError
from odograph.hours import idle_spells
from odograph.trajectories import Trajectories

WINDOW_FIXES = 150_000
# A step holds a trip whole, and cutting holds a stint of a trip id. These bound its memory.
MOST_FIXES_OF_TRIP, MOST_FIXES_OF_TRIP_ID = 500_000, 1_500_000
TOO_LONG = "trip_too_long"

_b, _s = fix_batches.c, stale_windows.c


class Stale(NamedTuple):
    """A row of `stale_windows`."""

    id: int
    window: Window
    fix_count: int


class Derived(NamedTuple):
    trajectories: Trajectories | None  # None where the windows hold no fixes
    counts: Counts
    idling: pd.DataFrame | None = None  # spells in the windows, and near them


def covering(
    db: Connection, fleet_id: int, *conditions: ColumnElement[bool]
) -> list[tuple[Window, int]]:
    """Windows that cover all that the chosen batches bear on, with about how many fixes each."""
    given = batches.stints(fleet_id, settings_of(db, fleet_id).cutting, *conditions).c
    loose = select(_b.vehicle_id, _b.start_s, _b.end_s, _b["count"])
    spans = union_all(
        loose.where(_b.fleet_id == fleet_id, _b.trip_id.is_(None), *conditions),
        select(given.vehicle_id, given.start_s, given.end_s, given.chosen),
    ).order_by("vehicle_id", "start_s")
    by_vehicle = groupby(db.execute(spans).all(), lambda row: row[0])
    return [sized for _, rows in by_vehicle for sized in _joined(rows)]


def outdate(db: Connection, fleet_id: int, *conditions: ColumnElement[bool]) -> list[Stale]:
    """Mark all that the chosen batches bear on. Call it after adding them, or before deleting."""
    return mark(db, fleet_id, covering(db, fleet_id, *conditions))


def mark(db: Connection, fleet_id: int, sized: Sequence[tuple[Window, int]]) -> list[Stale]:
    if not sized:
        return []
    ids, (found, counts) = new_ids(db, stale_windows, len(sized)), zip(*sized, strict=True)
    columns = dict(zip(Window._fields, zip(*found, strict=True), strict=True))
    copy(db, stale_windows, fleet_id, columns | {"id": ids, "fix_count": [*map(int, counts)]})
    return [Stale(id, *pair) for id, pair in zip(ids, sized, strict=True)]


def marked(db: Connection, fleet_id: int, *conditions: ColumnElement[bool]) -> list[Stale]:
    query = select(_s.id, _s.fix_count, _s.vehicle_id, _s.start_s, _s.end_s)
    query = query.where(_s.fleet_id == fleet_id, *conditions).order_by(_s.vehicle_id, _s.start_s)
    return [Stale(id, Window(*window), count) for id, count, *window in db.execute(query)]


def unmark(db: Connection, stale: Iterable[Stale]) -> set[int]:
    """Gives the ids of those that were still marked."""
    gone = delete(stale_windows).where(among(_s.id, [one.id for one in stale]))
    return set(db.scalars(gone.returning(_s.id)))


def in_steps(stale: Iterable[Stale]) -> list[list[Stale]]:
    """Steps that share a vehicle wait for each other, so its windows stay together if they fit."""
    runs = (
        run
        for _, own in groupby(stale, lambda one: one.window.vehicle_id)
        for run in filled(((one, one.fix_count) for one in own), WINDOW_FIXES)
    )
    return [[one for run in step for one in run] for step in batched(runs, WINDOW_FIXES)]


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
    counted: Sequence[Window] = (),
    serial: int | None = None,
) -> Derived:
    """The trajectories that start in `owned`, and what became of upload `serial` in `counted`.

    A trip of too many fixes refuses that upload. Without an upload to refuse, it is left out.
    """
    reach_s = CONTEXT_S
    while True:
        wide = [Window(v, start - CONTEXT_S, end + reach_s + CONTEXT_S) for v, start, end in owned]
        sent, origin = batches.near(db, fleet_id, params, wide)
        if not origin:
            return Derived(None, Counts())
        assembly = assemble(sent, params, origin)
        trips, fixes = assembly.trajectories.trips, assembly.trajectories.fixes
        start_s, end_s = fixes.first("time_s"), fixes.last("time_s")
        mine = within(owned, trips["vehicle_id"].to_numpy(), start_s)
        too_long = mine & (fixes.lengths > MOST_FIXES_OF_TRIP)
        if serial and too_long.any():
            name = trips["vehicle_id"][too_long].iloc[0]
            raise too_many_fixes(f"One trip of {name}", MOST_FIXES_OF_TRIP)
        mine &= ~too_long
        # A trip that outlasts the reach may go on beyond what was loaded.
        if np.all((end_s - start_s <= reach_s) | trips["given"].to_numpy() | ~mine):
            break
        del sent, assembly, trips, fixes  # or they would be held while more is loaded
        reach_s *= 4
    idling = idle_spells(assembly.streams["vehicle_id"].to_numpy(), assembly.distinct)
    if not serial:
        return Derived(assembly.trajectories.take(mine), Counts(), idling)
    counts = count_rows(sent, np.array(origin), serial, counted)
    disputed = assembly.distinct.select(["time_s"]).where(assembly.distinct["disputed"] == serial)
    vehicle_ids = pd.Categorical(assembly.streams["vehicle_id"])[disputed.group]
    counts.disputed = int(within(counted, vehicle_ids, disputed["time_s"]).sum())
    return Derived(assembly.trajectories.take(mine), counts, idling)


def too_many_fixes(what: str, most: int) -> InputError:
    detail = (
        f"{what} has over {most:,} fixes, so nothing was stored. Send fewer fixes a second, or "
        "give each part of it a trip_id of its own."
    )
    return InputError(TOO_LONG, detail)
