"""How hard ordinary drivers accelerate and brake, for a fleet too small to show that itself.

The coefficients are fitted on half of 37 private cars of the Vehicle Energy Dataset (Oh, LeBlanc
and Peng, 2020; Apache-2.0). `make bench ONLY=fairness` fits them again.
"""

import numpy as np

from odograph.arrays import Floats
from odograph.events.detection import HARSH_ACCELERATION, HARSH_BRAKING, Examined
from odograph.scoring.comparison import FULL_CHANGE_MPS, window_s

COEFFICIENTS = {
    HARSH_ACCELERATION: (0.186, 0.354, -0.078, 0.197, -0.141, 0.132, -0.298),
    HARSH_BRAKING: (-0.039, 0.257, -0.177, 0.617, -0.228, 0.201, -0.307),
}


def terms(events: Examined) -> Floats:
    """(manoeuvre, term): a quadratic in its size and speed, and the window it is measured over.

    Each is held to the range that the cars covered.
    """
    table = events.manoeuvres
    size = np.log(np.clip(table["change_mps"], 2.5, 25) / FULL_CHANGE_MPS)
    speed = np.clip(table["speed_mps"], 0, 25) / 10
    window = np.log(np.maximum(window_s(events), 2) / 3)
    return np.column_stack(
        [np.ones(table.rows), size, size**2, speed, speed**2, size * speed, window]
    )


def usual(events: Examined) -> Floats:
    """The logarithm of each manoeuvre's usual peak in m/s². NaN for corners, which roads decide."""
    found, values = np.full(events.manoeuvres.rows, np.nan), terms(events)
    for kind, coefficients in COEFFICIENTS.items():
        own = events.manoeuvres["kind"] == kind
        found[own] = (values[own] * coefficients).sum(axis=1)
    return found
