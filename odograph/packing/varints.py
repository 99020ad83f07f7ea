"""Signed whole numbers in seven bits a byte, so that those near zero take one byte."""

from typing import Any

import numpy as np

from odograph.arrays import Array
from odograph.jit import bare_helper

MOST_BYTES = 10
_whole: Any = np.int64


@bare_helper
def put_unsigned(data: Array, at: int, number: int) -> int:
    """Write the number's 64 bits at a position, and give the next position."""
    bits = np.uint64(number)
    while bits >= np.uint64(128):
        data[at] = (bits & np.uint64(127)) | np.uint64(128)
        bits >>= np.uint64(7)
        at += 1
    data[at] = bits
    return at + 1


@bare_helper
def get_unsigned(data: Array, at: int) -> tuple[int, int]:
    """The number at a position, and the next position."""
    number, shift = 0, 0
    while data[at] >= 128:
        number |= (_whole(data[at]) & 127) << shift
        shift += 7
        at += 1
    return number | _whole(data[at]) << shift, at + 1


@bare_helper
def put(data: Array, at: int, number: int) -> int:
    """The sign goes into the lowest bit."""
    return put_unsigned(data, at, (number << 1) ^ (number >> 63))


@bare_helper
def get(data: Array, at: int) -> tuple[int, int]:
    number, at = get_unsigned(data, at)
    return ((number >> 1) & 0x7FFF_FFFF_FFFF_FFFF) ^ -(number & 1), at
