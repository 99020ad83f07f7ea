"""The settings of DTRB."""

from collections import namedtuple
from dataclasses import astuple, dataclass, fields
from functools import cached_property
from typing import Any, Literal

from odograph.arguments import strict
from odograph.errors import InputError, require

MAX_SAMPLES = 256
MAX_FIXES = 5_000  # that one slice may draw on


@strict
@dataclass(frozen=True)
class SliceParams:
    """Georgiou, Pelekis and Theodoridis, section 3.2, then our departures from it."""

    min_fixes: int = 4  # N_min
    enough_fixes: int = 6  # N_max: so many make a slice, whatever their span
    min_span_s: float = 32.0  # L_lim
    min_interval_s: float = 1.0  # L_min: closer fixes are thinned
    max_interval_s: float = 32.0  # L_max: a longer silence flushes the buffer
    sample_interval_s: float = 1.0  # T_s
    samples: int = 32  # n
    max_speed_mps: float = 55.5
    max_acceleration_mps2: float = 10.29
    max_turn_rate_dps: float = 90.0

    stride_s: float = 16.0  # least time between slices
    device_speed: bool = True  # prefer it where the positions bear it out
    measured_acceleration: bool = True
    screen_faults: bool = True  # frozen fixes, bursts, spikes, tunnels, ferries
    smooth_noise: bool = True  # as far as the positions' own noise requires
    cap_overshoot: bool = True  # interpolation alone proves no speeding or harshness
    standstill_mps: float = 0.5  # slower is standing
    heading_span_m: float = 15.0  # least stretch of route that a heading is taken over

    def __post_init__(self) -> None:
        shortest_s = (self.min_fixes - 1) * self.min_interval_s
        rules = {
            "every number must be from 0 to 3,600": all(
                0 <= value <= 3600 for value in astuple(self)
            ),
            "3 <= min_fixes <= enough_fixes <= 256": (
                3 <= self.min_fixes <= self.enough_fixes <= MAX_SAMPLES
            ),
            "0.01 <= min_interval_s <= max_interval_s <= 600": (
                0.01 <= self.min_interval_s <= self.max_interval_s <= 600
            ),
            "3 <= samples <= 256": 3 <= self.samples <= MAX_SAMPLES,
            "0.1 <= sample_interval_s <= 60": 0.1 <= self.sample_interval_s <= 60,
            "the shortest slice must hold three samples: lower sample_interval_s": (
                2 * self.sample_interval_s
                <= min(
                    max(shortest_s, self.min_span_s), (self.enough_fixes - 1) * self.min_interval_s
                )
            ),
            "a slice would draw on too many fixes: raise min_interval_s": (
                self.samples * self.sample_interval_s + 2 * self.max_interval_s
                <= MAX_FIXES * self.min_interval_s
            ),
            "heading_span_m must be above 0": self.heading_span_m > 0,
        }
        require("Slice parameters", rules)

    @staticmethod
    def preset(name: Literal["default", "paper"], **changes: Any) -> "SliceParams":
        if name not in _PRESETS:
            raise InputError("bad_parameter", f"The preset is 'default' or 'paper', not {name!r}.")
        return SliceParams(**_PRESETS[name] | changes)

    @cached_property
    def rules(self) -> Any:
        """The same values in the form that kernels take."""
        defaults = astuple(SliceParams())
        return Rules(*(type(d)(value) for d, value in zip(defaults, astuple(self), strict=True)))


Rules = namedtuple("Rules", [field.name for field in fields(SliceParams)])  # type: ignore[misc]
DEFAULT_PARAMS = SliceParams()

_PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "stride_s": 0.0,
        "device_speed": False,
        "measured_acceleration": False,
        "screen_faults": False,
        "smooth_noise": False,
        "cap_overshoot": False,
        "standstill_mps": 0.0,
    },
}
