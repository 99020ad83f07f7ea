"""From fixes in any order to cleaned trajectories and the stops between them."""

from odograph.cutting.assembly import Assembly, assemble, warm_up
from odograph.cutting.batches import Batches
from odograph.cutting.from_files import ReadTrajectories, read_trajectories
from odograph.cutting.stream import CONTEXT_S, CutParams

__all__ = [
    "CONTEXT_S",
    "Assembly",
    "Batches",
    "CutParams",
    "ReadTrajectories",
    "assemble",
    "read_trajectories",
    "warm_up",
]
