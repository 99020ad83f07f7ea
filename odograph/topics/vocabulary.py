"""Words: each signal is cut into bins by k-means, and a word is one bin of every signal."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from odograph.arrays import Array, Floats, Ints, readonly
from odograph.errors import InputError
from odograph.jit import kernel
from odograph.topics.signals import TIME_OF_DAY

_MOST_ROUNDS = 1000  # of k-means


@dataclass(frozen=True)
class Bins:
    """One signal's bins, in order. The time of day runs for 24 hours from `day_start_h`."""

    signal: str
    centres: Sequence[float]
    day_start_h: float = 0.0

    @staticmethod
    def fit(signal: str, values: Floats, most: int, quiet_day_start: bool) -> "Bins":
        start_h = _quietest_hour(values) if signal == TIME_OF_DAY and quiet_day_start else 0.0
        ordered = np.sort(Bins(signal, (), start_h).unwrap(values))
        return Bins(signal, _k_means(readonly(ordered), most).tolist(), start_h)

    @property
    def edges(self) -> Floats:
        """The values that part each bin from the next, unwrapped."""
        centres = np.array(self.centres)
        return (centres[1:] + centres[:-1]) / 2

    def unwrap(self, values: Floats) -> Floats:
        """Hours before the day's start count on from 24."""
        return values + 24.0 * (values < self.day_start_h) if self.day_start_h else values

    def index(self, values: Floats) -> Ints:
        return np.searchsorted(self.edges, self.unwrap(values))

    @property
    def values(self) -> Floats:
        """Each bin's centre as the signal reads."""
        return np.array(self.centres) % 24 if self.signal == TIME_OF_DAY else np.array(self.centres)

    @property
    def bounds(self) -> Floats:
        """One more than the bins. A signal's outer bounds are NaN, but the day's meet."""
        if self.signal == TIME_OF_DAY:
            return np.concatenate([[self.day_start_h], self.edges % 24, [self.day_start_h or 24]])
        return np.concatenate([[np.nan], self.edges, [np.nan]])


@dataclass(frozen=True)
class Vocabulary:
    """Words are numbered as the cells of a C-ordered array of `shape`."""

    bins: Sequence[Bins]

    @property
    def signals(self) -> list[str]:
        return [bins.signal for bins in self.bins]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(bins.centres) for bins in self.bins)

    def __len__(self) -> int:
        return math.prod(self.shape)

    def words(self, values: Floats) -> Ints:
        """The word of each row of (fixes, signals); -1 if any signal is unknown."""
        words = np.zeros(len(values), np.int64)
        for bins, column in zip(self.bins, values.T, strict=True):
            words = words * len(bins.centres) + bins.index(column)
        return np.where(np.isfinite(values).all(axis=1), words, -1)

    def of(self, signal: str) -> Bins:
        if signal not in self.signals:
            raise InputError("unknown_signal", f"Fit the topics with {signal} among their signals.")
        return self.bins[self.signals.index(signal)]

    def membership(self, signal: str) -> Floats:
        """(words, bins) of 0 and 1. Multiplying a distribution over words gives its marginal."""
        axis = self.bins.index(self.of(signal))
        return np.eye(self.shape[axis])[np.unravel_index(np.arange(len(self)), self.shape)[axis]]

    def frame(self) -> pd.DataFrame:
        """One row per word: `word`, and the centre of its bin for each signal."""
        centres = {bins.signal: self.membership(bins.signal) @ bins.values for bins in self.bins}
        return pd.DataFrame({"word": np.arange(len(self)), **centres})

    def to_json(self) -> list[dict[str, Any]]:
        return [dict(vars(bins)) for bins in self.bins]

    @staticmethod
    def from_json(items: list[dict[str, Any]]) -> "Vocabulary":
        return Vocabulary([Bins(**item) for item in items])


def _quietest_hour(hours: Floats) -> float:
    """The middle of the three hours with least driving, so that no shift is cut in two."""
    counts = np.bincount(hours.astype(np.int64), minlength=24)
    around = np.roll(counts, 1) + counts + np.roll(counts, -1)
    return float(around.argmin())


@kernel
def _k_means(ordered: Floats, most: int) -> Array:
    """Lloyd's algorithm on sorted values, from quantiles of the distinct ones.

    With running sums a round costs `most` bisections. A fleet needs thousands of these fits, and
    scikit-learn's would take longer than the topics.
    """
    sums, distinct, found = np.empty(ordered.size + 1), np.empty(ordered.size), 0
    sums[0] = 0.0
    for i in range(ordered.size):
        sums[i + 1] = sums[i] + ordered[i]
        if i == 0 or ordered[i] > ordered[i - 1]:
            distinct[found] = ordered[i]
            found += 1
    size = min(most, found)
    centres, ends = np.empty(size), np.zeros(size, np.int64)
    for k in range(size):
        centres[k] = distinct[(2 * k + 1) * found // (2 * size)]
    for _ in range(_MOST_ROUNDS):
        moved, start = False, 0
        for k in range(size):
            end = ordered.size
            if k + 1 < size:
                edge, low = (centres[k] + centres[k + 1]) / 2, start
                while low < end:
                    middle = (low + end) // 2
                    low, end = (middle + 1, end) if ordered[middle] <= edge else (low, middle)
            if end > start:
                centres[k] = (sums[end] - sums[start]) / (end - start)
            moved, ends[k], start = moved or end != ends[k], end, end
        if not moved:
            break
    return centres
