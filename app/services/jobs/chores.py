"""Work that the clock starts, rather than a request."""

import logging
import time
from collections.abc import Callable, Mapping
from datetime import timedelta

from sqlalchemy import Connection

from app.db.engine import transaction, try_lock

Chore = Callable[[Connection], None]

log = logging.getLogger(__name__)
_due_s: dict[Chore, float] = {}


def run_due(intervals: Mapping[Chore, timedelta]) -> None:
    """Run each chore that this process has not run within its interval, unless another is at it."""
    for chore, interval in intervals.items():
        if _due_s.get(chore, 0) > time.monotonic():
            continue
        _due_s[chore] = time.monotonic() + interval.total_seconds()
        name = chore.__name__
        try:
            with transaction() as db:
                if try_lock(db, name):
                    chore(db)
        except Exception:
            log.exception("A chore failed", extra={"fields": {"chore": name}})
