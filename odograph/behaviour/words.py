"""The fixed vocabulary of labels, and sequencing over a trip's slices.

The rules read only a slice's speeds, so no refit can change what a word means.
"""

import numpy as np

from odograph.arrays import Array, Floats, Floats32, Ints, readonly
from odograph.jit import kernel
from odograph.ragged import Ragged

LABELS = ("standing", "stop-and-go", "changing speed", "cruising")
STANDING, STOP_AND_GO, CHANGING_SPEED, CRUISING = range(4)

STANDING_MPS = 1.0  # a mean below this
STOP_MPS = 2.0  # a minimum below this
CHANGE_MPS, CHANGE_SHARE = 5.0, 0.25  # a range above both, the share being of the mean
# What a miss of those weighs. Little motion is allowed to pass for standing, and a range is the sum
# of two departures from the mean.
_STANDING_GAIN, _RANGE_GAIN = 3.0, 0.5


def sequence(
    observed: Ragged, persistence_mps: float, after: Ragged | None = None
) -> dict[str, Array]:
    """Each slice's `label`, an index of `LABELS`, and the `strain_mps` that it is under.

    A label stays until successive slices have missed its rule by `persistence_mps` in all. Only
    the past counts, so a live feed agrees exactly: it passes each trip's earlier labels as `after`.
    """
    label, strain_mps = np.full(len(observed), -1, np.int8), np.zeros(len(observed), np.float32)
    if after is not None:
        begun = after.lengths > 0
        last = after.offsets[1:][begun] - 1
        label[begun], strain_mps[begun] = after["label"][last], after["strain_mps"][last]
    speeds = observed["speed_min"], observed["speed_mean"], observed["speed_max"]
    found = _sequence(
        observed.offsets, *speeds, readonly(label), readonly(strain_mps), float(persistence_mps)
    )
    return dict(zip(("label", "strain_mps"), found, strict=True))


def transitions(labels: Ragged) -> Ints:
    """How often each label (row) is followed by each (column) in the same trip."""
    label, k = labels["label"].astype(np.int64), len(LABELS)
    steps = (label[:-1] * k + label[1:])[np.diff(labels.group) == 0]
    return np.bincount(steps, minlength=k * k).reshape(k, k)


def flicker(labels: Ragged) -> float:
    """The share of slices whose label differs from the one that both their neighbours have."""
    label, inner = labels["label"], labels.group[:-2] == labels.group[2:]
    blips = inner & (label[:-2] == label[2:]) & (label[1:-1] != label[2:])
    return float(blips.sum() / max(labels.rows, 1))


@kernel
def _sequence(
    offsets: Ints,
    low: Floats32,
    mean: Floats32,
    high: Floats32,
    last_label: Array,
    last_strain_mps: Floats32,
    persistence_mps: float,
) -> tuple[Array, Floats32]:
    labels, strains_mps = np.empty(low.size, np.int8), np.empty(low.size, np.float32)
    margin: Floats = np.zeros(CRUISING + 1)
    for trip in range(offsets.size - 1):
        label, strain_mps = int(last_label[trip]), last_strain_mps[trip]
        for i in range(offsets[trip], offsets[trip + 1]):
            # A slice takes the first label whose margin is not negative.
            change_mps = max(CHANGE_MPS, CHANGE_SHARE * mean[i])
            margin[STANDING] = _STANDING_GAIN * (STANDING_MPS - mean[i])
            margin[STOP_AND_GO] = STOP_MPS - low[i]
            margin[CHANGING_SPEED] = _RANGE_GAIN * (high[i] - low[i] - change_mps)
            own = 0
            while margin[own] < 0:
                own += 1
            miss_mps = -margin[max(label, 0)]
            for earlier in range(label):
                miss_mps = max(miss_mps, margin[earlier])
            strain_mps = np.float32(strain_mps + miss_mps)
            if own == label or label < 0 or strain_mps >= persistence_mps:
                label, strain_mps = own, np.float32(0.0)
            labels[i], strains_mps[i] = label, strain_mps
    return labels, strains_mps
