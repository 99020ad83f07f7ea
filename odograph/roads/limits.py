"""Speed limits by way, direction, vehicle type and time, each with its source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from odograph.archive import Contents
from odograph.arrays import Array, Bools, Floats, Floats32, Ints32
from odograph.fixes import VEHICLE_TYPES
from odograph.localtime import local_seconds
from odograph.units import DAY_S

LIMIT_SOURCES = (
    "unknown",
    "posted",  # a number, or `none`, on the way
    "legal_default",  # from a code such as RO:urban, or the law for this type of vehicle
    "highest_of_several",  # by lane, or under a condition that fixes cannot show, such as rain
    "conditional",  # in force at that local time, or for that weight of vehicle
    "variable",  # set by signals: no number
    "walking_pace",  # no number
    "inferred",  # a ceiling: none is mapped, and the true limit is at most this
)
UNKNOWN = LIMIT_SOURCES.index("unknown")
LEGAL_DEFAULT = LIMIT_SOURCES.index("legal_default")
SEVERAL = LIMIT_SOURCES.index("highest_of_several")
CONDITIONAL = LIMIT_SOURCES.index("conditional")
VARIABLE = LIMIT_SOURCES.index("variable")
CEILING = LIMIT_SOURCES.index("inferred")
_VEHICLE_CODES: dict[str | None, int] = {name: code for code, name in enumerate(VEHICLE_TYPES)}
MINUTES_PER_DAY = DAY_S // 60
MINUTES_PER_WEEK = 7 * MINUTES_PER_DAY


class Rule(NamedTuple):
    """A limit that replaces the plain one for some vehicles at some times."""

    backward: int
    vehicle: int  # index into VEHICLE_TYPES
    limit_mps: float
    certain: bool  # false if it also depends on what we cannot know, so it can only raise a limit
    months: Sequence[int]  # 1 to 12
    week_minutes: Sequence[Sequence[int]]  # spans [start, end), from Monday 00:00 local time

    @property
    def holds_always(self) -> bool:
        minutes = sum(end - start for start, end in self.week_minutes)
        return len(self.months) == 12 and minutes == MINUTES_PER_WEEK


class Schedule(NamedTuple):
    zone: str
    rules: Sequence[Rule]  # the last that applies wins


def vehicle_codes(vehicle_types: Iterable[str | None]) -> Array:
    """Indices into `VEHICLE_TYPES`. An unknown type counts as a car."""
    return np.array([_VEHICLE_CODES.get(name, 0) for name in vehicle_types], np.int8)


@dataclass(frozen=True)
class SpeedLimits:
    """Ways that are tagged alike share a profile. The last profile knows nothing."""

    profile: Ints32  # of each way entry
    limit_mps: Floats32  # (profile, backward, vehicle). NaN: unknown; inf: there is none
    source: Array  # int8 index into LIMIT_SOURCES, of the same shape
    schedules: Mapping[int, Schedule]  # for the profiles that have conditional limits

    def at(
        self,
        entry: ArrayLike,
        backward: ArrayLike = False,
        vehicle: ArrayLike = 0,
        time_s: ArrayLike = np.nan,
    ) -> tuple[Floats32, Array]:
        """Limits in m/s and their sources. The arguments broadcast to one axis.

        Entry -1 has no limit. Without a time, limits that depend on the clock are left out.
        """
        entry, backward, vehicle, time_s = np.broadcast_arrays(
            np.atleast_1d(entry), backward, vehicle, time_s
        )
        profile = np.where(entry < 0, len(self.limit_mps) - 1, self.profile.take(entry))
        return self._of(profile, backward, vehicle, time_s)

    def _of(
        self, profile: Array, backward: Array, vehicle: Array, time_s: Array
    ) -> tuple[Floats32, Array]:
        cell = (2 * profile + (backward != 0)) * len(VEHICLE_TYPES) + vehicle
        limit_mps, source = self.limit_mps.take(cell), self.source.take(cell)
        if self.schedules:
            rows = np.flatnonzero(np.isin(profile, list(self.schedules), kind="table"))
            rows = rows[np.argsort(profile[rows])]
            for at in filter(len, np.split(rows, np.flatnonzero(np.diff(profile[rows])) + 1)):
                zone, rules = self.schedules[profile[at[0]]]
                timed = profile[at[0]] in self.timed_profiles
                clock = _clock(time_s[at].astype(np.float64), zone) if timed else None
                present = set(vehicle[at].tolist())
                for rule in (rule for rule in rules if rule.vehicle in present):
                    mine = ((backward[at] != 0) == rule.backward) & (vehicle[at] == rule.vehicle)
                    hit = at[mine & _in_force(rule, *clock) if clock else mine]
                    if not rule.certain:
                        hit = hit[limit_mps[hit] < np.float32(rule.limit_mps)]
                        source[hit] = np.where(source[hit] == CEILING, CEILING, SEVERAL)
                    else:
                        source[hit] = CONDITIONAL
                    limit_mps[hit] = rule.limit_mps
        return limit_mps, source

    @cached_property
    def timed_profiles(self) -> frozenset[int]:
        """Those whose limit depends on the clock. A rule for rain or for weight does not."""
        return frozenset(
            number
            for number, schedule in self.schedules.items()
            if not all(rule.holds_always for rule in schedule.rules)
        )

    def untimed(self) -> tuple[Floats32, Array]:
        """`limit_mps` and `source`, with the rules of every profile that is not timed."""
        limit_mps, source = self.limit_mps.copy(), self.source.copy()
        ruled = np.isin(np.arange(len(source)), list(self.schedules.keys() - self.timed_profiles))
        cells = np.nonzero(np.broadcast_to(ruled[:, None, None], source.shape))
        profile, backward, vehicle = cells
        never = np.full(len(profile), np.nan)
        limit_mps[cells], source[cells] = self._of(profile, backward, vehicle, never)
        return limit_mps, source

    def known_mps(self, entry: ArrayLike, backward: ArrayLike = False) -> Floats32:
        """A car's limits, with NaN where there is only a ceiling."""
        limit_mps, source = self.at(entry, backward)
        return np.where(source == CEILING, np.nan, limit_mps)

    @cached_property
    def lowest_car_mps(self) -> Floats32:
        """(profile, backward): a car's lowest limit at any time. Infinite if none is known."""
        lowest_mps = np.fmin(self.limit_mps[..., 0], np.inf)
        for number, schedule in self.schedules.items():
            for rule in schedule.rules:
                if rule.vehicle == 0 and rule.certain:
                    cell = number, rule.backward
                    lowest_mps[cell] = min(lowest_mps[cell], rule.limit_mps)
        return lowest_mps

    def known_share(self) -> float:
        """The share of the ways that have more than a ceiling."""
        return float(np.mean(~np.isnan(self.known_mps(np.arange(len(self.profile))))))

    def contents(self) -> Contents:
        arrays = {"profile": self.profile, "limit_mps": self.limit_mps, "source": self.source}
        return Contents({"schedules": list(self.schedules.items())}, arrays)

    @classmethod
    def restore(cls, contents: Contents) -> Self:
        meta, arrays = contents
        schedules = {
            number: Schedule(zone, [Rule(*rule) for rule in rules])
            for number, (zone, rules) in meta["schedules"]
        }
        return cls(arrays["profile"], arrays["limit_mps"], arrays["source"], schedules)


def _clock(time_s: Floats, zone: str) -> tuple[Array, Floats]:
    """The local month and minute of the week; 0 and NaN where the time is unknown."""
    known = ~np.isnan(time_s)
    local_s = local_seconds(np.where(known, time_s, 0), zone)
    month = local_s.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) % 12 + 1
    minute = (local_s / 60 + 3 * MINUTES_PER_DAY) % MINUTES_PER_WEEK  # 1970 began on a Thursday
    return month * known, np.where(known, minute, np.nan)


def _in_force(rule: Rule, month: Array, minute: Floats) -> Bools:
    """Whether a rule holds at each local time. One that always does holds at unknown times too."""
    if rule.holds_always:
        return np.ones(len(month), bool)
    within = np.zeros(len(month), bool)
    for start, end in rule.week_minutes:
        within |= (start <= minute) & (minute < end)
    return within if len(rule.months) == 12 else within & np.isin(month, rule.months)
