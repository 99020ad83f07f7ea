"""Run a command until our input closes, then signal it: `tether.py SIGNAL COMMAND...`.

The input closes however the parent ends, so no server is orphaned. A command that dies by itself is
started again, unless it never got going.
"""

import contextlib
import os
import select
import signal
import sys
import time
import traceback
from collections.abc import Callable
from typing import NoReturn

GETTING_GOING_S = 2.0
GRACE_S = 20.0
POLL_S = 0.2
RESTART_AFTER_S = 0.3


def main(stop_signal: int, run: Callable[[], object]) -> None:
    """`run` is called in a child, in a session of its own."""
    first_start = time.monotonic()
    while True:
        if not (child := os.fork()):
            os.setsid()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            exit_after(run)
        released, ended = False, False
        while not (released or (ended := has_ended(child))):
            released = bool(select.select([0], [], [], POLL_S)[0])
        if released:
            os.kill(child, stop_signal)
            deadline = time.monotonic() + GRACE_S
            while not (ended := has_ended(child)) and time.monotonic() < deadline:
                time.sleep(POLL_S / 10)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child, signal.SIGKILL)
        if not ended:
            os.waitpid(child, 0)
        if released or time.monotonic() - first_start < GETTING_GOING_S:
            return
        time.sleep(RESTART_AFTER_S)


def exit_after(run: Callable[[], object]) -> NoReturn:
    """For a forked process, which must never return into its parent's callers."""
    try:
        run()
    except Exception:
        traceback.print_exc()
        os._exit(1)
    finally:
        os._exit(0)


def has_ended(child: int) -> bool:
    return os.waitpid(child, os.WNOHANG)[0] == child


if __name__ == "__main__":
    main(int(sys.argv[1]), lambda: os.execvp(sys.argv[2], sys.argv[2:]))
