"""How events and comparisons become a score."""

from dataclasses import astuple, dataclass, fields

from odograph.arguments import strict
from odograph.errors import require
from odograph.events.params import EventParams


@dataclass(frozen=True)
class Weights:
    """Only their ratios matter. A part that cannot be measured passes its weight to the rest."""

    speeding: float = 15.0
    pace: float = 15.0
    slow_zones: float = 15.0
    steadiness: float = 10.0
    acceleration: float = 20.0
    braking: float = 20.0
    cornering: float = 5.0

    def __post_init__(self) -> None:
        usable = all(0 <= value <= 1000 for value in astuple(self)) and sum(astuple(self)) > 0
        require("Score weights", {"each is from 0 to 1,000, and not all are 0": usable})


PARTS = tuple(field.name for field in fields(Weights))
SPEEDING, PACE, SLOW_ZONES, STEADINESS, ACCELERATION, BRAKING, CORNERING = range(len(PARTS))
# Stretches are compared within bands of duration: for trackers of about 15, 30 and 60 s.
LEAST_S = (13.5, 28.0, 56.0)
FINE = len(LEAST_S)  # the band of what only dense fixes show


@strict
@dataclass(frozen=True)
class ScoreParams(EventParams):
    weights: Weights = Weights()
    min_ranked_km: float = 20.0  # on which speed could be judged
    min_ranked_share: float = 0.25  # of the distance driven

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            "Scoring parameters",
            {
                "0 <= min_ranked_km <= 1,000,000": 0 <= self.min_ranked_km <= 1e6,
                "min_ranked_share is a share, from 0 to 1": 0 <= self.min_ranked_share <= 1,
            },
        )
