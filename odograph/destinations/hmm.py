"""A driver's hidden Markov model as it is learned, numbered and stored."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from odograph.archive import Contents, Stored
from odograph.arguments import strict
from odograph.arrays import Array, Floats, Ints, Ints32
from odograph.destinations.learning import NOTHING_LEARNED, START_S, Learned, learn, likeliest_nodes
from odograph.destinations.observations import (
    LAT,
    LON,
    OBSERVATION_COLUMNS,
    Observations,
    nearest_observations,
    observe,
)
from odograph.destinations.packing import pack, place_positions, unpack
from odograph.destinations.params import PRESETS, DriverParams
from odograph.destinations.queries import Chains
from odograph.destinations.states import candidates
from odograph.errors import InputError
from odograph.geo import distances_m
from odograph.localtime import checked_zone
from odograph.ragged import Ragged
from odograph.trajectories import Trajectories, checked

# Road states count from 0. Place `p` is the source `FIRST_PLACE + 2 p`, and the destination after.
FIRST_PLACE = 5_000_000
KINDS = np.array(["road", "source", "destination"])

_EMPTY = pack(NOTHING_LEARNED)
_NO_IDS = np.empty(0, np.int32)


@strict
class HiddenMarkovModel(Stored):
    """The model of Straub, Zheng and Fisher, *Bayesian Nonparametric Modeling of Driver Behavior*.

    `timezone` is the driver's clock; by default, that of the place where the latest trip began.
    Learning draws no random numbers, so `seed` changes nothing.
    """

    KIND = "driver model"

    def __init__(
        self,
        params: DriverParams | None = None,
        *,
        preset: str = "default",
        timezone: str | None = None,
        seed: int = 0,
    ) -> None:
        if preset not in PRESETS or (params and preset != "default"):
            raise InputError("bad_parameter", "Give either params, or preset='paper'.")
        self.params = params or DriverParams(**PRESETS[preset])
        self.timezone, self.seed = checked_zone(timezone), seed
        self.converged = True
        self.place_ids: Ints32 = _NO_IDS  # permanent, unlike places' numbers
        self._ids_used = 0
        self._arrays: Mapping[str, Array] = _EMPTY

    def fit(self, trajectories: Trajectories) -> Self:
        """Learn from one driver's trips, in any order.

        When a fitted model is fitted again, states are numbered afresh and places keep their ids.
        """
        return self.learn(self.observe(in_time_order(trajectories)), afresh=True)

    def update(self, trajectories: Trajectories) -> Self:
        """Add later trips, without going through the earlier ones again. States keep their ids."""
        starts_s = checked(trajectories).fixes.first("time_s")
        if self.trips_seen and (starts_s <= self.known.trips[-1, START_S]).any():
            raise InputError("not_later", "update takes only later trips. Call fit with them all.")
        return self.learn(self.observe(in_time_order(trajectories)), afresh=False)

    def observe(self, trajectories: Trajectories) -> Observations:
        """These trips as the model sees them. They may be any drivers'."""
        return observe(trajectories.fixes, trajectories.trips["arrived"].to_numpy(), self.params)

    def learn(self, seen: Observations, *, afresh: bool) -> Self:
        """`fit` or `update`, for a caller that observes many drivers' trips at once."""
        before = self.known if self.trips_seen else NOTHING_LEARNED
        after, self.converged = learn(NOTHING_LEARNED if afresh else before, seen, self.params)
        ids = np.zeros(len(after.places), np.int32)
        if not afresh:
            ids[: self.place_ids.size] = self.place_ids
        elif self.place_ids.size:
            self._hand_down_ids(before.places, after.places, ids)
        new = (ids == 0).nonzero()[0]
        ids[new] = np.arange(self._ids_used + 1, self._ids_used + 1 + new.size)
        self._ids_used += new.size
        self.place_ids, self._arrays = ids, pack(after)
        self._forget_cached()
        return self

    @property
    def trips_seen(self) -> int:
        return len(self._arrays["trips"])

    @cached_property
    def known(self) -> Learned:
        return self._unpacked()

    @property
    def place_positions(self) -> Floats:
        """The lat and lon of each of `place_ids`, without unpacking the rest."""
        return place_positions(self._arrays, self.place_ids.size)

    @cached_property
    def chains(self) -> Chains:
        return Chains(self.known, self.params)

    @cached_property
    def node_rows(self) -> Floats:
        """The observation model of each node."""
        return np.concatenate([self.known.roads, np.repeat(self.known.places, 2, axis=0)])

    @cached_property
    def node_visits(self) -> Ints:
        return np.bincount(self.known.walks.node, minlength=self.known.nodes)

    def states_of(self, nodes: ArrayLike) -> Ints:
        """The public number of each node. Unlike a node's, it stays the same through updates."""
        nodes, roads = np.asarray(nodes, np.int64), len(self.known.roads)
        return np.where(nodes < roads, nodes, nodes - roads + FIRST_PLACE)

    def kinds_of(self, nodes: Ints) -> Array:
        is_place = nodes >= len(self.known.roads)
        return KINDS[is_place.astype(np.int64) + self.known.is_destination(nodes)]

    def has_state(self, state: int) -> bool:
        roads = len(self.known.roads)
        node = state - FIRST_PLACE + roads
        return 0 <= state < roads or (
            roads <= node < self.known.nodes and self.node_visits[node] > 0
        )

    def node_of(self, state: int) -> int:
        if not self.has_state(state):
            raise InputError("state_not_found", f"There is no state {state}. Take one of states().")
        return int(state if state < FIRST_PLACE else state - FIRST_PLACE + len(self.known.roads))

    def source_of(self, state: int | None) -> int | None:
        """The place of a source state, from which no trip need have left yet."""
        if state is None:
            return None
        place, is_destination = divmod(state - FIRST_PLACE, 2)
        if is_destination or not 0 <= place < self.place_ids.size:
            self.node_of(state)
            raise InputError("not_a_source", "source must be a state of the kind 'source'.")
        return int(place)

    def assign(self, trajectories: Trajectories) -> Ints32:
        """The road state of each fix, or -1 away from the driver's roads."""
        return self.assign_observed(trajectories.fixes, self.observe(trajectories))

    def assign_observed(self, fixes: Ragged, seen: Observations) -> Ints32:
        """`assign`, for a caller that has the observations of these fixes."""
        nodes = np.append(likeliest_nodes(self.known, seen, self.params), np.int32(-1))
        columns = (fixes["time_s"], fixes["lat"], fixes["lon"])
        return nodes[nearest_observations(fixes.offsets, *columns, *seen)]

    def contents(self) -> Contents:
        meta: dict[str, Any] = {
            "params": vars(self.params),
            "timezone": self.timezone,
            "converged": self.converged,
            "ids_used": self._ids_used,
        }
        return Contents(meta, {**self._arrays, "place_ids": self.place_ids})

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        meta, arrays = contents
        model = cls(DriverParams(**meta["params"]))
        model.timezone = meta["timezone"]
        model.converged, model._ids_used = meta["converged"], meta["ids_used"]
        model._arrays, model.place_ids = arrays, arrays["place_ids"]
        return model

    def _unpacked(self) -> Learned:
        return unpack(self._arrays, self.place_ids.size)

    def _forget_cached(self) -> None:
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    def _hand_down_ids(self, before: Floats, after: Floats, ids: Ints32) -> None:
        """Pair old places with new ones, the nearest pairs first."""
        rows, none = np.zeros((len(after), OBSERVATION_COLUMNS)), np.full(len(after), -1, np.int32)
        rows[:, :2] = after[:, :2]
        offsets, old = candidates(before, rows, none, self.params.place_radius_m, 0.0)
        new = np.repeat(np.arange(len(after)), np.diff(offsets))
        apart_m = distances_m(before[old, LAT], before[old, LON], after[new, LAT], after[new, LON])
        taken = set()
        for k in apart_m.argsort(kind="stable"):
            if not ids[new[k]] and old[k] not in taken:
                ids[new[k]] = self.place_ids[old[k]]
                taken.add(old[k])


def time_order(trajectories: Trajectories) -> Ints:
    """By start, with ties broken by the trips' content, so that any order gives one model."""
    fixes = checked(trajectories).fixes
    keys = [fixes.first("lon"), fixes.first("lat"), fixes.last("time_s"), fixes.first("time_s")]
    return np.lexsort(keys)


def in_time_order(trajectories: Trajectories) -> Trajectories:
    order = time_order(trajectories)
    return trajectories if (np.diff(order) > 0).all() else trajectories.take(order)


def by_driver(trajectories: Trajectories) -> Iterator[Trajectories]:
    for rows in checked(trajectories).trips.groupby("driver_id").indices.values():
        yield trajectories.take(rows)
