"""What the next trip through a road state will be like: a departure from the paper.

The HDP takes every fix for an independent draw. But one trip leaves many fixes in a state, all at
one time of day, so after two trips the HDP is nearly sure that a third comes at one of their times.
The evidence is the number of visits v. With probability b / (v + b) the forecast keeps a topic's
other signals and draws the time from all the driver's trips, and with probability a / (v + a) it
draws the whole word from them. `new_word_visits` is a. `new_time_visits` is b, which by default is
learned from how regular the driver's hours are.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from odograph.arrays import Floats
from odograph.topics.documents import Documents
from odograph.topics.params import TopicParams
from odograph.topics.signals import TIME_OF_DAY
from odograph.topics.vocabulary import Vocabulary

_ENTRIES_AT_ONCE = 10_000


class Mixture(NamedTuple):
    """Each document's distribution over words, `weights @ components`, left unmultiplied."""

    weights: Floats  # (documents, components)
    components: Floats  # (components, words)

    def at(self, counts: csr_array) -> Floats:
        """The probability of each stored entry of `counts`."""
        documents, words = counts.tocoo().coords
        probability = np.empty(words.size)
        for first in range(0, words.size, _ENTRIES_AT_ONCE):
            some = slice(first, first + _ENTRIES_AT_ONCE)
            factors = self.weights[documents[some]], self.components.T[words[some]]
            probability[some] = np.einsum("nk,nk->n", *factors)
        return probability


def forecast(
    fitted: Mixture, documents: Documents, vocabulary: Vocabulary, params: TopicParams
) -> Mixture:
    """From each state's `fitted` words to those of its next visit."""
    overall = documents.counts.sum(axis=0) + params.hdp.prior_words / len(vocabulary)
    overall = overall[None] / overall.sum()
    retimed = fitted.components
    new_time_visits = params.new_time_visits
    if new_time_visits is None:
        new_time_visits = documents.irregularity
    if new_time_visits and TIME_OF_DAY in vocabulary.signals:
        # A driver's few trips are just as thin evidence of the hours that the driver keeps.
        axis = vocabulary.signals.index(TIME_OF_DAY)
        even = np.full(vocabulary.shape[axis], 1 / vocabulary.shape[axis])
        unseen = even.size / (documents.trips + even.size)
        overall = (1 - unseen) * overall + unseen * _redraw(overall, vocabulary, axis, even)
        hours = overall[0] @ vocabulary.membership(TIME_OF_DAY)
        retimed = _redraw(retimed, vocabulary, axis, hours)

    visits = documents.visits[:, None]
    same_time = visits / (visits + new_time_visits)
    local = visits / (visits + params.new_word_visits)
    weights = [fitted.weights * (local * same_time), fitted.weights * (local * (1 - same_time))]
    return Mixture(
        np.hstack([*weights, 1 - local]), np.vstack([fitted.components, retimed, overall])
    )


def _redraw(distributions: Floats, vocabulary: Vocabulary, axis: int, marginal: Floats) -> Floats:
    """Rows of distributions over words, with one signal drawn independently from `marginal`."""
    others = distributions.reshape(-1, *vocabulary.shape).sum(axis=axis + 1)
    return np.moveaxis(others[..., None] * marginal, -1, axis + 1).reshape(distributions.shape)
