"""NMEA 0183 logs. The RMC and GGA sentences of one instant make one row."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from operator import xor

from odograph.errors import InputError
from odograph.reading.containers.archives import Member
from odograph.reading.options import ReadOptions
from odograph.reading.tables.sheets import Record, Sheet, batches_of
from odograph.reading.values.dates import day_and_offset

SENTENCE = re.compile(r"\$([A-Z]{2}(?:RMC|GGA),[^*$]*)(?:\*([0-9A-Fa-f]{2}))?")
_CLOCK = re.compile(r"([01]\d|2[0-3])([0-5]\d)([0-6]\d(?:\.\d+)?)")
_ANGLE = re.compile(r"(\d{1,3})([0-5]\d(?:\.\d*)?)")
_NAMES = ["time", "lat", "lon", "speed", "course", "satellites", "dead_reckoning", "valid"]


def read_nmea(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    dated = (r for r in _sentences(member) if r.cells.get("date") and r.cells["valid"] == "1")
    first = next(dated, None)
    if first:
        start_s = float(first.cells["date"] or 0) + float(first.cells["clock"] or 0)
    elif options.date:
        start_s = day_and_offset(options.date, None)[0] + 43_200
    else:
        detail = f"{member.source} has no valid RMC sentence to give the date. Pass `date`."
        raise InputError("date_needed", detail)
    sheet = Sheet(member.source, "nmea", lambda: batches_of(_fixes(member, start_s), member.source))
    sheet.names, sheet.speed_unit = _NAMES, "knots"
    yield sheet


def _fixes(member: Member, latest_s: float) -> Iterator[Record]:
    for _, group in groupby(_sentences(member), lambda r: r.cells.get("clock") or r.row):
        first, *others = group
        cells = dict(first.cells)
        for other in others:
            doubts = {k: v for k, v in (("valid", "0"), ("dead_reckoning", "1")) if cells[k] == v}
            cells |= {name: cell for name, cell in other.cells.items() if cell} | doubts
        if clock := cells.get("clock"):
            # Without a date of its own, a fix lies on the day that puts it nearest the last.
            nearest_day_s = round((latest_s - float(clock)) / 86_400) * 86_400
            time_s = float(cells.get("date") or nearest_day_s) + float(clock)
            latest_s = time_s if cells["valid"] == "1" else latest_s
            cells["time"] = repr(time_s)
        yield first._replace(cells=cells)


def _sentences(member: Member) -> Iterator[Record]:
    for number, line in member.lines():
        found = SENTENCE.search(line)
        if not found:
            if "$" not in line and not line.startswith(("!", "#", "@")):
                yield Record(number, {}, line, "malformed")
        elif found[2] and reduce(xor, found[1].encode(errors="replace")) != int(found[2], 16):
            yield Record(number, {}, line, "bad_checksum")
        elif len(fields := found[1].strip().split(",")) < 10:
            yield Record(number, {}, line, "malformed")
        else:
            yield Record(number, _cells([*fields, "", "", ""]), line)


def _cells(fields: list[str]) -> dict[str, str | None]:
    cells: dict[str, str | None] = {}
    if clock := _CLOCK.fullmatch(fields[1]):
        cells["clock"] = repr(int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3]))
    if fields[0].endswith("RMC"):
        position, date, mode = fields[3:7], fields[9], fields[12]
        reckoned = mode == "E"  # which newer receivers send with status V
        valid = reckoned or (fields[2] == "A" and mode not in ("M", "S", "N"))
        day_s = day_and_offset(f"{date[:2]}.{date[2:4]}.{date[4:]}", "dmy")[0]
        cells |= {"speed": fields[7], "course": fields[8]}
        cells["date"] = repr(day_s) if clock and day_s == day_s else None
    else:
        position, reckoned = fields[2:6], fields[6] == "6"
        valid = fields[6] not in ("", "0", "7", "8")
        cells["satellites"] = fields[7]
    cells |= {"lat": _degrees(*position[:2]), "lon": _degrees(*position[2:])}
    return cells | {"valid": str(int(valid)), "dead_reckoning": str(int(reckoned))}


def _degrees(angle: str, side: str) -> str | None:
    found = _ANGLE.fullmatch(angle)
    if not found or side not in ("N", "S", "E", "W"):
        return None
    return repr((int(found[1]) + float(found[2]) / 60) * (-1 if side in "SW" else 1))
