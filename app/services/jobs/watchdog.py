"""Stop a step whose job was cancelled, wherever the step is.

A compiled kernel cannot be interrupted, so the whole process ends. Its step's transaction is undone
as if it had been killed, and the worker's pool starts another process.
"""

import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import exists, func, select

from app.db.engine import transaction
from app.db.tables.jobs import steps
from app.services.errors import TRANSIENT

LOOK_EVERY_S = 1.0

log = logging.getLogger(__name__)


@contextmanager
def watching(step_id: int, backend_pid: int) -> Iterator[None]:
    """End this process if the step stops being due while the block runs."""
    over = threading.Event()
    with tempfile.TemporaryDirectory(prefix="odograph-step-") as scratch:

        def watch() -> None:
            while not over.wait(LOOK_EVERY_S):
                with suppress(*TRANSIENT):
                    _stop_if_withdrawn(step_id, backend_pid, scratch, over)

        # The step's temporary files hold positions, and must go with the process.
        usual, tempfile.tempdir = tempfile.tempdir, scratch
        watcher = threading.Thread(target=watch, name="watchdog", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            over.set()
            watcher.join()
            tempfile.tempdir = usual


def _stop_if_withdrawn(step_id: int, backend_pid: int, scratch: str, over: threading.Event) -> None:
    with transaction() as db:
        due = db.scalar(select(exists().where(steps.c.id == step_id, steps.c.due_at.is_not(None))))
        if due or over.is_set():
            return
        log.info("A withdrawn step is stopped", extra={"fields": {"step_id": step_id}})
        # A query under way would otherwise keep its locks until it ended.
        db.execute(select(func.pg_terminate_backend(backend_pid)))
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)
