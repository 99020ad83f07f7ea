"""Match a trip while it is being driven.

As in the service's live feed, each push matches the latest fixes afresh, with some that are already
settled before them. Among those it visits the same key fixes as before, with what it had learned of
the receiver there, so that it goes on as a match of the whole trip would. Those fixes and visits
are all that need keeping, with the place where the last result ended.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from odograph.archive import Contents, Stored
from odograph.arguments import strict
from odograph.arrays import Array
from odograph.errors import InputError
from odograph.matching.batch import NO_VISITS, match_on
from odograph.matching.matched import Matched
from odograph.matching.params import MatchParams
from odograph.matching.pieces import EDGE_ROW, FIX_ROW, Seam, cut, one_group, rows_between
from odograph.matching.records import EDGE_COLUMNS, VISIT
from odograph.roads.graph import Roads
from odograph.roads.layout import record
from odograph.trajectories import KEYS, Trajectories

MOST_DELAY_S = 10**9  # in effect, never
# A fix is settled once it is this certain, and this far and this many fixes behind the latest.
CERTAIN, BEHIND_M, BEHIND_FIXES = 0.99, 100.0, 2
CONTEXT_FIXES = 120  # at least this many settled ones are kept, to show the road
_FIXES = "fixes."


@dataclass
class OnlineState(Stored):
    """All that an `OnlineMatcher` remembers: a few kilobytes, plus the fixes that wait."""

    KIND = "online matching state"
    FORMAT = 2

    recent: Trajectories | None = None
    settled: int = 0  # how many of those fixes have been given back
    seam: Seam = field(default_factory=Seam)
    visits: Array = field(default_factory=NO_VISITS.copy)  # to the settled ones

    def contents(self) -> Contents:
        seam, trip = self.seam, None
        rows = {"fix": seam.fix, "edge": seam.edge, "visits": self.visits}
        arrays = {name: own.view(np.uint8) for name, own in rows.items()}
        if self.recent is not None:
            arrays |= {_FIXES + name: c for name, c in self.recent.fixes.columns.items()}
            row = self.recent.trips.iloc[0]
            trip = {k: None if pd.isna(row[k]) else str(row[k]) for k in (*KEYS, "vehicle_type")}
        counts = {"settled": self.settled, "distance_m": seam.distance_m, "parts": seam.parts}
        return Contents({"trip": trip, **counts}, arrays)

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        meta, arrays = contents
        recent = None
        if meta["trip"]:
            fixes = {n.removeprefix(_FIXES): c for n, c in arrays.items() if n.startswith(_FIXES)}
            recent = Trajectories.from_arrays(trips=meta["trip"] | {"arrived": False}, **fixes)
        fix, edge = arrays["fix"].copy().view(FIX_ROW), arrays["edge"].copy().view(EDGE_ROW)
        seam = Seam(fix, edge, meta["distance_m"], meta["parts"])
        visits = arrays["visits"].copy().view(VISIT)
        places = np.r_[-1, visits["fix"], recent.fixes.rows if recent else 0]
        if np.any(np.diff(places) <= 0):  # the kernel would read outside the fixes
            raise InputError("damaged_file", f"This saved {cls.KIND} is damaged.")
        return cls(recent, meta["settled"], seam, visits)

    @classmethod
    def upgrade(cls, contents: Contents, format: int) -> Self:
        """Format 1 kept one settled fix, if it had a `key`, and not where that was matched."""
        meta, arrays = contents
        old = arrays["open_row"].copy().view(record(**EDGE_COLUMNS))
        edge = np.array([(*row, -1) for row in old.tolist()], EDGE_ROW).view(np.uint8)
        settled = int(len(arrays["key"]) > 0)
        seam = {"fix": edge[:0], "edge": edge, "visits": edge[:0]}
        return cls.restore(Contents(meta | {"settled": settled}, {**arrays, **seam}))


@strict
class OnlineMatcher:
    """Takes one trip's fixes as they come, and gives each back once its road is settled.

    A fix is settled when its road is certain and the vehicle has driven on, and at the latest by
    the first push that brings a fix more than `max_delay_s` later. Results are pieces: each is a
    `Matched` of one trajectory whose path, distances and parts carry on from the last, and `join`
    makes them one. A piece that ends on a road lists that edge so far, and the next lists it again.
    """

    def __init__(
        self,
        roads: Roads,
        state: OnlineState | None = None,
        *,
        params: MatchParams | None = None,
        max_delay_s: float = 600.0,
    ) -> None:
        if not (0 <= max_delay_s <= MOST_DELAY_S):
            raise InputError("bad_parameter", f"max_delay_s must be from 0 to {MOST_DELAY_S:,}.")
        self.roads, self.max_delay_s = roads, max_delay_s
        self.params, self.state = params, state or OnlineState()

    def push(self, fixes: Trajectories) -> Matched | None:
        """Add later fixes of the trip. Gives the newly settled piece, if there is one."""
        if not len(fixes):
            return None
        table, recent = fixes.fixes, self.state.recent
        vehicles = {str(some.trips["vehicle_id"].iloc[0]) for some in (fixes, recent) if some}
        if len(fixes) > 1 or len(vehicles) > 1:
            detail = "An OnlineMatcher follows one trip. Use one for each, or finish() the first."
            raise InputError("several_trips", detail)
        if recent is not None:
            if table["time_s"][0] <= recent.fixes["time_s"][-1]:
                raise InputError("late_fixes", "Push only fixes that are later than the last one.")
            table = one_group([recent.fixes, table])
        state = replace(self.state, recent=Trajectories(fixes.trips, table))
        piece, self.state = self._settle(state, float(table["time_s"][-1]) - self.max_delay_s)
        return piece

    def finish(self) -> Matched | None:
        """End the trip, and give the last piece. The matcher is then ready for a new trip."""
        piece, self.state = self.peek(), OnlineState()
        return piece

    def peek(self) -> Matched | None:
        """The best guess for the fixes that wait, as a last piece. It settles nothing."""
        return self._settle(self.state, math.inf)[0]

    def _settle(self, state: OnlineState, overdue_s: float) -> tuple[Matched | None, OnlineState]:
        """The piece up to the last fix that is certain or overdue, and the state after it."""
        if state.recent is None:
            return None, state
        matched, visits = match_on(self.roads, state.recent, self.params, state.visits)
        raw = state.recent.fixes
        time_s, along_m = raw["time_s"], matched.fixes["distance_m"]
        certain = ~(matched.fixes["confidence"] < CERTAIN) & (along_m <= along_m[-1] - BEHIND_M)
        certain[-BEHIND_FIXES:] = False
        stop = int(np.flatnonzero(certain | (time_s < overdue_s)).max(initial=-1)) + 1
        if stop <= state.settled:
            return None, state
        piece, seam = cut(self.roads, matched, state.settled, stop, state.seam)
        visits = visits[:-1][visits["fix"][:-1] < stop]  # the latest fix is a key only for now
        early = np.count_nonzero(visits["fix"][1:] <= stop - CONTEXT_FIXES)
        first = int(visits["fix"][early]) if early else 0
        visits = visits[early:]
        visits["fix"] -= first
        kept = Trajectories(state.recent.trips, rows_between(raw, first, raw.rows))
        return piece, OnlineState(kept, stop - first, seam, visits)
