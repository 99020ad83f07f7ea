"""How well topics predict words they have not seen, beside the paper's independent baseline."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from odograph.arrays import Floats
from odograph.errors import InputError
from odograph.ragged import Ragged
from odograph.topics.documents import Documents, complete, learn_vocabulary, worded
from odograph.topics.forecast import Mixture, forecast
from odograph.topics.hdp import Hdp
from odograph.topics.params import TopicParams
from odograph.topics.vocabulary import Vocabulary

TEST_SHARE = 0.2  # of the documents, or of the trips
_BASELINE_PRIORS = np.geomspace(1e-3, 10, 17)


@dataclass(frozen=True)
class Score:
    """Mean log predictive probability, in nats a word. Higher is better."""

    hdp: float
    independent: float  # one Dirichlet-categorical for each road state
    words: int
    equation_1: float | None = None  # the paper's formula as printed; see `Hdp.equation_1`


class Split(NamedTuple):
    vocabulary: Vocabulary
    earlier: Documents
    later: csr_array  # the same rows. A state that only later trips visit is left out


def held_out_words(observed: Ragged, params: TopicParams, seed: int) -> Score:
    """The paper's measure: half the words of a fifth of the documents, drawn at random."""
    rng, observed = np.random.default_rng(seed), worded(observed, params)
    counts = Documents.collect(observed, learn_vocabulary(observed, params)).counts
    candidates = rng.permutation(np.flatnonzero(counts.sum(axis=1) >= 2))
    tested = np.zeros(counts.shape[0], np.int64)
    tested[candidates[: int(np.ceil(TEST_SHARE * candidates.size))]] = 1
    hidden = counts.copy()
    hidden.data = rng.binomial(counts.data * np.repeat(tested, np.diff(counts.indptr)), 0.5)
    hidden.eliminate_zeros()
    shown = counts - hidden
    if not (hidden.nnz and shown.nnz):
        raise InputError("too_few_words", "There are too few words to hold any out.")

    hdp = Hdp.fit(shown, params.hdp, rng)
    proper = Mixture(hdp.mixtures(shown), hdp.topics).at(hidden)
    # Equation 1 has no value for a document that lost all its words.
    peeking = hdp.equation_1(shown, hidden)
    printed = mean_log(np.where(peeking > 0, peeking, proper), hidden)
    baseline = independent(shown, hidden)
    return Score(mean_log(proper, hidden), baseline, int(hidden.sum()), printed)


def later_trips(observed: Ragged, params: TopicParams, seed: int) -> Score:
    """Learn bins and topics from the earlier trips, and forecast the last fifth."""
    vocabulary, earlier, later = split_by_time(observed, params)
    hdp = Hdp.fit(earlier.counts, params.hdp, np.random.default_rng(seed))
    fitted = Mixture(hdp.mixtures(earlier.counts), hdp.topics)
    modelled = mean_log(forecast(fitted, earlier, vocabulary, params).at(later), later)
    return Score(modelled, independent(earlier.counts, later), int(later.sum()))


MEASURES = {"held_out_words": held_out_words, "later_trips": later_trips}


def split_by_time(observed: Ragged, params: TopicParams) -> Split:
    """Bins and documents from the earlier trips, and the words of the last fifth."""
    observed = complete(observed)
    observed = observed.take(observed.lengths > 0)
    if len(observed) < 2:
        raise InputError("too_few_trips", "Testing on later trips takes at least two trips.")
    order = np.argsort(observed.first("time_s"), kind="stable")
    cut = int(len(order) * (1 - TEST_SHARE))
    past, future = observed.take(order[:cut]), observed.take(order[cut:])
    vocabulary = learn_vocabulary(past, params)
    earlier = Documents.collect(past, vocabulary)
    later = earlier.tally(future, vocabulary)
    if not later.nnz:
        raise InputError("too_few_trips", "The later trips share no road with the earlier ones.")
    return Split(vocabulary, earlier, later)


def independent(seen: csr_array, unseen: csr_array) -> float:
    """The baseline's score. The paper gives no prior, so it gets the one that scores best."""
    documents, words = unseen.tocoo().coords
    counts, lengths = seen[documents, words], seen.sum(axis=1)[documents]
    size = seen.shape[1]
    return max(mean_log((counts + a) / (lengths + a * size), unseen) for a in _BASELINE_PRIORS)


def mean_log(probabilities: Floats, counts: csr_array) -> float:
    """The mean over words, given the probability of each stored entry of `counts`."""
    return float(np.log(probabilities) @ counts.data / counts.data.sum())
