"""The six analyses that rank features with no labels (Georgiou et al., section 3.4 and appendix).

Each takes standardised columns and gives named measures, in which more is better. A good feature
is far from one normal cloud, and says something that the others do not.
"""

import numpy as np
from scipy.special import entr, ndtr, ndtri

from odograph.arrays import Floats, Ints
from odograph.jit import kernel

Measures = dict[str, Floats]

BINS = 16
_NORMAL_IQR = 2 * ndtri(0.75)
_EXPLAINED_SHARE = 0.9


def single_variate(z: Floats) -> Measures:
    """Entropy below a normal's, kurtosis and quartiles unlike a normal's, and spread in range."""
    edges = np.linspace(-4, 4, 2 * BINS + 1)[1:-1]
    normal = np.diff(ndtr(edges), prepend=0, append=1)
    shares = _shares(np.digitize(z, edges), len(normal))
    low, median, high = np.percentile(z, [25, 50, 75], axis=0)
    return {
        "negentropy": entr(normal).sum() - entr(shares).sum(axis=1),
        # On a ratio scale two modes (kurtosis near 1) count as much as heavy tails.
        "kurtosis": np.abs(np.log(_skewness_and_kurtosis(z)[1] / 3)),
        "quartiles": np.abs(high - low - _NORMAL_IQR) + np.abs(high + low - 2 * median),
        "spread": 1 / np.ptp(z, axis=0),
    }


def limits_based(z: Floats) -> Measures:
    """Label values beyond Tukey's fences, then test their number against a normal's: |z|."""
    low, high = np.percentile(z, [25, 75], axis=0)
    spread = np.where(high > low, high - low, _NORMAL_IQR)
    measures = {}
    for zone, reach in (("outliers", 1.5), ("extremes", 3.0)):
        share = ((z < low - reach * spread) | (z > high + reach * spread)).mean(axis=0)
        expected = 2 * ndtr(-(0.5 + reach) * _NORMAL_IQR)
        measures[zone] = np.abs(share - expected) / np.sqrt(expected * (1 - expected) / len(z))
    return measures


def goodness_of_fit(z: Floats) -> Measures:
    """Statistics of three tests of normality.

    Lilliefors' is Kolmogorov and Smirnov's with the sample's mean and deviation, so the plain one
    takes the normal that fits the bulk: the sample's median and quartiles.
    """
    n, ordered = len(z), np.sort(z, axis=0)
    low, median, high = np.percentile(ordered, [25, 50, 75], axis=0)
    bulk = (ordered - median) / np.where(high > low, (high - low) / _NORMAL_IQR, 1)
    skewness, kurtosis = _skewness_and_kurtosis(z)
    return {
        "kolmogorov_smirnov": _distance_from_normal(bulk),
        "jarque_bera": n / 6 * (skewness**2 + (kurtosis - 3) ** 2 / 4),
        "lilliefors": _distance_from_normal(ordered / z.std(axis=0, ddof=1)),
    }


def multi_variate(z: Floats) -> Measures:
    """Means against every other column, with the two measures of likeness negated."""
    scaled = (z - z.min(axis=0)) / np.ptp(z, axis=0)
    levels = np.minimum((scaled * BINS).astype(np.int64), BINS - 1)
    shares = _shares(levels, BINS)
    smoothed = (shares * len(z) + 0.5) / (len(z) + 0.5 * BINS)
    information = mutual_information(np.ascontiguousarray(levels.T))
    return {
        "correlation": -_mean_of_others(np.abs(z.T @ z / len(z))),
        "mutual_information": -_mean_of_others(information),
        "cross_entropy": _mean_of_others(-shares @ np.log(smoothed).T),
    }


def principal_components(z: Floats) -> Measures:
    """Each column's weight in the eigenvectors that explain nine tenths of the variance."""
    variances, vectors = (part[..., ::-1] for part in np.linalg.eigh(z.T @ z / len(z)))
    shares = variances / variances.sum()
    leading = np.cumsum(shares) - shares < _EXPLAINED_SHARE
    return {"pca_weight": vectors[:, leading] ** 2 @ shares[leading]}


@kernel
def mutual_information(levels: Ints) -> Floats:
    """In nats, between every two rows of levels below `BINS`."""
    columns, n = levels.shape
    information, joint = np.zeros((columns, columns)), np.zeros((BINS, BINS))
    margin = np.zeros((columns, BINS))
    for a in range(columns):
        for t in range(n):
            margin[a, levels[a, t]] += 1
        for b in range(a + 1):
            for t in range(n):
                joint[levels[a, t], levels[b, t]] += 1
            total = 0.0
            for i in range(BINS):
                for j in range(BINS):
                    if joint[i, j]:
                        total += joint[i, j] * np.log(joint[i, j] * n / margin[a, i] / margin[b, j])
                        joint[i, j] = 0
            information[a, b] = information[b, a] = total / n
    return information


def _skewness_and_kurtosis(z: Floats) -> tuple[Floats, Floats]:
    """Of standardised columns these are plain means, and far quicker than SciPy's."""
    squares = z * z
    return (squares * z).mean(axis=0), (squares * squares).mean(axis=0)


def _distance_from_normal(ordered: Floats) -> Floats:
    """Kolmogorov and Smirnov's statistic, of columns that are sorted already."""
    n = len(ordered)
    middles = (np.arange(n) + 0.5) / n  # of the steps of the empirical distribution
    return np.abs(ndtr(ordered) - middles[:, None]).max(axis=0) + 0.5 / n


def _shares(levels: Ints, bins: int) -> Floats:
    """A row for each column: the share of its values at each level."""
    return np.array([np.bincount(column, minlength=bins) for column in levels.T]) / len(levels)


def _mean_of_others(pairs: Floats) -> Floats:
    return (pairs.sum(axis=1) - pairs.diagonal()) / max(len(pairs) - 1, 1)
