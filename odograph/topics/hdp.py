"""The hierarchical Dirichlet process topic model, on any document-by-word matrix of counts."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
from scipy.sparse import csr_array

from odograph.arguments import strict
from odograph.arrays import Array, Floats, Ints, ranges, readonly
from odograph.errors import InputError, require
from odograph.topics.inference import Corpus, Expected, Settings, Tables, expect, fold, infer, train

_EMPTY_TABLE_WORDS = 0.05
# The least and the most of each parameter. Whole bounds mean that it is a whole number.
BOUNDS: dict[str, tuple[float, float]] = {
    "batch_size": (1, 2000),
    "kappa": (0.501, 1.0),
    "omega": (0.001, 1000.0),
    "alpha": (0.001, 1000.0),
    "topics": (1, 500),
    "tables": (1, 100),
    "prior_words": (0.01, 100_000.0),
    "passes": (1, 100),
    "max_steps": (1, 10_000),
    "iterations": (1, 200),
    "tolerance": (0.000001, 100.0),
    "twin_distance": (0.0, 1.0),
}


@strict
@dataclass(frozen=True)
class HdpParams:
    """The first six are the paper's. It leaves the others open."""

    batch_size: int = 50  # S
    kappa: float = 0.7  # the learning rate is (1 + t) ** -kappa
    omega: float = 10.0  # concentration of the corpus's sticks
    alpha: float = 0.1  # concentration of a document's sticks
    topics: int = 50  # K
    tables: int = 15  # T
    prior_words: float = 40.0  # a topic's Dirichlet prior: nu is this over the vocabulary's size
    passes: int = 3
    max_steps: int = 1000  # a large corpus needs fewer passes
    iterations: int = 20  # at most, for one document
    tolerance: float = 0.05
    twin_distance: float = 0.25  # a departure: topics nearer than this (Hellinger) are merged

    def __post_init__(self) -> None:
        rules = {}
        for name, (least, most) in BOUNDS.items():
            value = getattr(self, name)
            rules[f"{name} must be {least:,g} to {most:,g}"] = least <= value <= most
            if isinstance(least, int):
                rules[f"{name} must be a whole number"] = isinstance(value, Integral)
        require("Topic parameters", rules)

    def settings(self, vocabulary: int) -> Settings:
        nu = self.prior_words / vocabulary
        reals = self.alpha, self.omega, nu, self.tolerance, _EMPTY_TABLE_WORDS
        return Settings._make([*map(float, reals), int(self.iterations)])


@strict
@dataclass(frozen=True)
class Hdp:
    """A fitted corpus level. It holds totals only, nothing of any one document.

    Unless the truncation is full, the last topic is empty and stands for all those not yet seen.
    """

    params: HdpParams
    word_totals: Floats  # (words, topics): expected counts; lambda is these plus nu
    table_totals: Floats  # (topics,): expected number of tables that point to each

    @staticmethod
    def fit(counts: csr_array | Array, params: HdpParams, rng: np.random.Generator) -> "Hdp":
        """Stochastic variational inference. The topics with most words come first."""
        corpus = as_corpus(counts)
        # Equal offsets are empty documents, which teach nothing.
        corpus = corpus._replace(offsets=readonly(np.unique(corpus.offsets)))
        documents, vocabulary = corpus.offsets.size - 1, counts.shape[1]
        if not documents:
            raise InputError("no_words", "There are no words to learn topics from.")

        word_totals = _seed_topics(corpus, vocabulary, params.topics, rng)
        table_totals = np.full(params.topics, documents / params.topics)
        room = np.empty(vocabulary), *workspace(vocabulary, params.topics, params.tables)
        state = word_totals, table_totals, *room, params.settings(vocabulary)
        order, starts, rates = _schedule(documents, params, rng)
        train(corpus, order, starts, rates, *state)
        _merge_twins(word_totals, table_totals, params)
        # Documents differ a thousandfold in length, so the last mini-batches are a noisy sample.
        # A closing step over all documents removes that noise.
        order, starts = readonly(np.arange(documents)), readonly([0, documents])
        train(corpus, order, starts, readonly([1.0]), *state)

        sizes = word_totals.sum(axis=0)
        used = np.argsort(-sizes, kind="stable")[: max(1, np.count_nonzero(sizes >= 1))]
        kept = min(used.size + 1, params.topics)
        hdp = Hdp(params, np.zeros((vocabulary, kept)), np.zeros(kept))
        hdp.word_totals[:, : used.size] = word_totals[:, used]
        hdp.table_totals[: used.size] = table_totals[used]
        return hdp

    @cached_property
    def topics(self) -> Floats:
        """(topics, words): each topic's posterior mean."""
        return _means(self.word_totals, self.params)

    @property
    def shares(self) -> Floats:
        """The share of the corpus's words that each topic explains."""
        return self.word_totals.sum(axis=0) / self.word_totals.sum()

    def mixtures(self, counts: csr_array | Array) -> Floats:
        """(documents, topics): mean proportions. An empty document has the corpus's."""
        corpus = as_corpus(counts)
        nothing = corpus._replace(offsets=readonly(np.zeros_like(corpus.offsets)))
        return self._infer(corpus, nothing)[0]

    def equation_1(self, observed: csr_array, held_out: csr_array) -> Floats:
        """The paper's score of each stored entry of `held_out`.

        It lets each held-out word choose its own table, so it sums to more than 1 over the words.
        """
        return self._infer(as_corpus(observed), as_corpus(held_out))[1]

    def _infer(self, corpus: Corpus, asked: Corpus) -> tuple[Floats, Floats]:
        vocabulary, size = self.word_totals.shape
        settings = self.params.settings(vocabulary)
        if corpus.words.max(initial=0) >= vocabulary or asked.words.max(initial=0) >= vocabulary:
            raise InputError("invalid_counts", f"The topics know only {vocabulary} words.")
        expected, tables = workspace(vocabulary, size, self.params.tables)
        totals = self.word_totals.copy(), self.table_totals.copy()  # writable, as in training
        expect(*totals, np.ones(vocabulary), settings, expected)
        mixtures = np.zeros((corpus.offsets.size - 1, size))
        answers = np.zeros(asked.offsets[-1])
        infer(corpus, asked, readonly(self.topics.T), expected, tables, settings, mixtures, answers)
        return mixtures, answers


def as_corpus(counts: csr_array | Array) -> Corpus:
    """A (documents, words) matrix in the form that the kernels take."""
    matrix = counts if isinstance(counts, csr_array) else csr_array(counts)
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if not np.all((matrix.data > 0) & np.isfinite(matrix.data)):
        raise InputError("invalid_counts", "Counts must be finite and not negative.")
    offsets, words = readonly(matrix.indptr, np.int64), readonly(matrix.indices, np.int64)
    return Corpus(offsets, words, readonly(matrix.data, np.float64))


def _schedule(
    documents: int, params: HdpParams, rng: np.random.Generator
) -> tuple[Ints, Ints, Floats]:
    """Documents in the order of their turn, where each mini-batch starts, and its rate."""
    per_pass = -(-documents // params.batch_size)
    steps = min(params.passes * per_pass, params.max_steps)
    order = np.concatenate([rng.permutation(documents) for _ in range(-(-steps // per_pass))])
    rates = (1.0 + np.arange(1, steps + 1)) ** -params.kappa
    return readonly(order), readonly(np.arange(steps + 1) * documents // per_pass), readonly(rates)


def _merge_twins(word_totals: Floats, table_totals: Floats, params: HdpParams) -> None:
    """Fold each topic into the nearest larger one, if that is nearly the same.

    Gradient steps take hundreds of passes to starve one of two copies of a topic.
    """
    sizes, topics = word_totals.sum(axis=0), _means(word_totals, params)
    distances = hellinger(topics, topics)
    distances[sizes[:, None] >= sizes] = np.inf
    twins = np.flatnonzero(distances.min(axis=1) < params.twin_distance)
    twins = twins[np.argsort(sizes[twins])]
    fold(word_totals, table_totals, twins, distances.argmin(axis=1))


def _means(word_totals: Floats, params: HdpParams) -> Floats:
    posterior = word_totals.T + params.prior_words / len(word_totals)
    return posterior / posterior.sum(axis=1, keepdims=True)


def hellinger(distributions: Array, others: Array) -> Floats:
    """Between each row of one and each of the other: 0 if equal, 1 with nothing in common."""
    return np.sqrt(np.maximum(1 - np.sqrt(distributions) @ np.sqrt(others).T, 0))


def _seed_topics(corpus: Corpus, vocabulary: int, size: int, rng: np.random.Generator) -> Floats:
    """Start each topic midway between one document, likelier a long one, and the whole corpus."""
    overall = np.bincount(corpus.words, corpus.counts, vocabulary)
    lengths = np.add.reduceat(corpus.counts, corpus.offsets[:-1])
    seeds = np.resize(np.argsort(rng.exponential(size=lengths.size) / lengths)[:size], size)
    distinct = np.diff(corpus.offsets)[seeds]
    rows, topic = ranges(corpus.offsets[seeds], distinct), np.repeat(np.arange(size), distinct)
    totals = overall[:, None] * rng.uniform(0.5, 1.5, (vocabulary, size))
    totals[corpus.words[rows], topic] += corpus.counts[rows] / lengths[seeds][topic] * overall.sum()
    return totals / (2 * size)


def workspace(vocabulary: int, topics: int, tables: int) -> tuple[Expected, Tables]:
    """The arrays that the kernels work in."""
    expected = Expected(
        log_topics=np.empty((vocabulary, topics)),
        topics=np.empty((vocabulary, topics)),
        log_weights=np.empty(topics),
        weights=np.empty(topics),
    )
    return expected, Tables(
        zeta=np.empty((tables, topics)),
        phi=np.empty((vocabulary, tables)),
        sizes=np.zeros(tables),
        log_sticks=np.zeros(tables),
        sticks=np.zeros(tables),
        seating=np.empty((2, topics)),
        seats=np.empty(tables, np.int64),
    )
