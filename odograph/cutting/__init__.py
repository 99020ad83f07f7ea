"""From fixes in any order to cleaned trajectories and the stops between them.

`assembly` is the way in. It leaves fixes that have a trip id to `given`, and the rest to `stream`.
Both find where trips end through `breaks` and `stays`.
"""

from odograph.cutting.assembly import Assembly, assemble, warm_up
from odograph.cutting.batches import Batches
from odograph.cutting.from_files import ReadTrajectories, read_trajectories
from odograph.cutting.params import CONTEXT_S, CutParams
from odograph.cutting.stand_ins import stand_in

__all__ = [
    "CONTEXT_S",
    "Assembly",
    "Batches",
    "CutParams",
    "ReadTrajectories",
    "assemble",
    "read_trajectories",
    "stand_in",
    "warm_up",
]
