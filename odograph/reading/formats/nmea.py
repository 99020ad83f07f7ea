"""NMEA 0183 logs. The RMC and GGA sentences of one instant make one row."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from odograph.arrays import Array, Bools, Floats, offsets_of
from odograph.errors import InputError
from odograph.reading.containers.member import Member
from odograph.reading.limits import MB
from odograph.reading.options import ReadOptions
from odograph.reading.tables.sheets import Batch, Sheet
from odograph.reading.values.cells import Cells, each_distinct, floats, parse_numbers
from odograph.reading.values.dates import day_and_offset
from odograph.units import DAY_S, HOUR_S

_SENTENCE = r"\$(?P<body>[A-Z]{2}(?:RMC|GGA),[^*$]*)(?:\*(?P<checksum>[0-9A-Fa-f]{2}))?"
_OTHER_MESSAGE = r"\$|^[!#@]|^\s*$"
_HHMMSS = r"^([01]\d|2[0-3])[0-5]\d[0-6]\d(\.\d+)?$"
_DDDMM = r"^\d{1,3}[0-5]\d(\.\d*)?$"
_FEWEST_FIELDS, _LAST_FIELD = 10, 12
_NAMES = ["time", "lat", "lon", "speed", "course", "satellites", "dead_reckoning", "valid"]

# A row for each sentence or instant: `row`, `line` and `fault`, then floats that are NaN where not
# given: `day_s` (Unix time of its midnight), `clock_s` (since then) and all `_NAMES` but the time.
Rows = dict[str, Array]


def has_sentences(text: str) -> bool:
    return bool(re.search(_SENTENCE, text))


def read_nmea(member: Member, options: ReadOptions) -> Iterator[Sheet]:
    batches = partial(_batches, member, _start_s(member, options))
    yield Sheet(member.source, "nmea", batches, _NAMES, speed_unit="knots", names_are_ours=True)


def _start_s(member: Member, options: ReadOptions) -> float:
    """A time near the start of the log: the first valid one with a date, or noon of `date`."""
    located = False
    for rows in _sentences(member, first_characters=1_000):
        located |= bool((rows["valid"] == 1).any())
        time_s = (rows["day_s"] + rows["clock_s"])[rows["valid"] == 1]
        if np.isfinite(time_s).any():
            return float(time_s[np.isfinite(time_s)][0])
    if not located:
        return 0.0  # every row is rejected, with its reason
    if options.date:
        return day_and_offset(options.date, None)[0] + DAY_S / 2
    detail = f"{member.source} has no valid RMC sentence to give the date. Pass `date`."
    raise InputError("date_needed", detail)


def _batches(member: Member, latest_s: float) -> Iterator[Batch]:
    for rows in _instants(member):
        rows["time"], latest_s = _times_s(rows, latest_s)
        cells = pa.table({name: pa.array(rows[name], from_pandas=True) for name in _NAMES})
        lines = partial(pa.array, rows["line"], pa.string())
        yield Batch(cells, rows["row"], lines, pa.array(rows["fault"], pa.string()))


def _times_s(rows: Rows, latest_s: float) -> tuple[Floats, float]:
    """Unix times, and the last valid one. A fix with no date is on the day nearest to the last."""
    time_s = rows["day_s"] + rows["clock_s"]
    timed = np.flatnonzero(np.isfinite(rows["clock_s"]))
    columns = (rows[name][timed].tolist() for name in ("day_s", "clock_s", "valid"))
    for at, day_s, clock_s, valid in zip(timed.tolist(), *columns, strict=True):
        if day_s != day_s:
            day_s = round((latest_s - clock_s) / DAY_S) * DAY_S
            time_s[at] = day_s + clock_s
        if valid:
            latest_s = day_s + clock_s
    return time_s, latest_s


def _instants(member: Member) -> Iterator[Rows]:
    """Runs of whole instants. The last of each block waits for the next, where it may go on."""
    held: Rows = {}
    for rows in _sentences(member, first_characters=2 * MB):
        if held:
            if len(held["row"]) > 1:
                yield {name: column[:-1] for name, column in held.items()}
            rows = {name: np.concatenate([held[name][-1:], rows[name]]) for name in rows}
        held = _merged(rows)
    if held:
        yield held


def _merged(rows: Rows) -> Rows:
    """Consecutive rows of one clock time as one. Later values win, but any doubt stays."""
    starts = np.flatnonzero(np.diff(rows["clock_s"], prepend=np.nan) != 0)
    merged = {name: rows[name][starts] for name in ("row", "line", "fault")}
    merged["valid"] = np.fmin.reduceat(rows["valid"], starts)
    merged["dead_reckoning"] = np.fmax.reduceat(rows["dead_reckoning"], starts)
    for name in rows.keys() - merged.keys():
        known_at = np.where(np.isnan(rows[name]), -1, np.arange(len(rows[name])))
        merged[name] = np.append(rows[name], np.nan)[np.maximum.reduceat(known_at, starts)]
    return merged


def _sentences(member: Member, first_characters: int) -> Iterator[Rows]:
    """The lines that are an RMC or GGA sentence, or no kind of message at all."""
    lines_before = 0
    for block in filter(None, member.blocks(first_characters, 2 * MB)):
        lines = pc.split_pattern(pa.array([block.removesuffix("\n")]), "\n").values
        found = pc.extract_regex(lines, _SENTENCE)
        kept = np.flatnonzero(np.asarray(found.is_valid()) | ~_matches(lines, _OTHER_MESSAGE))
        if len(kept):
            body, checksum = (part.fill_null("") for part in found.take(kept).flatten())
            fault = _faults(body, checksum)
            sound = np.equal(fault, np.array(None))
            rows = {name: np.where(sound, values, np.nan) for name, values in _values(body).items()}
            line = np.asarray(lines.take(kept))
            yield rows | {"row": lines_before + kept + 1, "line": line, "fault": fault}
        lines_before += len(lines)


def _faults(body: Cells, checksum: Cells) -> Array:
    faults = np.full(len(body), None)
    faults[np.asarray(pc.count_substring(body, ",")) + 1 < _FEWEST_FIELDS] = "malformed"
    offsets = offsets_of(np.asarray(pc.binary_length(body)))
    joined = b"".join([b"\0", *body.cast(pa.binary()).to_pylist()])
    running = np.bitwise_xor.accumulate(np.frombuffer(joined, np.uint8))[offsets]
    stated = each_distinct(checksum, lambda digits: int(digits, 16) if digits else -1)
    faults[(stated >= 0) & (stated != running[1:] ^ running[:-1])] = "bad_checksum"
    return faults


def _values(body: Cells) -> Rows:
    padded = pc.binary_join_element_wise(pc.utf8_trim_whitespace(body), "," * _LAST_FIELD, "")
    fields = pc.split_pattern(padded, ",", max_splits=_LAST_FIELD + 1)
    starts = np.asarray(fields.offsets)[:-1]
    is_rmc = _matches(body, "^..RMC")

    def field(rmc: int | None = None, gga: int | None = None) -> Cells:
        """The field with these numbers in the two sentences; null in one that has none."""
        number = np.where(is_rmc, rmc or 0, gga or 0)
        return fields.values.take(pa.array(starts + number, mask=number == 0))

    hhmmss = _number_like(field(1, 1), _HHMMSS)
    clock_s = hhmmss // 10_000 * HOUR_S + hhmmss // 100 % 100 * 60 + hhmmss % 100
    mode, quality = field(rmc=12), field(gga=6)
    estimated = _is_in(mode, "E")  # which newer receivers send with status V
    active = _is_in(field(rmc=2), "A") & ~_is_in(mode, "M", "S", "N")  # manual, simulated, none
    return {
        "day_s": each_distinct(field(rmc=9), _day_s),
        "clock_s": clock_s,
        "lat": _degrees(field(3, 2), field(4, 3)),
        "lon": _degrees(field(5, 4), field(6, 5)),
        "speed": parse_numbers(field(rmc=7)),
        "course": parse_numbers(field(rmc=8)),
        "satellites": parse_numbers(field(gga=7)),
        "dead_reckoning": estimated | _is_in(quality, "6"),
        "valid": np.where(is_rmc, estimated | active, ~_is_in(quality, "", "0", "7", "8")),
    }


def _day_s(ddmmyy: str | None) -> float:
    return day_and_offset(ddmmyy, "dmy")[0]


def _degrees(angle: Cells, side: Cells) -> Floats:
    degrees, minutes = np.divmod(_number_like(angle, _DDDMM), 100)
    sign = np.select([_is_in(side, "N", "E"), _is_in(side, "S", "W")], [1, -1], np.nan)
    return (degrees + minutes / 60) * sign


def _number_like(cells: Cells, pattern: str) -> Floats:
    return floats(pc.if_else(pc.match_substring_regex(cells, pattern), cells, None))


def _matches(cells: Cells, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(cells, pattern))


def _is_in(cells: Cells, *values: str) -> Bools:
    return np.asarray(pc.is_in(cells, pa.array(values)))
