"""How others drive in each of many contexts, as quantiles: aggregates, with no trace of a trip."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from odograph.arrays import Array, Floats32, Ints, offsets_of

QUANTILES = (0.5, 0.75, 0.98)
MEDIAN, UPPER, TOP = range(len(QUANTILES))
_DRIVER_WEIGHT = 720_720 * 1000  # a whole number, so that sums do not depend on their order


@dataclass(frozen=True)
class Norms:
    """`quantiles[context, measure]` holds `QUANTILES`, or NaN where there was too little."""

    contexts: Ints
    quantiles: Floats32

    def __len__(self) -> int:
        return len(self.contexts)

    def find(self, contexts: Ints) -> Ints:
        """The row of each context, or -1."""
        return self._index.get_indexer(contexts.ravel()).reshape(contexts.shape)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.contexts)

    @staticmethod
    def empty(measures: int) -> "Norms":
        return Norms(np.arange(0), np.zeros((0, measures, len(QUANTILES)), np.float32))

    @staticmethod
    def fit(
        contexts: Ints, drivers: Array, values: Floats32, min_count: int, min_drivers: int
    ) -> "Norms":
        """From observations of `values` (n, measures) that are NaN or not negative.

        Within a context each driver weighs the same, so that nobody is their own norm.
        """
        group, names = pd.factorize(contexts, sort=True)
        enough = np.bincount(group)[group] >= min_count
        group, values = group[enough], values[enough]
        # A pair is a context and a driver.
        pair, pairs = pd.factorize(group << 32 | pd.factorize(drivers[enough])[0])
        quantiles = np.full((len(names), values.shape[1], len(QUANTILES)), np.nan, np.float32)
        for measure, column in enumerate(values.T):
            rows = np.flatnonzero(~np.isnan(column))
            # Floats without a sign sort as their bits do, so one sort orders every group.
            rows = rows[np.argsort(group[rows] << 32 | np.abs(column[rows]).view(np.uint32))]
            visits = np.bincount(pair[rows], minlength=len(pairs))
            people = np.bincount(pairs[visits > 0] >> 32, minlength=len(names))
            counts = np.bincount(group[rows], minlength=len(names))
            kept = np.flatnonzero((counts >= max(min_count, 1)) & (people >= min_drivers))
            # Each quantile is where the running weight has crossed that share of its context.
            weight = offsets_of(_DRIVER_WEIGHT // visits[pair[rows]])
            edges = weight[offsets_of(counts)]
            wanted = edges[kept, None] + np.outer(np.diff(edges)[kept], QUANTILES).astype(np.int64)
            quantiles[kept, measure] = column[rows[np.searchsorted(weight, wanted, "right") - 1]]
        useful = ~np.isnan(quantiles).all(axis=(1, 2))
        return Norms(names[useful], quantiles[useful])
