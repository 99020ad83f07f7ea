"""Check two-step's number of clusters by two other criteria.

Two-step's BIC leaves out the clusters' proportions, so it rewards any split, even of one normal
cloud. Its ratio of merge distances overlooks small clusters beside a large one.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp, xlogy

from odograph.arrays import Floats, Ints


def checked_k(k: int, labellings: Sequence[Ints], values: Floats, codes: Ints, floor: float) -> int:
    """Correct `k`, given the labels of these rows under 1, 2, ... clusters.

    Either move must pass the test that is harder for it. More clusters must be apart, even
    allowing for correlated columns. Fewer must fit better, even allowing clusters to overlap.
    """
    k += int(np.argmin([_apart(labels, values, codes, floor) for labels in labellings[k - 1 :]]))
    return 1 + int(np.argmin([_overlapping(each, values, codes, floor) for each in labellings[:k]]))


def _apart(labels: Ints, values: Floats, codes: Ints, floor: float) -> float:
    """The integrated completed likelihood criterion (Biernacki et al.), with full covariances."""
    n, d = values.shape
    free = 1 + d * (d + 3) / 2 + codes.max(axis=0).sum()
    criterion = 0.0
    for cluster in np.unique(labels):
        own = labels == cluster
        size, centred = own.sum(), values[own] - values[own].mean(axis=0)
        spread = np.linalg.slogdet(centred.T @ centred / size + floor * np.eye(d))[1]
        criterion += size * (spread - 2 * np.log(size / n)) + free * np.log(n)
        for counts in map(np.bincount, codes[own].T):
            criterion -= 2 * xlogy(counts, counts / size).sum()
    return criterion


def _overlapping(labels: Ints, values: Floats, codes: Ints, floor: float) -> float:
    """BIC of the clusters as a mixture of independent columns."""
    n, d = values.shape
    free = 1 + 2 * d + codes.max(axis=0).sum()
    log_p = []
    for cluster in np.unique(labels):
        own = labels == cluster
        variance = values[own].var(axis=0) + floor
        normal = (values - values[own].mean(axis=0)) ** 2 / variance + np.log(variance)
        log_p.append(np.log(own.mean()) - 0.5 * normal.sum(axis=1))
        for column in codes.T:
            shares = np.bincount(column[own], minlength=column.max() + 1) / own.sum()
            log_p[-1] += xlogy(1, shares)[column]
    return float(len(log_p) * free * np.log(n) - 2 * logsumexp(log_p, axis=0).sum())
