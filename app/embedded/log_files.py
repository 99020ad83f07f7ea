"""Keep the log files of a data folder small."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MOST_BYTES = 16 * 2**20
LOOK_EVERY_S = 60.0


def rotate(folder: Path) -> None:
    """A large log is copied to NAME.log.1 and emptied in place, since its writers keep it open."""
    for log in folder.glob("*.log"):
        if log.stat().st_size > MOST_BYTES:
            shutil.copyfile(log, log.with_suffix(".log.1"))
            os.truncate(log, 0)


@contextmanager
def rotating(folder: Path) -> Iterator[None]:
    over = threading.Event()

    def watch() -> None:
        while not over.wait(LOOK_EVERY_S):
            with suppress(OSError):  # a full disk, which the next look may find mended
                rotate(folder)

    threading.Thread(target=watch, name="logs", daemon=True).start()
    try:
        yield
    finally:
        over.set()
