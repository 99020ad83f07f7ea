"""Driving analytics from GPS trajectories: the science, with no database, HTTP or queue.

Names load on first use, so importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "InputError": "odograph.errors",
    "Trajectories": "odograph.trajectories",
    "read_trajectories": "odograph.cutting",
    "read_roads": "odograph.roads",
    "match": "odograph.matching",
    "OnlineMatcher": "odograph.matching",
    "road_speeds": "odograph.speeds_by_road",
    "geo_frame": "odograph.geometry",
    "slices": "odograph.slicing",
    "fix_speeds": "odograph.slicing",
    "read_weather": "odograph.weather",
    "features": "odograph.feature_extraction",
    "select_features": "odograph.feature_selection",
    "TwoStep": "odograph.behaviour",
    "BehaviourModel": "odograph.behaviour",
    "find_events": "odograph.events",
    "scorecards": "odograph.scoring",
    "ScoreModel": "odograph.scoring",
    "DriverModel": "odograph.destinations",
    "FleetModel": "odograph.destinations",
    "FleetTopics": "odograph.topics",
    "TopicModel": "odograph.topics",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'odograph' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
