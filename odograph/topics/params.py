"""Everything that can be chosen about a topic model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from odograph.arguments import strict
from odograph.errors import InputError, expect, require
from odograph.localtime import checked_zone
from odograph.topics.hdp import BOUNDS, HdpParams
from odograph.topics.signals import SPEED, TIME_OF_DAY, check_signal

MAX_WORDS = 4096
MOST_VISITS = 1000.0
_PAPER_BINS = {SPEED: 8, TIME_OF_DAY: 5}
_OTHER_BINS = 3
_PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "quiet_day_start": False,
        "new_time_visits": 0.0,
        "new_word_visits": 0.0,
        "twin_distance": 0.0,
    },
}


@strict
@dataclass(frozen=True)
class TopicParams:
    signals: Sequence[str] = (SPEED, TIME_OF_DAY)
    bins: Mapping[str, int] = field(default_factory=dict)  # 8 of speed, 5 of time, else 3
    timezone: str | None = None  # by default, that of the place where each trip starts
    hdp: HdpParams = field(default_factory=HdpParams)
    # Departures from the paper.
    quiet_day_start: bool = True  # cut the day at its quietest hour, not at midnight
    new_time_visits: float | None = None  # see odograph.topics.forecast
    new_word_visits: float = 0.7

    def __post_init__(self) -> None:
        signals = (self.signals,) if isinstance(self.signals, str) else tuple(self.signals)
        object.__setattr__(self, "signals", signals)
        for signal in signals:
            check_signal(expect(signal, str, "the name of a signal"))
        checked_zone(self.timezone)
        each_once = 0 < len(signals) == len(set(signals))
        binned = all(s in signals and isinstance(n, int) and n > 0 for s, n in self.bins.items())
        visits = (self.new_time_visits or 0, self.new_word_visits)
        rules = {
            "name at least one signal, and each once": each_once,
            f"bins takes a positive whole number for any of {', '.join(signals)}": binned,
            f"visits must be 0 to {MOST_VISITS:,g}": all(0 <= n <= MOST_VISITS for n in visits),
        }
        require("Topic parameters", rules)
        if (words := math.prod(self.shape)) > MAX_WORDS:
            raise InputError(
                "too_many_words",
                f"These signals make {words:,} words, and the limit is {MAX_WORDS:,}. "
                "Use fewer signals, or fewer bins.",
            )

    @property
    def shape(self) -> list[int]:
        """The most bins of each signal. One with fewer distinct values gets fewer."""
        return [self.bins.get(s, _PAPER_BINS.get(s, _OTHER_BINS)) for s in self.signals]

    def changed(self, preset: str = "default", **changes: Any) -> "TopicParams":
        """With a preset applied, then changes to fields of this class or of `HdpParams`."""
        if preset not in _PRESETS:
            raise InputError("bad_parameter", f"preset is one of {', '.join(_PRESETS)}.")
        changes = _PRESETS[preset] | changes
        if not changes:
            return self
        inner = {f.name: changes.pop(f.name) for f in fields(HdpParams) if f.name in changes}
        changes["hdp"] = replace(changes.get("hdp", self.hdp), **inner)
        return replace(self, **changes)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "bins": dict(self.bins), "hdp": dict(vars(self.hdp))}

    @staticmethod
    def from_json(values: Mapping[str, Any]) -> "TopicParams":
        values = upgraded(values)
        return TopicParams(**{**values, "hdp": HdpParams(**values["hdp"])})


def upgraded(values: Mapping[str, Any]) -> dict[str, Any]:
    """Stored parameters, or some of them, each moved within its bounds. 0.1.0 had fewer."""
    values = dict(values)
    for name in ("new_time_visits", "new_word_visits"):
        if values.get(name) is not None:
            values[name] = min(values[name], MOST_VISITS)
    if "hdp" in values:
        values["hdp"] = {
            name: min(max(value, BOUNDS[name][0]), BOUNDS[name][1])
            for name, value in values["hdp"].items()
        }
    return values
