"""Map matching: from trajectories to the roads driven.

`batch` calls the kernel in `trips`, which takes each trip through two stages.

1. Search, in `viterbi`: `keys` picks the next fix to visit, `observation` describes it, and
   `search` finds the roads that lead to it, priced by `costs` and in the order of a `heap`.
2. Writing: `route` draws the chosen path, `placing` puts every fix on it, `filters` corrects their
   distances and `timing` times the edges.

Kernels work in the arrays of `records`. `timed_limits` corrects the limits that follow the clock,
`vehicle_limits` flags those that are a vehicle's own, and `collecting` copies the rows into a
`Matched`. `online` matches the latest fixes of a trip under way in the same manner, and `pieces`
cuts those matches and joins them.
"""

import numpy as np

from odograph.matching.batch import match
from odograph.matching.matched import Matched, MatchFlag, as_matched
from odograph.matching.online import OnlineMatcher, OnlineState
from odograph.matching.params import MatchParams
from odograph.matching.pieces import join
from odograph.roads.assembly import ways_from_lines
from odograph.roads.graph import Roads
from odograph.trajectories import Trajectories

__all__ = [
    "MatchFlag",
    "MatchParams",
    "Matched",
    "OnlineMatcher",
    "OnlineState",
    "as_matched",
    "join",
    "match",
    "warm_up",
]


def warm_up() -> None:
    """Compile the kernels of the road graph and the matcher."""
    roads = Roads.build(ways_from_lines([([(0.0, 0.0), (0.0, 0.001)], {})]))
    trip = Trajectories.from_arrays([0.0, 10.0], np.zeros(2), [0.0, 0.001])
    roads.covers([0.0], [0.0])
    match(roads, trip)
    as_matched(trip)
