"""DTRB: short windows of speed, acceleration and turn rate, from fixes at any rate.

`dtrb` is the way in. `screening` picks the fixes to believe, and `buffer` scans them for windows.
`motion` gives each window its speeds, from the source that `noise` favours, and `route` its turn
rate and limits. `result` holds what comes out. `speeds` judges single fixes by the same rules.
"""

import numpy as np

from odograph.slicing.checkpoints import Checkpoints
from odograph.slicing.dtrb import resume, slices
from odograph.slicing.params import SliceParams
from odograph.slicing.result import (
    DROP_REASONS,
    EMPTY_REASONS,
    SPEED_SOURCES,
    SPEEDING_VPEN,
    SliceFlag,
    Slices,
    explain,
)
from odograph.slicing.speeds import fix_speeds
from odograph.trajectories import Trajectories

__all__ = [
    "DROP_REASONS",
    "EMPTY_REASONS",
    "SPEEDING_VPEN",
    "SPEED_SOURCES",
    "Checkpoints",
    "SliceFlag",
    "SliceParams",
    "Slices",
    "explain",
    "fix_speeds",
    "resume",
    "slices",
    "warm_up",
]


def warm_up() -> Slices:
    """Compile or load this package's kernels."""
    time_s = np.arange(8.0)
    trip = Trajectories.from_arrays(time_s, 1e-4 * time_s, 0 * time_s)
    fix_speeds(trip)
    return slices(trip)
