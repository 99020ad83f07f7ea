"""What each cluster's slices are like, and the names that this gives it.

A profile is a row of means over the slices: their shares that meet each rule of `LABELS`, their
shares in each of `SPEEDING`, and their speed. That of a cluster without slices is all 0.
"""

from collections import Counter

import numpy as np

from odograph.arrays import Floats, Ints
from odograph.behaviour.observations import SPEEDING
from odograph.behaviour.words import LABELS, sequence
from odograph.ragged import Ragged
from odograph.units import KMH_PER_MPS

_RULES, _VERDICTS, _SPEED_MPS = slice(len(LABELS)), slice(len(LABELS), -1), -1
AGAINST_LIMIT = ("limit unknown", "within the limit", "speeding")  # for each of SPEEDING
_NAMED_SHARE = 0.8  # of a cluster's slices, that the words in its name cover


def of_slices(observed: Ragged) -> Floats:
    """The profile of each slice alone."""
    rules = np.eye(len(LABELS))[sequence(observed, 0.0)["label"]]
    verdicts = np.eye(len(SPEEDING))[observed["speeding"]]
    return np.column_stack([rules, verdicts, observed["speed_mean"]])


def of_clusters(slices: Floats, cluster: Ints, clusters: int) -> Floats:
    """From the profile and the cluster of each slice."""
    sums = np.column_stack([np.bincount(cluster, column, clusters) for column in slices.T])
    return sums / np.maximum(np.bincount(cluster, minlength=clusters), 1)[:, None]


def commonest_rules(profiles: Floats) -> Ints:
    return profiles[:, _RULES].argmax(axis=1)


def in_order(profiles: Floats) -> Ints:
    """The clusters that have slices: by commonest rule, then by commonest verdict and by speed."""
    verdicts = profiles[:, _VERDICTS].argmax(axis=1)
    order = np.lexsort([profiles[:, _SPEED_MPS], verdicts, commonest_rules(profiles)])
    return order[profiles[order].any(axis=1)]


def motion(profile: Floats) -> str:
    """Such as "mostly cruising or changing speed"."""
    order = np.argsort(-profile[_RULES], kind="stable")
    needed = np.searchsorted(profile[order].cumsum(), _NAMED_SHARE) + 1
    return "mostly " + " or ".join(LABELS[word] for word in order[:needed])


def usual_verdict(profile: Floats) -> str:
    """Such as ", usually speeding"; nothing unless most slices are within a limit, or over one."""
    shares = profile[_VERDICTS]
    return f", usually {AGAINST_LIMIT[shares.argmax()]}" if shares[1:].max() > 0.5 else ""


def told_apart(names: list[str], profiles: Floats) -> list[str]:
    """Equal names get their speeds, and any that are still equal their numbers."""
    speeds = [f"about {KMH_PER_MPS * mps:.0f} km/h" for mps in profiles[:, _SPEED_MPS]]
    for marks in (speeds, [f"cluster {number}" for number in range(len(names))]):
        counts, pairs = Counter(names), zip(names, marks, strict=True)
        names = [f"{name} ({mark})" if counts[name] > 1 else name for name, mark in pairs]
    return names
