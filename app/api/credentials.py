"""Who is calling, and whether they call too often."""

import asyncio
import base64
import binascii
import time

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from app.services import access
from app.services.errors import Forbidden, TooMany, Unauthorized
from app.settings import settings

COOKIE = "odograph_session"
CSRF_HEADER = "X-Requested-With"
FLEET_HEADER = "Odograph-Fleet"  # a browser's tabs share cookies, so each says which fleet it shows
INGEST = "/v1/ingest/"
BURST_S = 2.0

_paid_until: dict[int, float] = {}  # by key id, on the monotonic clock
_lookups: dict[str, asyncio.Future[access.Caller]] = {}


async def caller_of(request: Request) -> access.Caller:
    key = _key(request)
    caller = access.lately_seen(key) or await _authenticate(key)
    if request.headers.get(FLEET_HEADER, str(caller.fleet_id)) != str(caller.fleet_id):
        raise Unauthorized("other_fleet", f"This key is not of the fleet in {FLEET_HEADER}.")
    _charge(caller.key_id)
    return caller


def fleet_cookie(fleet_id: int | str) -> str:
    """The name of the cookie with one fleet's session. `COOKIE` has the latest of any fleet."""
    return f"{COOKIE}_{fleet_id}"


def session_token(request: Request) -> str:
    own = fleet_cookie(request.headers.get(FLEET_HEADER, ""))
    return request.cookies.get(own) or request.cookies.get(COOKIE, "")


async def _authenticate(key: str) -> access.Caller:
    """Look a key up. Concurrent requests with the same key share one query."""
    if key not in _lookups:
        _lookups[key] = asyncio.ensure_future(run_in_threadpool(access.authenticate, key))
        _lookups[key].add_done_callback(lambda _: _lookups.pop(key))
    return await asyncio.shield(_lookups[key])


def _key(request: Request) -> str:
    """The API key or session token that the request carries."""
    scheme, _, value = request.headers.get("authorization", "").strip().partition(" ")
    if scheme.lower() == "bearer" and value:
        return value.strip()
    if request.scope["path"].startswith(INGEST):
        # Trackers send what they can, but no cookie: a GET here writes, so a link could forge it.
        if key := _basic_password(scheme, value) or request.query_params.get("key"):
            return key
    elif token := session_token(request):
        # Another site's page cannot add a header without a preflight, which nothing here allows.
        if request.method not in ("GET", "HEAD") and CSRF_HEADER not in request.headers:
            raise Forbidden("csrf", f"With a session cookie, send the header {CSRF_HEADER} too.")
        return token
    raise Unauthorized("missing_key", "Send your key as 'Authorization: Bearer KEY'.")


def _basic_password(scheme: str, value: str) -> str | None:
    try:
        pair = base64.b64decode(value).decode("latin-1") if scheme.lower() == "basic" else ""
    except (binascii.Error, ValueError):
        return None
    return pair.partition(":")[2]


def _charge(key_id: int) -> None:
    """Rate-limit a key. Each request books 1 / rate seconds, up to `BURST_S` ahead of now."""
    now, per_s = time.monotonic(), settings().max_requests_per_s
    paid_until = max(_paid_until.get(key_id, now), now)
    if paid_until > now + BURST_S:
        raise TooMany(
            "too_many_requests", f"A key may make {per_s:g} requests a second. Slow down."
        )
    _paid_until[key_id] = paid_until + 1 / per_s
