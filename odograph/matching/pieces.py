"""Cut the next piece of a trip out of a match of its latest fixes, and join such pieces."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from odograph.arrays import Array
from odograph.errors import InputError, expect
from odograph.geo import METRES_PER_DEGREE, wrapped_deg
from odograph.matching.matched import Matched, Network, shared_network
from odograph.matching.records import EDGE_COLUMNS, FIX_COLUMNS, NO_ROAD, OUTLIER, PATH_COLUMNS
from odograph.ragged import Ragged
from odograph.roads.graph import Roads
from odograph.roads.layout import BACKWARD, record
from odograph.trajectories import Trajectories

FIX_ROW, EDGE_ROW = record(**FIX_COLUMNS), record(**EDGE_COLUMNS, edge="i4")
_POINT = record(**PATH_COLUMNS)
ON_PATH_M = 0.05  # the last piece ended on the new path if it is this near
OVERHANG_M = 50.0  # or this near to either end, which moves about while a vehicle stands


class Seam(NamedTuple):
    """Where the last piece ended. Each array has one row or none."""

    fix: Array = np.empty(0, FIX_ROW)
    edge: Array = np.empty(0, EDGE_ROW)  # being driven, which the next piece lists again
    distance_m: float = 0.0
    parts: int = 0  # finished so far


class _Start(NamedTuple):
    """The place on the new path from which a piece goes on."""

    segment: int
    distance_m: float
    continues: bool  # on the road on which the last piece ended


def cut(roads: Roads, match: Matched, first: int, stop: int, seam: Seam) -> tuple[Matched, Seam]:
    """The piece with these fixes of a match of one trip, and the seam that it leaves.

    The fixes before `first` are in earlier pieces. Where the match now puts the last of those on
    another road, a new part begins.
    """
    assert match.network
    path, fixes = _records(match.path, _POINT), _records(match.fixes, FIX_ROW)
    start = _start(path, fixes[first - 1], seam) if first else _Start(0, 0.0, False)
    if start.continues and len(seam.fix):
        _hold_at_seam(fixes[first:stop], start.distance_m, seam.fix[0])
    fixes["distance_m"] = np.maximum(fixes["distance_m"], start.distance_m)
    segments = slice(start.segment, max(_segment_of(path, fixes[stop - 1]), start.segment) + 1)
    points = _points(path, segments, start, fixes[stop - 1], seam)
    raw = match.trajectories.fixes
    from_s, to_s = raw["time_s"][[max(first - 1, 0), stop - 1]]
    edges = _records(match.edges.assign(edge=match.network.rows["edge"]), EDGE_ROW)
    edges, exit_s = _edges(edges, path[segments], points, from_s, to_s)

    fixes, on_road = fixes[first:stop], points["part"] >= 0
    for rows in (fixes, points, edges):
        rows["distance_m"] += seam.distance_m - start.distance_m
    finished = seam.parts + (len(seam.edge) and not start.continues)
    if len(edges):
        points["part"][on_road] += finished - edges["part"][0]
        edges["part"] += finished - edges["part"][0]
        finished = int(edges["part"][-1]) + (not on_road[-1])
    if start.continues:
        _extend_back(edges[0], seam.edge[0])
    _set_speeds(edges, exit_s)
    if not start.continues:
        edges = np.concatenate([seam.edge, edges], dtype=EDGE_ROW)
    piece = Matched(
        Trajectories(match.trajectories.trips, rows_between(raw, first, stop)),
        _table(fixes, FIX_COLUMNS),
        _table(points, PATH_COLUMNS),
        _table(edges, EDGE_COLUMNS),
        Network(roads, _table(edges, ["edge"])) if _are_of(roads, edges) else None,
    )
    open_edge = edges[len(edges) - int(on_road[-1]) :].copy()
    return piece, Seam(fixes[-1:].copy(), open_edge, float(points["distance_m"][-1]), finished)


def join(pieces: Sequence[Matched | None]) -> Matched:
    """Consecutive pieces of one trip as one. There must be at least one that is not None."""
    expect(pieces, list | tuple, "a list of pieces")
    given = [expect(piece, Matched, "a piece of a match") for piece in pieces if piece is not None]
    if not given:
        raise InputError("no_pieces", "There is nothing to join. Push fixes, and add finish().")

    def joined(tables: Sequence[Ragged], repeated: Sequence[int]) -> Ragged:
        """Without the rows at the end of each table that the next one lists again."""
        ends = [table.rows - count for table, count in zip(tables, [*repeated, 0], strict=True)]
        return one_group([rows_between(t, 0, end) for t, end in zip(tables, ends, strict=True)])

    open_edges = [int(piece.path["part"][-1] >= 0) for piece in given[:-1]]
    network = shared_network([piece.network for piece in given])
    if network:
        numbers = [piece.network.rows for piece in given if piece.network]
        network = Network(network.roads, joined(numbers, open_edges))
    raw = one_group([piece.trajectories.fixes for piece in given])
    return Matched(
        Trajectories(given[-1].trajectories.trips, raw),
        one_group([piece.fixes for piece in given]),
        joined([piece.path for piece in given], [1] * len(open_edges)),
        joined([piece.edges for piece in given], open_edges),
        network,
    )


def rows_between(table: Ragged, start: int, stop: int) -> Ragged:
    return Ragged([0, stop - start], {name: c[start:stop] for name, c in table.columns.items()})


def one_group(tables: Sequence[Ragged]) -> Ragged:
    whole = Ragged.concat(tables)
    return Ragged([0, whole.rows], whole.columns)


def _start(path: Array, fix: Array, seam: Seam) -> _Start:
    """Find the seam on the path. `fix` is the last settled one, as the new match places it."""
    own = _Start(_segment_of(path, fix), float(fix["distance_m"]), False)
    if not len(seam.edge):
        return own
    edge = seam.edge[0]
    same = (path["way_id"] == edge["way_id"]) & ((path["flags"] ^ edge["flags"]) & BACKWARD == 0)
    if not len(seam.fix):
        return own._replace(continues=bool(same[own.segment]))
    end = seam.fix[0]
    east = wrapped_deg(path["lon"] - end["lon"]) * np.cos(np.radians(end["lat"]))
    places = (east + 1j * (path["lat"] - end["lat"])) * METRES_PER_DEGREE
    steps = np.diff(places)
    share = np.clip(-(places[:-1] * steps.conj()).real / (np.abs(steps) ** 2 + 1e-12), 0, 1)
    away_m = np.where(same[:-1], np.abs(places[:-1] + share * steps), np.inf)
    along_m = path["distance_m"][:-1] + share * np.diff(path["distance_m"])
    if len(near := np.flatnonzero(away_m <= ON_PATH_M)):
        off_m = np.abs(along_m[near] - own.distance_m)
        near = near[off_m <= off_m.min() + 2 * ON_PATH_M]  # if it is passed twice, the right time
        segment = int(near[np.argmax(away_m[near] <= away_m[near].min() + 1e-6)])
        return _Start(segment, float(along_m[segment]), True)
    if (gap_m := away_m.min()) <= OVERHANG_M:
        if same[-1] and abs(places[-1]) <= gap_m + 1e-6:
            return _Start(len(path) - 2, float(path["distance_m"][-1] + gap_m), True)
        if same[0] and abs(places[0]) <= gap_m + 1e-6:
            return _Start(0, -float(gap_m), True)
    return own


def _segment_of(path: Array, fix: Array) -> int:
    """The segment that holds a fix. Where several meet, the first that is on its way."""
    reach = fix["distance_m"] + np.array([-1e-6, 1e-6])
    first, last = np.clip(path["distance_m"].searchsorted(reach) - 1, 0, len(path) - 2)
    return int(first + np.argmax(path["way_id"][first : last + 1] == fix["way_id"]))


def _hold_at_seam(fixes: Array, start_m: float, last: Array) -> None:
    """A fix that the match puts behind the seam stays at the seam."""
    behind = (fixes["distance_m"] <= start_m) & (fixes["way_id"] >= 0)
    for name in ("lat", "lon", "offset_m", *NO_ROAD):
        fixes[name][behind] = last[name]


def _points(path: Array, segments: slice, start: _Start, fix: Array, seam: Seam) -> Array:
    """The path from the seam to a fix."""
    if len(path) == 1:
        return path.copy()
    points = path[np.r_[segments, segments.stop - 1]]
    head, following = points[0], path[start.segment + 1]
    length_m = max(following["distance_m"] - head["distance_m"], 1e-9)
    share = (start.distance_m - head["distance_m"]) / length_m
    head["lat"] += share * (following["lat"] - head["lat"])
    head["lon"] = wrapped_deg(head["lon"] + share * wrapped_deg(following["lon"] - head["lon"]))
    head["distance_m"] = start.distance_m
    for name in ("lat", "lon", "distance_m"):
        points[name][-1] = fix[name]
    if not len(seam.fix):
        return points
    if head["part"] >= 0 and not start.continues:  # a step off the road leads to the new part
        points = np.concatenate([points[:1], points], dtype=_POINT)
        for name, value in (NO_ROAD | {"part": -1}).items():
            points[name][0] = value
    points["lat"][0], points["lon"][0] = seam.fix["lat"][0], seam.fix["lon"][0]
    return points


def _edges(
    edges: Array, segments: Array, points: Array, from_s: float, to_s: float
) -> tuple[Array, Array]:
    """The edges of these segments, as far as the points cover them, and when each was left."""
    driven = segments[segments["part"] >= 0]
    if not len(driven):
        return edges[:0], np.empty(0)
    with np.errstate(divide="ignore", invalid="ignore"):
        exit_s = edges["entry_s"] + edges["length_m"] / edges["speed_mps"]
    followed = np.flatnonzero(np.diff(edges["part"]) == 0)
    exit_s[followed] = edges["entry_s"][followed + 1]

    def row_of(point: Array) -> int:
        own = np.flatnonzero(
            (edges["part"] == point["part"]) & (edges["way_id"] == point["way_id"])
        )
        begun = edges["distance_m"][own].searchsorted(point["distance_m"] + 1e-6)
        return int(own[max(begun - 1, 0)])

    rows = slice(row_of(driven[0]), row_of(driven[-1]) + 1)
    edges, exit_s = edges[rows], exit_s[rows].clip(from_s, to_s)
    end_m = edges["distance_m"] + edges["length_m"]
    edges["entry_s"] = edges["entry_s"].clip(from_s, to_s)
    edges["distance_m"][0] = points["distance_m"][np.argmax(points["part"] >= 0)]
    if points["part"][-1] >= 0:
        end_m[-1], exit_s[-1] = points["distance_m"][-1], to_s
    edges["length_m"] = np.maximum(end_m - edges["distance_m"], 0)
    return edges, exit_s


def _extend_back(edge: Array, before: Array) -> None:
    edge["length_m"] += before["length_m"]
    edge["flags"] |= before["flags"]
    for name in ("entry_s", "distance_m", "limit_mps", "limit_source"):
        edge[name] = before[name]


def _set_speeds(edges: Array, exit_s: Array) -> None:
    spent_s = exit_s - edges["entry_s"]
    sound = (spent_s > 0) & (edges["flags"] & OUTLIER == 0)
    edges["speed_mps"] = edges["length_m"] / np.where(sound, spent_s, np.nan)


def _are_of(roads: Roads, edges: Array) -> bool:
    """Whether these edges have the numbers of these roads. A stored seam may be of others."""
    known, numbers = roads.graph.edges, edges["edge"]
    if not np.all((numbers >= 0) & (numbers < len(known))):
        return False
    return np.array_equal(roads.ways.way_id[known["entry"][numbers]], edges["way_id"])


def _records(table: Ragged, kind: np.dtype[np.void]) -> Array:
    rows = np.zeros(table.rows, kind)
    for name in kind.names or ():
        rows[name] = table[name]
    return rows


def _table(rows: Array, names: Sequence[str] | dict[str, str]) -> Ragged:
    return Ragged([0, len(rows)], {name: rows[name] for name in names})
