"""What a model makes of some slices, and how two models differ. Loads scikit-learn."""

from dataclasses import asdict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import adjusted_rand_score

from odograph.arrays import Floats32, Ints
from odograph.behaviour.cascade import LEVELS, Cascade
from odograph.behaviour.findings import (
    SPAN_BIN_S,
    Comparison,
    FeatureRank,
    MeasureSummary,
    Report,
    Sequencing,
    SliceCount,
)
from odograph.behaviour.labels import assign
from odograph.behaviour.observations import matrix_of, observe, observe_blocks
from odograph.behaviour.quality import KMEANS_FEATURES, cascade_quality, kmeans_baseline
from odograph.behaviour.sampling import slice_hashes
from odograph.behaviour.words import LABELS, flicker, sequence, transitions
from odograph.blocks import collect
from odograph.errors import InputError
from odograph.feature_extraction.catalogue import FEATURE_NAMES
from odograph.feature_selection import rank_features
from odograph.ragged import Ragged
from odograph.scoring.verdicts import MEASURES, OBSTACLES, SPEED
from odograph.slicing.result import Slices

_SEQUENCED = ("weight_s", "speed_min", "speed_mean", "speed_max")  # what `_sequencing` reads


def report(
    cascade: Cascade, seed: int, slices: Slices, features: ArrayLike | None, verdicts: Ragged
) -> Report:
    matrix = None if features is None else matrix_of(slices, features)
    labels = _labels(cascade, slices, matrix)
    rows = np.argsort(slice_hashes(slices.table, seed))[: cascade.params.max_clustered]
    sample, sample_matrix = _sample(cascade, slices, matrix, rows)
    span_s = (slices.table["span_s"] // SPAN_BIN_S * SPAN_BIN_S).astype(int)
    sizes = pd.DataFrame({"fixes": slices.table["fix_count"], "span": span_s}).value_counts()
    return Report(
        slices=len(slices),
        levels=cascade_quality(cascade, sample, seed),
        kmeans=kmeans_baseline(sample, seed),
        labels=_sequencing(labels),
        abnormal_share=_abnormal_share(verdicts),
        measures=[_measure_summary(verdicts, number) for number in range(len(MEASURES))],
        feature_rankings=_rankings(cascade, seed, sample_matrix),
        slices_by_fixes_and_span=[
            SliceCount(*map(int, row)) for row in sizes.sort_index().reset_index().to_numpy()
        ],
        slices_dropped=slices.dropped,
    )


def compare(
    cascades: tuple[Cascade, Cascade], seeds: tuple[int, int], slices: Slices, verdicts: Ragged
) -> Comparison:
    a, b = (_labels(cascade, slices) for cascade in cascades)
    ours, theirs = (asdict(c.params) | {"seed": s} for c, s in zip(cascades, seeds, strict=True))
    counts = zip(LEVELS, *(cascade.levels for cascade in cascades), strict=False)
    return Comparison(
        slices=len(slices),
        same_label_share=float(np.mean(a["label"] == b["label"])),
        same_abnormal_share=1.0,
        abnormal_shares=(_abnormal_share(verdicts), _abnormal_share(verdicts)),
        cluster_counts={name: (len(one), len(other)) for name, one, other in counts},
        adjusted_rand={name: float(adjusted_rand_score(a[name], b[name])) for name in LEVELS},
        changed_params={n: (ours[n], theirs[n]) for n in ours if ours[n] != theirs[n]},
    )


def _labels(cascade: Cascade, slices: Slices, matrix: Floats32 | None = None) -> Ragged:
    """With the columns `_SEQUENCED` of `observe`."""
    parts = (
        assign(cascade, observed).assign(**observed.select(_SEQUENCED).columns)
        for observed in observe_blocks(slices, matrix, cascade.params.features)
    )
    labels = collect(parts, len(slices))
    if not labels.rows:
        raise InputError("no_slices", "There are no slices to try a model on. Add trajectories.")
    return labels


def _sample(
    cascade: Cascade, slices: Slices, matrix: Floats32 | None, rows: Ints
) -> tuple[Ragged, Floats32]:
    """Some slices as observed, in one group, and their features, in the order of `rows`."""
    some, order = slices.pick(rows)
    matrix = matrix_of(some, None if matrix is None else matrix[np.sort(rows)])
    observed = observe(some, matrix, (*cascade.params.features, *KMEANS_FEATURES))
    columns = {name: column[order] for name, column in observed.columns.items()}
    return Ragged([0, len(rows)], columns), matrix[order]


def _sequencing(labels: Ragged) -> Sequencing:
    time_s = np.bincount(labels["label"], labels["weight_s"], len(LABELS))
    counts = pd.DataFrame(transitions(labels), LABELS, LABELS)
    return Sequencing(
        dict(zip(LABELS, (time_s / time_s.sum()).tolist(), strict=True)),
        counts.to_dict("index"),
        flicker(labels),
        flicker(labels.assign(**sequence(labels, 0.0))),
    )


def _abnormal_share(verdicts: Ragged) -> float:
    return float(np.mean(verdicts["anomaly_score"] >= 1))


def _measure_summary(verdicts: Ragged, number: int) -> MeasureSummary:
    obstacle = verdicts["obstacles"][:, number]
    judged = float(np.mean(obstacle == 0))
    return MeasureSummary(
        MEASURES[number],
        float(verdicts["exceeded"][:, number].mean()),
        {"fixed": judged * (number != SPEED), "place": judged * (number == SPEED)},
        {name: float(np.mean(obstacle == k)) for k, name in enumerate(OBSTACLES) if name},
    )


def _rankings(cascade: Cascade, seed: int, matrix: Floats32) -> list[FeatureRank]:
    """Empty for too few slices. Features that hardly vary are not ranked."""
    try:
        ranking = rank_features(pd.DataFrame(matrix, columns=list(FEATURE_NAMES)), seed=seed)
    except InputError:
        return []
    return [
        FeatureRank(name, rank, 1 - (mean - 1) / len(ranking), name in cascade.params.features)
        for rank, (name, mean) in enumerate(ranking["mean_rank"].items(), 1)
    ]
