"""The API's socket and its server."""

import gc
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from odograph.errors import InputError

BACKLOG = 2048  # connections that wait to be accepted
GRACE_S = 5  # for requests under way, at a stop


def listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
    except OSError as error:
        detail = f"Cannot listen on {host}:{port}: {error.strerror}. Pass another --port."
        raise InputError("cannot_listen", detail) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def serving(listener: socket.socket) -> Iterator[str]:
    """Serve from a thread, so that signals stay with the main one."""
    import uvicorn

    from app.api.application import create

    app = create()
    # No access log: a URL can hold a position.
    config = uvicorn.Config(
        app, log_config=None, access_log=False, timeout_graceful_shutdown=GRACE_S
    )
    gc.freeze()  # or each full collection would go through all the libraries, and stall requests
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="http")
    host, port = listener.getsockname()[:2]
    thread.start()
    try:
        yield f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    finally:
        app.state.stopping = server.should_exit = True  # streams end by themselves
        thread.join()
