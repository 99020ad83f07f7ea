"""Server-sent events. A listener pulls a page at a time, so a slow one holds no more."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from app.api.credentials import caller_of
from app.services.access import TRUSTED_S
from app.services.errors import TRANSIENT, TooMany, Unauthorized
from app.services.notifications import notices
from app.services.notifications.notices import Span, Wanted

PAGE = 200
POLL_S = 0.1
KEEP_ALIVE_S = 15.0
MOST_LISTENERS = 1000  # of each fleet, in each API process

_GAP = 'event: gap\ndata: {"detail":"Some events are no longer kept. GET the present state."}\n\n'

_spans: dict[int, tuple[float, Span]] = {}  # by fleet id, with the time of reading
_listeners: dict[int, int] = {}  # by fleet id


async def opened(
    request: Request, fleet_id: int, wanted: Wanted, after: int | None
) -> AsyncIterator[str]:
    """The text of the wanted events after the id `after`, or from now on if that is None."""
    if _listeners.get(fleet_id, 0) >= MOST_LISTENERS:
        raise TooMany("too_many_listeners", f"A fleet may have {MOST_LISTENERS:,} streams open.")
    span = await run_in_threadpool(notices.span, fleet_id)
    _spans[fleet_id] = time.monotonic(), span
    after = span.newest if after is None else min(after, span.newest or after)
    return _counted(fleet_id, _events(request, fleet_id, wanted, after))


async def _counted(fleet_id: int, events: AsyncIterator[str]) -> AsyncIterator[str]:
    """Count the listener. End quietly on a revoked key or a lost database: clients reconnect."""
    _listeners[fleet_id] = _listeners.get(fleet_id, 0) + 1
    try:
        with suppress(Unauthorized, TooMany, *TRANSIENT):
            async for text in events:
                yield text
    finally:
        _listeners[fleet_id] -= 1


async def _events(
    request: Request, fleet_id: int, wanted: Wanted, after: int
) -> AsyncIterator[str]:
    yield f"retry: 1000\nid: {after}\n\n"
    caller = request.state.caller
    checked = spoke = time.monotonic()
    while not getattr(request.app.state, "stopping", False):
        if time.monotonic() > checked + TRUSTED_S:
            caller = await caller_of(request)
            checked = time.monotonic()
        span, text, rows = await _span(fleet_id), "", []
        if span.newest > after:
            ids = range(after + 1, span.newest + 1)
            rows = list(await run_in_threadpool(notices.read, caller, ids, wanted, PAGE))
            text = _GAP if 0 < after < span.oldest else ""
            text += "".join(f"id: {id}\nevent: {kind}\ndata: {body}\n\n" for id, kind, body in rows)
            after = rows[-1].id if len(rows) == PAGE else span.newest
        if text or time.monotonic() > spoke + KEEP_ALIVE_S:
            yield text or f": still here\nid: {after}\n\n"
            spoke = time.monotonic()
        if len(rows) < PAGE:
            await asyncio.sleep(POLL_S)


async def _span(fleet_id: int) -> Span:
    """The ids of the fleet's oldest and newest notices. Its listeners share one query."""
    read_at, span = _spans[fleet_id]
    if time.monotonic() >= read_at + POLL_S:
        _spans[fleet_id] = time.monotonic(), span
        span = await run_in_threadpool(notices.span, fleet_id)
        _spans[fleet_id] = _spans[fleet_id][0], span
    return span
