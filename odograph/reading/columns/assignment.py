"""Give each role one of a table's columns, by their names and the user's `columns`."""

import re
from collections.abc import Callable, Iterable, Mapping

from odograph.errors import InputError
from odograph.reading.values.column_names import ROLES, Column, Meaning, in_utc, meaning, unit_in
from odograph.reading.values.unit_names import plain


def recognise(
    names: Iterable[str],
    given: Mapping[str, str | None],
    known: Mapping[str, str],
    source: str,
    grade: Callable[[str, str], int] | None = None,
) -> dict[str, Column]:
    """Our name to their column: as `given` by the user, else `known` by format, else by name.

    `grade` says how well a column's cells fit a role. The best wins, and 0 rules it out.
    """
    names = list(names)
    chosen = dict(_given_column(ours, theirs, names, source) for ours, theirs in given.items())
    taken = {column.name for column in chosen.values() if column}
    for role, name in known.items():
        if name in names and name not in taken:
            chosen.setdefault(role, Column(name))
    taken |= set(known.values())
    found = [(sense, name) for name in names if name not in taken and (sense := meaning(name))]
    grades = {name: grade(sense.role, name) if grade else 1 for sense, name in found}
    found = sorted((pair for pair in found if grades[pair[1]]), key=lambda pair: pair[0].rank)
    found = sorted(_on_one_clock(found, chosen.get("time")), key=lambda pair: -grades[pair[1]])
    for sense, name in found:
        if sense.role in chosen:
            continue
        alike = (other for each, other in found if (each, grades[other]) == (sense, grades[name]))
        rivals = [other for other in alike if plain(other) != plain(name)]
        if rivals and sense.role in ("lat", "lon"):
            detail = f"{source} has both {name!r} and {rivals[0]!r}. Choose with `columns`."
            raise InputError("ambiguous_columns", detail)
        chosen[sense.role] = Column(name, sense.unit)
    return {role: column for role, column in chosen.items() if column}


def _on_one_clock(
    found: list[tuple[Meaning, str]], time: Column | None
) -> list[tuple[Meaning, str]]:
    """Put UTC times before local ones, and first the date that is on the clock of the time."""
    times, dates = ([name for sense, name in found if sense.role == r] for r in ("time", "date"))
    if not time and not times:
        return found
    best = time.name if time else times[0]
    # The receiver's own time stays first: another, though in UTC, may be when it was stored.
    if not time and not re.match("fix|gps|position", plain(best)):
        usable = not dates or any(map(in_utc, dates))
        utc = (name for name in times if in_utc(name) and not plain(name).startswith("created"))
        best = next(utc, best) if usable else best
    first = [best, *(name for name in dates if in_utc(name) == in_utc(best))]
    return sorted(found, key=lambda pair: pair[1] not in first)


def _given_column(
    ours: str, theirs: str | None, names: list[str], source: str
) -> tuple[str, Column | None]:
    sense = meaning(str(ours))
    if sense is None:
        detail = f"`columns` maps our names to yours, and {ours!r} is none of {', '.join(ROLES)}."
        raise InputError("bad_option", detail)
    if theirs is None or theirs == "":
        return sense.role, None
    name = find(str(theirs), names, source)
    return sense.role, Column(name, sense.unit or unit_in(name))


def find(wanted: str, names: list[str], source: str) -> str:
    """The column that a user means, whatever its case and spacing."""
    alike = [wanted] if wanted in names else [n for n in names if plain(n) == plain(wanted)]
    if not alike:
        raise InputError("missing_columns", f"{source} has no column {wanted!r}. {listed(names)}")
    return alike[0]


def listed(names: list[str]) -> str:
    return f"Its columns are {quoted(names)}."


def quoted(names: list[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:40]) or "none"
    return f"{shown} and more" if len(names) > 40 else shown
