"""Fleets, their keys, and browsers' sessions."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from app.db.engine import transaction
from app.db.queries import dicts
from app.db.tables.fleets import api_keys, fleets
from app.db.tables.people import people
from app.services import caches, spelling, teams, versions
from app.services.errors import Conflict, NotFound, Unauthorized, not_found
from app.services.teams import Drivers
from odograph.errors import InputError

Scope = Literal["read", "review", "ingest", "admin"]  # admin includes the others
Role = Literal["admin", "manager", "viewer", "driver"]
SCOPES = {"admin": ["admin"], "manager": ["read", "review"], "viewer": ["read"], "driver": ["read"]}
FIRST_FLEET = "default"
FIRST_KEY = "first"
SESSION = timedelta(days=14)
TRUSTED_S = 1.0  # spares a query per request; other processes honour a revoked key this long

_k = api_keys.c
_VALID = _k.expires_at.is_(None) | (_k.expires_at > func.now())
_IS_SESSION = _k.parent_id.is_not(None) | _k.person_id.is_not(None)
_SHOWN = (_k.id, _k.name, _k.scopes, _k.team, _k.driver_id, _k.created_at)


class Caller(NamedTuple):
    fleet_id: int
    key_id: int
    scopes: frozenset[str]
    rebuilding: bool = False  # the fleet's results are being derived again after an upgrade
    name: str = ""  # of the person, or else the key
    person_id: int | None = None
    role: Role | None = None
    team: str | None = None
    driver_id: str | None = None
    drivers: Drivers = None  # whom that team or driver id limits them to

    def may(self, scope: Scope) -> bool:
        return scope in self.scopes or "admin" in self.scopes


_trusted: dict[bytes, tuple[Caller, float]] = {}


def make_key() -> str:
    return "odo_" + secrets.token_urlsafe(32)


def lately_seen(key: str) -> Caller | None:
    caller, until = _trusted.get(hashed(key), (None, 0.0))
    return caller if until > time.monotonic() else None


def authenticate(key: str) -> Caller:
    query = (
        select(api_keys, fleets.c.erasures, fleets.c.version)
        .join(fleets)
        .where(_k.sha256 == hashed(key), _VALID)
    )
    with transaction() as db:
        if (row := db.execute(query).first()) is None:
            _trusted.pop(hashed(key), None)
            raise Unauthorized("invalid_key", "This key is not known, or has been revoked.")
        caller = _caller(db, row)
    caches.heed(row.fleet_id, row.erasures)
    _trusted[hashed(key)] = caller, time.monotonic() + TRUSTED_S
    return caller


def _caller(db: Connection, key: Row[Any]) -> Caller:
    """A session has the rights of its person or of its key, as they are now."""
    holder: Row[Any] | None = key
    if key.person_id:
        holder = db.execute(select(people).filter_by(id=key.person_id)).first()
    elif key.parent_id:
        holder = db.execute(select(api_keys).filter_by(id=key.parent_id)).first()
    if holder is None:
        raise Unauthorized("invalid_key", "This session has ended.")
    role = holder.role if key.person_id else None
    drivers = None if holder.driver_id is None else frozenset([holder.driver_id])
    return Caller(
        fleet_id=key.fleet_id,
        key_id=key.parent_id or key.id,
        scopes=frozenset(SCOPES[role] if role else holder.scopes),
        rebuilding=key.version != versions.ALL,
        name=holder.name,
        person_id=key.person_id,
        role=role,
        team=holder.team,
        driver_id=holder.driver_id,
        drivers=teams.drivers_of(db, key.fleet_id, holder.team) if holder.team else drivers,
    )


def forget_callers() -> None:
    """After a change of anyone's rights, so that this process heeds it at once."""
    _trusted.clear()


def has_keys() -> bool:
    with transaction() as db:
        return bool(db.scalar(select(exists(api_keys))))


def is_revoked(key: str) -> bool:
    with transaction() as db:
        return bool(db.scalar(select(exists().where(_k.sha256 == hashed(key), ~_VALID))))


def set_first_key(key: str) -> None:
    """Make the first fleet if need be, and this its first key in place of any earlier one."""
    with transaction() as db:
        db.execute(_adding_fleet(FIRST_FLEET))
        fleet_id = db.execute(select(fleets.c.id).filter_by(name=FIRST_FLEET)).scalar_one()
        earlier = delete(api_keys).filter_by(fleet_id=fleet_id, name=FIRST_KEY, parent_id=None)
        db.execute(earlier.where(_k.sha256 != hashed(key), _VALID))
        db.execute(_adding(key, fleet_id, FIRST_KEY, ["admin"]).on_conflict_do_nothing())


def keep_first_key(name: str) -> None:
    """Under another name, so that the key that a data folder generates does not replace it."""
    first_fleet = select(fleets.c.id).filter_by(name=FIRST_FLEET).scalar_subquery()
    with transaction() as db:
        first = update(api_keys).filter_by(fleet_id=first_fleet, name=FIRST_KEY, parent_id=None)
        db.execute(first.values(name=name))


def create_fleet(name: str) -> tuple[int, str]:
    """Its id, and its first key."""
    with transaction() as db:
        added = _adding_fleet(name).returning(fleets.c.id)
        if (fleet_id := db.scalar(added)) is None:
            raise Conflict("fleet_exists", f"There is already a fleet '{name}'.")
        db.execute(_adding(key := make_key(), fleet_id, FIRST_KEY, ["admin"]))
    return fleet_id, key


def fleet_ids() -> dict[str, int]:
    with transaction() as db:
        return {row.name: row.id for row in db.execute(select(fleets).order_by(fleets.c.id))}


def fleet_name(fleet_id: int) -> str:
    with transaction() as db:
        return db.execute(select(fleets.c.name).filter_by(id=fleet_id)).scalar_one()


def fleet_named(name: str) -> int:
    if name not in (known := fleet_ids()):
        raise NotFound(
            "fleet_not_found", f"There is no fleet '{name}'. See `odograph fleets list`."
        )
    return known[name]


def create_key(
    fleet_id: int,
    name: str,
    scopes: Sequence[str],
    team: str | None = None,
    driver_id: str | None = None,
) -> dict[str, Any]:
    if team and (driver_id or not set(scopes) <= {"read", "review"}):
        detail = "A team's key can have only the scopes read and review, and no driver_id."
        raise InputError("invalid_request", detail)
    if driver_id and set(scopes) != {"read"}:
        raise InputError("invalid_request", "A driver's key can have only the scope read.")
    if name == FIRST_KEY:
        raise Conflict("name_reserved", f"'{FIRST_KEY}' names the key that a fleet starts with.")
    with transaction() as db:
        spelling.check(db, fleet_id, team, driver_id)
        added = _adding(key := make_key(), fleet_id, name, sorted(set(scopes)))
        added = added.values(team=team, driver_id=driver_id)
        return {**db.execute(added.returning(*_SHOWN)).one()._asdict(), "key": key}


def list_keys(fleet_id: int) -> list[dict[str, Any]]:
    query = select(*_SHOWN).filter_by(fleet_id=fleet_id).where(_VALID, ~_IS_SESSION)
    return dicts(query.order_by(_k.id))


def revoke_key(fleet_id: int, key_id: int) -> None:
    """With the sessions that it opened."""
    mine = (_k.fleet_id == fleet_id, (_k.id == key_id) | (_k.parent_id == key_id), _VALID)
    with transaction() as db:
        if not db.execute(update(api_keys).where(*mine).values(expires_at=func.now())).rowcount:
            raise not_found("key", key_id)
    forget_callers()


def open_session(caller: Caller) -> str:
    """A token that stands in for the caller's key, so that no browser has to keep the key."""
    with transaction() as db:
        if caller.person_id:
            return add_session(db, caller.fleet_id, person_id=caller.person_id)
        return add_session(db, caller.fleet_id, parent_id=caller.key_id)


def add_session(db: Connection, fleet_id: int, **holder: int) -> str:
    added = _adding(token := make_key(), fleet_id, "session", [])
    db.execute(added.values(**holder, expires_at=func.now() + SESSION))
    return token


def close_session(token: str) -> None:
    with transaction() as db:
        db.execute(delete(api_keys).where(_k.sha256 == hashed(token), _IS_SESSION))
    _trusted.pop(hashed(token), None)


def drop_ended_sessions(db: Connection) -> None:
    db.execute(delete(api_keys).where(_IS_SESSION, ~_VALID))


def _adding_fleet(name: str) -> Any:
    added = insert(fleets).values(name=name, version=versions.ALL, cut_version=versions.CUTTING)
    return added.on_conflict_do_nothing()


def _adding(key: str, fleet_id: int, name: str, scopes: Sequence[str]) -> Any:
    return insert(api_keys).values(fleet_id=fleet_id, name=name, scopes=scopes, sha256=hashed(key))


def hashed(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
