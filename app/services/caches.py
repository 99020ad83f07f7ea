"""Caches in a process's memory, which must not outlast an erasure."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Generic, TypeVar

from cachetools import LRUCache

Value = TypeVar("Value")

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


class Recent(Generic[Value]):
    """The latest answers, each good for as long as the stamp of its data stays the same."""

    def __init__(self, most: int) -> None:
        self._held: LRUCache[Hashable, tuple[Hashable, Value]] = LRUCache(most)
        self._lock = Lock()
        register(self.clear)

    def get(self, key: Hashable, stamp: Hashable, work_out: Callable[[], Value]) -> Value:
        """Read the stamp first, so that it is no newer than the data. None keeps nothing."""
        with self._lock:
            held = self._held.get(key)
        if held and held[0] == stamp:
            return held[1]
        value = work_out()
        if stamp is not None:
            with self._lock:
                self._held[key] = stamp, value
        return value

    def clear(self) -> None:
        with self._lock:
            self._held.clear()
