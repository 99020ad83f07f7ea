"""Getting a process ready, and saying whether the whole service is."""

import importlib
import logging
import pkgutil
import traceback
from collections.abc import Callable

from numba.core import event
from sqlalchemy import select

import odograph
from app import queue
from app.db.engine import transaction
from app.db.schema import migrate
from app.services.errors import TRANSIENT

__all__ = ["health", "migrate", "warm_up"]

log = logging.getLogger(__name__)


def warm_up(*, reverse: bool = False, on_stage: Callable[[str], None] = lambda name: None) -> None:
    """Compile or load every kernel, so that no request or step has to.

    Two processes that go through the stages from opposite ends share the compiling.
    """
    names = [module.name for module in pkgutil.iter_modules(odograph.__path__) if module.ispkg]
    for name in reversed(names) if reverse else names:
        on_stage(name)
        if warm := getattr(importlib.import_module(f"odograph.{name}"), "warm_up", None):
            warm()
    event.register("numba:compiler_lock", _LateKernels())


class _LateKernels(event.Listener):
    """Tells of a kernel, or a signature of one, that a request or step has to wait for."""

    def on_start(self, _: event.Event) -> None:
        ours = [f for f in traceback.extract_stack() if f.filename.startswith(odograph.__path__[0])]
        for frame in ours[-1:]:
            log.warning("A kernel was not warmed up: %s:%s", frame.filename, frame.lineno)

    def on_end(self, _: event.Event) -> None:
        pass


def health() -> dict[str, bool]:
    try:
        with transaction() as db:
            database = db.scalar(select(1)) == 1
    except TRANSIENT:
        database = False
    return {"database": database, **queue.health()}
