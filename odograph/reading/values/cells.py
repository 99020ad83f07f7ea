"""Columns of cells, text or typed, as text, numbers and flags."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import Array, Floats
from odograph.reading.values.unit_names import plain

Cells = Any  # a pyarrow Array or ChunkedArray

_NUMBER = r"^(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?) ?(?P<unit>[\pL°%][^\d]*2?)?$"
_EMPTY, _NULL = pa.scalar(""), pa.scalar(None, pa.string())  # converting them is slow
_TRUE = "1 true t yes y on a valid running idle wahr ja ein an vrai oui verdadero si sim истина да"
_FALSE = "0 false f no n off v invalid nofix none falsch nein aus faux non falso nao ложь нет"
_NOT_BY_GPS = " network cell gsm lbs wifi"
_FLAGS = dict.fromkeys(_TRUE.split(), 1.0) | dict.fromkeys((_FALSE + _NOT_BY_GPS).split(), 0.0)


def is_number(cells: Cells) -> bool:
    kind = cells.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_text(cells: Cells) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)


def is_blank(lines: Cells) -> Cells:
    """Which lines hold nothing but separators and padding."""
    return pc.match_substring_regex(lines, r'^[\s,;|"\x00\x1a]*$')


def mostly(cells: Cells, pattern: str, share: float = 0.5) -> bool:
    """Whether at least this share of the cells that are not blank match."""
    return (pc.mean(pc.match_substring_regex(as_text(cells), pattern)).as_py() or 0) >= share


def as_text(cells: Cells) -> Cells:
    """Cells of any type as trimmed text, null where blank."""
    if pa.types.is_floating(cells.type):
        with suppress(pa.ArrowInvalid):  # ids that a missing value has turned into floats
            cells = cells.cast(pa.int64())
    try:
        text = cells.cast(pa.string())
    except pa.ArrowException:
        text = text_array([_spelled(value) for value in cells.to_pylist()])
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.equal(text, _EMPTY), _NULL, text)


def _spelled(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.hex()
    return None if value is None else str(value)


def text_array(texts: list[str | None]) -> pa.Array:
    """Python's text as Arrow's, which cannot hold the half characters that JSON can."""
    try:
        return pa.array(texts, pa.string())
    except UnicodeEncodeError:
        return pa.array([text and text.encode(errors="replace") for text in texts], pa.string())


def floats(cells: Cells) -> Floats:
    """Cells that Arrow can cast, with NaN for null."""
    return np.asarray(cells.cast(pa.float64(), safe=False))


def each_distinct(cells: Cells, convert: Callable[[Any], Any]) -> Array:
    """`convert` of every cell (None for null), called once for each distinct value."""
    distinct = pc.unique(cells)
    converted = np.array([convert(value) for value in distinct.to_pylist()], np.float64)
    return converted[np.asarray(pc.index_in(cells, distinct, skip_nulls=False))]


def parse_numbers(cells: Cells, decimal_mark: str | None = None) -> Floats:
    """Numbers, with NaN for what is not one. A unit after the number is ignored.

    Without `decimal_mark`, a point and a comma both are one, and thousands cannot be grouped.
    """
    return numbers_and_units(cells, decimal_mark)[0]


def numbers_and_units(cells: Cells, decimal_mark: str | None = None) -> tuple[Floats, Cells | None]:
    """As `parse_numbers`, with the unit that each cell names, if any may."""
    if is_number(cells):
        return floats(cells), None
    text = as_text(cells)
    if decimal_mark:
        group = "[ '’\u00a0\u202f" + ("," if decimal_mark == "." else ".") + "]"
        grouped = pc.match_substring_regex(text, rf"^-?[1-9]\d?\d?({group}\d\d\d)+(\D|$)")
        text = pc.if_else(grouped, pc.replace_substring_regex(text, group, ""), text)
    text = pc.replace_substring(text, ",", ".")
    with suppress(pa.ArrowInvalid):
        return floats(text), None
    text = pc.utf8_normalize(text, "NFKC")
    text = pc.replace_substring_regex(text, r"^'?[−–-] ?", "-")
    text = pc.replace_substring_regex(text, r"^\(([\d.]+)\)$|^([\d.]+)-$", r"-\1\2")
    parts = pc.extract_regex(text, _NUMBER)
    return floats(pc.struct_field(parts, "number")), pc.struct_field(parts, "unit")


def parse_flags(cells: Cells) -> Floats:
    """1 for true, on, yes or a positive number; 0 for their opposites; else NaN."""

    def flag(text: str | None) -> float:
        with suppress(ValueError):
            number = float(text or "nan")
            return np.sign(number) if number >= 0 else np.nan
        return _FLAGS.get(plain(text or ""), np.nan)

    return each_distinct(as_text(cells), flag)
