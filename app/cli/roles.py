"""Running the service: the API, the workers, or both with servers of their own.

Libraries are imported late: after their threads are limited.
"""

import gc
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from app import logs
from app.cli import http_server, local
from app.cli.options import MOST_DEFAULT_WORKERS
from app.settings import settings
from odograph.errors import InputError

POLL_S = 0.05  # while the workers start
_ONE_PER_CORE = min(os.cpu_count() or 1, MOST_DEFAULT_WORKERS)


def api(host: str, port: int) -> None:
    _begin_role()
    from app.cli import kernels
    from app.services import access

    with http_server.listening(host, port) as listener:
        if key := settings().api_key:
            access.set_first_key(key)
        elif not access.has_keys():
            access.set_first_key(key := access.make_key())
            _say(f"Your API key, shown only this once: {key}")
        kernels.warm_up()
        with http_server.serving(listener) as url:
            _say(f"The API is at {url}")
            signal.pause()


def worker(processes: int | None) -> None:
    _begin_role()
    from app.cli import kernels
    from workers import worker

    kernels.warm_up()
    worker.main(processes or _ONE_PER_CORE)


@contextmanager
def everything(
    host: str, port: int, data_dir: Path | None, workers: int | None
) -> Iterator[local.Server]:
    """The whole service, ready for the length of the block."""
    _begin()
    print("Starting odograph.", file=sys.stderr)
    from app.embedded.log_files import rotating
    from app.embedded.process import forked
    from app.embedded.servers import private_servers

    data_dir = data_dir or settings().data_dir
    with ExitStack() as stack:
        listener = stack.enter_context(http_server.listening(host, port))
        stack.enter_context(private_servers(data_dir)).adopt()

        # The workers are forked once everything is loaded, so that memory holds one copy of it.
        from app.api import application  # noqa: F401
        from app.cli import kernels
        from app.services import access, startup, status
        from workers import worker

        def work() -> None:
            startup.migrate()
            worker.main(workers or _ONE_PER_CORE)

        kernels.warm_up()
        gc.freeze()  # a collection would write to the shared pages
        log = data_dir / "worker.log"
        pool_has_ended = stack.enter_context(forked(work, signal.SIGTERM, log))
        stack.enter_context(rotating(data_dir))
        startup.migrate()
        key = settings().api_key or _own_key(data_dir / "api-key")
        access.set_first_key(key)
        server = local.Server(stack.enter_context(http_server.serving(listener)), key)
        stack.enter_context(local.announced(server))
        while not all(status.health().values()):
            if pool_has_ended():
                raise InputError("start_failed", f"The workers did not start. See {log}.")
            time.sleep(POLL_S)
        yield server


def wait_until_stopped(server: local.Server) -> None:
    """Say how to use the server, and sleep until a signal ends the process."""
    # A key that the operator chose stays out of the output, which may be a log.
    key, link = server.key, f"{server.url}/#key={server.key}"
    if settings().api_key:
        key, link = "$ODOGRAPH_API_KEY", server.url
    _say(
        f"odograph is ready at {server.url}, and {server.url}/docs describes every call.\n"
        f"  Open:  {link}\n"
        f"  Key:   {key}\n"
        "  Send:  odograph upload traces.csv --roads city.osm.pbf\n"
        f'  or:    curl -H "Authorization: Bearer {key}" -F file=@traces.csv '
        f"{server.url}/v1/trajectories\n"
        "Ctrl-C stops everything."
    )
    signal.pause()


def _begin() -> None:
    # Work is spread over processes, so threads inside numerical libraries would only contend.
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    logs.to_stderr()
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit(0))


def _begin_role() -> None:
    if not (settings().database_url and settings().broker_url):
        detail = "Set ODOGRAPH_DATABASE_URL and ODOGRAPH_BROKER_URL, or use `odograph serve`."
        raise InputError("not_configured", detail)
    _begin()
    from app.services import startup

    startup.migrate()


def _own_key(path: Path) -> str:
    from app.services import access

    if not path.exists() or access.is_revoked(path.read_text().strip()):
        local.write_private(path, access.make_key() + "\n")
    return path.read_text().strip()


def _say(text: str) -> None:
    print(text, flush=True)
