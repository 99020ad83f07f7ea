"""Mend rows whose text holds the separator without quotes, as Traccar's addresses and alarms do."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations_with_replacement, islice

from odograph.reading.values.column_names import meaning

_FREE_TEXT = re.compile(r"(?i)\s*(address|location|place|comment|note|description|alarm|result)s?")
_KINDS = re.compile(
    r"(?P<empty>\s*)|(?P<number>[-+]?[\d.E-]+)|(?P<flag>true|false)|(?P<spaced> .*)"
)
_NUMBERS = ("lat", "lon", "speed", "heading", "accuracy")
_MOST_WAYS = 500


class Unquoted:
    """Gives surplus cells to the columns of free text, so that the other cells fit theirs best."""

    def __init__(self, names: list[str], rows: Sequence[Sequence[str]]) -> None:
        """Those of `rows` that have no surplus show what each column holds."""
        self.free = [i for i, name in enumerate(names) if _FREE_TEXT.fullmatch(name)]
        self._kinds = [
            {"number"} if getattr(meaning(name), "role", "") in _NUMBERS else set()
            for name in names
        ]
        for row in rows:
            if self.free and len(row) == len(names):
                for kinds, cell in zip(self._kinds, row, strict=True):
                    kinds |= {_kind(cell)} - {"empty"}
        self._best = lru_cache(1024)(self._best_owners)

    def mend(self, cells: list[str], separator: str) -> bool:
        """In place. False if the table has no free text."""
        if self.free:
            for column in self._best(tuple(map(_kind, cells))):
                cells[column] = f"{cells[column]}{separator}{cells.pop(column + 1)}".rstrip(
                    separator
                )
        return bool(self.free)

    def _best_owners(self, kinds: tuple[str, ...]) -> tuple[int, ...]:
        owners = sorted({*self.free, len(self._kinds) - 1})  # a row may end with a separator
        ways = combinations_with_replacement(owners, len(kinds) - len(self._kinds))
        return min(islice(ways, _MOST_WAYS), key=lambda owners: self._misfit(list(kinds), owners))

    def _misfit(self, kinds: list[str], owners: tuple[int, ...]) -> float:
        misfit = 0.0
        for column in owners:
            piece = kinds.pop(column + 1)
            if column == len(self._kinds) - 1 and piece == "empty":
                misfit += 0.5
            elif column in self.free:  # after a comma, an address has a space, and an alarm a word
                misfit += {"spaced": 0, "text": 0.25}.get(piece, 1)
                misfit += kinds[column] in ("empty", "flag")
            else:
                return float("inf")
        pairs = enumerate(zip(kinds, self._kinds, strict=True))
        return misfit + sum(
            bool(usual) and kind not in {*usual, "empty"} and column not in owners
            for column, (kind, usual) in pairs
        )


def _kind(cell: str) -> str:
    found = _KINDS.fullmatch(cell)
    return (found and found.lastgroup) or "text"
