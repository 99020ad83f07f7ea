"""Speeding and harsh driving, where the fixes can show them."""

import numpy as np

from odograph.events.detection import Events, find_events
from odograph.events.limits import EVENT_LIMIT_SOURCES, limits_in_force
from odograph.events.params import EventParams, HeavyRules, VehicleRules
from odograph.events.review import KINDS, Correction, Dismissal, Review
from odograph.trajectories import Trajectories

__all__ = [
    "EVENT_LIMIT_SOURCES",
    "KINDS",
    "Correction",
    "Dismissal",
    "EventParams",
    "Events",
    "HeavyRules",
    "Review",
    "VehicleRules",
    "find_events",
    "limits_in_force",
    "warm_up",
]


def warm_up() -> Events:
    """Compile or load this package's kernels."""
    time_s = np.arange(40.0)
    return find_events(Trajectories.from_arrays(time_s, 1e-4 * time_s, 0 * time_s))
