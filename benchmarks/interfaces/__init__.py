"""Each way into odograph, measured feature by feature. See `bench_interfaces`."""

import traceback
from contextlib import contextmanager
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


failed = []  # the names of the calls that could not be timed


@contextmanager
def attempt(name):
    """A failure is printed and counted, and does not cost the other calls their figures."""
    try:
        yield
    except Exception:
        failed.append(name)
        print(f"{name} failed.", traceback.format_exc(limit=-3), flush=True)
