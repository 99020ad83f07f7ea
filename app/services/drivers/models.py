"""Drivers' stored models, and the bounded cache from which the API answers."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock
from typing import Any

from cachetools import LRUCache
from sqlalchemy import Connection, bindparam, select

from app.db.bulk import fetch
from app.db.engine import engine, transaction
from app.db.queries import among
from app.db.tables.drivers import driver_models, place_names, prediction_weights
from app.services import caches
from app.services.errors import Gone, NotFound, not_found
from odograph.destinations import DriverModel, PredictionWeights
from odograph.errors import InputError
from odograph.geo import distances_m

CACHE_BYTES = 256 << 20
# A state's id is its model's id times this, plus its number, so that no refit can reuse it.
STATES_PER_MODEL = 10_000_000
_UNPACKED = 12  # about how many times larger a model is in use than stored, before any chain

_m, _w = driver_models.c, prediction_weights.c
_ITS_ROW = (_m.fleet_id == bindparam("fleet_id"), _m.driver_id == bindparam("driver_id"))
_WEIGHTS = select(_w.revision).where(_w.fleet_id == _m.fleet_id, _w.content.is_not(None))
_VERSION = select(_m.id, _m.revision, _WEIGHTS.scalar_subquery()).where(*_ITS_ROW)


@dataclass(frozen=True)
class Driver:
    model_id: int
    model: DriverModel
    names: dict[int, str]  # by place id
    weights: PredictionWeights
    version: tuple[Any, ...]
    stored_bytes: int

    @property
    def nbytes(self) -> int:
        return _UNPACKED * self.stored_bytes + self.model.chains.nbytes

    def public(self, states: Any) -> Any:
        return states + self.model_id * STATES_PER_MODEL

    def state(self, public_id: int) -> int:
        model_id, state = divmod(public_id, STATES_PER_MODEL)
        if 0 < model_id < self.model_id:
            detail = "The driver's model was fitted afresh. Find the state again, with near=."
            raise Gone("state_gone", detail)
        if model_id != self.model_id or not self.model.has_state(state):
            raise NotFound("state_not_found", f"This driver has no state {public_id}.")
        return state

    def source(self, public_id: int | None) -> int | None:
        return None if public_id is None else self.state(public_id)


_cache: LRUCache[tuple[int, str], Driver] = LRUCache(
    CACHE_BYTES, getsizeof=lambda driver: min(driver.nbytes, CACHE_BYTES)
)
_cache_lock = Lock()


@caches.register
def _clear() -> None:
    with _cache_lock:
        _cache.clear()


class Using:
    """`with Using(...) as driver` gives the present model, at the cost of one indexed query."""

    def __init__(self, fleet_id: int, driver_id: str) -> None:
        self._key = fleet_id, driver_id
        which = {"fleet_id": fleet_id, "driver_id": driver_id}
        with engine().connect() as db:
            version = db.execute(_VERSION, which).first()
        with _cache_lock:
            self.driver = _cache.get(self._key)
        if self.driver is None or self.driver.version != version:
            self.driver = _read(which) if version else None
            with _cache_lock:
                _cache.pop(self._key, None)
                if self.driver:
                    _cache[self._key] = self.driver

    def __enter__(self) -> Driver:
        if self.driver is None:
            raise not_found("driver", self._key[1])
        return self.driver

    def __exit__(self, *error: object) -> None:
        """Chains are solved lazily, so the cache weighs the model again."""
        with _cache_lock:
            if self.driver and _cache.get(self._key) is self.driver:
                _cache[self._key] = self.driver


def load_models(
    db: Connection, fleet_id: int, names: Iterable[str]
) -> dict[str, tuple[int, DriverModel]]:
    """The id and model of each of these drivers who has one."""
    query = select(_m.driver_id, _m.id, _m.content)
    rows = fetch(db, query.where(_m.fleet_id == fleet_id, among(_m.driver_id, names)))
    return {name: (id, DriverModel.from_bytes(content)) for name, id, content in rows}


def weights_of(db: Connection, fleet_id: int) -> PredictionWeights:
    revision = select(_w.revision).where(_w.fleet_id == fleet_id, _w.content.is_not(None))
    return _weights(fleet_id, db.scalar(revision))


def named_places(
    db: Connection, which: dict[str, Any], model: DriverModel
) -> list[tuple[int, int, str]]:
    """Each name's row, the place nearest to it if one is near, and the name. Oldest first."""
    found = []
    for row in db.execute(select(place_names).filter_by(**which).order_by(place_names.c.id)):
        apart_m = distances_m(row.lat, row.lon, *model.known.places[:, :2].T)
        if apart_m.min() <= model.params.place_radius_m:
            found.append((row.id, int(model.place_ids[apart_m.argmin()]), row.name))
    return found


def _read(which: dict[str, Any]) -> Driver | None:
    with transaction() as db:
        rows = fetch(db, _VERSION.add_columns(_m.content).params(which))
        if not rows:
            return None
        model_id, _, weights_revision, content = rows[0]
        model = DriverModel.from_bytes(content)
        names = {place_id: name for _, place_id, name in named_places(db, which, model)}
    weights = _weights(which["fleet_id"], weights_revision)
    return Driver(model_id, model, names, weights, rows[0][:3], len(content))


@lru_cache(maxsize=256)
def _weights(fleet_id: int, revision: int | None) -> PredictionWeights:
    if revision is not None:
        with transaction() as db:
            content = db.scalar(select(_w.content).where(_w.fleet_id == fleet_id))
        with suppress(InputError):  # another release's, whose features were not ours
            return PredictionWeights.from_bytes(content or b"")
    return PredictionWeights.default()
