"""Where trips end, and how far from a fix any rule may look."""

from dataclasses import dataclass

from odograph.arguments import strict
from odograph.errors import require
from odograph.units import HOUR_S

CONTEXT_S = 3.0 * HOUR_S  # no decision rests on a fix further away than this
LONGEST_WAIT_S = 1800.0  # no parameter may look further than this


@strict
@dataclass(frozen=True)
class CutParams:
    """Where trips end. Fixes that carry a trip id are cut only as `split_trip_ids` says."""

    stop_s: float = 480.0  # standing this long ends a trip, unless the ignition is on
    stop_radius_m: float = 60.0
    idle_s: float = 1200.0  # this long near one place ends it whatever the device says
    silence_s: float = 600.0  # this long without a fix ends it, unless the vehicle drove on
    min_trip_m: float = 150.0  # a trip gets at least this far from its start
    resume_m: float = 1000.0  # a silence followed by a fix this near began at a destination
    split_trip_ids: bool = True  # 30 minutes stopped or silent end a trip that has an id, too

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name == "split_trip_ids":
                require("Cutting", {f"{name} must be true or false": value in (True, False)})
                continue
            low, high = (30, LONGEST_WAIT_S) if name.endswith("_s") else (10, 5000)
            require("Cutting", {f"{name} must be from {low} to {high:g}": low <= value <= high})

    @property
    def idle_radius_m(self) -> float:
        return max(4.0 * self.stop_radius_m, float(self.min_trip_m))
