"""Let Arrow parse runs of JSON records that are laid out like earlier ones."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from odograph.arrays import Array
from odograph.jit import kernel
from odograph.reading.formats.json_cells import Flat
from odograph.reading.values.cells import Cells

LEAST_BYTES = 32_768  # of a run that is worth it
_MOST_KEYS = 200
_MOST_MISSES = 4  # in a row, after which a source is taken to be irregular
_MARK = "\0"
_QUOTE, _BACKSLASH, _MINUS, _ZERO, _NINE, _PLUS, _POINT, _SMALL_E, _LARGE_E = b'"\\-09+.eE'
_OPEN, _CLOSE, _COMMA, _NEWLINE, _SPACE = b"{},\n "

Fixes = Callable[[Any], Iterator[tuple[Flat, str | None]]]


class _UnlikeError(ValueError):
    pass


class Alike:
    """Learns the keys of records that were read one by one, and then reads such records at once.

    Which value becomes which cell is left to the same function, which is shown one model record.
    """

    def __init__(self) -> None:
        self._shape: dict[str, Any] = {}  # a record with every key seen
        self._misses = 0

    def learn(self, items: Iterable[Any]) -> None:
        if self._misses < _MOST_MISSES:
            try:
                for item in items:
                    self._shape = _joined(self._shape, item)
            except (_UnlikeError, RecursionError):
                self._shape, self._misses = {}, self._misses + 1

    def cells(self, run: bytes, fixes_of: Fixes) -> pa.Table | None:
        """A row for each record of a run. None unless each is one fix of known keys."""
        if not self._shape or self._misses >= _MOST_MISSES or len(run) < LEAST_BYTES:
            return None
        self._misses += 1
        with suppress(pa.ArrowException, ValueError, RecursionError):
            columns: dict[str, Cells] = {}
            records = _parse(run, _type_of(self._shape))
            ((cells, fault),) = fixes_of(_model(records, columns))
            filled = np.any([np.asarray(values.is_valid()) for values in columns.values()], axis=0)
            if fault or not filled.all():
                return None
            table = pa.table({n: _column(text, columns, len(records)) for n, text in cells.items()})
            self._misses = 0
            return table
        return None


def _joined(shape: Any, value: Any) -> Any:
    """The shape, with any keys that the value adds. An array may hold only single values."""
    if value is None or shape is None:
        shape = shape if value is None else {} if isinstance(value, dict) else value
    if value is not None and type(shape) is not type(value):
        raise _UnlikeError
    if isinstance(value, list) and not all(isinstance(part, str) for part in value):
        raise _UnlikeError
    if isinstance(value, dict):
        for key, inner in value.items():
            if not (type(inner) is str is type(shape.get(key))):
                shape[key] = _joined(shape.get(key), inner)
        if len(shape) > _MOST_KEYS:
            raise _UnlikeError
    return shape


def _type_of(shape: Any) -> pa.DataType:
    if isinstance(shape, dict):
        return pa.struct([(key, _type_of(inner)) for key, inner in shape.items()])
    if isinstance(shape, list):
        return pa.list_(pa.string())
    return pa.bool_() if isinstance(shape, bool) else pa.string()


def _parse(run: bytes, kind: pa.StructType) -> pa.StructArray:
    text = _for_arrow(np.frombuffer(run, np.uint8))
    table = arrow_json.read_json(
        pa.BufferReader(pa.py_buffer(text)),
        arrow_json.ReadOptions(use_threads=False, block_size=len(text) + 1),
        arrow_json.ParseOptions(pa.schema(kind), unexpected_field_behavior="error"),
    )
    table.validate(full=True)
    return table.to_struct_array().combine_chunks()


def _model(values: Cells, columns: dict[str, Cells], key: str = "") -> Any:
    """One record that stands for all. Each value is a mark, the key of its cells in `columns`."""
    if pa.types.is_struct(values.type):
        fields = zip(values.type, values.flatten(), strict=True)
        return {field.name: _model(inner, columns, field.name) for field, inner in fields}
    if pa.types.is_list(values.type):
        (length,) = pc.unique(pc.list_value_length(values).drop_null()).to_pylist() or [0]
        if length > _MOST_KEYS:
            raise _UnlikeError
        return [_model(pc.list_element(values, i), columns) for i in range(length)]
    if key == "type" and {"Feature", "Point"} & set(kinds := pc.unique(values).to_pylist()):
        (kind,) = kinds  # it decides how GeoJSON is read
        return kind
    mark = f"{_MARK}{len(columns)}"
    columns[mark] = pc.if_else(values, "True", "False") if values.type == pa.bool_() else values
    return mark


def _column(text: str | None, columns: dict[str, Cells], rows: int) -> Cells:
    if text in columns:
        return columns[text]
    if text and _MARK in text:  # made of several values
        raise _UnlikeError
    return pa.repeat(pa.scalar(text, pa.string()), rows)


@kernel
def _for_arrow(text: Array) -> Array:
    """A record on each line, with numbers in quotes so that an id keeps all its digits."""
    lines, count, depth = np.empty(3 * text.size, np.uint8), 0, 0
    in_string = escaped = in_number = False
    for byte in text:
        if in_string:
            in_string = escaped or byte != _QUOTE
            escaped = not escaped and byte == _BACKSLASH
        else:
            numeric = _ZERO <= byte <= _NINE or byte == _MINUS
            numeric = numeric or (in_number and byte in (_POINT, _SMALL_E, _LARGE_E, _PLUS))
            if numeric != in_number:
                lines[count] = _QUOTE
                count += 1
            in_number, in_string = numeric, byte == _QUOTE
            depth += (byte == _OPEN) - (byte == _CLOSE)
            if byte == _NEWLINE or (byte == _COMMA and not depth):
                lines[count] = _SPACE if depth else _NEWLINE
                count += 1
                continue
        lines[count] = byte
        count += 1
    return lines[:count]


def warm_up() -> None:
    _for_arrow(np.frombuffer(b"{}", np.uint8))
