"""Each way into odograph, measured feature by feature. See `bench_interfaces`."""

from pathlib import Path
from typing import NamedTuple


class Size(NamedTuple):
    name: str
    file: Path  # a CSV of fixes
    days: int  # 0 for a single trip


class Cost(NamedTuple):
    seconds: float
    peak_mb: float
    first_s: float | None = None  # of the first call, where `seconds` is of later ones
    is_page: bool = False  # of a list
    result_mb: float | None = None  # of a library call: the part of its peak that it returns
    user_s: float | None = None  # of a library call: CPU time outside the operating system
