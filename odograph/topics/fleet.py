"""Drivers compared through topics that the whole fleet shares: the paper's future work."""

from typing import Self

import numpy as np
import pandas as pd

from odograph.arrays import Floats, Ints
from odograph.ragged import Ragged
from odograph.topics.base import Topics
from odograph.topics.documents import States, complete, count_pairs, observe, worded
from odograph.topics.hdp import hellinger
from odograph.trajectories import Trajectories

_DOCUMENTS_AT_ONCE = 20_000  # each has a row of topics, so this bounds the memory


class FleetTopics(Topics):
    """One HDP whose documents are every driver's own road states. It keeps no position.

    `states` is one whole number for each fix, as from `road_states`; two drivers may use the same
    numbers. Without it a `DriverModel` is fitted for each driver.
    """

    KIND = "fleet topic model"

    def fit(self, trajectories: Trajectories, states: States = None) -> Self:
        driver, _ = pd.factorize(trajectories.trips["driver_id"], sort=True)
        return self.learn(observe(trajectories, states, self.params), driver)

    def learn(self, observed: Ragged, driver: Ints) -> Self:
        """`fit`, on the result of `observe` and a driver's number for each trip."""
        self._learn_topics(_apart(worded(observed, self.params), driver)[0])
        return self

    def profiles(self, trajectories: Trajectories, states: States = None) -> pd.DataFrame:
        """The share of each driver's fixes (rows) in each topic (columns); NaN with no words.

        The drivers and trips need not be those of `fit`.
        """
        self._check_fitted()
        driver, names = pd.factorize(trajectories.trips["driver_id"], sort=True)
        shares = self.shares(observe(trajectories, states, self.params), driver, len(names))
        return pd.DataFrame(shares, names).rename_axis(index="driver_id", columns="topic")

    def shares(self, observed: Ragged, driver: Ints, drivers: int) -> Floats:
        """`profiles` as a (drivers, topics) array, on the arguments of `learn`."""
        observed, owner = _apart(complete(observed), driver)
        words = self.vocabulary.words(observed["values"])
        counts = count_pairs(observed["state"], words, (owner.size, len(self.vocabulary)))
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


def _apart(observed: Ragged, driver: Ints) -> tuple[Ragged, Ints]:
    """Renumber the states so that no two drivers share one. Also gives each state's driver."""
    distinct, state = np.unique(observed["state"], return_inverse=True)
    size = max(distinct.size, 1)
    pairs, state = np.unique(driver[observed.group] * size + state, return_inverse=True)
    return observed.assign(state=state), pairs // size
