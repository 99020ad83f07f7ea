"""Legal routes for simulated vehicles.

This works on the ways' own segments and not on the matcher's graph, so that a fault in that graph
cannot hide by being in the simulated truth as well.
"""

from itertools import pairwise

import numpy as np
from scipy.sparse import csgraph, csr_array

from odograph.arrays import Array, Bools, Floats, Ints, ranges
from odograph.errors import InputError
from odograph.geo import distances_m, wrapped_deg
from odograph.roads.limits import CEILING
from odograph.roads.ways import ROAD_CLASSES, WayFlag, Ways
from odograph.units import KMH_PER_MPS

# What traffic does where no limit is known, by road class.
_USUAL_MPS = np.array([120, 90, 60, 50, 50, 50, 30, 15, 20, 20, 15]) / KMH_PER_MPS
_UNLIMITED_MPS = 140 / KMH_PER_MPS
_RIGHT_ANGLE_COST_S = 6.0
_TURN_ROUND_COST_S = 120.0
_ADDRESSES_TRIED = 48


class Streets:
    """Arcs (segments of ways, in a legal direction) and the legal turns between them."""

    def __init__(self, ways: Ways) -> None:
        self.ways, nodes = ways, ways.nodes
        usable = (ways.flags & (WayFlag.CLOSED | WayFlag.RESTRICTED) == 0) & (
            ways.road_class < ROAD_CLASSES.index("track")
        )
        segment = np.flatnonzero((np.diff(nodes.group) == 0) & usable[nodes.group[:-1]])
        flags = ways.flags[nodes.group[segment]]
        forward, backward = (segment[flags & f != 0] for f in (WayFlag.FORWARD, WayFlag.BACKWARD))
        # Rows of `ways.nodes` where each arc starts and ends.
        self.tail = np.concatenate([forward, backward + 1])
        self.head = np.concatenate([forward + 1, backward])
        self.entry = nodes.group[self.tail]
        self.opposite = np.arange(len(self.tail))  # the arc itself on a one-way street
        _, ahead, back = np.intersect1d(forward, backward, return_indices=True)
        self.opposite[ahead], self.opposite[len(forward) + back] = len(forward) + back, ahead

        lat, lon = nodes["lat"], nodes["lon"]
        self.length_m = distances_m(lat[self.tail], lon[self.tail], lat[self.head], lon[self.head])
        east = wrapped_deg(lon[self.head] - lon[self.tail]) * np.cos(np.radians(lat[self.tail]))
        self.heading_rad = np.arctan2(east, lat[self.head] - lat[self.tail])
        limit_mps, source = ways.limits.at(self.entry, self.head < self.tail)
        usual_mps = _USUAL_MPS[ways.road_class[self.entry]]
        guessed = np.isnan(limit_mps) | (source == CEILING)
        self.speed_mps = np.where(guessed, np.fmin(usual_mps, limit_mps), limit_mps)
        self.speed_mps = np.minimum(self.speed_mps, _UNLIMITED_MPS)
        self._join()

    def _join(self) -> None:
        """Find each arc's `exits`, the cost of the legal `turns`, and the `addresses`."""
        node_id = self.ways.nodes["node_id"]
        order = np.argsort(node_id[self.tail], kind="stable")
        leaving, ends = node_id[self.tail][order], node_id[self.head]
        first = leaving.searchsorted(ends)
        count = leaving.searchsorted(ends, "right") - first
        before, after = np.repeat(np.arange(len(ends)), count), order[ranges(first, count)]
        turns_round = node_id[self.head[after]] == node_id[self.tail[before]]
        self.exits = np.bincount(before[~turns_round], minlength=len(ends))
        legal = ~(turns_round & (self.exits[before] > 0)) & ~self._forbidden(before, after)
        before, after = before[legal], after[legal]
        turn_cost_s = _RIGHT_ANGLE_COST_S * (self.turn_rad(before, after) / (np.pi / 2)) ** 2
        turn_cost_s += _TURN_ROUND_COST_S * turns_round[legal] + 1e-6
        self.turns = csr_array((turn_cost_s, (before, after)), shape=(len(ends), len(ends)))

        # Trips begin and end on ordinary streets from which there is a way there and back.
        _, component = csgraph.connected_components(self.turns, connection="strong")
        connected = component == np.bincount(component, minlength=1).argmax()
        road_class = self.ways.road_class[self.entry]
        ordinary = connected & (road_class > ROAD_CLASSES.index("trunk"))
        ordinary &= road_class < ROAD_CLASSES.index("service")
        self.addresses = np.flatnonzero(ordinary if ordinary.sum() > 2 else connected)
        if len(self.addresses) < 3:
            detail = "Simulating needs roads on which a car can drive out and come back."
            raise InputError("roads_not_connected", detail)

    def _forbidden(self, before: Ints, after: Ints) -> Bools:
        """A restriction along via ways is obeyed by applying it from the first turn on."""
        ways, forbidden = self.ways, np.zeros(len(before), bool)
        order = np.argsort(self.entry[before], kind="stable")
        source = self.entry[before][order]
        for number, (a, b) in enumerate(pairwise(ways.restrictions.offsets)):
            path, only = ways.restrictions["way"][a:b], ways.restriction_only[number]
            for step, (start, end) in enumerate(pairwise(path if only else path[:2])):
                turns = order[source.searchsorted(start) : source.searchsorted(start, "right")]
                node = ways.nodes["node_id"][self.head[before[turns]]]
                taken = self.entry[after[turns]] == end
                if start == end:
                    taken &= after[turns] == self.opposite[before[turns]]
                here = np.isin(node, node[taken] if step else ways.restriction_node[number])
                forbidden[turns[here & (taken != only)]] = True
        return forbidden

    def turn_rad(self, before: Ints, after: Ints) -> Floats:
        """The size of the change of heading from one arc to the next."""
        change = self.heading_rad[after] - self.heading_rad[before]
        return np.abs((change + np.pi) % (2 * np.pi) - np.pi)

    def apart_m(self, arc: int, others: Ints) -> Floats:
        lat, lon = self.ways.nodes["lat"], self.ways.nodes["lon"]
        here, there = self.tail[arc], self.tail[others]
        return distances_m(lat[here], lon[here], lat[there], lon[there])

    def pick_near(self, arc: int, distance_m: float, rng: np.random.Generator) -> int:
        """Another address, about this far away, or far off if the network is smaller."""
        others = rng.choice(self.addresses, _ADDRESSES_TRIED)
        others = others[(others != arc) & (others != self.opposite[arc])]
        return int(others[np.abs(self.apart_m(arc, others) - distance_m).argmin()])


class Router:
    """One driver's idea of the best routes: the quickest, give or take a taste for each way."""

    def __init__(self, streets: Streets, rng: np.random.Generator, taste: float = 0.25) -> None:
        self.streets = streets
        liking = rng.lognormal(0, taste, len(streets.ways))[streets.entry]
        self._costs = streets.turns.copy()
        self._costs.data += (liking * streets.length_m / streets.speed_mps)[self._costs.indices]
        self._trees: dict[int, tuple[Floats, Array]] = {}

    def route(self, origin: int, destination: int, *, remember: bool = False) -> Ints:
        """The arcs from one address to another, leaving and arriving in either direction."""
        opposite = self.streets.opposite
        tree = self._trees.get(origin) or csgraph.dijkstra(
            self._costs, indices=[origin, opposite[origin]], min_only=True, return_predecessors=True
        )
        if remember:
            self._trees[origin] = tree
        cost_s, previous = tree[:2]
        arcs = [min(destination, opposite[destination], key=cost_s.__getitem__)]
        while (arc := previous[arcs[-1]]) >= 0:
            arcs.append(arc)
        return np.array(arcs[::-1], np.int64)
