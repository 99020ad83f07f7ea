"""Match a trip while it is being driven (Goh et al., 2012).

All live hypotheses descend from one settled state, so that state and the fixes since are all that
need keeping. Each push runs the batch kernel from there.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from odograph.archive import Contents, Stored
from odograph.arrays import Array
from odograph.errors import InputError
from odograph.matching.batch import match_block, vehicles_of
from odograph.matching.collecting import tables_of
from odograph.matching.matched import Matched, trace_of
from odograph.matching.params import MatchParams, model_of
from odograph.matching.records import EDGE_COLUMNS, KEY, OFF_ROAD, OUTLIER, STATE, Workspace
from odograph.matching.route import SLIVER_M
from odograph.ragged import Ragged
from odograph.roads.graph import Roads, checked_roads
from odograph.roads.layout import BACKWARD, EDGE, record
from odograph.trajectories import KEYS, Trajectories, checked

MOST_DELAY_S = 10**9  # in effect, never
_DEFAULTS = MatchParams()
_EDGE_IDENTITY = ("end_lat", "end_lon", "length_m", "entry", "twin")
_RECORDS = {"key": KEY, "state": STATE, "edge": EDGE, "open_row": record(**EDGE_COLUMNS)}


@dataclass
class OnlineState(Stored):
    """All that an `OnlineMatcher` remembers: about a kilobyte, plus the fixes that wait."""

    KIND = "online matching state"

    waiting: Trajectories | None = None  # starts with the last settled fix, if there is one
    distance_m: float = 0.0  # of the path so far
    parts: int = 0  # finished so far
    # Each has one row or none. `edge` is the settled state's, to recognise the roads by, and
    # `open_row` the edge being driven, which the next piece reports again.
    key: Array = field(default_factory=lambda: np.empty(0, KEY))
    state: Array = field(default_factory=lambda: np.empty(0, STATE))
    edge: Array = field(default_factory=lambda: np.empty(0, EDGE))
    open_row: Array = field(default_factory=lambda: np.empty(0, _RECORDS["open_row"]))

    def contents(self) -> Contents:
        arrays = {name: getattr(self, name).view(np.uint8) for name in _RECORDS}
        trip = None
        if self.waiting is not None:
            arrays |= {f"fixes.{name}": c for name, c in self.waiting.fixes.columns.items()}
            row = self.waiting.trips.iloc[0]
            trip = {k: None if pd.isna(row[k]) else str(row[k]) for k in (*KEYS, "vehicle_type")}
        return Contents({"trip": trip, "distance_m": self.distance_m, "parts": self.parts}, arrays)

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        meta, arrays = contents
        records = {name: arrays[name].copy().view(kind) for name, kind in _RECORDS.items()}
        waiting = None
        if meta["trip"]:
            fixes = {n.removeprefix("fixes."): c for n, c in arrays.items() if n not in _RECORDS}
            waiting = Trajectories.from_arrays(trips=meta["trip"] | {"arrived": False}, **fixes)
        return cls(waiting, meta["distance_m"], meta["parts"], **records)


class OnlineMatcher:
    """Takes one trip's fixes as they come, and gives each back once its road is settled.

    A fix is settled when all hypotheses agree on it, and at the latest by the first push that
    brings a fix more than `max_delay_s` later. Results are pieces: each is a `Matched` of one
    trajectory whose path, distances and parts carry on from the last, and `join` makes them one.
    A piece that ends on a road lists that edge so far, and the next one lists it again.
    """

    def __init__(
        self,
        roads: Roads,
        state: OnlineState | None = None,
        *,
        params: MatchParams | None = None,
        max_delay_s: float = 600.0,
    ) -> None:
        if not 0 <= max_delay_s <= MOST_DELAY_S:
            raise InputError("bad_parameter", f"max_delay_s must be from 0 to {MOST_DELAY_S:,}.")
        params = params or _DEFAULTS
        if max_delay_s < params.key_interval_s:
            params = replace(params, key_interval_s=max_delay_s)
        self.roads, self.state = checked_roads(roads), state or OnlineState()
        self.max_delay_s, self._model = max_delay_s, model_of(params)

    def push(self, fixes: Trajectories) -> Matched | None:
        """Add later fixes of the trip. Gives the newly settled piece, if there is one."""
        if len(checked(fixes)) > 1:
            raise InputError(
                "several_trips", "An OnlineMatcher follows one trip. Use one for each."
            )
        if not len(fixes):
            return None
        table, waiting = fixes.fixes, self.state.waiting
        if waiting is not None:
            if table["time_s"][0] <= waiting.fixes["time_s"][-1]:
                raise InputError("late_fixes", "Push only fixes that are later than the last one.")
            table = _one_group([waiting.fixes, table])
        waiting = Trajectories(fixes.trips, table)
        return self._settle(waiting, float(table["time_s"][-1]) - self.max_delay_s)

    def finish(self) -> Matched | None:
        """End the trip, and give the last piece. The matcher is then ready for a new trip."""
        piece, self.state = self.peek(), OnlineState()
        return piece

    def peek(self) -> Matched | None:
        """The best guess for the fixes that wait, as a last piece. It settles nothing."""
        state = self.state
        piece = None if state.waiting is None else self._settle(state.waiting, math.inf)
        self.state = state
        return piece

    def _settle(self, waiting: Trajectories, overdue_s: float) -> Matched | None:
        """Match the fixes that wait. The state is replaced, never changed."""
        old, raw = self._on_these_roads(self.state), waiting.fixes
        known = len(old.key)  # 1 if the first fix was settled by an earlier push
        block, space = match_block(
            self.roads, self._model, trace_of(raw), raw.offsets, vehicles_of(self.roads, waiting),
            _resumption(old) if known else None, overdue_s,
        )  # fmt: skip
        if len(block.rows[0]) <= known:
            self.state = replace(old, waiting=waiting)
            return None

        fixes, path, edges = tables_of(block)
        new = OnlineState(Trajectories(waiting.trips, _rows(raw, fixes.rows - 1, raw.rows)))
        self._note_settled(new, space)
        new.distance_m = old.distance_m + float(path["distance_m"][-1])
        new.parts = old.parts + int(path["part"].max()) + 1 - len(new.edge)
        rows = self._edge_rows(old, edges, len(new.edge) > 0, float(raw["time_s"][fixes.rows - 1]))
        new.open_row, self.state = rows[len(rows) - len(new.edge) :].copy(), new
        new.key["gap_s"] = np.diff(raw["time_s"][: fixes.rows][-2:]).min(initial=math.inf)
        fixes = _rows(fixes, known, fixes.rows)
        return Matched(
            Trajectories(waiting.trips, _rows(raw, known, known + fixes.rows)),
            fixes.assign(distance_m=fixes["distance_m"] + old.distance_m),
            path.assign(
                distance_m=path["distance_m"] + old.distance_m,
                part=path["part"] + (path["part"] >= 0) * np.int32(old.parts),
            ),
            Ragged([0, len(rows)], {name: rows[name] for name in EDGE_COLUMNS}),
        )

    def _on_these_roads(self, state: OnlineState) -> OnlineState:
        """A state from another network has lost its road, and finds one again."""
        if not len(state.edge):
            return state
        number = state.state["edge"][0]
        here = self.roads.graph.edges[number : number + 1]
        if len(here) and all(here[name][0] == state.edge[name][0] for name in _EDGE_IDENTITY):
            return state
        nowhere = np.zeros(1, STATE)
        nowhere["edge"] = OFF_ROAD
        return replace(state, state=nowhere, edge=state.edge[:0], parts=state.parts + 1)

    def _note_settled(self, new: OnlineState, space: Workspace) -> None:
        """Copy the last settled key, its state and its edge out of the workspace."""
        step = space.step[0]
        new.key = space.lattice.keys[[step["keys"] - 1]]
        new.state = space.lattice.states[new.key["chosen"]]
        if new.state["edge"][0] != OFF_ROAD:
            new.edge = self.roads.graph.edges[new.state["edge"]]
            new.state["offset_m"] = space.output.legs[step["legs"] - 1]["to_m"]  # the path's end

    def _edge_rows(self, old: OnlineState, edges: Ragged, on_road: bool, now_s: float) -> Array:
        """A piece's edges, after the one that was open. That grows, if it was driven on."""
        rows = np.zeros(len(old.open_row) + edges.rows, old.open_row.dtype)
        rows[: len(old.open_row)], fresh = old.open_row, rows[len(old.open_row) :]
        for name, column in edges.columns.items():
            fresh[name] = column
        fresh["distance_m"] += old.distance_m
        fresh["part"] += old.parts
        if not len(old.edge):
            return rows
        (before, after), edge = rows[:2], old.edge[0]
        at_end = old.state["offset_m"][0] > edge["length_m"] - SLIVER_M
        left = at_end and self.roads.graph.edges[edge["twin"]]["from_junction"]
        turned = (
            before["way_id"] != after["way_id"] or (before["flags"] ^ after["flags"]) & BACKWARD
        )
        if turned or (left and after["length_m"] > SLIVER_M):
            return rows
        spent_s = after["entry_s"] - before["entry_s"]
        if after["speed_mps"] > 0:
            spent_s += after["length_m"] / after["speed_mps"]
        elif edges.rows == 1 and on_road:
            spent_s = now_s - before["entry_s"]
        after["entry_s"], after["distance_m"] = before["entry_s"], before["distance_m"]
        after["length_m"] += before["length_m"]
        after["flags"] |= before["flags"]
        sound = spent_s > 0 and not after["flags"] & OUTLIER
        after["speed_mps"] = after["length_m"] / spent_s if sound else np.nan
        return rows[1:]


def join(pieces: Sequence[Matched | None]) -> Matched:
    """Consecutive pieces of one trip as one. There must be at least one that is not None."""
    given = [piece for piece in pieces if piece is not None]
    if not given:
        raise InputError("no_pieces", "There is nothing to join. Push fixes, and add finish().")
    paths = [_rows(piece.path, 0, piece.path.rows - 1) for piece in given[:-1]]
    edges = [_rows(p.edges, 0, p.edges.rows - int(p.path["part"][-1] >= 0)) for p in given[:-1]]
    raw = _one_group([piece.trajectories.fixes for piece in given])
    return Matched(
        Trajectories(given[-1].trajectories.trips, raw),
        _one_group([piece.fixes for piece in given]),
        _one_group([*paths, given[-1].path]),
        _one_group([*edges, given[-1].edges]),
    )


def _resumption(old: OnlineState) -> tuple[Array, Array]:
    """Key 0 and its states: off the road, which is ruled out if the settled one is on a road."""
    key, states = old.key.copy(), np.repeat(old.state, 1 + len(old.edge))
    key["fix"], key["start"], key["stop"], key["lost"] = 0, 0, len(states), not len(old.edge)
    states["fix"], states["cost"], states["edge"][0] = 0, math.inf, OFF_ROAD
    states["cost"][-1] = 0.0
    return key, states


def _rows(table: Ragged, start: int, stop: int) -> Ragged:
    return Ragged([0, stop - start], {name: c[start:stop] for name, c in table.columns.items()})


def _one_group(tables: Sequence[Ragged]) -> Ragged:
    whole = Ragged.concat(tables)
    return Ragged([0, whole.rows], whole.columns)
