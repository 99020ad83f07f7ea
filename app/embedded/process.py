"""Child servers that end when we do."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from app.embedded import tether
from odograph.errors import InputError

START_S = 300.0  # long enough for PostgreSQL to recover from a crash
POLL_S = 0.02
LOG_LINES_SHOWN = 10


@contextmanager
def tethered(
    command: Sequence[object], stop_signal: int, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command under `tether.py`: it gets the signal when the block or this process ends."""
    prefix = [sys.executable, "-I", "-S", tether.__file__, int(stop_signal)]
    arguments = [str(argument) for argument in (*prefix, *command)]
    with subprocess.Popen(
        arguments, stdin=subprocess.PIPE, start_new_session=True, **options
    ) as process:
        yield process


@contextmanager
def forked(run: Callable[[], None], stop_signal: int, log: Path) -> Iterator[Callable[[], bool]]:
    """The same for a function, in a copy of this process, which shares all that is loaded by now.

    Gives a test of whether it has ended for good. No connection may be open: the copy closes all.
    """
    released, holding = os.pipe()
    output = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
    if not (pid := os.fork()):
        os.setsid()
        for standard, given in enumerate((released, output, output)):
            os.dup2(given, standard)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        tether.exit_after(lambda: tether.main(stop_signal, run))
    os.close(released)
    os.close(output)
    try:
        yield lambda: tether.has_ended(pid)
    finally:
        os.close(holding)
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)


@contextmanager
def server(
    command: Sequence[object], stop_signal: int, log: Path, ready: Callable[[], bool]
) -> Iterator[None]:
    """Run a server for the length of the block, which begins once it is ready."""
    with (
        log.open("ab") as output,
        tethered(command, stop_signal, stdout=output, stderr=output, cwd="/") as process,
    ):
        deadline = time.monotonic() + START_S
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                tail = "\n".join(log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:])
                raise InputError("start_failed", f"{log.stem} did not start. {log} ends:\n{tail}")
            time.sleep(POLL_S)
        yield
