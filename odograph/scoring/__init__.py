"""Driver scorecards that compare like with like, and say how sure they are.

Trips are cut into `stretches`. `baselines` holds what is usual for those and for manoeuvres, and
`comparison` how far each differs; `model` runs both. The `ledger` sums that and the events by trip,
`risk` turns any sum of trips into penalties, and `cards` those into scorecards.
"""

import numpy as np
import pandas as pd

from odograph.events.review import Review
from odograph.matching.matched import Matched, matched_blocks
from odograph.scoring.cards import REASONS, apportion, summarise
from odograph.scoring.ledger import Assessment
from odograph.scoring.model import ScoreModel
from odograph.scoring.params import PARTS, ScoreParams, Weights
from odograph.trajectories import Trajectories

__all__ = [
    "PARTS",
    "REASONS",
    "Assessment",
    "ScoreModel",
    "ScoreParams",
    "Weights",
    "apportion",
    "scorecards",
    "summarise",
    "warm_up",
]


def scorecards(
    source: Matched | Trajectories,
    params: ScoreParams | None = None,
    review: Review | None = None,
    model: ScoreModel | None = None,
) -> pd.DataFrame:
    """A row per driver, the best first. Without a model, drivers are compared with each other."""
    model = model or ScoreModel.fit(matched_blocks(source), params)
    ledgers = [model.assess(block, params, review).frame() for block in matched_blocks(source)]
    return summarise(pd.concat(ledgers, ignore_index=True), params)


def warm_up() -> pd.DataFrame:
    """Compile or load this package's kernels."""
    time_s = np.arange(40.0)
    return scorecards(Trajectories.from_arrays(time_s, 1e-4 * time_s, 0 * time_s))
