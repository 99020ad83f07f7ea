"""Match whole trips."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np

from odograph.arguments import strict
from odograph.arrays import Array, Ints, readonly
from odograph.errors import InputError
from odograph.matching.collecting import collect
from odograph.matching.matched import Matched, Network, trace_of
from odograph.matching.params import MatchParams, model_of
from odograph.matching.precision import round_rows
from odograph.matching.records import VISIT, Block, Trace, Workspace
from odograph.matching.timed_limits import with_timed_limits
from odograph.matching.trips import match_trips
from odograph.matching.vehicle_limits import flag_vehicle_limits
from odograph.roads.graph import Roads
from odograph.roads.limits import vehicle_codes
from odograph.trajectories import Trajectories

WORKSPACE_FIXES = 1 << 14  # a longer trip gets a workspace of its own
MOST_THREADS = 1024
NO_VISITS = readonly([], VISIT)
_SHARES_PER_THREAD = 16  # so that the threads finish together
_DEFAULT_MODEL = model_of(MatchParams())
_local = threading.local()


@strict
def match(
    roads: Roads,
    trajectories: Trajectories,
    threads: int = 1,
    *,
    params: MatchParams | None = None,
    preset: str = "default",
) -> Matched:
    """Find the roads driven. A trip's result does not depend on the others, or on `threads`."""
    if not 1 <= threads <= MOST_THREADS:
        raise InputError("bad_parameter", f"threads must be from 1 to {MOST_THREADS:,}.")
    if preset != "default":
        if params is not None:
            raise InputError("bad_parameter", "Give params or a preset, not both.")
        params = MatchParams.preset(preset)
    model = _DEFAULT_MODEL if params is None else model_of(params)
    trace, offsets = trace_of(trajectories.fixes), trajectories.fixes.offsets
    vehicles = _vehicles_of(roads, trajectories)

    def blocks(start: int, stop: int) -> Iterator[Block]:
        while start < stop:
            trips = offsets[start : stop + 1]
            block = match_block(roads, model, trace, trips, vehicles[start:stop])
            yield block
            start += block.trips

    def copied_blocks(start: int, stop: int) -> list[Block]:
        return [b._replace(rows=tuple(map(np.copy, b.rows))) for b in blocks(start, stop)]

    if threads == 1 or len(trajectories) < 2:
        return _result(roads, trajectories, blocks(0, len(trajectories)))
    even_fixes = np.linspace(0, offsets[-1], _SHARES_PER_THREAD * threads + 1)
    cuts = np.unique(offsets.searchsorted(even_fixes)).tolist()
    with ThreadPoolExecutor(threads) as pool:
        shares = pool.map(copied_blocks, cuts[:-1], cuts[1:])
        return _result(roads, trajectories, chain.from_iterable(shares))


def match_on(
    roads: Roads, trip: Trajectories, params: MatchParams | None, visits: Array
) -> tuple[Matched, Array]:
    """Match one trip, beginning with these visits. Gives all of its visits as well."""
    model = _DEFAULT_MODEL if params is None else model_of(params)
    trace, vehicles = trace_of(trip.fixes), _vehicles_of(roads, trip)
    block = match_block(roads, model, trace, trip.fixes.offsets, vehicles, readonly(visits))
    return _result(roads, trip, [block]), block.keys[list(VISIT.names or ())].astype(VISIT)


def _result(roads: Roads, trajectories: Trajectories, blocks: Iterable[Block]) -> Matched:
    fixes, path, edges, numbers = collect(blocks, trajectories.fixes.offsets)
    return Matched(trajectories, fixes, path, edges, Network(roads, numbers))


def _vehicles_of(roads: Roads, trajectories: Trajectories) -> Array:
    """Each trip's vehicle code. The trips are only read if some limit depends on it."""
    if roads.limits_vary_by_vehicle:
        return readonly(vehicle_codes(trajectories.trips["vehicle_type"].tolist()))
    return readonly(np.zeros(len(trajectories), np.int8))


def match_block(
    roads: Roads,
    model: Array,
    trace: Trace,
    offsets: Ints,
    vehicles: Array,
    visits: Array = NO_VISITS,
) -> Block:
    """Match as many of the trips as the workspace holds, and at least the first."""
    edges = len(roads.graph.edges)
    space = getattr(_local, "space", None)
    if space is None or space.edges < edges:
        space = _local.space = Workspace(edges, WORKSPACE_FIXES)
    offsets = offsets[: WORKSPACE_FIXES + 1]  # no more can fit
    ends = np.zeros((3, len(offsets)), np.int64)
    while True:
        done = match_trips(
            roads.graph, roads.way_table, model, trace, offsets, vehicles, visits,
            space.step, space.search, space.lattice, space.output, ends,
        )  # fmt: skip
        if done:
            break
        space = Workspace(edges, max(4 * space.fixes, 2 * int(offsets[1] - offsets[0])))
    out, (fixes, points, rows) = space.output, ends[:, done].tolist()
    tables = out.fixes[:fixes], out.path[:points], out.edges[:rows]
    block = Block(tables, ends[:, : done + 1], space.lattice.keys[1 : space.step["keys"][0]])
    if roads.ways.limits.timed_profiles:
        block = with_timed_limits(roads, block, trace.time_s[offsets[0] :], vehicles)
    flag_vehicle_limits(roads.ways.limits, block, vehicles)
    round_rows(*block.rows)
    return block
