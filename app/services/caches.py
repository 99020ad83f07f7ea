"""Caches in a process's memory, which must not outlast an erasure."""

from collections.abc import Callable

_clearers: list[Callable[[], None]] = []
_erasures_seen: dict[int, int] = {}


def register(clear: Callable[[], None]) -> Callable[[], None]:
    _clearers.append(clear)
    return clear


def heed(fleet_id: int, erasures: int) -> None:
    """Clear them all if the fleet has erased anything since this process last heard of it."""
    if _erasures_seen.setdefault(fleet_id, erasures) != erasures:
        _erasures_seen[fleet_id] = erasures
        for clear in _clearers:
            clear()
