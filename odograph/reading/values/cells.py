"""Columns of cells, text or typed, as text, numbers, flags and ids."""

import re
import unicodedata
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
_NULL_IDS = {"", "NULL", "null", "NaN", "nan", "N/A", "n/a", "#N/A", "\\N", "0" * 16}
_NO_DRIVER = re.compile(
    r"(no|unknown|unassigned|unidentified|undefined|without)(driver|key|ibutton)(id|assigned)?"
    r"|(driver)?(unknown|unassigned|unidentified|undefined|not(assigned|identified|set|available))"
    r"|none|nobody|null|0{4,}|0x0+|f{12,}|keinfahrer|unbekannt|nichtzugewiesen|inconnu"
    r"|(aucun|sans)conducteur|sinconductor|desconocido|semmotorista|desconhecido|sconosciuto"
    r"|onbekend|geenbestuurder|нетводителя"
)
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_TRUE = "1 true t yes y on a valid running idle wahr ja ein an vrai oui verdadero si sim истина да"
_FALSE = "0 false f no n off v invalid nofix none falsch nein aus faux non falso nao ложь нет"
_FLAGS = dict.fromkeys(_TRUE.split(), 1.0) | dict.fromkeys(_FALSE.split(), 0.0)


def is_number(cells: Cells) -> bool:
    kind = cells.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_blank(lines: Cells) -> Cells:
    """Which lines hold nothing but separators and padding."""
    return pc.match_substring_regex(lines, r'^[\s,;|"\x00\x1a]*$')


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
    return pc.if_else(pc.equal(text, ""), None, text)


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


def clean_id(text: str | None) -> str | None:
    """An id without padding or control characters, its accents in one form. None if blank."""
    text = text or ""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _CONTROL.sub("", text)).replace("\xa0", " ")
    text = text.strip()
    return None if text in _NULL_IDS else text


def clean_driver(text: str | None, header: str = "") -> str | None:
    """As `clean_id`, and None for what trackers write when nobody is logged in.

    A short 0 can be a person's number, so it means nobody only under a `header` that names a key.
    """
    text = clean_id(text)
    if not text or not text.strip("-–—_?.*/ ") or _NO_DRIVER.fullmatch(plain(text)):
        return None
    return None if not text.strip("0") and re.search("(?i)button|unique|avl|rfid", header) else text


def parse_ids(cells: Cells, clean: Callable[[Any], str | None] = clean_id) -> tuple[Cells, list]:
    """Cells as cleaned text, and the distinct values among them."""
    text = cells if cells.type == pa.string() else as_text(cells)
    distinct = pc.unique(text)
    given = distinct.to_pylist()
    cleaned = [clean(value) for value in given]
    if cleaned != given:
        text = pa.array(cleaned, pa.string()).take(pc.index_in(text, distinct, skip_nulls=False))
    return text, cleaned
