"""Find the arrays of records in a JSON document of any size, and parse it a run at a time.

Python's parser is fast, but needs a whole value. So a kernel finds where the outermost arrays
begin and end, and where they can be cut between two items.
"""

import json
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from odograph.arrays import Array, Ints
from odograph.errors import InputError
from odograph.jit import kernel
from odograph.reading import limits
from odograph.reading.containers.member import Member
from odograph.reading.formats.json_cells import Flat, decode, flatten

_BLOCK_CHARACTERS = 2 * limits.MB  # the first is an eighth of that
_QUOTE, _BACKSLASH, _COMMA, _OPEN_ARRAY, _CLOSE_ARRAY, _OPEN_OBJECT, _CLOSE_OBJECT = b'"\\,[]{}'
_DEEPEST = 0  # its place in the state of `_cuts`


@dataclass(frozen=True)
class Outline:
    outer: Flat  # the values that stand outside any array
    arrays: dict[int, str]  # the outermost arrays of records, the largest first: number and path


def outline_of(member: Member) -> Outline:
    skeleton = bytearray()  # the document, with the items of each outermost array as its number
    sizes: list[int] = []
    for text, mark in _pieces(member):
        if mark in (b"[", b""):
            skeleton += text + mark
            _require_record_size(len(skeleton), member)
            sizes.append(0)
            continue
        sizes[-1] += len(text) if b"{" in text or b"[" in text else 0
        if mark != b",":
            skeleton += b"%d%b" % (len(sizes) - 1, mark)
    document = _parse(skeleton.decode(), member)
    cells, lists = flatten(document if isinstance(document, dict) else {"": document})
    paths = {int(number): path for path, (number,) in lists.items() if sizes[int(number)]}
    return Outline(
        {name: value for name, value in cells.items() if value is not None},
        {number: paths[number] for number in sorted(paths, key=lambda number: -sizes[number])},
    )


def runs_of(member: Member, arrays: Container[int] | None = None) -> Iterator[tuple[int, bytes]]:
    """Runs of whole items of these outermost arrays, or of all, each with its array's number."""
    array = -1
    for text, mark in _pieces(member):
        if mark == b"[":
            array += 1
        elif mark and (arrays is None or array in arrays):
            yield array, text


def items_of(run: bytes, member: Member) -> list:
    return _parse(f"[{run.decode()}]", member)


def whole_document(member: Member) -> Any:
    document = bytearray()
    for text, mark in _pieces(member):
        document += text + mark
        _require_record_size(len(document), member)
    return _parse(document.decode(), member)


def _parse(text: str, member: Member) -> Any:
    try:
        return decode(text)
    except json.JSONDecodeError as error:
        near = " ".join(text[max(error.pos - 40, 0) : error.pos + 40].split())
        near = re.sub(r"\[\d+\]", "[...]", near)  # as arrays stand in an outline
        said = f"{error.msg}, near {near!r}"
        detail = f"{member.source} is not valid JSON ({said}). Correct it or export it again."
        raise InputError("bad_json", detail) from error


def _require_record_size(size: int, member: Member) -> None:
    if size > limits.MAX_JSON_RECORD_BYTES:
        excess = f"a record of over {limits.MAX_JSON_RECORD_BYTES // limits.MB} MB"
        raise limits.too_large(member.source, excess)


def _pieces(member: Member) -> Iterator[tuple[bytes, bytes]]:
    """The document as UTF-8, in pieces, each with the mark that follows it.

    Text outside arrays is followed by "[", or at the end by nothing. Whole items of an outermost
    array are followed by "," or by the bracket that closes it.
    """
    state, held, text = np.zeros(5, np.int64), bytearray(), member.open_text()
    block = text.read(_BLOCK_CHARACTERS // 8 + 1).lstrip("\ufeff").encode(errors="replace")
    while block:
        cuts, start = _cuts(np.frombuffer(block, np.uint8), state), 0
        if state[_DEEPEST] > limits.MAX_NESTING:
            raise limits.too_deep(member.source, "JSON", limits.MAX_NESTING)
        for at in cuts.tolist():
            yield bytes(held) + block[start:at], block[at : at + 1]
            held.clear()
            start = at + 1
        held += block[start:]
        _require_record_size(len(held), member)
        block = text.read(_BLOCK_CHARACTERS).encode(errors="replace")
    yield bytes(held), b""


@kernel
def _cuts(block: Array, state: Ints) -> Ints:
    """Where outermost arrays open and close, then the last comma between items of an open one.

    `state` starts as zeros, and is carried from each block to the next.
    """
    deepest, depth, array_depth, in_string, escaped = state
    cuts, count, comma = np.empty(block.size, np.int64), 0, -1
    for at in range(block.size):
        byte = block[at]
        if escaped:
            escaped = 0
        elif byte == _QUOTE:
            in_string = 1 - in_string
        elif in_string:
            escaped = int(byte == _BACKSLASH)
        elif byte in (_OPEN_ARRAY, _OPEN_OBJECT):
            depth += 1
            deepest = max(deepest, depth)
            if byte == _OPEN_ARRAY and not array_depth:
                array_depth, cuts[count] = depth, at
                count += 1
        elif byte in (_CLOSE_ARRAY, _CLOSE_OBJECT) and depth:
            if depth == array_depth:
                array_depth, comma, cuts[count] = 0, -1, at
                count += 1
            depth -= 1
        elif byte == _COMMA and array_depth and depth == array_depth:
            comma = at
    if comma >= 0:
        cuts[count] = comma
        count += 1
    state[0], state[1], state[2] = deepest, depth, array_depth
    state[3], state[4] = in_string, escaped
    return cuts[:count]
