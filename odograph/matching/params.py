"""The matcher's settings. Costs are negative log-probabilities, in nats."""

from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np

from odograph.arguments import strict
from odograph.arrays import Array, readonly
from odograph.errors import InputError
from odograph.roads.layout import record
from odograph.roads.ways import ROAD_CLASSES


@strict
@dataclass(frozen=True)
class MatchParams:
    """One default serves from 10 Hz to a fix every two minutes."""

    # The distance threshold and the validity filters of Georgiou et al.
    max_distance_m: float = 200.0
    max_speed_mps: float = 55.5
    max_acceleration_mps2: float = 10.29
    max_turn_rate_dps: float = 90.0
    validity_margin: float = 1.0  # noise SDs by which a fix may break those limits
    smoothing_s: float = 5.0  # spreads the jump that snapping makes at a corner

    # Noise, as an SD per axis. It is estimated along each trip, from this start, within these ends.
    noise_m: float = 7.0
    min_noise_m: float = 4.0
    max_noise_m: float = 40.0
    ferry_noise_m: float = 200.0
    # The share of its error that a fix hands on. It halves over this distance, or this time.
    persistence: float = 0.65
    persistence_m: float = 300.0
    persistence_s: float = 45.0

    # The search visits key fixes: this far apart, or this long apart, or where the track bends.
    key_spacing_m: float = 60.0
    key_interval_s: float = 20.0
    key_bend_m: float = 10.0
    refine_cost: float = 5.0  # a stride that costs more is taken in halves
    independent_m: float = 30.0  # fixes closer than this share their error, and count for less

    # A detour costs 1 for each `detour_m + detour_share * distance + detour_mps * interval`.
    detour_m: float = 8.0
    detour_share: float = 0.03
    detour_mps: float = 0.5
    # Between sparse fixes long detours are not so rare: past this cost, this share is let off.
    long_detour_cost: float = 4.0
    long_detour_relief: float = 0.6
    max_gap_m: float = 30_000.0  # no route is sought between fixes farther apart
    junction_cost: float = 0.06
    turn_cost: float = 0.8  # of a right angle
    u_turn_cost: float = 4.0
    u_turn_cost_per_mps: float = 0.3
    forbidden_turn_cost: float = 10.0  # up to half more, given the time for a legal way round
    # How much longer a metre seems, for each of ROAD_CLASSES.
    class_weights: tuple[float, ...] = (1, 1, 1, 1.02, 1.05, 1.1, 1.15, 1.3, 1.4, 1.5, 1.1)
    # For open, restricted and closed roads, and the wrong way: per metre, per entry and per stride.
    access_weights: tuple[float, ...] = (1.0, 1.1, 1.2, 1.3)
    access_entry_costs: tuple[float, ...] = (0.0, 1.5, 3.0, 6.0)
    access_stride_costs: tuple[float, ...] = (0.0, 0.2, 1.0, 4.0)

    off_road_cost: float = 8.0  # per key fix
    leave_cost: float = 7.0  # of leaving the roads, and again of rejoining them
    gap_cost: float = 3.0  # on top of both, where no fix lies in between
    outlier_cost: float = 11.0
    outlier_cost_per_s: float = 0.2  # between sparse fixes, a real excursion is the likelier
    heading_cost: float = 4.0  # the most that a reported heading can count
    odometry_cost: float = 3.0  # the most that reported speed can count
    speeding_cost: float = 1.0  # the most that speed far over the limit can count
    speed_change_cost: float = 3.0  # the most that a change of mean speed can count
    beam: float = 10.0  # hypotheses this much worse than the best are dropped
    route_beam: float = 6.0  # and so are routes that have yet to reach the fix
    sparse_beam_share: float = 0.7  # between sparse fixes, hypotheses seldom recover from so far
    # A route on a minor road seldom wins far from the fix. The cost of its remaining metres counts
    # against it this many times for each unit of class weight above 1.
    minor_road_doubt: float = 4.0

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            values, (least, most) = np.asarray(value), _bounds(name)
            if values.shape != np.shape(getattr(MatchParams, name)):
                raise InputError("bad_parameter", f"{name} must have the shape of its default.")
            if values.dtype.kind not in "iuf" or not np.all((least <= values) & (values <= most)):
                raise InputError("bad_parameter", f"{name} must be from {least:g} to {most:,}.")
            if values.ndim:  # a list, as JSON gives, could not be hashed
                object.__setattr__(self, name, tuple(value))
        if self.min_noise_m > self.max_noise_m:
            raise InputError("bad_parameter", "min_noise_m must be at most max_noise_m.")

    @staticmethod
    def preset(name: str) -> "MatchParams":
        """`default`, or `paper`: every fix, one noise level, and no margin on the filters."""
        if name == "default":
            return MatchParams()
        if name != "paper":
            raise InputError("bad_parameter", f"The presets are default and paper, not {name!r}.")
        return MatchParams(
            validity_margin=0.0,
            smoothing_s=0.0,
            min_noise_m=MatchParams.noise_m,
            max_noise_m=MatchParams.noise_m,
            persistence=0.0,
            key_interval_s=0.0,
            class_weights=(1.0,) * len(ROAD_CLASSES),
            heading_cost=0.0,
            odometry_cost=0.0,
            speeding_cost=0.0,
            speed_change_cost=0.0,
        )


_POSITIVE = (
    "max_distance_m",
    "max_speed_mps",
    "noise_m",
    "min_noise_m",
    "max_noise_m",
    "ferry_noise_m",
    "independent_m",
    "detour_m",
    "persistence_m",
    "persistence_s",
    "beam",
    "route_beam",
    "sparse_beam_share",
)
_SHARES = ("persistence", "long_detour_relief", "sparse_beam_share")


def _bounds(name: str) -> tuple[float, int]:
    """The least and the most that a setting may be."""
    if name.endswith("weights"):
        return 1, 1000
    widens_search = name.endswith("noise_m") or name == "max_distance_m"
    most = 1 if name in _SHARES else 10_000 if widens_search else 1_000_000
    return 1e-3 if name in _POSITIVE else 0, most


MODEL = record(**{name: ("f8", np.shape(value)) for name, value in asdict(MatchParams()).items()})


@lru_cache(maxsize=16)
def model_of(params: MatchParams) -> Array:
    """The settings as one record, for kernels."""
    return readonly(np.array([tuple(asdict(params).values())], MODEL))
