"""The three levels of two-step clustering: Georgiou, Pelekis and Theodoridis, section 3.5."""

from dataclasses import dataclass, replace

import numpy as np

from odograph.arrays import Array, Floats, Ints
from odograph.behaviour import profiles
from odograph.behaviour.clustering import (
    ClusterParams,
    Clusters,
    centre_and_scale,
    crossed,
    fit_clusters,
)
from odograph.behaviour.observations import SPEEDING
from odograph.behaviour.params import BehaviourParams
from odograph.feature_extraction.catalogue import CATALOGUE, UNKNOWN
from odograph.ragged import Ragged

LEVELS = ("tsl1", "tsl2", "tsl3")
_CATEGORICAL = {feature.name for feature in CATALOGUE if feature.categorical}
_NO_VARIANCE = 1e-9  # of a factor that only rounding made


@dataclass(frozen=True)
class Cascade:
    """`projection` takes the supplementary features, then a 1, to their PCA factors.

    `profiles` has a row for each cluster of each level. Clusters are numbered by their profiles,
    so that refits tend to keep their numbers. A crossed TSL2 also has clusters that no slice of
    the fit was in.
    """

    params: BehaviourParams
    projection: Floats
    levels: tuple[Clusters, ...]
    profiles: tuple[Floats, ...]

    @staticmethod
    def fit(observed: Ragged, params: BehaviourParams, seed: int) -> "Cascade":
        projection = _pca(_matrix(observed, params.supplementary_features), params.pca_factors)
        cascade, above = Cascade(params, projection, (), ()), np.zeros(0, np.int64)
        of_slices = profiles.of_slices(observed)
        for level in range(len(LEVELS)):
            rows = cascade.inputs(observed, level, above)
            clusters = cascade.fit_level(level, rows, seed)
            found = profiles.of_clusters(of_slices, clusters.predict(*rows), len(clusters))
            if not cascade._crosses(level):
                order = profiles.in_order(found)
                clusters, found = replace(clusters, cfs=clusters.cfs[order]), found[order]
            levels, described = (*cascade.levels, clusters), (*cascade.profiles, found)
            cascade, above = Cascade(params, projection, levels, described), clusters.predict(*rows)
        return cascade

    def fit_level(self, level: int, rows: tuple[Array, Array], seed: int) -> Clusters:
        if self._crosses(level):
            return crossed(len(self.levels[0]), len(SPEEDING))
        return fit_clusters(*rows, ClusterParams(max_clusters=self.params.max_clusters), seed)

    def _crosses(self, level: int) -> bool:
        return level == 1 and self.params.cross_spen

    def _stand_ins(self, level: int) -> Ints:
        """Each cluster, or for one that was empty in the fit, another from its TSL1 cluster."""
        seen = np.asarray(self.profiles[level].any(axis=1))
        own = np.arange(len(seen))
        if seen.all():
            return own
        parent = own // len(SPEEDING)
        first_seen = seen.reshape(-1, len(SPEEDING)).argmax(axis=1)
        return np.where(seen, own, parent * len(SPEEDING) + first_seen[parent])

    def inputs(self, observed: Ragged, level: int, above: Ints) -> tuple[Array, Array]:
        """A level's continuous and categorical inputs, given the clusters of the one above."""
        if level == 0:
            main = self.params.main_features
            codes = _matrix(observed, [name for name in main if name in _CATEGORICAL]) - UNKNOWN
            values = _matrix(observed, [name for name in main if name not in _CATEGORICAL])
            return values, codes.astype(np.int64)
        if level == 1:
            return _matrix(observed, []), np.column_stack([above, observed["speeding"]])
        # Summed column by column: a matrix product would round differently in each size of batch.
        factors = np.repeat(self.projection[-1][:, None], observed.rows, axis=1)
        for name, weights in zip(self.params.supplementary_features, self.projection, strict=False):
            factors += weights[:, None] * observed[name]
        return factors.T, self._stand_ins(1)[above, None]

    def assign(self, observed: Ragged) -> dict[str, Array]:
        """Each slice's cluster at each level; -1 if the model was fitted on nothing."""
        found = {name: np.full(observed.rows, -1, np.int8) for name in LEVELS}
        above = np.zeros(0, np.int64)
        for level, clusters in enumerate(self.levels):
            above = clusters.predict(*self.inputs(observed, level, above))
            found[LEVELS[level]][:] = above
        return found

    def words(self, level: int) -> Ints:
        """The index in `LABELS` of the rule that most slices of each cluster meet."""
        return profiles.commonest_rules(self.profiles[level])[self._stand_ins(level)]

    def names(self, level: int) -> list[str]:
        """A different name for each cluster. Only TSL2's speak of the limit."""
        if not self.levels:
            return []
        names = []
        for number, profile in enumerate(self.profiles[level]):
            if self._crosses(level):
                parent, verdict = divmod(number, len(SPEEDING))
                motion = profiles.motion(profile) if profile.any() else f"tsl1 cluster {parent}"
                names.append(f"{motion}, {profiles.AGAINST_LIMIT[verdict]}")
            elif level == 1:
                names.append(profiles.motion(profile) + profiles.usual_verdict(profile))
            else:
                names.append(profiles.motion(profile))
        return profiles.told_apart(names, self.profiles[level])


def _matrix(observed: Ragged, names: tuple[str, ...] | list[str]) -> Floats:
    return np.column_stack([np.zeros((observed.rows, 0)), *(observed[name] for name in names)])


def _pca(values: Floats, factors: int) -> Floats:
    """(columns + 1, factors): each column's weights, then the constant. Signs are made definite."""
    centre, scale = centre_and_scale(values)
    standard = (values - centre) / scale
    variances, axes = np.linalg.eigh(standard.T @ standard / len(values))
    axes = axes[:, variances > _NO_VARIANCE][:, ::-1][:, :factors]
    signs = np.sign([axis[np.abs(axis).argmax()] for axis in axes.T])
    weights = axes * signs / scale[:, None]
    return np.vstack([weights, -centre @ weights])
