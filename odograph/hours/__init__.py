"""When vehicles are used: idling, night driving, long stints and use outside working hours.

`idling` finds standing with the engine on, from all of a vehicle's fixes. `episodes` makes the four
kinds from those spells and the trips' times, and adds them up by driver.
"""

from odograph.hours.episodes import KINDS, REACH_S, Kind, find_episodes, totals
from odograph.hours.idling import idle_spells
from odograph.hours.params import HoursParams

__all__ = ["KINDS", "REACH_S", "HoursParams", "Kind", "find_episodes", "idle_spells", "totals"]
