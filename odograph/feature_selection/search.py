"""Forward search for the columns in which EM finds the clearest clusters."""

from typing import NamedTuple

import numpy as np

from odograph.arrays import Array, Floats, Ints
from odograph.feature_selection.mixture import fit_mixture
from odograph.feature_selection.params import SelectionParams

_STARTS = 2  # of EM, for each number of clusters
_LEAST_SEPARATED = 0.5  # the share of a main feature's variance that lies between clusters


class Trial(NamedTuple):
    """A subset's best clustering. With one cluster there is nothing to score."""

    columns: tuple[int, ...]
    clusters: int = 1
    silhouette: float = np.nan
    fisher: float = np.nan  # scatter between clusters over scatter within them
    separated: bool = False  # the clusters differ in each of the columns
    labels: Ints | None = None

    @property
    def score(self) -> float:
        """The mean of the two criteria, Fisher's as a share so that both are at most 1."""
        return (self.silhouette + self.fisher / (1 + self.fisher)) / 2 if self.clusters > 1 else 0.0


def search_subsets(
    z: Floats, shortlist: list[int], params: SelectionParams, rng: np.random.Generator
) -> tuple[Trial, list[int], list[Trial]]:
    """The best subset, the shortlist's other columns by how well they join it, and all trials.

    Both criteria fall a little with every dimension, even a useful one, so a column is added
    while the clusters differ in it and the score stays within `tolerance` of the best. Both
    would reward the same split told twice, so it must also be new.
    """
    draws = rng.random((_STARTS, params.max_clusters))
    trials: list[Trial] = []
    chosen, best_score, left = Trial(()), 0.0, list(shortlist)
    while left:
        step = [evaluate(z, (*chosen.columns, column), draws, params) for column in left]
        trials += step
        step.sort(key=lambda trial: (not trial.separated, -round(trial.score, 6)))
        left, least = [trial.columns[-1] for trial in step], (1 - params.tolerance) * best_score
        if chosen.columns:
            step = [t for t in step if t.separated and t.score >= least and _is_new(z, t, chosen)]
        if not step:
            break
        chosen, best_score = step[0], max(best_score, step[0].score)
        left.remove(chosen.columns[-1])
        if len(chosen.columns) == params.max_main:
            break
    return chosen, left, trials


def _is_new(z: Floats, trial: Trial, before: Trial) -> bool:
    """Whether a trial's last column says more than the clusters found without it."""
    if before.labels is None:
        return True
    between, whole = scatter(z[:, trial.columns[-1:]], before.labels)
    return bool(between[0] < _LEAST_SEPARATED * whole[0])


def evaluate(z: Floats, columns: tuple[int, ...], draws: Floats, params: SelectionParams) -> Trial:
    """The best-scoring number of clusters among those that BIC prefers to any fewer."""
    from scipy.spatial.distance import cdist

    points = np.ascontiguousarray(z[:, columns])
    distances = cdist(points, points).astype(np.float32)
    best, least_bic = Trial(columns), np.inf
    for k in range(1, params.max_clusters + 1):
        labels = np.empty((len(draws), len(points)), np.int64)
        fits = [fit_mixture(points, draws[s, :k], labels[s]) for s in range(len(draws))]
        bic = k * (2 * len(columns) + 1) * np.log(len(points)) - 2 * max(fits)
        improves, least_bic = bic < least_bic, min(bic, least_bic)
        _, own, sizes = np.unique(labels[np.argmax(fits)], return_inverse=True, return_counts=True)
        if improves and len(sizes) > 1 and sizes.min() >= params.min_cluster_share * len(points):
            between, whole = scatter(points, own)
            fisher = between.sum() / max((whole - between).sum(), 1e-9 * whole.sum())
            separated = bool((between >= _LEAST_SEPARATED * whole).all())
            trial = Trial(
                columns, len(sizes), silhouette(distances, own), float(fisher), separated, own
            )
            best = max(best, trial, key=lambda each: (each.separated, each.score))
    return best


def scatter(points: Floats, labels: Ints) -> tuple[Floats, Floats]:
    """Each column's sum of squares between clusters, and in all."""
    centred, sizes = points - points.mean(axis=0), np.bincount(labels)
    sums = np.eye(len(sizes))[labels].T @ centred
    return (sums**2 / sizes[:, None]).sum(axis=0), (centred**2).sum(axis=0)


def silhouette(distances: Array, labels: Ints) -> float:
    """Rousseeuw's, as one matrix product over distances that many clusterings share."""
    rows, sizes = np.arange(len(labels)), np.bincount(labels)
    means = distances @ np.eye(len(sizes), dtype=np.float32)[labels] / sizes
    own = means[rows, labels] * sizes[labels] / np.maximum(sizes[labels] - 1, 1)
    means[rows, labels] = np.inf
    other = means.min(axis=1)
    widths = (other - own) / np.maximum(np.maximum(own, other), 1e-30)
    return float(np.mean(widths * (sizes[labels] > 1)))
