"""From fixes to documents: a road state's document holds the words of every fix in that state."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from odograph.arguments import strict
from odograph.arrays import Ints, offsets_of, ranges
from odograph.blocks import collect, in_blocks
from odograph.destinations import DriverModel, observations
from odograph.destinations.hmm import time_order
from odograph.errors import InputError
from odograph.ragged import Ragged
from odograph.topics.params import TopicParams
from odograph.topics.signals import TIME_OF_DAY, measure
from odograph.topics.vocabulary import Bins, Vocabulary
from odograph.trajectories import Trajectories

States: TypeAlias = DriverModel | ArrayLike | None
_IRREGULARITIES = np.geomspace(1, 6, 7)  # those that are tried


@strict
def road_states(
    trajectories: Trajectories, models: Mapping[str, DriverModel] | None = None
) -> Ints:
    """Each fix's road state in its driver's model, by default a new one; -1 if it has none."""
    fixes, trips = trajectories.fixes, trajectories.trips
    order, arrived = time_order(trajectories), trips["arrived"].to_numpy()
    state = np.full(fixes.rows, -1)
    for name, own in trips.take(order).groupby("driver_id").indices.items():
        if models is not None and name not in models:
            raise InputError("no_model", f"Give a model for the driver {name!r} too.")
        model, rows = DriverModel() if models is None else models[name], order[own]
        own_fixes = fixes.take(rows)
        seen = observations.observe(own_fixes, arrived[rows], model.params)
        if models is None:
            model.learn(seen, afresh=True)
        state[ranges(fixes.offsets[rows], own_fixes.lengths)] = model.assign_observed(
            own_fixes, seen
        )
    return state


def state_numbers(trajectories: Trajectories, states: States) -> Ints:
    """One for each fix, however they were given."""
    if states is None:
        states = road_states(trajectories)
    elif isinstance(states, DriverModel):
        states = states.assign(trajectories)
    fixes, state = trajectories.fixes, np.asarray(states)
    if state.shape != (fixes.rows,) or (state.size and state.dtype.kind not in "iu"):
        detail = "states must be a fitted DriverModel, or one whole number for each fix."
        raise InputError("invalid_states", detail)
    return state.astype(np.int64, copy=False)


def observe(trajectories: Trajectories, states: States, params: TopicParams) -> Ragged:
    """The fixes that are in a road state, by trip: `time_s`, `lat`, `lon`, `state`, `values`."""
    return collect(observe_blocks(trajectories, states, params), trajectories.fixes.rows)


def observe_blocks(
    trajectories: Trajectories, states: States, params: TopicParams
) -> Iterator[Ragged]:
    """`observe`, a few trips at a time."""
    state = state_numbers(trajectories, states)
    for block, rows in in_blocks(trajectories, trajectories.fixes):
        values = measure(block, params.signals, params.timezone)
        observed = block.fixes.select(["time_s", "lat", "lon"])
        yield observed.assign(state=state[rows], values=values).where(state[rows] >= 0)


def complete(observed: Ragged) -> Ragged:
    """Only the fixes at which every signal is known."""
    known = np.asarray(np.isfinite(observed["values"]).all(axis=1))
    return observed if known.all() else observed.where(known)


def worded(observed: Ragged, params: TopicParams) -> Ragged:
    """`complete`, for learning from: with no such fix, it says what is missing."""
    if not observed.rows:
        raise InputError("no_words", "No fix lies in a road state. Give more or longer trips.")
    known = complete(observed)
    if not known.rows:
        rarest = params.signals[int(np.isfinite(observed["values"]).sum(axis=0).argmin())]
        detail = (
            f"No fix has every signal. Leave out {rarest}, or give trips that have it "
            "(or fixes close enough in time to derive it)."
        )
        raise InputError("no_words", detail)
    return known


def learn_vocabulary(observed: Ragged, params: TopicParams) -> Vocabulary:
    """From the result of `worded`."""
    columns = zip(params.signals, observed["values"].T, params.shape, strict=True)
    return Vocabulary([Bins.fit(*column, params.quiet_day_start) for column in columns])


@dataclass(frozen=True)
class Documents:
    states: Ints  # each document's road state, ascending
    counts: csr_array  # (documents, words)
    visits: Ints  # the trips that passed through each
    trips: int
    irregularity: float  # see `_irregularity`

    @staticmethod
    def collect(observed: Ragged, vocabulary: Vocabulary) -> "Documents":
        """From fixes that are `complete`."""
        states, document = np.unique(observed["state"], return_inverse=True)
        words = vocabulary.words(observed["values"])
        counts = count_pairs(document, words, (states.size, len(vocabulary)))
        _, entries = np.unique(observed.group * states.size + document, return_index=True)
        visited, irregularity = document[entries], 0.0
        if TIME_OF_DAY in vocabulary.signals and entries.size:
            axis = vocabulary.signals.index(TIME_OF_DAY)
            times = np.unravel_index(words[entries], vocabulary.shape)[axis]
            irregularity = _irregularity(visited, times)
        trips = int(np.count_nonzero(observed.lengths))
        return Documents(states, counts, np.bincount(visited), trips, irregularity)

    @property
    def lengths(self) -> Ints:
        """The words in each document."""
        return np.diff(offsets_of(self.counts.data)[self.counts.indptr])

    def rows(self, states: Ints) -> Ints:
        """The document of each state; -1 if it has none."""
        rows = np.minimum(np.searchsorted(self.states, states), self.states.size - 1)
        return np.where(self.states[rows] == states, rows, -1)

    def tally(self, observed: Ragged, vocabulary: Vocabulary) -> csr_array:
        """Other trips' counts in the same rows. Fixes in other states are left out."""
        rows, words = self.rows(observed["state"]), vocabulary.words(observed["values"])
        known = (rows >= 0) & (words >= 0)
        return count_pairs(rows[known], words[known], self.counts.shape)


def _irregularity(states: Ints, times: Ints) -> float:
    """How little a state's visits keep to the same bins of time: 1 for a commuter, 6 for a taxi.

    It is the weight, in visits, that the driver's overall hours need beside a state's own to best
    predict each visit from the others. More than 6 would blur how speed depends on the time.
    """
    _, visit, alike = np.unique(
        states * (times.max() + 1) + times, return_index=True, return_counts=True
    )
    visits = np.bincount(states)[states[visit]]
    overall = np.bincount(times)[times[visit]] / times.size
    weights = _IRREGULARITIES[:, None]
    fit = np.log((alike - 1 + weights * overall) / (visits - 1 + weights)) @ alike
    # The second term decides when no state has been visited twice.
    return float(_IRREGULARITIES[np.argmax(fit + np.log(_IRREGULARITIES))])


def count_pairs(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    """How often each pair occurs. For one driver's few fixes, SciPy's own conversion is slower."""
    cells, counts = np.unique(rows * shape[1] + columns, return_counts=True)
    offsets = np.searchsorted(cells, np.arange(shape[0] + 1) * shape[1])
    return csr_array((counts, cells % shape[1], offsets), shape)
