"""Child servers that end when we do."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from odograph.errors import InputError

START_S = 300.0  # long enough for PostgreSQL to recover from a crash
POLL_S = 0.02
LOG_LINES_SHOWN = 10


@contextmanager
def tethered(
    command: Sequence[object], stop_signal: int, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command under `tether.py`: it gets the signal when the block or this process ends."""
    tether = [sys.executable, "-I", "-S", Path(__file__).with_name("tether.py"), int(stop_signal)]
    arguments = [str(argument) for argument in (*tether, *command)]
    with subprocess.Popen(
        arguments, stdin=subprocess.PIPE, start_new_session=True, **options
    ) as process:
        yield process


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
