"""Run a command until our input closes, then signal it: `tether.py SIGNAL COMMAND...`.

The input closes however the parent ends, so no server is orphaned. A command that dies by itself is
started again, unless it never got going.
"""

import contextlib
import os
import select
import signal
import subprocess
import sys
import time

GETTING_GOING_S = 2.0
GRACE_S = 20.0
POLL_S = 0.2
RESTART_AFTER_S = 0.3


def main(stop_signal: int, command: list[str]) -> int:
    first_start = time.monotonic()
    while True:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
        released = False
        while not released and child.poll() is None:
            released = bool(select.select([sys.stdin], [], [], POLL_S)[0])
        if released:
            child.send_signal(stop_signal)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(GRACE_S)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        if released or time.monotonic() - first_start < GETTING_GOING_S:
            return child.wait()
        time.sleep(RESTART_AFTER_S)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
