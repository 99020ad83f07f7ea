"""The E step: each trip's likeliest states under the chain augmented by its source."""

import math
from typing import NamedTuple

import numpy as np

from odograph.arrays import Floats, Ints, Ints32
from odograph.destinations.grid import HASH_FACTOR
from odograph.destinations.observations import LAT, LON
from odograph.geo import distance_m
from odograph.jit import kernel

# The weight, in visits, of the initial matrix, which is full and favours close states. It keeps
# every trip possible under the sparse matrix learned from the others.
_INITIAL_WEIGHT = 0.05
# Drivers repeat themselves, so each node remembers this many transitions' log probabilities.
_MEMO_SLOTS = 8


class _Counts(NamedTuple):
    """The mode of the Dirichlet posterior, `n + alpha - 1`, before it is normalised."""

    of_edge: Floats
    of_node: Floats  # over the edges that leave it


class _Lattice(NamedTuple):
    offsets: Ints  # observation `i` has the candidates `offsets[i]:offsets[i + 1]`
    node: Ints32
    log_emission: Floats
    score: Floats  # these two hold one trip at a time
    back: Ints


@kernel
def decode(
    states: Floats,
    nodes: int,
    trip_offsets: Ints,
    offsets: Ints,
    found: Ints32,
    log_emission: Floats,
    walks: tuple[Ints, Ints32, Ints32],
    graph: tuple[Ints32, Ints32, Ints32],
    tuning: tuple[float, float, float],
) -> Ints32:
    """The likeliest node of each observation, or -1 where it has no candidate.

    Transitions are those of `walks` (offsets, node, dwell). `tuning` is the Dirichlet alpha, the
    plain chain's weight beside a source's own counts, and the initial matrix's length scale.
    These are plain tuples because named ones slow each call from Python.
    """
    walk_offsets, node, dwell = walks
    _, target, taken = graph
    alpha, backoff, scale_m = tuning
    plain = _Counts(np.zeros(target.size), np.zeros(nodes))
    own = _Counts(np.zeros(target.size), np.zeros(nodes))

    # Walks and trips are chained by source, so that each source's counts are tallied once.
    latest_walk, walk_before = np.full(nodes + 1, -1), np.empty(walk_offsets.size - 1, np.int64)
    for walk in range(walk_before.size):
        _tally(plain, node, dwell, taken, walk_offsets[walk], walk_offsets[walk + 1], alpha)
        source = int(node[walk_offsets[walk]])
        walk_before[walk], latest_walk[source] = latest_walk[source], walk
    latest_trip, trip_before = np.full(nodes + 1, -1), np.empty(trip_offsets.size - 1, np.int64)
    longest = 0
    for trip in range(trip_before.size):
        first, stop = trip_offsets[trip], trip_offsets[trip + 1]
        source = found[offsets[first]] if offsets[first + 1] > offsets[first] else nodes
        trip_before[trip], latest_trip[source] = latest_trip[source], trip
        longest = max(longest, offsets[stop] - offsets[first])

    lattice = _Lattice(offsets, found, log_emission, np.empty(longest), np.empty(longest, np.int64))
    memo = np.zeros(_MEMO_SLOTS * nodes, np.int64), np.empty(_MEMO_SLOTS * nodes)
    path = np.empty(offsets.size - 1, np.int32)
    for source in range(nodes + 1):  # the last stands for any place that is not known
        if latest_trip[source] < 0:
            continue
        walk = latest_walk[source]
        while walk >= 0:
            _tally(own, node, dwell, taken, walk_offsets[walk], walk_offsets[walk + 1], alpha)
            walk = walk_before[walk]
        trip = latest_trip[source]
        while trip >= 0:
            first, stop = trip_offsets[trip], trip_offsets[trip + 1]
            counts = plain, own
            _forward(states, lattice, first, stop, source, graph, counts, memo, backoff, scale_m)
            _trace_back(lattice, first, stop, path)
            trip = trip_before[trip]
        walk = latest_walk[source]
        while walk >= 0:
            _wipe(own, node, taken, walk_offsets[walk], walk_offsets[walk + 1])
            walk = walk_before[walk]
    return path


@kernel
def _tally(
    counts: _Counts, node: Ints32, dwell: Ints32, taken: Ints32, first: int, stop: int, alpha: float
) -> None:
    """Add the visits `first:stop`: each one's stay in its node, and its move to the next."""
    of_edge, of_node = counts
    for visit in range(first, stop):
        here = node[visit]
        for edge, times in ((here, dwell[visit] - 1.0), (taken[visit], 1.0)):
            if edge >= 0 and times > 0:
                added = times if of_edge[edge] > 0 else times + alpha - 1
                of_edge[edge] += added
                of_node[here] += added


@kernel
def _wipe(counts: _Counts, node: Ints32, taken: Ints32, first: int, stop: int) -> None:
    """Clear what `_tally` touched, which costs less than clearing everything."""
    of_edge, of_node = counts
    for visit in range(first, stop):
        of_edge[node[visit]] = of_node[node[visit]] = 0.0
        if taken[visit] >= 0:
            of_edge[taken[visit]] = 0.0


@kernel
def _forward(
    states: Floats,
    lattice: _Lattice,
    first: int,
    stop: int,
    source: int,
    graph: tuple[Ints32, Ints32, Ints32],
    counts: tuple[_Counts, _Counts],
    memo: tuple[Ints, Floats],
    backoff: float,
    scale_m: float,
) -> None:
    """Score the candidates of the observations `first:stop`, and note each one's best forerunner.

    A transition's probability comes from the source's own counts, which back off to the plain
    ones, and those to the initial matrix.
    """
    offsets, found, log_emission, score, back = lattice
    sibling, target, _ = graph
    (plain, plain_total), (own, own_total) = counts
    keys, log_chances = memo
    nodes = own_total.size
    base = offsets[first]
    for i in range(first, stop):
        for k in range(offsets[i], offsets[i + 1]):
            there, best, before = found[k], -math.inf, -1
            for j in range(offsets[i - 1] if i > first else offsets[i], offsets[i]):
                here = found[j]
                # Sources that never passed here share their entries. A key of 0 is an empty slot.
                key = (source + 2 if own_total[here] > 0 else 1) * nodes + there
                slot = _MEMO_SLOTS * here + (there * HASH_FACTOR >> 13 & _MEMO_SLOTS - 1)
                if keys[slot] != key:
                    edge = here
                    while edge >= 0 and target[edge] != there:
                        edge = sibling[edge]
                    initial = 0.5 * _INITIAL_WEIGHT
                    if here != there and here < len(states) and there < len(states):
                        lat, lon = states[here, LAT], states[here, LON]
                        apart_m = distance_m(lat, lon, states[there, LAT], states[there, LON])
                        initial /= 1 + (apart_m / scale_m) ** 4
                    chance = (plain[edge] if edge >= 0 else 0.0) + initial
                    chance /= plain_total[here] + _INITIAL_WEIGHT
                    if own_total[here] > 0:
                        chance = (own[edge] if edge >= 0 else 0.0) + backoff * chance + initial
                        chance /= own_total[here] + backoff + _INITIAL_WEIGHT
                    keys[slot], log_chances[slot] = key, math.log(chance)
                total = score[j - base] + log_chances[slot]
                before, best = j if total > best else before, max(total, best)
            score[k - base] = log_emission[k] + (best if before >= 0 else 0.0)
            back[k - base] = before


@kernel
def _trace_back(lattice: _Lattice, first: int, stop: int, path: Ints32) -> None:
    """Fill in `path[first:stop]`. An observation with no candidate breaks the chain."""
    offsets, found, _, score, back = lattice
    k, base = -1, offsets[first]
    for i in range(stop - 1, first - 1, -1):
        if k < 0:
            for j in range(offsets[i], offsets[i + 1]):
                if k < 0 or score[j - base] > score[k - base]:
                    k = j
        path[i] = found[k] if k >= 0 else -1
        k = back[k - base] if k >= 0 else -1
