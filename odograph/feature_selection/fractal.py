"""The intrinsic dimension of a table, and the columns that carry it."""

import numpy as np

from odograph.arrays import Array, Floats

PAIRS = 20_000
_NEAR, _FAR = 0.005, 0.05  # the shares of pairs between which the slope is taken
_LEAST_GAIN = 0.2  # in dimension, for a column to be taken
_MOST_STEPS = 20


def fractal_analysis(z: Floats, rng: np.random.Generator) -> tuple[float, Floats]:
    """The correlation dimension of all columns, and what each adds to it.

    Columns are taken greedily until they reach the whole's dimension. One that is taken scores
    its gain then; any other, what it would add to those taken.
    """
    z = np.unique(z, axis=0)  # many copies of one row would make it all look like a point
    first = rng.integers(len(z), size=PAIRS)
    second = (first + rng.integers(1, len(z), size=PAIRS)) % len(z)
    squares = np.ascontiguousarray(((z[first] - z[second]) ** 2).T, np.float32)
    whole = float(correlation_dimension(squares.sum(axis=0)))
    gains, left = np.zeros(len(squares)), list(range(len(squares)))
    taken, reached = np.zeros(PAIRS, np.float32), 0.0
    for _ in range(min(_MOST_STEPS, len(squares))):
        gains[left] = correlation_dimension(squares[left] + taken) - reached
        best = left[int(np.argmax(gains[left]))]
        if reached >= whole or gains[best] < _LEAST_GAIN:
            break
        left.remove(best)
        taken, reached = taken + squares[best], reached + gains[best]
    return whole, gains


def correlation_dimension(squared_distances: Array) -> Array:
    """The slope of log(pairs within r) against log(r), from pairs along the last axis."""
    ranks = [int(share * squared_distances.shape[-1]) for share in (_NEAR, _FAR)]
    nearest = np.sort(np.partition(squared_distances, ranks[1])[..., : ranks[1] + 1])
    near, far = nearest[..., ranks[0]], nearest[..., ranks[1]]
    # Pairs that coincide, or all lie equally far, are those of separate points: dimension 0.
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = 2 * np.log(_FAR / _NEAR) / np.log(far / near)
    return np.where((near > 0) & (far > 1.01 * near), slope, 0.0)
