"""Find a sheet's position and time by what its columns hold, where names do not settle them."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from odograph.arrays import Floats
from odograph.errors import InputError
from odograph.reading.columns.content import BORNE_OUT, METHOD, Content
from odograph.reading.columns.positions import ONE_CELL, Positions, on_land
from odograph.reading.tables.sheets import Sheet
from odograph.reading.values.cells import as_text, mostly, parse_flags, parse_numbers
from odograph.reading.values.column_names import Column, in_utc
from odograph.reading.values.dates import CLOCK_ONLY

_DECIMAL, _PRECISE = r"^[-+−]?\d{1,3}[.,]\d+([eE][-+]?0?\d)?$", r"[.,]\d{4}"
_DAY = r"^(\d{1,4}[-./ ]\w{1,9}[-./ ]\d{2,4}|(19|20)\d{6})([T ]00:00(:00)?)?$"
_LARGEST_STEP_DEG = 0.2  # from a row to the nearest of the next, as a rule
_NEXT_ROWS = 100  # as vehicles may take turns
_OF_THE_FIX = re.compile(r"(?i)fix|gps|gnss")
_OF_ANOTHER_EVENT = re.compile(r"(?i)serv|rec(ei)?v|creat|insert|stor|upload|sent|expir|start|end")
_FEWEST_STEPS = 6


class _Pair(NamedTuple):
    names: tuple[str, str]
    middle: Floats
    step: float  # from one row to the next, as a rule
    precise: int  # how many of the two vary, and have the decimals that a position needs


def position_by_content(
    content: Content, free: list[str], named: dict[str, Column], sheet: Sheet
) -> dict[str, Column]:
    """Two columns that hint at it, or two neighbours whose degrees change slowly and lie on land.

    Failing that, one column of points. `named` may already have one of the two. Gives nothing if
    there is no such pair, or several.
    """
    axes = {named[axis].name: axis for axis in ("lat", "lon") if axis in named}
    hinted = [(axis, n) for n in free if (axis := _axis_of(content, n)) and axis not in named]
    if sorted([*axes.values(), *(axis for axis, _ in hinted)]) == ["lat", "lon"]:
        return {axis: Column(name) for axis, name in hinted}
    pairs = [
        found
        for pair in pairwise(content.batch.names)
        if axes.keys() <= set(pair) <= {*free, *axes} and (found := as_degrees(content, pair))
    ]
    fewest = max([not sheet.headerless, *(pair.precise for pair in pairs)])
    pairs = [pair for pair in pairs if pair.precise >= fewest]
    pairs = [pair for pair in pairs if pair.step < 3 * min(p.step for p in pairs) + 1e-3]
    if len(pairs) != 1:
        cells = [
            n for n in free if mostly(content.text(n), ONE_CELL) and not content.holds_times(n)
        ]
        cells = [n for n in cells if mostly(content.text(n), rf"{_PRECISE}|^[0-9A-Fa-f]{{42}}")]
        return {"geometry": Column(cells[0])} if len(cells) == 1 else {}
    (first, second), (a, b), *_ = pairs[0]
    hints = [axes.get(name) or _axis_of(content, name) for name in (first, second)]
    if hints[0] != hints[1]:
        lat_first = hints[0] == "lat" or hints[1] == "lon"
    elif on_land(a, b) != on_land(b, a) or abs(a) > abs(b):
        # Where both are land, the larger is nearly always the latitude, and that comes first.
        lat_first = on_land(a, b)
    else:
        raise InputError(
            "ambiguous_columns",
            f"{sheet.source} has positions in {first!r} and {second!r}, such as {a:.4f} and "
            f"{b:.4f}, but either could be the latitude. Pass `columns`, as in "
            f'{{"lon": "{first}", "lat": "{second}"}} if the longitude comes first.',
        )
    lat, lon = (first, second) if lat_first else (second, first)
    return {"lat": Column(lat), "lon": Column(lon)}


def as_degrees(content: Content, names: tuple[str, str]) -> _Pair | None:
    if not all(mostly(content.text(name), _DECIMAL) for name in names):
        return None
    both = np.array([parse_numbers(content.batch.column(name)) for name in names])
    both = both[:, np.isfinite(both).all(axis=0) & both.any(axis=0)]
    if (rows := both.shape[1]) < 2:
        return None
    lags = range(1, min(_NEXT_ROWS, rows // 10 + 1) + 1)
    step = np.median(np.min([np.hypot(*(both - np.roll(both, n, 1))) for n in lags], axis=0))
    if step > _LARGEST_STEP_DEG:
        return None
    middle = np.median(both, axis=1)
    precise = [mostly(content.text(name), _PRECISE) for name in names] & (np.ptp(both, axis=1) > 0)
    return (
        _Pair(names, middle, step, precise.sum())
        if on_land(*middle) or on_land(*middle[::-1])
        else None
    )


def _axis_of(content: Content, name: str) -> str | None:
    """By a word of its name, as in "stopLatRaw", or by the N or E beside its numbers."""
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", name)
    for axis, word, side in (
        ("lat", "lat(itude)?", "[NS]"),
        ("lon", "long?|lng|longitude", "[EW]"),
    ):
        named = any(re.fullmatch(word, each.lower()) for each in words)
        if mostly(
            content.text(name), r"^-?\d[\d.,]{3}" if named else rf"^\d[\d.,°' ]{{4,}}{side}$"
        ):
            return axis
    return None


def sides_by_content(content: Content, columns: dict[str, Column]) -> dict[str, Column]:
    """The columns of N or S, and of E or W, that follow the coordinates."""
    after = dict(pairwise(content.batch.names))
    return {
        f"{axis}_side": Column(side)
        for axis, letters in (("lat", "(?i)^(N|S|north|south)$"), ("lon", "(?i)^(E|W|east|west)$"))
        if axis in columns
        and (side := after.get(columns[axis].name))
        and mostly(content.text(side), letters)
    }


def validity_by_content(content: Content, free: list[str]) -> dict[str, Column]:
    """A column that tells GPS fixes from the guesses of masts or Wi-Fi between them."""
    for name in free:
        text = content.text(name)[:200]
        if mostly(text, METHOD, 0.9) and 0 < np.mean(parse_flags(text) == 0) < 0.7:
            return {"valid": Column(name)}
    return {}


def time_by_content(
    content: Content, free: list[str], columns: dict[str, Column]
) -> dict[str, Column]:
    """The columns of the fixes' own time, if they are not those that names gave.

    Of several, it is the one nested with the position, unless the vehicle moves far more evenly by
    another. A server's or an envelope's time makes it lurch.
    """
    named = columns.get("time") or columns.get("date")
    proven = named is not None and content.grade("time", named.name) == BORNE_OUT
    if named and proven and (_OF_THE_FIX.search(named.name) or not content.holds_times(named.name)):
        return {}
    dates = [columns["date"].name] if "date" in columns and columns["date"] != named else []
    others = list(filter(content.holds_times, dates + free))
    if not others:
        return {} if proven else _date_and_clock(content, free, columns)
    positions = Positions.of(columns)
    place = next(iter(positions.columns.values())).name

    def preference(name: str) -> tuple[bool, int, bool, bool]:
        depth = len(set(name.split(".")[:-1]) & set(place.split(".")[:-1]))
        known = named is not None and name == named.name
        return (
            bool(_OF_ANOTHER_EVENT.search(name)) and not known,
            -depth,
            not known,
            not in_utc(name),
        )

    names = sorted([named.name, *others] if named and proven else others, key=preference)
    instants = {name: len(np.unique(content.times_s(name))) for name in names}
    names = [name for name in names if 5 * instants[name] > max(instants.values())]
    ids = as_text(content.batch.column(columns.get("vehicle_id", Column("")).name))
    track = np.asarray(pc.index_in(ids, pc.unique(ids))), *positions.given(content.batch)
    lurch = {name: _lurch(content.times_s(name), *track) for name in names}
    least = min(lurch.values())
    best = next(name for name in names if lurch[name] < 1.6 * least + 0.03)
    if named and (best == named.name or (not proven and least > 0.9)):
        return {} if proven else _date_and_clock(content, free, columns)
    return {"time": Column(best)}


def _date_and_clock(
    content: Content, free: list[str], columns: dict[str, Column]
) -> dict[str, Column]:
    found = {}
    for role, pattern in (("date", _DAY), ("time", CLOCK_ONLY)):
        names = [name for name in free if mostly(content.text(name), pattern)]
        if role not in columns and len(names) == 1:
            found[role] = Column(names[0])
    time = (found | columns).get("time")
    return found if time and mostly(content.text(time.name), CLOCK_ONLY) else {}


def _lurch(time_s: Floats, vehicle: Floats, north: Floats, east: Floats) -> float:
    """How much the speed changes from one step to the next, from 0 to 1. Any unit will do."""
    order = np.lexsort((time_s, vehicle))
    order = order[np.isfinite(time_s + north + east)[order]]
    step, step_s = np.hypot(np.diff(north[order]), np.diff(east[order])), np.diff(time_s[order])
    moving = (np.diff(vehicle[order]) == 0) & (step > 0)
    if moving.any():
        moving &= step > np.median(step[moving]) / 2
    twice = moving[1:] & moving[:-1]
    if twice.sum() < _FEWEST_STEPS:
        return 0.0
    pace = np.divide(step_s, step, out=np.zeros(len(step)), where=moving)
    before, after = pace[:-1][twice], pace[1:][twice]
    return float(np.mean(1 - 2 * np.minimum(before, after) / (before + after + 1e-12)))
