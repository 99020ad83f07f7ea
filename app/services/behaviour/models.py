"""A fleet's stored models, and which one is active."""

from dataclasses import asdict
from datetime import timedelta
from functools import lru_cache
from typing import Any
from uuid import UUID, uuid4

from sqlalchemy import Connection, Row, Select, delete, exists, func, insert, select

from app.db.bulk import fetch
from app.db.engine import lock, transaction
from app.db.queries import Cursor, dicts, page
from app.db.tables.behaviour import active_behaviour_models, behaviour_models, slice_labels
from app.db.tables.networks import networks
from app.db.tables.staleness import stale_windows
from app.services.behaviour.samples import size_of
from app.services.errors import Conflict, not_found
from app.services.fleet_settings import settings_of
from app.services.jobs import Json
from odograph.behaviour import BehaviourModel
from odograph.behaviour.cascade import LEVELS

REPLACED_KEPT = timedelta(days=7)

_m, _active = behaviour_models.c, active_behaviour_models.c


def store(db: Connection, fleet_id: int, model: BehaviourModel, *, automatic: bool) -> UUID:
    row = {
        "id": uuid4(),
        "params": asdict(model.params),
        "seed": model.seed,
        "slices_used": model.slices_used,
        "clusters": {name: model.cascade.names(level) for level, name in enumerate(LEVELS)},
        "content": model.to_bytes(),
    }
    added = insert(behaviour_models).values(fleet_id=fleet_id, automatic=automatic, **row)
    return db.execute(added.returning(_m.id)).scalar_one()


@lru_cache(maxsize=16)
def load(fleet_id: int, model_id: UUID) -> BehaviourModel:
    """Models never change, so each process reads one once."""
    with transaction() as db:
        rows = fetch(db, select(_m.content).where(_m.fleet_id == fleet_id, _m.id == model_id))
    if not rows:
        raise not_found("model", model_id)
    return BehaviourModel.from_bytes(rows[0][0])


def active(db: Connection, fleet_id: int) -> Row[Any] | None:
    return db.execute(select(active_behaviour_models).filter_by(fleet_id=fleet_id)).first()


def active_id(db: Connection, fleet_id: int) -> UUID | None:
    return db.scalar(select(_active.model_id).where(_active.fleet_id == fleet_id))


def hold_active(db: Connection, fleet_id: int) -> UUID | None:
    """The active model, which stays so until this transaction ends.

    Whoever activates another therefore sees every label that this one gave.
    """
    query = select(_active.model_id).where(_active.fleet_id == fleet_id)
    return db.scalar(query.with_for_update(read=True, key_share=True))


def lock_choice(db: Connection, fleet_id: int) -> Row[Any] | None:
    """Wait to be the only one who may change the active model, and give its row."""
    lock(db, fleet_id, "behaviour model")
    return active(db, fleet_id)


def circumstances(db: Connection, fleet_id: int) -> Json:
    """The fleet's settings and roads, as `active_behaviour_models` records them for a model."""
    settings = settings_of(db, fleet_id).model_dump(mode="json")
    roads = sorted(map(str, db.scalars(select(networks.c.id).filter_by(fleet_id=fleet_id))))
    ground = {"slicing": settings["slicing"], "networks": roads}
    return {"settings": settings["behaviour"], "ground": ground}


def make_active(db: Connection, fleet_id: int, model_id: UUID, **columns: Any) -> None:
    """Call with `lock_choice` held. Unless `columns` differ, the fleet as it is now is noted."""
    size = size_of(db, fleet_id)._asdict()
    row = {f"{name}_{when}": size[name] for name in size for when in ("then", "at_most")}
    row |= {"pinned": False, "sample": None}
    row |= circumstances(db, fleet_id) | columns | {"model_id": model_id}
    this = _active.fleet_id == fleet_id
    if db.scalar(select(_active.fleet_id).where(this).with_for_update()):
        # Until the trips of a deleted upload are gone, a new model may have been fitted on them.
        row["withdrawn"] = _active.withdrawn & exists().where(stale_windows.c.fleet_id == fleet_id)
        db.execute(active_behaviour_models.update().where(this).values(row))
    else:
        db.execute(insert(active_behaviour_models).values(fleet_id=fleet_id, **row))


def refuse_if_pinned(current: Row[Any] | None, wanted: UUID | None = None) -> None:
    if current and current.pinned and current.model_id != wanted:
        detail = f"Model {current.model_id} is pinned. Unpin it before activating another."
        raise Conflict("model_pinned", detail)


def listing(fleet_id: int, after: Cursor, limit: int) -> list[Json]:
    """Newest first."""
    key = _m.created_at, _m.id
    return dicts(page(_summaries(fleet_id), key, after, limit, descending=True))


def describe(db: Connection, fleet_id: int, model_id: UUID) -> Json:
    row = db.execute(_summaries(fleet_id).where(_m.id == model_id)).first()
    if row is None:
        raise not_found("model", model_id)
    return row._asdict()


def get(fleet_id: int, model_id: UUID) -> Json:
    with transaction() as db:
        return describe(db, fleet_id, model_id)


def remove(fleet_id: int, model_id: UUID) -> None:
    labels = exists().where(
        slice_labels.c.fleet_id == fleet_id, slice_labels.c.model_id == model_id
    )
    with transaction() as db:
        lock_choice(db, fleet_id)
        if describe(db, fleet_id, model_id)["active"] or db.scalar(select(labels)):
            detail = "Slices carry this model's labels. Activate another, and wait for its job."
            raise Conflict("model_in_use", detail)
        db.execute(delete(behaviour_models).where(_m.id == model_id))


def drop_old_models(db: Connection) -> None:
    """Automatic ones that were replaced a while ago. Those that someone fitted are theirs."""
    later, labels = behaviour_models.alias().c, slice_labels.c
    replaced = exists().where(
        later.fleet_id == _m.fleet_id,
        later.created_at > _m.created_at,
        later.created_at < func.now() - REPLACED_KEPT,
    )
    active = exists().where(_active.model_id == _m.id)
    used = exists().where(labels.fleet_id == _m.fleet_id, labels.model_id == _m.id)
    db.execute(delete(behaviour_models).where(_m.automatic, replaced, ~active, ~used))


def _summaries(fleet_id: int) -> Select[Any]:
    shown = ("id", "created_at", "automatic", "params", "seed", "slices_used", "clusters")
    state = (
        _active.model_id.is_not(None).label("active"),
        func.coalesce(_active.pinned, False).label("pinned"),
    )
    source = behaviour_models.outerjoin(active_behaviour_models, _active.model_id == _m.id)
    query = select(*(_m[name] for name in shown), *state).select_from(source)
    return query.where(_m.fleet_id == fleet_id)
