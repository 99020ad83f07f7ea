"""People: inviting them, their passwords, and signing in."""

import secrets
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import Any

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from cachetools import TTLCache
from sqlalchemy import Connection, case, delete, exists, func, select, update
from sqlalchemy.dialects.postgresql import insert

from app.db.engine import transaction
from app.db.queries import dicts
from app.db.tables.fleets import api_keys, fleets
from app.db.tables.people import people
from app.services import access, spelling
from app.services.errors import Conflict, Gone, TooMany, Unauthorized, not_found
from app.services.jobs import Json

INVITATION = timedelta(days=7)
MOST_ATTEMPTS, PAUSE_S = 10, 900  # for each name, known or not, in each API process
HASHED_AT_ONCE, HASH_WAIT_S = 2, 3.0  # a hash takes 64 MB

_p = people.c
_STATE = case(
    (_p.password.is_not(None), "active"),
    (_p.invited_until > func.now(), "invited"),
    else_="expired",
)
_SHOWN = (_p.id, _p.name, _p.role, _p.team, _p.driver_id, _STATE.label("state"), _p.created_at)

_hasher = PasswordHasher()
_hashing = threading.Semaphore(HASHED_AT_ONCE)
_attempts: TTLCache[str, int] = TTLCache(100_000, PAUSE_S)
_counting = threading.Lock()


def invite(fleet_id: int, name: str, standing: Json) -> Json:
    """`standing` is their role, team and driver id. The reply has the one-time `token`."""
    token, invitation = _invitation()
    added = insert(people).values(fleet_id=fleet_id, name=name, login=_login(name))
    added = added.values(**standing, **invitation).on_conflict_do_nothing()
    with transaction() as db:
        spelling.check(db, fleet_id, standing["team"], standing["driver_id"])
        if (row := db.execute(added.returning(*_SHOWN)).first()) is None:
            raise Conflict("name_taken", f"Someone already signs in as '{name}'.")
    return row._asdict() | {"token": token}


def listing(fleet_id: int) -> list[Json]:
    return dicts(select(*_SHOWN).filter_by(fleet_id=fleet_id).order_by(_p.login))


def change(fleet_id: int, person_id: int, standing: Json) -> Json:
    with transaction() as db:
        spelling.check(db, fleet_id, standing["team"], standing["driver_id"])
        person = _updated(db, fleet_id, person_id, standing)
    access.forget_callers()
    return person


def reset(fleet_id: int, person_id: int) -> Json:
    """Their password, sessions and any earlier link stop working. The reply has a new `token`."""
    token, invitation = _invitation()
    with transaction() as db:
        person = _updated(db, fleet_id, person_id, invitation | {"password": None})
        db.execute(delete(api_keys).filter_by(person_id=person_id))
    access.forget_callers()
    return person | {"token": token}


def remove(fleet_id: int, person_id: int) -> None:
    with transaction() as db:
        if not db.execute(delete(people).filter_by(fleet_id=fleet_id, id=person_id)).rowcount:
            raise not_found("person", person_id)
    access.forget_callers()


def join(token: str, password: str) -> str:
    """Use up an invitation to set a password. Gives a session's token."""
    invited = _p.invitation == access.hashed(token), _p.invited_until > func.now()
    gone = Gone(
        "invitation_gone",
        "This invitation has been used, has expired or was withdrawn. If you have set a password, "
        "sign in. Otherwise ask an admin for a new link.",
    )
    with transaction() as db:
        if not db.scalar(select(exists().where(*invited))):
            raise gone
    with _turn_to_hash():
        hashed = _hasher.hash(_typed(password)).encode()
    joined = update(people).where(*invited).values(password=hashed, invitation=None)
    with transaction() as db:
        if (person := db.execute(joined.returning(people)).first()) is None:
            raise gone
        namesake = exists().where(_p.login == person.login, _p.id != person.id)
        if not db.scalar(select(namesake)):  # or joining would allow more guesses at theirs
            _forgive(person.login)
        return access.add_session(db, person.fleet_id, person_id=person.id)


def sign_in(name: str, password: str, fleet_name: str | None) -> str:
    """Gives a session's token. If several fleets know this name and password, one must be named."""
    login = _login(name)
    _count_attempt(login)
    named = select(_p.id, _p.fleet_id, _p.password, fleets.c.name).join(fleets)
    named = named.where(_p.login == login, _p.password.is_not(None)).order_by(fleets.c.name)
    found = dicts(named.where(fleets.c.name == fleet_name) if fleet_name else named)
    if not found:
        _matches(_decoy(), password)  # so that the time taken does not tell which names exist
    fitting = {one.pop("name"): one for one in found if _matches(one["password"], password)}
    if len(fitting) > 1:
        _forgive(login, 1)
        detail = f"This name and password are known in the fleets {', '.join(fitting)}. Name one."
        raise Conflict("fleet_needed", detail)
    for person in fitting.values():
        with transaction() as db:  # unless they were reset or removed meanwhile
            if db.scalar(select(_p.id).filter_by(**person).with_for_update(read=True)):
                _forgive(login, 1 if len(found) > 1 or fleet_name else MOST_ATTEMPTS)
                return access.add_session(db, person["fleet_id"], person_id=person["id"])
    raise Unauthorized("wrong_password", "The name or the password is wrong.")


def _updated(db: Connection, fleet_id: int, person_id: int, values: Json) -> Json:
    this = update(people).filter_by(fleet_id=fleet_id, id=person_id)
    if (row := db.execute(this.values(values).returning(*_SHOWN)).first()) is None:
        raise not_found("person", person_id)
    return row._asdict()


def _invitation() -> tuple[str, dict[str, Any]]:
    token = secrets.token_urlsafe(32)
    return token, {"invitation": access.hashed(token), "invited_until": func.now() + INVITATION}


def _typed(text: str) -> str:
    """The same, whichever keyboard composed its letters."""
    return unicodedata.normalize("NFKC", text)


def _login(name: str) -> str:
    return " ".join(_typed(name).casefold().split())


def _count_attempt(login: str) -> None:
    with _counting:
        if (made := _attempts.get(login, 0)) >= MOST_ATTEMPTS:
            detail = f"Too many wrong passwords. Wait {PAUSE_S // 60} minutes, or ask for a reset."
            raise TooMany("too_many_attempts", detail)
        _attempts[login] = made + 1


def _forgive(login: str, attempts: int = MOST_ATTEMPTS) -> None:
    """A namesake in another fleet may take back only their own attempt."""
    with _counting:
        _attempts[login] = max(_attempts.get(login, 0) - attempts, 0)


@contextmanager
def _turn_to_hash() -> Iterator[None]:
    if not _hashing.acquire(timeout=HASH_WAIT_S):
        raise TooMany("too_many_requests", "Many are signing in just now. Try again.")
    try:
        yield
    finally:
        _hashing.release()


def _matches(hashed: bytes, password: str) -> bool:
    with _turn_to_hash():
        try:
            return _hasher.verify(hashed, _typed(password))
        except VerifyMismatchError:
            return False


@cache
def _decoy() -> bytes:
    with _turn_to_hash():
        return _hasher.hash(secrets.token_hex()).encode()
