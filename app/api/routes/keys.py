"""Keys, and the sessions that stand in for them in a browser."""

from datetime import datetime

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from app.api.credentials import COOKIE, fleet_cookie, session_token
from app.api.paging import Page, Paging
from app.api.parameters import Admin, Name, Reader, RowId, Title
from app.services import access
from app.services.access import Caller, Role, Scope

router = APIRouter(prefix="/v1", tags=["Access"])


class KeyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")  # or a misspelt limit would make an unlimited key

    name: Name = Field(examples=["trackers"])
    scopes: list[Scope] = Field(min_length=1, description="`admin` includes the others.")
    team: Title | None = Field(None, description="It sees only this team, to read or review.")
    driver_id: Name | None = Field(None, description="It sees only this driver, to read.")


class Key(KeyRequest):
    id: int
    created_at: datetime


class NewKey(Key):
    key: str = Field(description="Shown only now. The service keeps just its hash.")


class Session(BaseModel):
    scopes: list[Scope]
    fleet_id: int
    fleet_name: str = Field(examples=["default"])
    name: str = Field(description="Of the person, or else of the key.")
    role: Role | None = Field(description="Null for a key.")
    team: str | None = Field(description="This or the next is what the caller is limited to.")
    driver_id: str | None


def _session(caller: Caller) -> Session:
    more = {"scopes": sorted(caller.scopes), "fleet_name": access.fleet_name(caller.fleet_id)}
    return Session.model_validate(caller._asdict() | more)


def opened(token: str, request: Request, response: Response) -> Session:
    """Gives the browser its cookies."""
    caller = access.authenticate(token)
    for name in (COOKIE, fleet_cookie(caller.fleet_id)):
        response.set_cookie(
            name,
            token,
            max_age=int(access.SESSION.total_seconds()),
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="strict",
        )
    return _session(caller)


@router.post("/keys", status_code=201)
def create_key(fleet_id: Admin, wanted: KeyRequest) -> NewKey:
    """Create a key.

    Only this reply shows the key.
    """
    return NewKey.model_validate(access.create_key(fleet_id, **wanted.model_dump()))


@router.get("/keys")
def list_keys(fleet_id: Admin, paging: Paging) -> Page[Key]:
    """List keys.

    Gives the name and scopes of each key, but not the key itself.
    """
    return Page[Key].model_validate(paging.by_position(access.list_keys(fleet_id).__getitem__))


@router.delete("/keys/{key_id}", status_code=204)
def revoke_key(fleet_id: Admin, key_id: RowId) -> None:
    """Revoke a key.

    The key and its sessions stop working within a second.
    """
    access.revoke_key(fleet_id, key_id)


@router.post("/session")
def open_session(_: Reader, request: Request, response: Response) -> Session:
    """Open a browser session.

    Exchanges a key for a cookie. With the cookie, calls that change anything also need the header
    `X-Requested-With`. A browser can hold a session in each of several fleets. The header
    `Odograph-Fleet` chooses one by its `fleet_id`, and without it the latest is used.
    """
    return opened(access.open_session(request.state.caller), request, response)


@router.get("/session")
def get_session(_: Reader, request: Request) -> Session:
    """Get the caller's fleet, scopes and limit.

    This works with a key or with a session cookie.
    """
    return _session(request.state.caller)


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
