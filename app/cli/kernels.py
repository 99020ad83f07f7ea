"""Getting the kernels ready, and saying why a command waits when it is compiling them."""

import multiprocessing
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event


class _Announcer(event.Listener):
    """numba tells of compiling only, so loading a kernel from the cache prints nothing."""

    def __init__(self) -> None:
        self.packages: set[str] = set()

    def on_start(self, compiling: event.Event) -> None:
        root, _, module = compiling.data["dispatcher"].py_func.__module__.partition(".")
        package = module.partition(".")[0] if "." in module else "geometry"  # the core's own
        if root != "odograph" or package in self.packages:
            return
        if not self.packages:
            print("Compiling kernels, once for this install, in a minute or two:", file=sys.stderr)
        self.packages.add(package)
        print(f"  {package.replace('_', ' ')}", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def announced() -> Iterator[None]:
    """Name each package on standard error as the block begins to compile its kernels."""
    with event.install_listener("numba:compile", _Announcer()):
        yield


def warm_up() -> None:
    """Load or compile them all. A helper begins at the other end, which halves any compiling."""
    from app.services import startup

    forking = multiprocessing.get_context("fork")
    helper = forking.Process(target=startup.warm_up, kwargs={"reverse": True})
    helper.start()
    try:
        with announced():
            startup.warm_up()
    finally:
        helper.kill()
        helper.join()
