"""The absorbing chains of Straub, Zheng and Fisher: where a state leads, and by which route."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import splu

from odograph.arrays import Bools, Floats, Ints, Ints32, offsets_of
from odograph.destinations.learning import Learned
from odograph.destinations.params import DriverParams
from odograph.destinations.walks import Graph, likeliest_route

# Up to this many probabilities are solved at once and kept. Past it, each row is solved on demand.
MOST_CELLS = 3_000_000
_BYTES_PER_MOVE = 400  # with its share of the factors


class Chain:
    """The transitions made by some visits: all for the plain chain, one source's for the augmented.

    Nodes that reach no destination are left out, so each row of absorption sums to 1.
    """

    def __init__(self, known: Learned, graph: Graph, visits: Ints, params: DriverParams) -> None:
        self._graph, self._nodes = graph, known.nodes
        taken = graph.taken[visits]
        # The chain numbers the nodes that it has seen from 0. A move is an edge that it has taken.
        seen, local = np.unique(known.walks.node[visits], return_inverse=True)
        edges, first, times = np.unique(taken[taken >= 0], return_index=True, return_counts=True)
        origin = local[taken >= 0][first]
        target = np.searchsorted(seen, graph.target[edges])
        absorbing = known.is_destination(seen)
        alive = _reaching(origin, target, absorbing)
        kept = alive[target]
        origin, target = origin[kept], target[kept]
        self._edges, self._origin, self._times = edges[kept], seen[origin], times[kept]

        # Staying in a state delays absorption without changing it, so Q has no diagonal.
        weight = self._times + params.concentration - 1
        leaving = np.bincount(origin, weight, seen.size)[origin]
        self._onward = self._step = weight / leaving  # the second is for routes
        if params.dwell_in_routes:
            stays = np.bincount(local, known.walks.dwell[visits] - 1)[origin]
            self._step = weight / (leaving + (stays > 0) * (stays + params.concentration - 1))

        transient = alive & ~absorbing
        self.transient: Ints32 = seen[transient]
        self.destinations: Ints32 = known.place_of(seen[absorbing])
        self.visits: Ints = np.bincount(local, minlength=seen.size)[transient]
        self._cells = self.transient.size * self.destinations.size
        # Each move is a cell of R if it arrives, and otherwise of Q.
        number = np.where(absorbing, absorbing.cumsum(), transient.cumsum()) - 1
        self._row, self._column, self._arrives = number[origin], number[target], absorbing[target]

    @property
    def nbytes(self) -> int:
        """Roughly the memory held once solved."""
        return 8 * min(self._cells, MOST_CELLS) + _BYTES_PER_MOVE * self._edges.size

    def row_of(self, node: int) -> int | None:
        """A node's place in `transient`, if it has one."""
        row = int(self.transient.searchsorted(node))
        return row if row < self.transient.size and self.transient[row] == node else None

    def absorption(self, row: int) -> Floats:
        """One row of A in (I - Q) A = R: the probability of each of `destinations`."""
        if self._table is not None:
            return self._table[row]
        start = np.zeros(self.transient.size)
        start[row] = 1
        return np.maximum(self._factors.solve(start, "T") @ self._r, 0)

    def columns(self, first: int, stop: int) -> Floats:
        """The columns of A for `destinations[first:stop]`."""
        if self._table is not None:
            return self._table[:, first:stop]
        return self._factors.solve(self._r[:, first:stop].toarray())

    def transitions(self) -> tuple[Ints32, Ints32, Ints, Floats]:
        """Each move between two nodes: from, to, times made, and probability on leaving."""
        return self._origin, self._graph.target[self._edges], self._times, self._onward

    def log_probability(self, route: Ints32) -> float:
        """Of passing these nodes in turn, once at the first."""
        return float(sum(self._log_steps.get(move, -np.inf) for move in pairwise(route.tolist())))

    def route(self, start: int, goal: int) -> tuple[Ints32, float]:
        """The likeliest nodes from one to another, and their log probability."""
        probability = np.zeros(self._graph.target.size)
        probability[self._edges] = self._step
        sibling, target, _ = self._graph
        return likeliest_route(sibling, target, probability, self._nodes, start, goal)

    @cached_property
    def _log_steps(self) -> dict[tuple[int, int], float]:
        moves = zip(self._origin.tolist(), self._graph.target[self._edges].tolist(), strict=True)
        return dict(zip(moves, np.log(self._step).tolist(), strict=True))

    @cached_property
    def _factors(self) -> Any:
        return self._factorise()

    @cached_property
    def _table(self) -> Floats | None:
        if self._cells > MOST_CELLS:
            return None
        return np.maximum(self._factorise().solve(self._r.toarray()), 0, order="C")

    @cached_property
    def _r(self) -> sparse.csc_array:
        own, shape = self._arrives, (self.transient.size, self.destinations.size)
        return _matrix(self._onward[own], self._row[own], self._column[own], shape)

    def _factorise(self) -> Any:
        """The LU factors of I - Q."""
        own, size = ~self._arrives, self.transient.size
        values = np.concatenate([np.ones(size), -self._onward[own]])
        rows = np.concatenate([np.arange(size), self._row[own]])
        columns = np.concatenate([np.arange(size), self._column[own]])
        return splu(_matrix(values, rows, columns, (size, size)))


def _matrix(values: Floats, rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csc_array:
    """From distinct cells. A taxi has thousands of small chains, and SciPy converts them slowly."""
    order = np.argsort(columns * shape[0] + rows)
    offsets = offsets_of(np.bincount(columns, minlength=shape[1]))
    return sparse.csc_array((values[order], rows[order], offsets), shape)


def _reaching(origin: Ints, target: Ints, goal: Bools) -> Bools:
    """The nodes from which the moves lead to a goal."""
    if not goal.any():
        return goal
    backwards = _matrix(np.ones(origin.size), origin, target, (goal.size, goal.size)).T
    return np.isfinite(dijkstra(backwards, indices=goal.nonzero()[0], min_only=True))
