"""What a model makes of some slices, and how two models differ. Loads scikit-learn."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import adjusted_rand_score

from odograph.arrays import Floats32, Ints
from odograph.behaviour.anomaly import BASES
from odograph.behaviour.cascade import LEVELS
from odograph.behaviour.evidence import OBSTACLES, matrix_of, observe, observe_blocks
from odograph.behaviour.findings import (
    SPAN_BIN_S,
    Comparison,
    FeatureRank,
    MeasureSummary,
    Report,
    Sequencing,
    SliceCount,
)
from odograph.behaviour.measures import MEASURES
from odograph.behaviour.quality import KMEANS_FEATURES, cascade_quality, kmeans_baseline
from odograph.behaviour.sampling import slice_hashes
from odograph.behaviour.words import LABELS, flicker, sequence, transitions
from odograph.blocks import collect
from odograph.errors import InputError
from odograph.feature_extraction.catalogue import FEATURE_NAMES
from odograph.feature_selection import rank_features
from odograph.ragged import Ragged
from odograph.slicing.result import Slices

if TYPE_CHECKING:
    from odograph.behaviour.model import BehaviourModel


_SEQUENCED = ("weight_s", "speed_min", "speed_mean", "speed_max")  # what `_sequencing` reads


def report(model: "BehaviourModel", slices: Slices, features: ArrayLike | None) -> Report:
    matrix = None if features is None else matrix_of(slices, features)
    labels = _labels(model, slices, matrix)
    rows = np.argsort(slice_hashes(slices.table, model.seed))[: model.params.max_clustered]
    sample, sample_matrix = _sample(model, slices, matrix, rows)
    span_s = (slices.table["span_s"] // SPAN_BIN_S * SPAN_BIN_S).astype(int)
    sizes = pd.DataFrame({"fixes": slices.table["fix_count"], "span": span_s}).value_counts()
    return Report(
        slices=len(slices),
        levels=cascade_quality(model.cascade, sample, model.seed),
        kmeans=kmeans_baseline(sample, model.seed),
        labels=_sequencing(labels),
        abnormal_share=float(labels["abnormal"].mean()),
        measures=[_measure_summary(labels, number) for number in range(len(MEASURES))],
        feature_rankings=_rankings(model, sample_matrix),
        slices_by_fixes_and_span=[
            SliceCount(*map(int, row)) for row in sizes.sort_index().reset_index().to_numpy()
        ],
        slices_dropped=slices.dropped,
    )


def compare(first: "BehaviourModel", second: "BehaviourModel", slices: Slices) -> Comparison:
    a, b = _labels(first, slices), _labels(second, slices)
    ours, theirs = (asdict(model.params) | {"seed": model.seed} for model in (first, second))
    counts = zip(LEVELS, first.cascade.levels, second.cascade.levels, strict=False)
    return Comparison(
        slices=len(slices),
        same_label_share=float(np.mean(a["label"] == b["label"])),
        same_abnormal_share=float(np.mean(a["abnormal"] == b["abnormal"])),
        abnormal_shares=(float(a["abnormal"].mean()), float(b["abnormal"].mean())),
        cluster_counts={name: (len(one), len(other)) for name, one, other in counts},
        adjusted_rand={name: float(adjusted_rand_score(a[name], b[name])) for name in LEVELS},
        changed_params={n: (ours[n], theirs[n]) for n in ours if ours[n] != theirs[n]},
    )


def _labels(model: "BehaviourModel", slices: Slices, matrix: Floats32 | None = None) -> Ragged:
    """With the columns `_SEQUENCED` of the evidence."""
    parts = (
        model.assign(evidence).assign(**evidence.select(_SEQUENCED).columns)
        for evidence in observe_blocks(slices, matrix, model.params.features)
    )
    labels = collect(parts, len(slices))
    if not labels.rows:
        raise InputError("no_slices", "There are no slices to try a model on. Add trajectories.")
    return labels


def _sample(
    model: "BehaviourModel", slices: Slices, matrix: Floats32 | None, rows: Ints
) -> tuple[Ragged, Floats32]:
    """The evidence, as one group, and the features of some slices, in the order of `rows`."""
    some, order = slices.pick(rows)
    matrix = matrix_of(some, None if matrix is None else matrix[np.sort(rows)])
    evidence = observe(some, matrix, (*model.params.features, *KMEANS_FEATURES))
    columns = {name: column[order] for name, column in evidence.columns.items()}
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


def _measure_summary(labels: Ragged, number: int) -> MeasureSummary:
    obstacle, basis = labels["obstacles"][:, number], labels["basis"][:, number]
    return MeasureSummary(
        MEASURES[number],
        float(labels["exceeded"][:, number].mean()),
        {name: float(np.mean((basis == k) & (obstacle == 0))) for k, name in enumerate(BASES)},
        {name: float(np.mean(obstacle == k)) for k, name in enumerate(OBSTACLES) if name},
    )


def _rankings(model: "BehaviourModel", matrix: Floats32) -> list[FeatureRank]:
    """Empty for too few slices. Features that hardly vary are not ranked."""
    try:
        ranking = rank_features(pd.DataFrame(matrix, columns=list(FEATURE_NAMES)), seed=model.seed)
    except InputError:
        return []
    return [
        FeatureRank(name, rank, 1 - (mean - 1) / len(ranking), name in model.params.features)
        for rank, (name, mean) in enumerate(ranking["mean_rank"].items(), 1)
    ]
