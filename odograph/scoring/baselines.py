"""What is usual in each of many contexts, such as a place and heading, net of who drove there.

A value is modelled as its contexts' usual value plus its driver's habit, and both are fitted
together. So a road that only fast drivers use does not look like a fast road, and a driver who
is most of a road's traffic is not their own yardstick. The habits are then thrown away.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from odograph.arrays import Floats, Floats32, Ints, offsets_of, ranges, readonly
from odograph.jit import kernel

_ROUNDS = 6
_HABIT_PRIOR = 3.0  # the weight that draws a driver's habit towards none
FEWEST_DRIVERS = 3
_MOST_SQUARED_ERROR = 18.0  # in scatters: one wild value must not end all trust in a context
_WEIGHT, _NET, _SQUARES = range(3)  # what a round sums for each context


class Cases(NamedTuple):
    """Observations. Each lies in the contexts `offsets[row]:offsets[row + 1]`."""

    offsets: Ints
    contexts: Ints
    values: Floats  # (measure, row): logarithms, or NaN
    weight: Floats

    @staticmethod
    def concat(parts: list["Cases"]) -> "Cases":
        return Cases(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.contexts for part in parts]),
            np.concatenate([part.values for part in parts], axis=1),
            np.concatenate([part.weight for part in parts]),
        )

    def take(self, rows: Ints) -> "Cases":
        lengths = np.diff(self.offsets)[rows]
        contexts = self.contexts[ranges(self.offsets[rows], lengths)]
        return Cases(offsets_of(lengths), contexts, self.values[:, rows], self.weight[rows])


@dataclass(frozen=True)
class Baseline:
    """Aggregates of at least three drivers each. NaN where there were fewer."""

    contexts: Ints
    usual: Floats32  # (measure, context)
    trust: Floats32  # about 1; less where values scatter, as at traffic lights

    @staticmethod
    def fit(cases: Cases, drivers: Ints, scatters: tuple[float, ...]) -> "Baseline":
        """`scatters` has the ordinary standard deviation of each measure."""
        rows, names = pd.factorize(cases.contexts, sort=True)
        shape = len(scatters), len(names)
        usual, trust = np.full(shape, np.nan, np.float32), np.zeros(shape, np.float32)
        driver = readonly(pd.factorize(drivers)[0], np.int64)
        for k, scatter in enumerate(scatters if len(names) else ()):
            arrays = cases.offsets, rows, cases.values[k], cases.weight
            _fit(Cases(*map(readonly, arrays)), driver, scatter, usual[k], trust[k])
        useful = ~np.isnan(usual).all(axis=0)
        return Baseline(names[useful], usual[:, useful], trust[:, useful])

    def expect(self, cases: Cases) -> tuple[Floats, Floats]:
        """The usual value of each case and measure (NaN without one), and its weight."""
        rows = readonly(self._index.get_indexer(cases.contexts), np.int64)
        usual, trust = np.empty(cases.values.shape), np.empty(cases.values.shape)
        for k in range(len(usual)):
            known = readonly(self.usual[k]), readonly(self.trust[k])
            _means(readonly(cases.offsets), rows, *known, usual[k], trust[k])
        usual[np.isnan(cases.values)] = np.nan
        return usual, np.where(np.isnan(usual), 0.0, trust * cases.weight)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.contexts)


@kernel
def _means(
    offsets: Ints, rows: Ints, usual: Floats32, trust: Floats32, out: Floats, out_trust: Floats
) -> None:
    """Over each case's known contexts. Trust falls with the share that is unknown."""
    for case in range(out.size):
        total, trusted, count = 0.0, 0.0, 0
        for j in range(offsets[case], offsets[case + 1]):
            if rows[j] >= 0 and not math.isnan(usual[rows[j]]):
                total, trusted, count = total + usual[rows[j]], trusted + trust[rows[j]], count + 1
        out[case] = total / count if count else math.nan
        out_trust[case] = trusted / (offsets[case + 1] - offsets[case])


@kernel
def _fit(cases: Cases, driver: Ints, scatter: float, usual: Floats32, trust: Floats32) -> None:
    """Alternate between contexts and habits, with Cauchy weights against outliers.

    Contexts with too few drivers keep a `usual` of NaN.
    """
    offsets, context, values = cases.offsets, cases.contexts, cases.values
    count = _counts(cases, driver, usual.size)
    drivers = 0
    for case in range(values.size):
        drivers = max(drivers, driver[case] + 1)
    habit, robust, error = np.zeros(drivers), np.ones(values.size), np.zeros(values.size)
    for turn in range(_ROUNDS + 1):
        sums = np.zeros((usual.size, 3))
        for case in range(values.size):
            if math.isnan(values[case]):
                continue
            weight = robust[case]
            net = weight * (values[case] - habit[driver[case]])
            square = min((error[case] / scatter) ** 2, _MOST_SQUARED_ERROR)
            for j in range(offsets[case], offsets[case + 1]):
                c = context[j]
                sums[c, _WEIGHT] += weight
                sums[c, _NET] += net
                sums[c, _SQUARES] += square
        for c in range(usual.size):
            if count[c]:
                usual[c] = sums[c, _NET] / sums[c, _WEIGHT]
                trust[c] = (count[c] + 1) / (sums[c, _SQUARES] + 2)
        if turn == _ROUNDS:
            break

        pull, evidence = np.zeros(drivers), np.zeros(drivers)
        for case in range(values.size):
            if math.isnan(values[case]):
                continue
            total, trusted, known = 0.0, 0.0, 0
            for j in range(offsets[case], offsets[case + 1]):
                c = context[j]
                if not math.isnan(usual[c]):
                    total, trusted, known = total + usual[c], trusted + trust[c], known + 1
            if known:
                above = values[case] - total / known
                error[case] = above - habit[driver[case]]
                robust[case] = 1 / (1 + 0.5 * (error[case] / scatter) ** 2)
                weight = cases.weight[case] * robust[case] * trusted / known
                pull[driver[case]] += weight * above
                evidence[driver[case]] += weight
        _set_habits(habit, pull, evidence)


@kernel
def _counts(cases: Cases, driver: Ints, contexts: int) -> Floats:
    """The values in each context; 0 where too few drivers gave them."""
    seen, count = np.full((contexts, FEWEST_DRIVERS), -1), np.zeros(contexts)
    for case in range(cases.values.size):
        if math.isnan(cases.values[case]):
            continue
        for j in range(cases.offsets[case], cases.offsets[case + 1]):
            c = cases.contexts[j]
            count[c] += 1
            for slot in range(FEWEST_DRIVERS):
                if seen[c, slot] < 0 or seen[c, slot] == driver[case]:
                    seen[c, slot] = driver[case]
                    break
    for c in range(contexts):
        if seen[c, FEWEST_DRIVERS - 1] < 0:
            count[c] = 0
    return count


@kernel
def _set_habits(habit: Floats, pull: Floats, evidence: Floats) -> None:
    """Each driver's mean pull, drawn towards 0, and shifted so that the habits add up to 0."""
    total, people = 0.0, 1e-9
    for d in range(habit.size):
        habit[d] = pull[d] / (evidence[d] + _HABIT_PRIOR)
        total, people = total + habit[d], people + evidence[d] / (evidence[d] + _HABIT_PRIOR)
    for d in range(habit.size):
        habit[d] -= total / people * evidence[d] / (evidence[d] + _HABIT_PRIOR)
