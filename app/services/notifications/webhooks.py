"""A fleet's webhooks, and what has been sent to them."""

import base64
import secrets
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import Connection, delete, func, insert, select

from app.db.engine import lock, transaction
from app.db.queries import Cursor, dicts, page
from app.db.tables.notifications import deliveries, webhooks
from app.services.errors import Conflict, not_found
from app.services.jobs import Json
from app.services.notifications import addresses
from odograph.errors import InputError

SECRET_PREFIX = "whsec_"
MOST_WEBHOOKS = 20  # of a fleet
KEPT = timedelta(days=7)  # longer than a delivery is tried

_w, _d = webhooks.c, deliveries.c
_SHOWN = (_w.id, _w.url, _w.types, _w.enabled, _w.created_at)


def create(fleet_id: int, url: str, types: Sequence[str]) -> Json:
    try:
        addresses.checked(addresses.parsed(url))
    except InputError as error:
        if error.code != "unknown_host":  # it may resolve by the time that it is needed
            raise
    secret = SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    with transaction() as db:
        lock(db, fleet_id, "webhooks")
        if (
            db.execute(select(func.count()).where(_w.fleet_id == fleet_id)).one()[0]
            >= MOST_WEBHOOKS
        ):
            raise Conflict("too_many_webhooks", f"A fleet may have {MOST_WEBHOOKS}. Delete one.")
        row = {"fleet_id": fleet_id, "url": url, "secret": secret, "types": sorted(set(types))}
        return (
            db.execute(insert(webhooks).values(row).returning(*_SHOWN, _w.secret)).one()._asdict()
        )


def listing(fleet_id: int) -> list[Json]:
    return dicts(select(*_SHOWN).filter_by(fleet_id=fleet_id).order_by(_w.id))


def remove(fleet_id: int, webhook_id: int) -> None:
    with transaction() as db:
        if not db.execute(delete(webhooks).filter_by(fleet_id=fleet_id, id=webhook_id)).rowcount:
            raise not_found("webhook", webhook_id)


def sent(fleet_id: int, webhook_id: int, after: Cursor, limit: int) -> list[Json]:
    """Newest first."""
    query = select(deliveries).filter_by(webhook_id=webhook_id)
    with transaction() as db:
        if not db.scalar(select(_w.id).filter_by(fleet_id=fleet_id, id=webhook_id)):
            raise not_found("webhook", webhook_id)
    return dicts(page(query, [_d.id], after, limit, descending=True))


def drop_old_deliveries(db: Connection) -> None:
    db.execute(delete(deliveries).where(_d.created_at < func.now() - KEPT))
