"""Where DTRB stopped in each trajectory, so that it can carry on when more fixes come."""

import math
from dataclasses import dataclass

import numpy as np

from odograph.arrays import Floats

# Columns of a checkpoint: the time of the first fix that is still needed and its `chord_mps`, then
# the times of the last fix examined, the last slice, and the last slice counted as dropped.
KEEP_FROM, ENTRY_SPEED, EXAMINED, LAST_SLICE, LAST_DROP = range(5)
FRESH = (-math.inf, math.nan, -math.inf, -math.inf, -math.inf)


@dataclass(frozen=True)
class Checkpoints:
    """Five float64 values a trajectory, to be stored as they are."""

    values: Floats

    @staticmethod
    def fresh(trajectories: int) -> "Checkpoints":
        return Checkpoints(np.full((trajectories, len(FRESH)), FRESH))

    @property
    def keep_from_s(self) -> Floats:
        """The time of each trajectory's first fix that later slices still depend on."""
        return self.values[:, KEEP_FROM]
