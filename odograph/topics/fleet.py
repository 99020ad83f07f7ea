"""Drivers compared through topics that the whole fleet shares: the paper's future work."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from odograph.arguments import strict
from odograph.arrays import Floats, Ints
from odograph.blocks import blocks_by, collect
from odograph.ragged import Ragged
from odograph.topics.base import Topics
from odograph.topics.documents import (
    States,
    complete,
    count_pairs,
    learn_vocabulary,
    observe,
    observe_blocks,
    state_numbers,
    worded,
)
from odograph.topics.hdp import hellinger
from odograph.trajectories import Trajectories

_DOCUMENTS_AT_ONCE = 20_000  # each has a row of topics, so this bounds the memory


@strict
class FleetTopics(Topics):
    """One HDP whose documents are every driver's own road states. It keeps no position.

    `states` is one whole number for each fix, as from `road_states`; two drivers may use the same
    numbers. Without it a `DriverModel` is fitted for each driver.
    """

    KIND = "fleet topic model"

    def fit(self, trajectories: Trajectories, states: States = None) -> Self:
        driver, _ = pd.factorize(trajectories.trips["driver_id"], sort=True)
        blocks = observe_blocks(trajectories, states, self.params)
        parts = (block.select(["state", "values"]) for block in blocks)
        return self.learn(worded(collect(parts, trajectories.fixes.rows), self.params), driver)

    def learn(self, observed: Ragged, driver: Ints) -> Self:
        """`fit`, on the result of `observe` and a driver's number for each trip."""
        observed = worded(observed, self.params)
        self.vocabulary = learn_vocabulary(observed, self.params)
        blocks = blocks_by(driver, observed.lengths)
        counts = (self._documents(observed.take(trips), driver[trips])[0] for trips in blocks)
        self._learn_topics(vstack(list(counts), "csr"))
        return self

    def profiles(self, trajectories: Trajectories, states: States = None) -> pd.DataFrame:
        """The share of each driver's fixes (rows) in each topic (columns); NaN with no words.

        The drivers and trips need not be those of `fit`.
        """
        self._check_fitted()
        driver, names = pd.factorize(trajectories.trips["driver_id"], sort=True)
        state = Ragged(trajectories.fixes.offsets, {"state": state_numbers(trajectories, states)})
        shares = np.empty((len(names), len(self.hdp.topics)))
        for trips in blocks_by(driver, state.lengths):
            observed = observe(trajectories.take(trips), state.take(trips)["state"], self.params)
            present, own = np.unique(driver[trips], return_inverse=True)
            shares[present] = self.shares(observed, own, len(present))
        return pd.DataFrame(shares, names).rename_axis(index="driver_id", columns="topic")

    def shares(self, observed: Ragged, driver: Ints, drivers: int) -> Floats:
        """`profiles` as a (drivers, topics) array, on the arguments of `learn`."""
        counts, owner = self._documents(complete(observed), driver)
        fixes = np.zeros((drivers, len(self.hdp.topics)))
        for first in range(0, owner.size, _DOCUMENTS_AT_ONCE):
            some = slice(first, first + _DOCUMENTS_AT_ONCE)
            lengths = counts[some].sum(axis=1)
            np.add.at(fixes, owner[some], self.hdp.mixtures(counts[some]) * lengths[:, None])
        with np.errstate(invalid="ignore"):
            return fixes / fixes.sum(axis=1, keepdims=True)

    @staticmethod
    def distances(profiles: pd.DataFrame, others: pd.DataFrame | None = None) -> pd.DataFrame:
        """From each of `profiles` (rows) to each of `others` (columns; by default the same)."""
        others = profiles if others is None else others
        between = hellinger(profiles.to_numpy(), others.to_numpy())
        return pd.DataFrame(between, profiles.index, others.index)

    def _documents(self, observed: Ragged, driver: Ints) -> tuple[csr_array, Ints]:
        """The word counts of each driver's each state, in that order, and each one's driver."""
        distinct, state = np.unique(observed["state"], return_inverse=True)
        size = max(distinct.size, 1)
        pairs, document = np.unique(driver[observed.group] * size + state, return_inverse=True)
        words = self.vocabulary.words(observed["values"])
        return count_pairs(document, words, (pairs.size, len(self.vocabulary))), pairs // size
