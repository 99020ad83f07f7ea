"""Keys, and the sessions that stand in for them in a browser."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from app.api.credentials import COOKIE
from app.api.paging import Page, Paging
from app.api.parameters import Admin, Name, Reader, RowId
from app.services import access
from app.services.access import Scope

router = APIRouter(prefix="/v1", tags=["Access"])


class KeyRequest(BaseModel):
    name: Name = Field(examples=["trackers"])
    scopes: list[Scope] = Field(min_length=1, description="`admin` includes the others.")


class Key(KeyRequest):
    id: int
    created_at: datetime


class NewKey(Key):
    key: str = Field(description="Shown only now. The service keeps just its hash.")


class Session(BaseModel):
    scopes: list[Scope]


def _session(request: Request) -> Session:
    return Session(scopes=sorted(request.state.caller.scopes))


@router.post("/keys", status_code=201, response_model=NewKey)
def create_key(fleet_id: Admin, wanted: KeyRequest) -> Any:
    """Create a key.

    Only this reply shows the key.
    """
    return access.create_key(fleet_id, wanted.name, wanted.scopes)


@router.get("/keys", response_model=Page[Key])
def list_keys(fleet_id: Admin, paging: Paging) -> Any:
    """List keys.

    Gives the name and scopes of each key, but not the key itself.
    """
    return paging.by_position(access.list_keys(fleet_id).__getitem__)


@router.delete("/keys/{key_id}", status_code=204)
def revoke_key(fleet_id: Admin, key_id: RowId) -> None:
    """Revoke a key.

    The key and its sessions stop working within a second.
    """
    access.revoke_key(fleet_id, key_id)


@router.post("/session", response_model=Session)
def open_session(_: Reader, request: Request, response: Response) -> Any:
    """Open a browser session.

    Exchanges a key for a cookie. With the cookie, calls that change anything also need the header
    `X-Requested-With`.
    """
    response.set_cookie(
        COOKIE,
        access.open_session(request.state.caller),
        max_age=int(access.SESSION.total_seconds()),
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="strict",
    )
    return _session(request)


@router.get("/session", response_model=Session)
def get_session(_: Reader, request: Request) -> Any:
    """Get the caller's scopes.

    This works with a key or with a session cookie.
    """
    return _session(request)


@router.delete("/session", status_code=204)
def close_session(_: Reader, request: Request, response: Response) -> None:
    """Close the browser session.

    The cookie stops working. The key that opened the session stays valid.
    """
    access.close_session(request.cookies.get(COOKIE, ""))
    response.delete_cookie(COOKIE)
