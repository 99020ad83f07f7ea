"""How well clusters part, beside what chance gives and beside K-Means. Loads scikit-learn."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from odograph.arrays import Array, Floats, Ints
from odograph.behaviour.cascade import LEVELS, Cascade
from odograph.behaviour.clustering import centre_and_scale
from odograph.behaviour.findings import Clustering, ClusterProfile
from odograph.behaviour.profiles import motion, of_clusters, of_slices, told_apart
from odograph.behaviour.words import LABELS, sequence
from odograph.ragged import Ragged
from odograph.units import KMH_PER_MPS

KMEANS_FEATURES = ("speed_mean", "speed_std", "acceleration_mean", "acceleration_std")
KMEANS_CLUSTERS = 4
SILHOUETTE_ROWS = 2000


def cascade_quality(cascade: Cascade, observed: Ragged, seed: int) -> list[Clustering]:
    """Each level on these slices, which must be in random order."""
    params, rng = cascade.params, np.random.default_rng(seed)
    factors = [f"factor_{number + 1}" for number in range(cascade.projection.shape[1])]
    inputs = list(params.main_features), ["tsl1", "spen"], ["tsl2", *factors]
    shown = params.main_features, params.main_features, params.supplementary_features
    found, above = [], np.zeros(0, np.int64)
    for level, clusters in enumerate(cascade.levels):
        rows = cascade.inputs(observed, level, above)
        above = clusters.predict(*rows)
        shuffled = rng.permuted(rows[0], axis=0), rng.permuted(rows[1], axis=0)
        chance = cascade.fit_level(level, shuffled, seed)
        scores = silhouette(*rows, above), silhouette(*shuffled, chance.predict(*shuffled))
        profiles = _profiles(observed, above, shown[level], cascade.names(level))
        found.append(_clustering(LEVELS[level], inputs[level], scores, profiles))
    return found


def kmeans_baseline(observed: Ragged, seed: int) -> Clustering:
    """The paper's reference: K-Means on standardised statistics of speed and acceleration."""
    values = _standard(np.column_stack([observed[name] for name in KMEANS_FEATURES]))
    shuffled, no_codes = np.random.default_rng(seed).permuted(values, axis=0), values[:, :0]
    k = min(KMEANS_CLUSTERS, len(np.unique(values, axis=0)))
    labels, chance = (
        KMeans(k, n_init=3, random_state=seed).fit_predict(rows) for rows in (values, shuffled)
    )
    scores = silhouette(values, no_codes, labels), silhouette(shuffled, no_codes, chance)
    typical = of_clusters(of_slices(observed), labels, k)
    names = told_apart([motion(profile) for profile in typical], typical)
    profiles = _profiles(observed, labels, KMEANS_FEATURES, names)
    return _clustering("kmeans", list(KMEANS_FEATURES), scores, profiles)


def silhouette(values: Array, codes: Array, labels: Ints) -> float | None:
    """Euclidean, on standardised values. Two levels of a category lie as far apart as two typical
    values of a column. None for a single cluster. Rows must be in random order."""
    levels = [np.eye(column.max() + 1)[column] for column in codes.T]
    points = np.column_stack([_standard(values), *levels])[:SILHOUETTE_ROWS]
    labels = labels[:SILHOUETTE_ROWS]
    if not 1 < len(np.unique(labels)) < len(labels):
        return None
    return float(silhouette_score(points, labels))


def _standard(values: Array) -> Floats:
    values = values.astype(np.float64)
    centre, scale = centre_and_scale(values)
    return (values - centre) / scale


def _clustering(
    name: str,
    inputs: list[str],
    scores: tuple[float | None, float | None],
    profiles: list[ClusterProfile],
) -> Clustering:
    smallest = min(profile.share for profile in profiles)
    return Clustering(name, inputs, len(profiles), smallest, *scores, profiles)


def _profiles(
    observed: Ragged, labels: Ints, features: tuple[str, ...], names: list[str]
) -> list[ClusterProfile]:
    own, profiles = sequence(observed, 0.0)["label"], []
    for cluster in np.unique(labels).tolist():
        rows = labels == cluster
        shares = np.bincount(own[rows], minlength=len(LABELS)) / rows.sum()
        _, within, over = np.bincount(observed["speeding"][rows], minlength=3).tolist()
        profile = ClusterProfile(
            id=cluster,
            name=names[cluster],
            share=float(rows.mean()),
            mean_speed_kmh=KMH_PER_MPS * float(observed["speed_mean"][rows].mean()),
            speeding_share=over / (within + over) if within + over else None,
            known_limit_share=(within + over) / int(rows.sum()),
            label_shares=dict(zip(LABELS, shares.tolist(), strict=True)),
            feature_means={name: float(observed[name][rows].mean()) for name in features},
        )
        profiles.append(profile)
    return profiles
