"""How the public map servers are asked: by name, one request at a time, and again when busy.

Nothing here runs unless a user asks for roads. A server learns the area, and no more.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import httpx

from app.db.engine import transaction, try_lock
from app.services.errors import TooLarge
from app.services.jobs.runner import Later, report_progress
from app.services.networks.settings import RoadSettings
from odograph.errors import InputError

Result = TypeVar("Result")

USER_AGENT = f"odograph/{version('odograph')} (self-hosted driving analytics)"
TIMEOUT_S = 180  # that a server may take over one query
ATTEMPTS = 3
_BUSY = (429, 502, 503, 504)
_MOST_PAUSE_S = 600


class BrokenReply(Exception):
    """A reply with a good status that is not what was asked for. Its text says what was wrong."""


def client(url: str) -> httpx.Client:
    headers = {"User-Agent": USER_AGENT}
    timeout = httpx.Timeout(TIMEOUT_S + 30, connect=20)
    return httpx.Client(base_url=url, headers=headers, follow_redirects=True, timeout=timeout)


@contextmanager
def alone_at(server: str) -> Iterator[None]:
    """Put the step off while another, of any fleet or worker, is asking this server."""
    with transaction() as db:
        if not try_lock(db, f"map server {server}"):
            raise Later
        yield


def patiently(request: Callable[[], Result]) -> Result:
    """Make a request, and again after a pause while the server is busy."""
    attempt, pause_s = 0, RoadSettings().fetch_pause_s
    while True:
        attempt += 1
        try:
            return request()
        except (httpx.HTTPError, OSError, BrokenReply) as error:  # `requests` raises OSErrors
            reply = getattr(error, "response", None)
            status = None if reply is None else reply.status_code
            if reply is not None and status == 429:
                # Also after the last attempt, since the next request may be waiting its turn.
                asked_s = reply.headers.get("Retry-After", "")
                _pause(min(max(pause_s, int(asked_s) if asked_s.isdecimal() else 0), _MOST_PAUSE_S))
            if attempt == ATTEMPTS or status not in (*_BUSY, None):
                raise failed(_cause(error, status)) from None
            if status != 429:
                _pause(pause_s / 6)


def save(reply: httpx.Response, path: Path, most_bytes: int, share: Callable[[int], float]) -> None:
    """Write a streamed reply to a file. `share` gives the step's progress from the bytes so far."""
    received, reported = 0, time.monotonic()
    with path.open("wb") as file:
        for chunk in reply.raise_for_status().iter_bytes():
            received += file.write(chunk)
            if received > most_bytes:
                raise too_large()
            if time.monotonic() > reported + 1:
                report_progress(share(received))
                reported = time.monotonic()


def failed(cause: str) -> InputError:
    detail = f"The map server {cause}. Retry the job later, or upload an extract to /v1/networks."
    return InputError("fetch_failed", detail)


def no_roads() -> InputError:
    return InputError("no_roads", "OpenStreetMap has no roads there. Check the area.")


def too_large() -> TooLarge:
    return TooLarge(
        "area_too_large",
        f"This area's roads are over the {RoadSettings().max_fetch_bytes / 2**20:,.0f} MB that may "
        "be fetched. Ask for a smaller area, or raise ODOGRAPH_MAX_FETCH_BYTES.",
    )


def _cause(error: Exception, status: int | None) -> str:
    """Without an HTTP error's own text, whose address may hold the area."""
    if isinstance(error, BrokenReply):
        return str(error)
    return f"answered {status}" if status else f"could not be used ({type(error).__name__})"


def _pause(seconds: float) -> None:
    """Sleep, but end the step if its job is cancelled meanwhile."""
    until = time.monotonic() + seconds
    while (left_s := until - time.monotonic()) > 0:
        report_progress(0)
        time.sleep(min(left_s, 1))
