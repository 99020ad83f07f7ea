"""Questions about a state, put to the plain chain or to the chain augmented by source."""

from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from odograph.arrays import Array, Floats, Ints, Ints32, offsets_of, ranges
from odograph.destinations.chains import Chain
from odograph.destinations.learning import Learned
from odograph.destinations.params import DriverParams
from odograph.destinations.walks import Graph, link
from odograph.errors import InputError

Variant = Literal["augmented", "plain"]
_COLUMNS_AT_ONCE = 128
_ROUNDING = 1e-15  # what the solver leaves at places that cannot be reached
_ROUTES_COMPARED = 12  # with no source given: the likeliest route of each of the busiest sources


class Absorption(NamedTuple):
    """Highest first. Empty if no trip through the state has arrived anywhere."""

    places: Ints
    probability: Floats
    chain: Variant  # the one that answered


class Path(NamedTuple):
    nodes: Ints32  # none if there is no route
    log_probability: float
    chain: Variant


class _Part(NamedTuple):
    """One of the chains that answer for a node."""

    chain: Chain
    row: int  # the node's
    weight: float


class Chains:
    """Both variants. Each source's block of the augmented chain is solved when first needed.

    Given no source, the augmented chain weighs the sources by their visits to the state. Given one
    that never reached the state, it leaves the answer to the plain chain.
    """

    def __init__(self, known: Learned, params: DriverParams) -> None:
        self._known, self._params = known, params
        self._graph = Graph(*link(known.walks.offsets, known.walks.node, known.nodes))
        self._sources = known.ends()[0]
        self._made: dict[int | None, Chain] = {}
        self.nbytes = 0

    def of(self, source: int | None) -> Chain:
        """The chain of the trips from one place, or the plain one."""
        if source not in self._made:
            offsets = self._known.walks.offsets
            trips = slice(None) if source is None else self._sources == source
            visits = ranges(offsets[:-1][trips], np.diff(offsets)[trips])
            self._made[source] = Chain(self._known, self._graph, visits, self._params)
            self.nbytes += self._made[source].nbytes
        return self._made[source]

    def absorption(self, node: int, source: int | None, chain: Variant) -> Absorption:
        """Where trips through a node end. `source` is a place."""
        _check(chain)
        if self._known.is_destination(node):
            return Absorption(np.array([self._known.place_of(node)]), np.ones(1), chain)
        parts, chain = self._mixture(node, source, chain)
        total = np.zeros(len(self._known.places))
        for part, row, weight in parts:
            total[part.destinations] += weight * part.absorption(row)
        places = (-total).argsort(kind="stable")[: np.count_nonzero(total > _ROUNDING)]
        return Absorption(places, np.minimum(total[places], 1), chain)

    def route(self, start: int, goal: int, source: int | None, chain: Variant) -> Path:
        """The likeliest way between two nodes. `source` is a place."""
        _check(chain)
        parts, chain = self._mixture(start, source, chain)
        if start == goal:
            return Path(np.array([start], np.int32), 0.0, chain)
        parts.sort(key=lambda part: -part.weight)
        routes = (tuple(part.chain.route(start, goal)[0].tolist()) for part in parts)
        found = set(islice(filter(None, routes), _ROUTES_COMPARED))
        if not found and chain == "augmented":
            return self.route(start, goal, None, "plain")
        best = Path(np.empty(0, np.int32), -np.inf, chain)
        for nodes in (np.array(route, np.int32) for route in sorted(found)):
            terms = [np.log(weight) + part.log_probability(nodes) for part, _, weight in parts]
            if (log_probability := float(np.logaddexp.reduce(terms))) > best.log_probability:
                best = Path(nodes, min(log_probability, 0.0), chain)
        return best

    def likeliest_places(self, source: int | None, chain: Variant) -> tuple[Ints, Floats]:
        """Each node's likeliest destination and its probability; -1 and NaN where there is none."""
        _check(chain)
        if chain == "plain" or source is not None:
            parts = [self.of(None if chain == "plain" else source)]
        else:
            parts = [self.of(place) for place in np.unique(self._sources).tolist()]
        nodes, count = self._known.nodes, len(self._known.places)
        best, highest, visits = np.full(nodes, -1), np.zeros(nodes), np.zeros(nodes)
        for part in parts:
            visits[part.transient] += part.visits
        edges = np.arange(0, count + _COLUMNS_AT_ONCE, _COLUMNS_AT_ONCE)
        bounds = [part.destinations.searchsorted(edges).tolist() for part in parts]
        for block, lowest in enumerate(edges[:-1]):
            total = np.zeros((nodes, min(_COLUMNS_AT_ONCE, count - lowest)))
            for part, own in zip(parts, bounds, strict=True):
                first, stop = own[block], own[block + 1]
                if first < stop:
                    cells = np.ix_(part.transient, part.destinations[first:stop] - lowest)
                    total[cells] += part.visits[:, None] * part.columns(first, stop)
            most = total.max(axis=1)
            better = most > highest
            best[better], highest[better] = lowest + total[better].argmax(axis=1), most[better]
        return best, np.where(best >= 0, np.minimum(highest / np.maximum(visits, 1), 1), np.nan)

    def _mixture(
        self, node: int, source: int | None, chain: Variant
    ) -> tuple[list[_Part], Variant]:
        """The chains that answer for a node, and their variant."""
        sources: list[int | None] = [None]
        if chain == "augmented":
            first, visitors = self._visitors
            sources = visitors[first[node] : first[node + 1]].tolist()
            if source is not None:
                sources = [source] if source in sources else []
        rows = [(part, part.row_of(node)) for part in map(self.of, sources)]
        found = [(part, row, int(part.visits[row])) for part, row in rows if row is not None]
        if not found and chain == "augmented":
            return self._mixture(node, None, "plain")
        total = sum(visits for _, _, visits in found)
        return [_Part(part, row, visits / total) for part, row, visits in found], chain

    @cached_property
    def _visitors(self) -> tuple[Ints, Array]:
        """The sources of the trips through each node, as offsets and places."""
        walks, count = self._known.walks, len(self._known.places)
        source = np.repeat(self._sources, np.diff(walks.offsets))
        node, source = np.divmod(np.unique(walks.node.astype(np.int64) * count + source), count)
        return offsets_of(np.bincount(node, minlength=self._known.nodes)), source


def _check(chain: str) -> None:
    if chain not in ("augmented", "plain"):
        raise InputError("bad_parameter", f"chain must be 'augmented' or 'plain', not {chain!r}.")
