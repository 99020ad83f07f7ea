"""What happens to a request before it is routed, and before any of its body is read."""

import time
from urllib.parse import unquote

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api import metrics
from app.api.bodies import is_multipart
from app.api.credentials import caller_of
from app.api.problems import reply
from app.services.errors import TRANSIENT, TooLarge
from app.settings import settings
from odograph.errors import InputError

_COMMON_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"referrer-policy", b"no-referrer")]
_PRIVATE_HEADERS = [
    *_COMMON_HEADERS,
    (b"cache-control", b"no-store"),
    (b"content-security-policy", b"default-src 'none'; frame-ancestors 'none'"),
]


class Guard:
    """Finds the caller of each `/v1` request, limits bodies, and counts replies."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        scope["path"] = _routed_path(scope["raw_path"])
        request, private = Request(scope), scope["path"].startswith("/v1/")
        began, status = time.perf_counter(), 500

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    *(_PRIVATE_HEADERS if private else _COMMON_HEADERS),
                ]
                if getattr(request.state, "caller", None) and request.state.caller.rebuilding:
                    message["headers"].append((b"odograph-rebuilding", b"true"))
            await send(message)

        app = self.app
        try:
            if private:
                request.state.caller = await caller_of(request)
            if "\0" in scope["path"] or b"%00" in scope["query_string"]:
                raise InputError("invalid_request", "The URL holds a NUL character.")
            receive = _limited(request, receive)
        except (InputError, *TRANSIENT) as error:
            app = await reply(request, error)
        try:
            await app(scope, receive, send_with_headers)
        finally:
            operation = getattr(scope.get("route"), "name", "none")
            metrics.observe(operation, status, time.perf_counter() - began)


def _routed_path(raw_path: bytes) -> str:
    """The decoded path, with `%` and `/` in a segment left escaped so that ids may hold them."""
    segments = map(unquote, raw_path.decode("latin-1").split("/"))
    return "/".join(segment.replace("%", "%25").replace("/", "%2F") for segment in segments)


def _limited(request: Request, receive: Receive) -> Receive:
    """A `receive` that refuses an oversized body. Files go to disk, so their limit is higher."""
    if is_multipart(request):
        most, advice = settings().max_upload_bytes, "Split the file, or compress it."
    else:
        most, advice = settings().max_json_bytes, "Send it as the multipart field 'file'."
    refusal = TooLarge("body_too_large", f"The body is over {most:,} bytes. {advice}")
    if int(request.headers.get("content-length", 0)) > most:
        raise refusal
    seen = 0

    async def counted() -> Message:
        nonlocal seen
        message = await receive()
        seen += len(message.get("body", b""))
        if seen > most:
            raise refusal
        return message

    return counted
