"""One task, which runs steps until there are none, and the pulse that keeps it coming."""

import gc
import threading
import time

from celery import signals

from app import queue
from app.services import workflows
from app.services.jobs import chores, runner
from workers import live

TURN_S = 2.0  # a task hands over after this long, so that a worker can stop between steps


def work() -> None:
    chores.run_due(workflows.CHORES)
    until = time.monotonic() + TURN_S
    while runner.run_next(workflows.KINDS, expendable=True):
        if time.monotonic() > until:
            queue.wake()
            return


def _pulse_for_ever() -> None:
    while True:
        live.keep_running()
        queue.pulse()
        time.sleep(queue.PULSE_S)


def _start_pulse(**_: object) -> None:
    threading.Thread(target=_pulse_for_ever, name="pulse", daemon=True).start()


def main(processes: int) -> None:
    """The kernels must be warm, so that every forked child has them."""
    gc.freeze()  # so that collections neither go through the libraries nor copy their pages
    live.keep_running()
    app = queue.celery()
    app.task(name=queue.WORK)(work)
    signals.worker_ready.connect(_start_pulse)
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--concurrency={processes}", *alone])
