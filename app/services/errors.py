"""What can go wrong besides bad input. All are `InputError`s: a stable code, and what to change."""

import errno
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import psycopg
import sqlalchemy.exc

from odograph.errors import InputError

Given = ParamSpec("Given")
Result = TypeVar("Result")

_DEADLOCKS_BORNE = 4
# The database is down, full or gave up on a deadlock: the same work may succeed later.
TRANSIENT = (
    psycopg.OperationalError,
    sqlalchemy.exc.OperationalError,
    sqlalchemy.exc.TimeoutError,
)


def disk_full(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)
    return isinstance(cause, psycopg.errors.DiskFull) or getattr(cause, "errno", 0) == errno.ENOSPC


def deadlock(error: BaseException) -> bool:
    return isinstance(getattr(error, "orig", error), psycopg.errors.DeadlockDetected)


def again_after_deadlock(call: Callable[Given, Result]) -> Callable[Given, Result]:
    """For a request that changes rows that steps lock too. PostgreSQL may undo either one."""

    @wraps(call)
    def repeated(*given: Given.args, **named: Given.kwargs) -> Result:
        for _ in range(_DEADLOCKS_BORNE):
            try:
                return call(*given, **named)
            except TRANSIENT as error:
                if not deadlock(error):
                    raise
        return call(*given, **named)

    return repeated


class Unauthorized(InputError):
    pass


class Forbidden(InputError):
    pass


class NotFound(InputError):
    pass


class Conflict(InputError):
    pass


class Gone(InputError):
    pass


class TooLarge(InputError):
    pass


class TooMany(InputError):
    pass


def not_found(what: str, name: object) -> NotFound:
    return NotFound(f"{what}_not_found", f"This fleet has no {what} '{name}'.")
