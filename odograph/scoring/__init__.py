"""Driver scorecards that compare like with like, and say how sure they are.

Trips are cut into `stretches`. A `model` is one standard of what is usual for those and for
manoeuvres: `baselines` by place, `centres` by hour and week, and the shipped `reference`. `fitting`
makes it from the trips that `months` chooses, and `comparison` says how far each row differs.
The `ledger` sums that and the events by trip, `risk` turns any sum of trips into penalties, and
`cards` those into scorecards. `verdicts` reads the same evidence slice by slice.
"""

import numpy as np
import pandas as pd

from odograph.arguments import strict
from odograph.events.review import Review
from odograph.matching.matched import Matched
from odograph.scoring.cards import REASONS, apportion, series, summarise
from odograph.scoring.ledger import Assessment
from odograph.scoring.model import ScoreModel, assessments
from odograph.scoring.params import PARTS, ScoreParams, Weights
from odograph.trajectories import Trajectories

VERSION = 2  # of the algorithms: raise it when the same trips would get other results

__all__ = [
    "PARTS",
    "REASONS",
    "VERSION",
    "Assessment",
    "ScoreModel",
    "ScoreParams",
    "Weights",
    "apportion",
    "assessments",
    "scorecards",
    "series",
    "summarise",
    "warm_up",
]


@strict
def scorecards(
    source: Matched | Trajectories,
    params: ScoreParams | None = None,
    review: Review | None = None,
    model: ScoreModel | None = None,
    timezone: str | None = None,
) -> pd.DataFrame:
    """A row per driver, the best first.

    Each trip is held to the standard of its month in `timezone` (UTC if None), which is fitted on
    these same trips. A `model` is one frozen standard for all of them.
    """
    ledgers = [found.frame() for _, found in assessments(source, params, review, model, timezone)]
    return summarise(pd.concat(ledgers, ignore_index=True), params)


def warm_up() -> pd.DataFrame:
    """Compile or load this package's kernels."""
    time_s = np.arange(40.0)
    return scorecards(Trajectories.from_arrays(time_s, 1e-4 * time_s, 0 * time_s))
