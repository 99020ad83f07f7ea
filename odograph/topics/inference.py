"""Variational updates for the two-level stick-breaking HDP, on word counts.

They are those of Hoffman, Blei, Paisley and Wang, *Stochastic variational inference*. A document's
own sticks are called tables: each table points to one topic (zeta), and each word to one table
(phi). Equal words have equal phi, so the work follows the distinct words, not the tokens. A table
that holds no words is integrated out instead of being updated.
"""

import math
from typing import NamedTuple

from odograph.arrays import Floats, Ints
from odograph.jit import fast_kernel

_NEGLIGIBLE_LOG = -20.0
_SEATING_ROUNDS = 4
_MIXTURE, _TALLY = range(2)
_TINY = 1e-300  # keeps a divisor above 0


class Corpus(NamedTuple):
    """Document `d` has the distinct `words[offsets[d]:offsets[d + 1]]`, each `counts` times."""

    offsets: Ints
    words: Ints
    counts: Floats


class Settings(NamedTuple):
    alpha: float
    omega: float
    nu: float
    tolerance: float  # a document has settled when this share of its words changes table
    empty_table: float  # a table with fewer words than this is dropped
    iterations: int


class Expected(NamedTuple):
    """What a document needs to know of the corpus level."""

    log_topics: Floats  # (words, topics): E[log beta]
    topics: Floats  # its exponential
    log_weights: Floats  # (topics,): E[log of the corpus sticks' lengths]
    weights: Floats  # their mean lengths


class Tables(NamedTuple):
    """One document's variational parameters. Reused from document to document."""

    zeta: Floats  # (tables, topics)
    phi: Floats  # (distinct words, tables)
    sizes: Floats  # (tables,): expected number of words
    log_sticks: Floats  # (tables,): E[log pi]
    sticks: Floats  # (tables,): E[pi]
    seating: Floats  # (2, topics): the `_MIXTURE` of topics that `seat` finds, and its `_TALLY`
    seats: Ints  # (tables,): the topic each table starts with


@fast_kernel
def digamma(x: float) -> float:
    """By its asymptotic series. Kernels that call SciPy's cannot be kept on disk."""
    shift = 0.0
    while x < 6.0:
        shift += 1.0 / x
        x += 1.0
    r = 1.0 / (x * x)
    series = r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r * (1 / 240 - r / 132))))
    return math.log(x) - 0.5 / x - series - shift


@fast_kernel
def break_sticks(
    sizes: Floats, used: int, concentration: float, log_lengths: Floats, lengths: Floats
) -> float:
    """Fill in E[log length] and E[length] of the first sticks. Returns the length left over."""
    later = 0.0
    for i in range(used):
        later += sizes[i]
    log_left, left = 0.0, 1.0
    for i in range(used):
        if i == sizes.size - 1:  # the truncation: the last stick takes all that is left
            log_lengths[i], lengths[i] = log_left, left
            return 0.0
        later = max(later - sizes[i], 0.0)
        taken, passed = 1.0 + sizes[i], concentration + later
        both = digamma(taken + passed)
        log_lengths[i] = log_left + digamma(taken) - both
        lengths[i] = left * taken / (taken + passed)
        log_left += digamma(passed) - both
        left -= lengths[i]
    return left


@fast_kernel
def small_exp(x: float) -> float:
    """exp(x) for x <= 0, within 1e-8 of its size; 0 where negligible. Unlike exp it vectorises."""
    y = x / 64
    e = 1 / 120 + y * (1 / 720 + y * (1 / 5040 + y * (1 / 40320)))
    e = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * e))))
    for _ in range(6):
        e *= e
    return e if x > _NEGLIGIBLE_LOG else 0.0


@fast_kernel
def _softmax(scores: Floats, row: int, size: int) -> None:
    best, total = scores[row, 0], 0.0
    for i in range(size):
        best = max(best, scores[row, i])
    for i in range(size):
        scores[row, i] = small_exp(scores[row, i] - best)
        total += scores[row, i]
    for i in range(size):
        scores[row, i] /= total


@fast_kernel
def seat(words: Ints, counts: Floats, expected: Expected, tables: Tables) -> int:
    """Start phi with one table for each topic that best explains a word. Returns their number.

    Tables that start alike stay alike, which would leave every document with a single topic.
    """
    topics, work, phi, seats = expected.topics, tables.seating, tables.phi, tables.seats
    size = topics.shape[1]
    for k in range(size):
        work[_MIXTURE, k] = expected.weights[k]
    for _ in range(_SEATING_ROUNDS):  # EM for the document's mixture of topics
        for k in range(size):
            work[_TALLY, k] = 0.0
        for u in range(words.size):
            word, total = words[u], _TINY
            for k in range(size):
                total += work[_MIXTURE, k] * topics[word, k]
            scale = counts[u] / total
            for k in range(size):
                work[_TALLY, k] += scale * topics[word, k]
        for k in range(size):
            work[_MIXTURE, k] *= work[_TALLY, k]

    for k in range(size):
        work[_TALLY, k] = 0.0
    for u in range(words.size):
        word, best, most = words[u], 0, 0.0
        for k in range(size):
            if work[_MIXTURE, k] * topics[word, k] > most:
                best, most = k, work[_MIXTURE, k] * topics[word, k]
        work[_TALLY, best] += counts[u]
    used = 0
    while used < seats.size:  # largest first, as stick-breaking expects
        best, most = 0, 0.0
        for k in range(size):
            if work[_TALLY, k] > most:
                best, most = k, work[_TALLY, k]
        if most == 0.0:
            break
        seats[used], work[_TALLY, best] = best, 0.0
        used += 1

    for u in range(words.size):
        total = 0.0
        for i in range(used):
            phi[u, i] = work[_MIXTURE, seats[i]] * topics[words[u], seats[i]] + _TINY
            total += phi[u, i]
        for i in range(used):
            phi[u, i] /= total
    return used


@fast_kernel
def assign_words(words: Ints, expected: Expected, tables: Tables, used: int) -> None:
    """Update phi from zeta and the document's sticks."""
    zeta, phi, log_topics = tables.zeta, tables.phi, expected.log_topics
    for u in range(words.size):
        word = words[u]
        for i in range(used):
            score = tables.log_sticks[i]
            for k in range(zeta.shape[1]):
                score += zeta[i, k] * log_topics[word, k]
            phi[u, i] = score
        _softmax(phi, u, used)


@fast_kernel
def settle(
    words: Ints, counts: Floats, expected: Expected, tables: Tables, used: int, settings: Settings
) -> int:
    """Coordinate ascent on one document, from the phi in `tables`. Returns the tables in use."""
    zeta, phi, sizes, log_topics = tables.zeta, tables.phi, tables.sizes, expected.log_topics
    length = 0.0
    for u in range(words.size):
        length += counts[u]
    least = min(settings.empty_table, 0.5 * length / sizes.size)
    for iteration in range(settings.iterations + 1):
        kept, moved = 0, 0.0
        for i in range(used):
            size = 0.0
            for u in range(words.size):
                size += counts[u] * phi[u, i]
            moved += abs(size - sizes[i]) if iteration else length
            if size >= least:
                for u in range(words.size):
                    phi[u, kept] = phi[u, i]
                sizes[kept] = size
                kept += 1
        settled = kept == used and (used <= 1 or moved < settings.tolerance * length)
        used = kept
        for i in range(used):
            for k in range(zeta.shape[1]):
                zeta[i, k] = expected.log_weights[k]
            for u in range(words.size):
                word, weight = words[u], counts[u] * phi[u, i]
                for k in range(zeta.shape[1]):
                    zeta[i, k] += weight * log_topics[word, k]
            _softmax(zeta, i, zeta.shape[1])
        break_sticks(sizes, used, settings.alpha, tables.log_sticks, tables.sticks)
        if settled or iteration == settings.iterations:
            break
        assign_words(words, expected, tables, used)
    return used


@fast_kernel
def expect(
    word_totals: Floats, table_totals: Floats, wanted: Floats, settings: Settings, out: Expected
) -> None:
    """Fill `out` from the expected counts (lambda less nu), for words whose `wanted` is not 0."""
    vocabulary, size = word_totals.shape
    norms = out.log_weights  # free until the sticks are broken
    for k in range(size):
        norms[k] = vocabulary * settings.nu
    for word in range(vocabulary):
        for k in range(size):
            norms[k] += word_totals[word, k]
    for k in range(size):
        norms[k] = digamma(norms[k])
    for word in range(vocabulary):
        if wanted[word]:
            for k in range(size):
                out.log_topics[word, k] = digamma(settings.nu + word_totals[word, k]) - norms[k]
                out.topics[word, k] = math.exp(out.log_topics[word, k])
    break_sticks(table_totals, size, settings.omega, out.log_weights, out.weights)


@fast_kernel
def train(
    corpus: Corpus,
    order: Ints,
    batch_offsets: Ints,
    rates: Floats,
    word_totals: Floats,
    table_totals: Floats,
    wanted: Floats,
    expected: Expected,
    tables: Tables,
    settings: Settings,
) -> None:
    """One natural-gradient step on the totals for each batch of `order`, at its learning rate."""
    vocabulary, size = word_totals.shape
    for step in range(rates.size):
        batch = order[batch_offsets[step] : batch_offsets[step + 1]]
        for word in range(vocabulary):
            wanted[word] = 0.0
        for d in batch:
            for j in range(corpus.offsets[d], corpus.offsets[d + 1]):
                wanted[corpus.words[j]] = 1.0
        expect(word_totals, table_totals, wanted, settings, expected)

        kept = 1.0 - rates[step]
        for word in range(vocabulary):
            for k in range(size):
                word_totals[word, k] *= kept
        for k in range(size):
            table_totals[k] *= kept
        scale = rates[step] * (corpus.offsets.size - 1) / batch.size
        for d in batch:
            start, end = corpus.offsets[d], corpus.offsets[d + 1]
            words, counts = corpus.words[start:end], corpus.counts[start:end]
            used = seat(words, counts, expected, tables)
            for i in range(settle(words, counts, expected, tables, used, settings)):
                for k in range(size):
                    table_totals[k] += scale * tables.zeta[i, k]
                for u in range(words.size):
                    word, weight = words[u], scale * counts[u] * tables.phi[u, i]
                    for k in range(size):
                        word_totals[word, k] += weight * tables.zeta[i, k]


@fast_kernel
def fold(word_totals: Floats, table_totals: Floats, topics: Ints, into: Ints) -> None:
    """Move the totals of each of `topics` in turn to those of `into[topic]`."""
    for topic in topics:
        for word in range(len(word_totals)):
            word_totals[word, into[topic]] += word_totals[word, topic]
            word_totals[word, topic] = 0.0
        table_totals[into[topic]] += table_totals[topic]
        table_totals[topic] = 0.0


@fast_kernel
def infer(
    corpus: Corpus,
    asked: Corpus,
    means: Floats,
    expected: Expected,
    tables: Tables,
    settings: Settings,
    mixtures: Floats,
    answers: Floats,
) -> None:
    """Add each document's mean topic proportions to `mixtures`.

    To `answers` go equation 1 of Straub et al. for the words `asked` of each document, with
    `means` (words, topics) the topics' posterior means.
    """
    size = mixtures.shape[1]
    for d in range(corpus.offsets.size - 1):
        start, end = corpus.offsets[d], corpus.offsets[d + 1]
        words, counts = corpus.words[start:end], corpus.counts[start:end]
        used = seat(words, counts, expected, tables)
        used = settle(words, counts, expected, tables, used, settings)
        left = 1.0
        for i in range(used):
            left -= tables.sticks[i]
            for k in range(size):
                mixtures[d, k] += tables.sticks[i] * tables.zeta[i, k]
        for k in range(size):
            mixtures[d, k] += max(left, 0.0) * expected.weights[k]

        start = asked.offsets[d]
        words = asked.words[start : asked.offsets[d + 1]]
        assign_words(words, expected, tables, used)
        for u in range(words.size):
            for i in range(used):
                for k in range(size):
                    answers[start + u] += tables.phi[u, i] * tables.zeta[i, k] * means[words[u], k]
