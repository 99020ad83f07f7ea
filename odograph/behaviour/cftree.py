"""The kernels of two-step clustering: the log-likelihood distance, the CF tree and agglomeration.

A clustering feature (CF) is one row of numbers that adds up when clusters merge: the count, the
sum and the sum of squares of each standardised continuous variable, and the count of each level of
each categorical one. See Chiu et al., "A robust and scalable clustering algorithm for mixed type
attributes in large database environment".
"""

import math
from typing import NamedTuple

import numpy as np

from odograph.arrays import Floats, Ints
from odograph.jit import kernel

_FACTORS_PER_LOG = 16  # one logarithm serves a product of this many variables, short of overflow
_DEEPEST = 62  # more than any tree's depth, and so than the nodes that one insertion adds


class Space(NamedTuple):
    continuous: int  # how many variables of each kind
    categorical: int
    variance_floor: float


@kernel
def _xlogx(x: float) -> float:
    return x * math.log(x) if x > 1.0 else 0.0


@kernel
def merge_cost(a: Floats, i: int, b: Floats, j: int, space: Space) -> float:
    """The log-likelihood lost by merging the clusters `a[i]` and `b[j]`."""
    d, floor = space.continuous, space.variance_floor
    n, m = a[i, 0], b[j, 0]
    cost, widened_a, widened_b = 0.0, 1.0, 1.0
    for k in range(1, d + 1):
        mean_a, mean_b = a[i, k] / n, b[j, k] / m
        var_a = floor + max(a[i, d + k] / n - mean_a * mean_a, 0.0)
        var_b = floor + max(b[j, d + k] / m - mean_b * mean_b, 0.0)
        var = (n * var_a + m * var_b + n * m / (n + m) * (mean_a - mean_b) ** 2) / (n + m)
        widened_a *= var / var_a
        widened_b *= var / var_b
        if k % _FACTORS_PER_LOG == 0 or k == d:
            cost += 0.5 * (n * math.log(widened_a) + m * math.log(widened_b))
            widened_a, widened_b = 1.0, 1.0
    if space.categorical:
        cost += space.categorical * (_xlogx(n + m) - _xlogx(n) - _xlogx(m))
        for k in range(1 + 2 * d, a.shape[1]):
            if a[i, k] > 0 and b[j, k] > 0:
                cost -= _xlogx(a[i, k] + b[j, k]) - _xlogx(a[i, k]) - _xlogx(b[j, k])
    return max(cost, 0.0)


@kernel
def _add(target: Floats, i: int, source: Floats, j: int, keep: float) -> None:
    """`target[i] = keep * target[i] + source[j]`."""
    for k in range(target.shape[1]):
        target[i, k] = keep * target[i, k] + source[j, k]


@kernel
def _closest(cfs: Floats, a: int, b: int, other: Floats, j: int, space: Space) -> tuple[int, float]:
    """The row of `cfs[a:b]` that is cheapest to merge with `other[j]`, and that cost."""
    best, least = a, np.inf
    for i in range(a, b):
        cost = merge_cost(cfs, i, other, j, space)
        if cost < least:
            best, least = i, cost
    return best, least


@kernel
def _split(cfs: Floats, child: Ints, size: Ints, node: int, new: int, space: Space) -> None:
    """Share an overfull node's entries with a new node, around the two that differ most."""
    slots = size[node]
    old, spare = node * slots, len(cfs) - slots
    stay, leave, widest = spare, spare + 1, -1.0
    for i in range(spare, spare + slots):
        _add(cfs, i, cfs, old + i - spare, 0.0)
        child[i] = child[old + i - spare]
        for j in range(spare, i):
            cost = merge_cost(cfs, i, cfs, j, space)
            if cost > widest:
                stay, leave, widest = j, i, cost
    size[node] = 0
    for i in range(spare, spare + slots):
        nearer = merge_cost(cfs, i, cfs, leave, space) < merge_cost(cfs, i, cfs, stay, space)
        home = new if i == leave or (nearer and i != stay) else node
        _add(cfs, home * slots + size[home], cfs, i, 0.0)
        child[home * slots + size[home]] = child[i]
        size[home] += 1


@kernel
def grow_tree(
    entries: Floats, space: Space, threshold: float, branching: int, max_leaves: int
) -> tuple[Floats, int, Floats]:
    """Insert CFs into an empty tree until they run out or it has more than `max_leaves` leaves.

    Returns the leaves, the number of entries taken, and each leaf's distance to its nearest
    sibling (inf if alone), from which the caller takes the threshold of the next tree.
    """
    slots = branching + 1  # a node holds one entry too many just before it splits
    capacity = 2 * max_leaves + 2 + _DEEPEST
    cfs = np.zeros((capacity * slots, entries.shape[1]))
    child = np.zeros(capacity * slots, np.int64)  # node 0 is never used: 0 marks a leaf
    size = np.zeros(capacity, np.int64)
    path = np.zeros(capacity, np.int64)
    root, nodes, leaves, taken = 1, 2, 0, 0
    while taken < len(entries) and leaves <= max_leaves and nodes < capacity - _DEEPEST:
        node, depth = root, 0
        while True:
            end = node * slots + size[node]
            slot, cost = _closest(cfs, node * slots, end, entries, taken, space)
            if child[slot] == 0:
                break
            _add(cfs, slot, entries, taken, 1.0)
            path[depth], node, depth = slot, child[slot], depth + 1
        if cost <= threshold:
            _add(cfs, slot, entries, taken, 1.0)
        else:
            _add(cfs, end, entries, taken, 0.0)
            size[node] += 1
            leaves += 1
        taken += 1
        while size[node] == slots:
            sibling, nodes = nodes, nodes + 1
            _split(cfs, child, size, node, sibling, space)
            if depth == 0:
                root, nodes = nodes, nodes + 1
                path[0], size[root], depth = root * slots, 1, 1
            depth -= 1
            parent = path[depth] // slots
            for slot, below in ((path[depth], node), (parent * slots + size[parent], sibling)):
                child[slot] = below
                for i in range(size[below]):
                    _add(cfs, slot, cfs, below * slots + i, 1.0 if i else 0.0)
            size[parent] += 1
            node = parent

    found, gaps, leaf = np.zeros((leaves, entries.shape[1])), np.zeros(leaves), 0
    for node in range(1, nodes):
        start, end = node * slots, node * slots + size[node]
        for slot in range(start, end if child[start] == 0 else start):
            _add(found, leaf, cfs, slot, 0.0)
            before = _closest(cfs, start, slot, cfs, slot, space)[1]
            gaps[leaf] = min(before, _closest(cfs, slot + 1, end, cfs, slot, space)[1])
            leaf += 1
    return found, taken, gaps


@kernel
def _linkage(cfs: Floats, i: int, j: int, space: Space, proportions: bool) -> float:
    n, m = cfs[i, 0], cfs[j, 0]
    saved = _xlogx(n + m) - _xlogx(n) - _xlogx(m) if proportions else 0.0
    return merge_cost(cfs, i, cfs, j, space) - saved


@kernel
def agglomerate(cfs: Floats, space: Space, proportions: bool) -> tuple[Ints, Floats]:
    """Merge the closest two clusters until one is left, overwriting `cfs`.

    With `proportions`, the likelihood includes the choice of cluster, which a merge saves.
    Returns each merge's (kept, absorbed) rows, and its distance.
    """
    n = len(cfs)
    between = np.zeros((n, n))
    for i in range(n):
        for j in range(i):
            between[i, j] = _linkage(cfs, i, j, space, proportions)
    merges, distances = np.zeros((n - 1, 2), np.int64), np.zeros(n - 1)
    for step in range(n - 1):
        kept, absorbed, least = 0, 0, np.inf
        for i in range(n):
            for j in range(i if cfs[i, 0] > 0 else 0):
                if between[i, j] < least:
                    kept, absorbed, least = j, i, between[i, j]
        merges[step, 0], merges[step, 1], distances[step] = kept, absorbed, least
        _add(cfs, kept, cfs, absorbed, 1.0)
        cfs[absorbed, 0] = 0.0
        for i in range(n):
            between[i, absorbed] = np.inf
            if i != kept and cfs[i, 0] > 0:
                between[max(i, kept), min(i, kept)] = _linkage(cfs, i, kept, space, proportions)
    return merges, distances


@kernel
def nearest_clusters(
    values: Floats, levels: Ints, mean: Floats, weight: Floats, size: Floats, fixed: Floats
) -> Ints:
    """The cluster that each row costs least to join: `merge_cost` with its constants taken out.

    A row costs `(size + 1) / 2 * log(1 + weight * (value - mean)²)` for each continuous variable,
    `fixed[level]` for each categorical one (nothing for level -1), and `fixed[-1]`.
    """
    nearest = np.zeros(len(values), np.int64)
    d = values.shape[1]
    for row in range(len(values)):
        least = np.inf
        for c in range(len(size)):
            cost, widened = fixed[len(fixed) - 1, c], 1.0
            for k in range(levels.shape[1]):
                if levels[row, k] >= 0:
                    cost += fixed[levels[row, k], c]
            if cost >= least:
                continue
            for k in range(d):
                widened *= 1.0 + weight[c, k] * (values[row, k] - mean[c, k]) ** 2
                if (k + 1) % _FACTORS_PER_LOG == 0 or k == d - 1:
                    cost += 0.5 * (size[c] + 1.0) * math.log(widened)
                    widened = 1.0
            if cost < least:
                nearest[row], least = c, cost
    return nearest
