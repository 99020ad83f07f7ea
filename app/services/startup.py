"""Getting a process ready: the schema and the kernels."""

import importlib
import logging
import pkgutil
import traceback

from numba.core import event

import odograph
from app.db import schema
from app.db.engine import engine, transaction
from app.services import catching_up

log = logging.getLogger(__name__)


def migrate() -> None:
    """Bring the schema to this release's, and start rebuilding what an earlier one derived."""
    with transaction() as db:
        schema.upgrade(db)
        catching_up.take_up_waiting(db)
    engine().dispose()  # the server process that made the schema holds on to much memory


def warm_up(*, reverse: bool = False) -> None:
    """Compile or load every kernel, so that no request or step has to.

    Two processes that go through the stages from opposite ends share the compiling.
    """
    names = [module.name for module in pkgutil.iter_modules(odograph.__path__) if module.ispkg]
    for name in reversed(names) if reverse else names:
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
