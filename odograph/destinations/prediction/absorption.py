"""Chains in which each past trip has a weight of its own, solved roughly and from one start."""

import numpy as np

from odograph.arrays import Floats
from odograph.destinations.prediction.memory import Memory
from odograph.jit import kernel

_LEAST_WEIGHT = 1e-3
_SMALLEST_PUSH = 1e-3
_MOST_PUSHES_PER_NODE = 50  # trips that never arrived can leave a closed loop


@kernel
def transitions(
    memory: Memory, first: int, weight: Floats, broader: Floats, backoff: float
) -> Floats:
    """Each edge's probability when trip `first + t` counts `weight[t]` times.

    A `broader` chain's probabilities count as `backoff` visits, so it decides where these are few.
    """
    sibling, taken = memory.sibling, memory.taken
    probability = np.empty(sibling.size)
    for edge in range(sibling.size):
        probability[edge] = backoff * broader[edge]
    for t in range(weight.size):
        if weight[t] > _LEAST_WEIGHT:
            for visit in range(memory.offsets[first + t], memory.offsets[first + t + 1] - 1):
                probability[taken[visit]] += weight[t]
    for node in range(memory.first_visit.size - 1):
        total, edge = 0.0, sibling[node]
        while edge >= 0:
            total, edge = total + probability[edge], sibling[edge]
        edge = sibling[node] if total > 0 else -1
        while edge >= 0:
            probability[edge] /= total
            edge = sibling[edge]
    return probability


@kernel
def absorb(memory: Memory, probability: Floats, at: Floats) -> Floats:
    """The absorption probability of each place from `at`, by pushing mass along the edges.

    Crumbs are left where they lie, so the cost follows the likely routes, not the network's size.
    """
    sibling, target, roads = memory.sibling, memory.target, len(memory.roads)
    mass, queue = at.copy(), np.empty(at.size + 1, np.int32)  # a ring
    head, tail = 0, 0
    for node in range(at.size):
        if mass[node] > _SMALLEST_PUSH:
            queue[tail], tail = node, tail + 1
    for _ in range(_MOST_PUSHES_PER_NODE * at.size):
        if head == tail:
            break
        node, head = queue[head], head + 1 if head < at.size else 0
        edge = sibling[node]
        if edge < 0:
            continue
        moving, mass[node] = mass[node], 0.0
        while edge >= 0:
            there, had = target[edge], mass[target[edge]]
            mass[there] += moving * probability[edge]
            if had <= _SMALLEST_PUSH < mass[there]:
                queue[tail], tail = there, tail + 1 if tail < at.size else 0
            edge = sibling[edge]
    absorbed = np.empty(memory.places)
    for p in range(memory.places):
        absorbed[p] = mass[roads + 2 * p + 1]
    return absorbed
