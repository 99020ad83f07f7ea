"""Every error as an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app.services import errors
from odograph.errors import InputError

MEDIA_TYPE = "application/problem+json"
STATUS: dict[type, int] = {
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Gone: 410,
    errors.TooLarge: 413,
    errors.TooMany: 429,
}
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
CAUSES_SHOWN = 5


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["Not Found"])
    status: int = Field(examples=[404])
    code: str = Field(description="Stable, for programs.", examples=["trajectory_not_found"])
    detail: str = Field(description="What to change.", examples=["This fleet has no trajectory 7."])


def problem(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    body = Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    for kind in (InputError, RequestValidationError, HTTPException, *errors.TRANSIENT, Exception):
        app.add_exception_handler(kind, reply)


async def reply(request: Request, error: Exception) -> JSONResponse:
    """The problem document for any error. An unexpected one discloses nothing of its cause."""
    # FastAPI wraps whatever is raised while it reads a body.
    if isinstance(error, HTTPException) and isinstance(error.__cause__, InputError | OSError):
        error = error.__cause__
    if isinstance(error, InputError):
        status = STATUS.get(type(error), 422)
        return problem(status, error.code, error.detail, HEADERS.get(status))
    if isinstance(error, RequestValidationError):
        causes = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
        if any(e["loc"][-1] == "lat" and "_than" in e["type"] for e in error.errors()):
            causes.insert(0, "lat and lon may be swapped")
        return problem(422, "invalid_request", "; ".join(causes[:CAUSES_SHOWN]))
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        detail = f"{error.detail.rstrip('.')}. /docs describes every call."
        return problem(error.status_code, code, detail, error.headers)
    if isinstance(error, errors.TRANSIENT) or errors.disk_full(error):
        detail = "The database is unavailable, or a disk is full. Nothing was stored. Try again."
        return problem(503, "storage_unavailable", detail, {"Retry-After": "2"})
    return problem(500, "internal_error", "A fault in odograph. The server's log has its trace.")
