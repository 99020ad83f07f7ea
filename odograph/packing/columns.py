"""Pack columns without loss. Floats that were written or rounded in decimals pack best.

A group is its number of rows, then each column as a byte for its coding and the steps between its
values. A step of zero is followed by how many more there are. The bytes do not name the columns.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from odograph.arrays import Array, Floats, Ints, offsets_of, readonly
from odograph.jit import bare_helper, kernel
from odograph.packing.varints import MOST_BYTES, get, get_unsigned, put, put_unsigned
from odograph.ragged import Ragged

Layout = Mapping[str, str]  # each column's NumPy type, as in "f4", or "(5,)f4" with a second axis

# A column's coding is its number of decimal places, or one of these.
_MOST_PLACES, _BITS, _ALL_UNKNOWN = 9, 254, 255
_SCALES = readonly([10.0**places for places in range(_MOST_PLACES + 1)])
_UNKNOWN = -(2**53)  # stands for NaN among decimals
_SPARE_BITS = {8: 0, 4: 29, 2: 42}  # by size: the low bits that a float leaves empty in a double
_WHOLE = -1  # in their place, for a column that is not of floats


def pack(table: Ragged, layout: Layout) -> list[bytes]:
    """Equal groups give equal bytes, whatever else is in the table."""
    spare_bits = _spare_bits(tuple(layout.values()))
    cells = np.empty((len(spare_bits), table.rows), np.int64)
    for name, kind, rows in _columns(tuple(layout.items()), cells):
        if table[name].dtype != kind.base:
            raise TypeError(f"column {name} is of {table[name].dtype}, not {kind.base}")
        rows[:] = table[name].T
    data, ends = _write(cells, cells.view(np.float64), spare_bits, table.offsets)
    return [data[start:end].tobytes() for start, end in pairwise(ends.tolist())]


def unpack(blobs: Sequence[bytes], layout: Layout) -> Ragged:
    """The inverse of `pack`, with the same layout."""
    data = np.frombuffer(b"".join(blobs), np.uint8)
    starts = readonly(offsets_of([len(blob) for blob in blobs]))
    cells, offsets = _read(data, starts, _spare_bits(tuple(layout.values())))
    found = _columns(tuple(layout.items()), cells)
    return Ragged(offsets, {name: rows.T.astype(kind.base, "C") for name, kind, rows in found})


@cache
def _spare_bits(kinds: tuple[str, ...]) -> Ints:
    """For each row of cells. A column with a second axis has several."""
    types = [np.dtype(kind) for kind in kinds]
    bits = [_SPARE_BITS[t.base.itemsize] if t.base.kind == "f" else _WHOLE for t in types]
    return readonly(np.repeat(bits, [max(t.shape, default=1) for t in types]), np.int64)


def _columns(layout: tuple[tuple[str, str], ...], cells: Ints) -> list[tuple[str, np.dtype, Array]]:
    """Each column's name and type, and a view of its cells: as doubles, if it is of floats."""
    found, first = [], 0
    for name, spelled in layout:
        kind = np.dtype(spelled)
        rows = cells[first : first + kind.shape[0]] if kind.shape else cells[first]
        found.append((name, kind, rows.view(np.float64) if kind.base.kind == "f" else rows))
        first += max(kind.shape, default=1)
    return found


@bare_helper
def _is_exact(value: float, scale: float, single: bool) -> bool:
    whole = np.rint(value * scale)
    back = np.float64(np.float32(whole / scale)) if single else whole / scale
    return bool(back == value and abs(whole) < -_UNKNOWN)


@bare_helper
def _coding(values: Floats, single: bool) -> int:
    """The fewest decimal places in which every value is exact, if there are any."""
    for places in range(_MOST_PLACES + 1):
        known, exact = False, True
        for value in values:
            if not np.isnan(value):
                known, exact = True, _is_exact(value, _SCALES[places], single)
                if not exact:
                    break
        if exact:
            return places if known else _ALL_UNKNOWN
    return _BITS


@kernel
def _write(cells: Ints, floats: Floats, spare_bits: Ints, offsets: Ints) -> tuple[Array, Ints]:
    """`floats` is a view of `cells`. Pages of the room that the bytes leave empty cost nothing."""
    groups = offsets.size - 1
    data = np.empty(MOST_BYTES * (cells.size + groups * (1 + len(cells))), np.uint8)
    ends, at = np.zeros(groups + 1, np.int64), 0
    for group in range(groups):
        first, stop = offsets[group], offsets[group + 1]
        at = put_unsigned(data, at, stop - first)
        for k in range(len(cells)):
            spare = spare_bits[k]
            coding = _BITS if spare == _WHOLE else _coding(floats[k, first:stop], spare > 0)
            data[at] = coding
            at += 1
            if coding == _ALL_UNKNOWN:
                continue
            last, repeats = 0, 0
            for row in range(first, stop):
                if coding == _BITS:
                    number = cells[k, row] >> max(spare, 0)
                elif np.isnan(floats[k, row]):
                    number = _UNKNOWN
                else:
                    number = np.int64(np.rint(floats[k, row] * _SCALES[coding]))
                if number == last:
                    repeats += 1
                    continue
                at = put(data, _put_repeats(data, at, repeats), number - last)
                last, repeats = number, 0
            at = _put_repeats(data, at, repeats)
        ends[group + 1] = at
    return data, ends


@bare_helper
def _put_repeats(data: Array, at: int, repeats: int) -> int:
    return put_unsigned(data, put(data, at, 0), repeats - 1) if repeats else at


@kernel
def _read(data: Array, starts: Ints, spare_bits: Ints) -> tuple[Ints, Ints]:
    offsets = np.zeros(starts.size, np.int64)
    for group in range(starts.size - 1):
        offsets[group + 1] = offsets[group] + get_unsigned(data, starts[group])[0]
    cells = np.empty((spare_bits.size, offsets[-1]), np.int64)
    floats = cells.view(np.float64)
    for group in range(starts.size - 1):
        first, stop = offsets[group], offsets[group + 1]
        at = get_unsigned(data, starts[group])[1]
        for k in range(spare_bits.size):
            coding = data[at]
            at += 1
            if coding == _ALL_UNKNOWN:
                floats[k, first:stop] = np.nan
                continue
            number, row = 0, first
            while row < stop:
                step, at = get(data, at)
                number, more = number + step, 0
                if step == 0:
                    more, at = get_unsigned(data, at)
                for same in range(row, min(row + more + 1, stop)):
                    if coding == _BITS:
                        cells[k, same] = number << max(spare_bits[k], 0)
                    else:
                        floats[k, same] = np.nan if number == _UNKNOWN else number / _SCALES[coding]
                row += more + 1
    return cells, offsets
