"""What counts as idling, night, a long stint and working hours."""

from dataclasses import dataclass
from datetime import time
from typing import Literal, get_args

from odograph.errors import require
from odograph.units import DAY_S, HOUR_S

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
SHORTEST_IDLING_S = 60.0


@dataclass(frozen=True)
class HoursParams:
    """Times are by the local clock. A span that does not end after it starts ends the next day."""

    idling_s: float = 300.0  # standing this long with the ignition on is idling
    night_from: time = time(22)
    night_to: time = time(5)
    stint_s: float = 4.5 * HOUR_S  # more driving than this without a break is a long stint
    break_s: float = 1800.0  # this long between two of a driver's trips is a break
    work_days: tuple[Weekday, ...] = WEEKDAYS[:5]
    work_from: time = time(6)
    work_to: time = time(20)

    def __post_init__(self) -> None:
        clocks = self.night_from, self.night_to, self.work_from, self.work_to
        rules = {
            "idling_s must be from 60 to 7200": SHORTEST_IDLING_S <= self.idling_s <= 2 * HOUR_S,
            "stint_s must be from 1800 to 86400": HOUR_S / 2 <= self.stint_s <= DAY_S,
            "break_s must be from 300 to 43200": 300 <= self.break_s <= DAY_S / 2,
            "times of day must have no offset": all(at.tzinfo is None for at in clocks),
            "night_from and night_to must differ": self.night_from != self.night_to,
            "work_days must be different days, from mon to sun": len(self.work_days)
            == len(set(self.work_days) & set(WEEKDAYS)),
        }
        require("Hours", rules)
