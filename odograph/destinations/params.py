"""Tuning values of the driver model."""

from dataclasses import dataclass
from typing import Any

from odograph.arguments import strict
from odograph.errors import require


@strict
@dataclass(frozen=True)
class DriverParams:
    """The hidden Markov model of Straub, Zheng and Fisher. `PAPER` turns the departures off."""

    step_m: float = 40.0  # fixes are resampled this far apart; 0 observes every fix
    longest_filled_m: float = 3000.0  # a longer step between fixes is jumped, not resampled
    road_radius_m: float = 70.0  # the DP-means penalty for road states
    road_slack: float = 1.2  # known road states claim observations out to this many radii
    metres_per_degree: float = 1.5  # what a difference of heading adds to that distance
    place_radius_m: float = 150.0  # the DP-means penalty for sources and destinations
    start_passes: int = 1  # of DP-means
    iterations: int = 10  # of hard EM, at most
    tolerance: float = 0.02  # EM has converged once no more than this share changes state
    concentration: float = 0.9  # the Dirichlet prior's alpha; under 1 favours few transitions
    dead_reckoning_factor: float = 4.0  # widens the covariance of an inferred position
    position_floor_m: float = 15.0
    heading_floor_deg: float = 15.0
    backoff: float = 1.0  # the plain chain's weight, in visits, when decoding under a source
    reassign_places: bool = False  # whether EM may move a trip's end to another place
    dwell_in_routes: bool = False  # whether a route must leave each state after one observation

    def __post_init__(self) -> None:
        radii_m = (self.road_radius_m, self.place_radius_m)
        floors = (self.position_floor_m, self.heading_floor_deg)
        rules = {
            "step_m must be 0, or 10 to 1,000": self.step_m == 0 or 10 <= self.step_m <= 1000,
            "longest_filled_m must be 0 to 10,000": 0 <= self.longest_filled_m <= 10_000,
            "both radii must be 10 to 2,000": all(10 <= radius <= 2000 for radius in radii_m),
            "road_slack must be 1 to 1.25": 1 <= self.road_slack <= 1.25,
            "metres_per_degree must be 0 to 100": 0 <= self.metres_per_degree <= 100,
            "start_passes must be 1 to 100": 1 <= self.start_passes <= 100,
            "iterations must be 0 to 100": 0 <= self.iterations <= 100,
            "tolerance must be 0 to 1": 0 <= self.tolerance <= 1,
            "concentration must be 0.001 to 1": 0.001 <= self.concentration <= 1,
            "dead_reckoning_factor must be 1 to 1,000": 1 <= self.dead_reckoning_factor <= 1000,
            "both floors must be 1 to 1,000": all(1 <= floor <= 1000 for floor in floors),
            "backoff must be 0 to 1,000": 0 <= self.backoff <= 1000,
        }
        require("The driver model", rules)


PAPER: dict[str, Any] = {
    "step_m": 0.0,
    "road_slack": 1.0,
    "start_passes": 10,
    "backoff": 0.0,
    "reassign_places": True,
    "dwell_in_routes": True,
}
PRESETS = {"default": {}, "paper": PAPER}
