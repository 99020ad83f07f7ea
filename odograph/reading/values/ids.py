"""The user's own names for vehicles, drivers and trips, and their words for vehicle types."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from odograph.reading.values.cells import Cells, as_text
from odograph.reading.values.unit_names import plain

_NULL_IDS = {"", "NULL", "null", "NaN", "nan", "N/A", "n/a", "#N/A", "\\N", "0" * 16}
_NO_DRIVER = re.compile(
    r"(no|unknown|unassigned|unidentified|undefined|without)(driver|key|ibutton)(id|assigned)?"
    r"|(driver)?(unknown|unassigned|unidentified|undefined|not(assigned|identified|set|available))"
    r"|none|nobody|null|0{4,}|0x0+|f{12,}|keinfahrer|unbekannt|nichtzugewiesen|inconnu"
    r"|(aucun|sans)conducteur|sinconductor|desconocido|semmotorista|desconhecido|sconosciuto"
    r"|onbekend|geenbestuurder|нетводителя"
)
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_VEHICLE_TYPES = {
    **dict.fromkeys(("car", "taxi", "suv", "passenger", "passengercar", "pkw"), "car"),
    **dict.fromkeys(("van", "lcv", "lightcommercial", "pickup", "transporter"), "van"),
    **dict.fromkeys(("truck", "lorry", "hgv", "semi", "lkw", "camion"), "truck"),
    **dict.fromkeys(("bus", "coach", "minibus"), "bus"),
    **dict.fromkeys(("motorcycle", "motorbike", "moped", "motorrad"), "motorcycle"),
}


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


def vehicle_type_named(text: str | None) -> str | None:
    return _VEHICLE_TYPES.get(plain(text or ""))
