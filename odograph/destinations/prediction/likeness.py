"""How alike two trips are in place and in time."""

import math

from odograph.destinations.underway import SATURDAY, weekday
from odograph.geo import distance_m
from odograph.jit import kernel
from odograph.units import DAY_S


@kernel
def nearness(lat0: float, lon0: float, lat: float, lon: float) -> float:
    """1 at the same spot, a half at 250 m, and falling fast from there."""
    return 1 / (1 + (distance_m(lat0, lon0, lat, lon) / 250.0) ** 4)


@kernel
def alike_in_time(local_s: float, other_s: float) -> tuple[float, float, float, float]:
    """How near two starts are in the hour, the minutes and the hour of the week; and in all."""
    days = (local_s - other_s) / DAY_S
    hours2 = (24 * (days - math.floor(days + 0.5))) ** 2
    today, day = weekday(local_s), weekday(other_s)
    kind_of_day = 1.0 if (day >= SATURDAY) == (today >= SATURDAY) else 0.15
    hour = kind_of_day / (1 + hours2 / 4) ** 2
    minutes = kind_of_day / (1 + hours2 / 0.3) ** 2
    weekly = (day == today) / (1 + hours2 / 6) ** 2
    return hour, minutes, weekly, 0.1 + 0.5 * hour + minutes + weekly
