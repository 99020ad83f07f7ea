"""Keys, and the sessions that stand in for them in a browser."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from app.api.credentials import COOKIE, fleet_cookie, session_token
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
    fleet_id: int
    fleet_name: str = Field(examples=["default"])


def _session(request: Request) -> Session:
    caller = request.state.caller
    name = access.fleet_name(caller.fleet_id)
    return Session(scopes=sorted(caller.scopes), fleet_id=caller.fleet_id, fleet_name=name)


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
def open_session(fleet_id: Reader, request: Request, response: Response) -> Any:
    """Open a browser session.

    Exchanges a key for a cookie. With the cookie, calls that change anything also need the header
    `X-Requested-With`. A browser can hold a session in each of several fleets. The header
    `Odograph-Fleet` chooses one by its `fleet_id`, and without it the latest is used.
    """
    token = access.open_session(request.state.caller)
    for name in (COOKIE, fleet_cookie(fleet_id)):
        response.set_cookie(
            name,
            token,
            max_age=int(access.SESSION.total_seconds()),
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="strict",
        )
    return _session(request)


@router.get("/session", response_model=Session)
def get_session(_: Reader, request: Request) -> Any:
    """Get the caller's fleet and scopes.

    This works with a key or with a session cookie.
    """
    return _session(request)


@router.delete("/session", status_code=204)
def close_session(fleet_id: Reader, request: Request, response: Response) -> None:
    """Close the browser session.

    The cookie stops working. The key that opened the session stays valid.
    """
    token = session_token(request)
    access.close_session(token)
    for name in (COOKIE, fleet_cookie(fleet_id)):
        if request.cookies.get(name) == token:
            response.delete_cookie(name)
