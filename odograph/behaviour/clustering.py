"""Two-step clustering on arrays: pre-cluster, agglomerate, choose k, assign."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import xlogy

from odograph.archive import Contents
from odograph.arguments import strict
from odograph.arrays import Array, Floats, Ints, offsets_of, readonly
from odograph.behaviour.cftree import Space, agglomerate, grow_tree, nearest_clusters
from odograph.behaviour.cluster_count import checked_k
from odograph.errors import InputError
from odograph.hashing import row_hashes

MAX_LEVELS = 1000
_CHUNK_CELLS = 500_000
_CHECKED_ROWS = 4000
_SAME = 1e-7  # a distance that only rounding made
# A full tree's threshold rises by this factor, or to this quantile of the gaps between its leaves.
_THRESHOLD_GROWTH, _GAP_QUANTILE = 1.2, 0.3
# SPSS's rule for k: BIC has stopped falling at this share of its first gain, and a jump in
# distance is clear if it is this many times the next largest.
_SPENT_GAIN, _CLEAR_JUMP = 0.04, 1.15


@strict
@dataclass(frozen=True)
class ClusterParams:
    """The defaults are SPSS's. `TwoStep` documents each."""

    n_clusters: int | None = None
    max_clusters: int = 15
    max_leaves: int = 512
    branching: int = 8
    variance_floor: float = 1.0
    check_k: bool = False

    def __post_init__(self) -> None:
        for name, low, high in (
            ("n_clusters", 1, self.max_leaves // 4),
            ("max_clusters", 1, self.max_leaves // 4),
            ("max_leaves", 16, 2048),
            ("branching", 3, 64),
            ("variance_floor", 1e-6, 100),
        ):
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise InputError("bad_parameter", f"Set {name} between {low} and {high}.")


@dataclass(frozen=True)
class Clusters:
    """Fitted clusters, largest first.

    `cfs` are their clustering features, over values standardised by `centre` and `scale` and over
    categorical variables of `level_counts` levels. `bic[j]` belongs to j + 1 clusters, and
    `merge_distances[j]` is the cost of going from j + 2 clusters to j + 1.
    """

    cfs: Floats
    centre: Floats
    scale: Floats
    level_counts: Ints
    bic: Floats
    merge_distances: Floats
    variance_floor: float

    def __len__(self) -> int:
        return len(self.cfs)

    @property
    def sizes(self) -> Floats:
        return self.cfs[:, 0]

    @property
    def means(self) -> Floats:
        return self.centre + self.scale * _moments(self.cfs, len(self.centre))[0]

    def predict(self, values: Array, codes: Array) -> Ints:
        """The nearest cluster of each row. A code outside the fitted levels is left out."""
        known = (codes >= 0) & (codes < self.level_counts)
        levels = np.where(known, codes + offsets_of(self.level_counts)[:-1], -1)
        standard = readonly((values - self.centre) / self.scale, np.float64)
        return nearest_clusters(standard, readonly(levels, np.int64), *self._joining_costs)

    def reassigned(self, values: Floats, codes: Ints) -> Self:
        """The clusters that these rows form once each has joined its nearest."""
        labels, standard = self.predict(values, codes), (values - self.centre) / self.scale
        sums = [np.bincount(labels, w, len(self)) for w in (None, *standard.T, *standard.T**2)]
        counts = [
            np.bincount(labels * levels + column, minlength=len(self) * levels).reshape(-1, levels)
            for column, levels in zip(codes.T, self.level_counts, strict=True)
        ]
        cfs = np.column_stack([*sums, *counts]).astype(np.float64)
        return replace(self, cfs=cfs[cfs[:, 0] > 0])

    @cached_property
    def _joining_costs(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The constants that `nearest_clusters` takes."""
        d, n, floor = len(self.centre), self.cfs[:, :1], self.variance_floor
        mean, variance = _moments(self.cfs, d)
        joined = floor + variance * n / (n + 1)
        base = (n + 1) * np.log(joined) - n * np.log(floor + variance) - np.log(floor)
        counts = self.cfs[:, 1 + 2 * d :]
        by_level = _growth(n) - _growth(counts)
        fixed = np.column_stack([by_level, 0.5 * base.sum(axis=1)]).T
        weight = n / (n + 1) ** 2 / joined
        return readonly(mean), readonly(weight), readonly(self.sizes), readonly(fixed)

    def contents(self) -> Contents:
        arrays = {f.name: getattr(self, f.name) for f in fields(self)}
        return Contents({"variance_floor": arrays.pop("variance_floor")}, arrays)

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        return cls(**contents.arrays, variance_floor=contents.meta["variance_floor"])


def fit_clusters(values: Array, codes: Array, params: ClusterParams, seed: int) -> Clusters:
    """Cluster rows of finite `values` (n, continuous) and `codes` (n, categorical) from 0.

    The tree depends on the order of its input, so rows enter in an order drawn from their content.
    """
    order = np.argsort(row_hashes([*values.T, *codes.T], seed), kind="stable")
    values, codes = values[order].astype(np.float64), codes[order].astype(np.int64)
    level_counts = codes.max(axis=0) + 1
    if level_counts.sum() > MAX_LEVELS:
        raise InputError(
            "too_many_levels",
            f"The categorical columns have {level_counts.sum():,} levels, and the limit is "
            f"{MAX_LEVELS:,}. Leave out identifiers, or group rare levels.",
        )
    centre, scale = centre_and_scale(values)
    varies = scale < np.inf
    space = Space(values.shape[1], codes.shape[1], float(params.variance_floor))
    standard = (values - centre) / scale
    leaves = _precluster(standard, codes, level_counts, space, params)
    merges, distances = agglomerate(leaves.copy(), space, False)
    distances = distances[::-1]
    distinct = 1 + int(np.count_nonzero(distances > _SAME))
    solutions = _cut(leaves, merges, min(distinct, (params.n_clusters or params.max_clusters) + 1))

    free = 2 * varies.sum() + (level_counts - 1).sum()
    bic = np.array([_bic(cfs, space, free) for cfs in solutions])
    k = params.n_clusters or _choose_k(bic, distances, params)
    clusters = Clusters(
        cfs=solutions[min(k, distinct) - 1],
        centre=centre,
        scale=np.where(varies, scale, 1.0),
        level_counts=level_counts,
        bic=bic,
        merge_distances=distances[: len(bic)].copy(),
        variance_floor=space.variance_floor,
    )
    if params.check_k and not params.n_clusters and varies.any():
        every = slice(None, None, 1 + len(values) // _CHECKED_ROWS)
        rows = values[every], codes[every]
        finest = replace(clusters, cfs=solutions[-1])
        found = _alternatives(finest, rows, space, params.max_clusters)
        labellings = [each.predict(*rows) for each in found]
        k = checked_k(k, labellings, standard[every][:, varies], codes[every], space.variance_floor)
        clusters = found[k - 1].reassigned(values, codes)
    return replace(clusters, cfs=clusters.cfs[np.argsort(-clusters.sizes, kind="stable")])


def centre_and_scale(values: Floats) -> tuple[Floats, Floats]:
    """What standardises each column. A constant one has an infinite scale, which makes it 0."""
    return values.mean(axis=0), np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)


def crossed(rows: int, columns: int) -> Clusters:
    """A cluster for each pair of levels of two categorical variables, numbered row by row."""
    row, column = np.divmod(np.arange(rows * columns), columns)
    cfs = np.column_stack([np.ones(len(row)), np.eye(rows)[row], np.eye(columns)[column]])
    none = np.zeros(0)
    return Clusters(cfs, none, none, np.array([rows, columns], np.int64), none, none, 1.0)


def _precluster(
    values: Floats, codes: Ints, level_counts: Ints, space: Space, params: ClusterParams
) -> Floats:
    """The leaves of the CF tree, which is rebuilt with a higher threshold whenever it is full."""
    starts = 1 + 2 * space.continuous + offsets_of(level_counts)
    leaves, threshold = np.zeros((0, starts[-1])), _SAME
    step = max(_CHUNK_CELLS // starts[-1], 4 * params.max_leaves)
    for start in range(0, len(values), step):
        chunk = values[start : start + step]
        rows = np.zeros((len(chunk), starts[-1]))
        rows[:, : starts[0]] = np.column_stack([np.ones(len(chunk)), chunk, chunk**2])
        np.put_along_axis(rows, codes[start : start + step] + starts[:-1], 1.0, axis=1)
        while len(rows):
            entries = np.concatenate([leaves, rows])
            leaves, taken, gaps = grow_tree(
                entries, space, threshold, params.branching, params.max_leaves
            )
            rows = entries[taken:]
            if len(rows):
                gap = float(np.quantile(gaps[gaps < np.inf], _GAP_QUANTILE))
                threshold = max(_THRESHOLD_GROWTH * threshold, gap)
    return leaves


def _alternatives(
    finest: Clusters, rows: tuple[Floats, Ints], space: Space, most: int
) -> list[Clusters]:
    """Solutions with 1 to `most` clusters, merged from the finest and settled on these rows."""
    # Without proportions, halving a large cluster can outrank parting two small ones.
    merges, _ = agglomerate(finest.cfs.copy(), space, True)
    solutions = (replace(finest, cfs=cfs) for cfs in _cut(finest.cfs, merges, most))
    return [each.reassigned(*rows).reassigned(*rows) for each in solutions]


def _cut(leaves: Floats, merges: Ints, most: int) -> list[Floats]:
    """The clustering features of the solutions with 1 to `most` clusters."""
    cfs, solutions = leaves.copy(), [leaves]
    for left, (kept, absorbed) in zip(range(len(merges), 0, -1), merges, strict=True):
        cfs[kept] += cfs[absorbed]
        cfs[absorbed] = 0
        if left <= most:
            solutions.append(cfs[cfs[:, 0] > 0])
    return solutions[::-1][:most]


def _bic(cfs: Floats, space: Space, free: int) -> float:
    n, counts = cfs[:, 0], cfs[:, 1 + 2 * space.continuous :]
    variance = _moments(cfs, space.continuous)[1] + space.variance_floor
    loss = 0.5 * n @ np.log(variance).sum(axis=1)
    loss += space.categorical * xlogy(n, n).sum() - xlogy(counts, counts).sum()
    return float(2 * loss + len(cfs) * free * np.log(n.sum()))


def _choose_k(bic: Floats, distances: Floats, params: ClusterParams) -> int:
    """A bound from where BIC stops falling, then the sharpest jump in merge distance below it."""
    most = min(len(bic), params.max_clusters)
    gains = -np.diff(bic)
    if most == 1 or gains[0] <= 0:
        return 1
    spent = np.flatnonzero(gains < _SPENT_GAIN * gains[0])
    bound = min(most, spent[0] + 1) if len(spent) else most
    padded = np.maximum(np.append(distances, 0.0), _SAME)
    ratios = padded[: bound - 1] / padded[1:bound]
    ranked = np.argsort(-ratios, kind="stable")[:2]
    clear = ratios[ranked[0]] > _CLEAR_JUMP * ratios[ranked[-1]]
    return int(ranked[0] if clear else ranked.max()) + 2


def _moments(cfs: Floats, d: int) -> tuple[Floats, Floats]:
    """Each cluster's mean and variance of the `d` continuous variables."""
    mean = cfs[:, 1 : 1 + d] / cfs[:, :1]
    return mean, np.maximum(cfs[:, 1 + d : 1 + 2 * d] / cfs[:, :1] - mean**2, 0.0)


def _growth(count: Floats) -> Floats:
    return xlogy(count + 1, count + 1) - xlogy(count, count)
