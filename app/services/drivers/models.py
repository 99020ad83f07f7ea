"""Drivers' stored models, and the bounded cache from which the API answers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection, bindparam, func, select, text

from app.db.engine import engine, transaction
from app.db.tables.drivers import driver_models, fleet_models, place_names, prediction_weights
from app.db.tables.fleets import fleets
from app.db.tables.networks import networks
from app.services import caches
from app.services.drivers import fleet_model, streets
from app.services.drivers.fitting import load_models
from app.services.drivers.streets import Streets
from app.services.errors import Gone, NotFound, not_found
from odograph.destinations import DriverModel, FleetModel, PredictionWeights
from odograph.destinations.hmm import FIRST_PLACE
from odograph.errors import InputError
from odograph.geo import distances_m

CACHE_BYTES = 256 << 20
_BESIDE_MODEL_BYTES = 20_000
# A state's id is its model's id times this, plus its number, so that no refit can reuse it.
STATES_PER_MODEL = 10_000_000

_m, _w = driver_models.c, prediction_weights.c
_ITS_ROW = (_m.fleet_id == fleets.c.id) & (_m.driver_id == bindparam("driver_id"))
_WEIGHTS = select(_w.revision).where(_w.fleet_id == fleets.c.id, _w.content.is_not(None))
_NETWORKS = select(func.concat(func.count(), text("' '"), func.max(networks.c.serial)))
_SHARED = select(fleet_models.c.revision).where(fleet_models.c.fleet_id == fleets.c.id)
# The first four are the version of a `Driver`.
_VERSIONS = (
    select(
        _m.id,
        _m.revision,
        _WEIGHTS.scalar_subquery(),
        _NETWORKS.where(networks.c.fleet_id == fleets.c.id).scalar_subquery(),
        _SHARED.scalar_subquery(),
    )
    .select_from(fleets.outerjoin(driver_models, _ITS_ROW))
    .where(fleets.c.id == bindparam("fleet_id"))
)


def naming(given: Sequence[str], street: str | None) -> dict[str, Any]:
    """A place goes by all the names that people gave it, or else by its street's."""
    return {"name": " / ".join(given) or street, "named": bool(given), "street": street}


@dataclass(frozen=True)
class Driver:
    model_id: int
    model: DriverModel
    names: dict[int, list[str]]  # by place id. A place has several if a refit merged others.
    place_streets: dict[int, str | None]
    streets: Streets
    weights: PredictionWeights
    version: tuple[Any, ...]

    def naming(self, place_id: int) -> dict[str, Any]:
        return naming(self.names.get(place_id, ()), self.place_streets.get(place_id))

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

    def source(self, given: int | None) -> int | None:
        """The source state for a state's id, or for a place's, which is always smaller."""
        if given is None:
            return None
        if given >= STATES_PER_MODEL:
            return self.state(given)
        for place in np.flatnonzero(self.model.place_ids == given).tolist():
            return FIRST_PLACE + 2 * place
        raise NotFound("place_not_found", f"This driver has no place or state {given}.")


_cache: LRUCache[tuple[int, str], Driver] = LRUCache(
    CACHE_BYTES,
    getsizeof=lambda driver: min(driver.model.nbytes + _BESIDE_MODEL_BYTES, CACHE_BYTES),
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
        # Without a transaction, it is one round trip instead of three.
        with engine().connect().execution_options(isolation_level="AUTOCOMMIT") as db:
            found = db.execute(_VERSIONS, which).first()
        if found is None:
            raise not_found("driver", driver_id)
        version, (*_, self._networks, self._shared) = found[:4], found
        with _cache_lock:
            self.driver = _cache.get(self._key)
        if self.driver is None or self.driver.version != version:
            self.driver = _read(which) if found.id else None
            with _cache_lock:
                _cache.pop(self._key, None)
                if self.driver:
                    _cache[self._key] = self.driver

    @property
    def fleet(self) -> FleetModel:
        return fleet_model.current(self._key[0], self._shared)

    @property
    def streets(self) -> Streets:
        return streets.current(self._key[0], self._networks)

    def __enter__(self) -> Driver:
        if self.driver is None:
            raise not_found("driver", self._key[1])
        return self.driver

    def __exit__(self, *error: object) -> None:
        self.weigh_again()

    def weigh_again(self) -> None:
        """A model grows with what is asked of it."""
        with _cache_lock:
            if self.driver and _cache.get(self._key) is self.driver:
                _cache[self._key] = self.driver


def weights_of(db: Connection, fleet_id: int) -> PredictionWeights:
    revision = select(_w.revision).where(_w.fleet_id == fleet_id, _w.content.is_not(None))
    return _weights(fleet_id, db.scalar(revision))


def named_places(
    db: Connection, which: dict[str, Any], model: DriverModel
) -> list[tuple[int, int, str]]:
    """Each name's row, the place nearest to it if one is near, and the name. Oldest first."""
    found = []
    for row in db.execute(select(place_names).filter_by(**which).order_by(place_names.c.id)):
        apart_m = distances_m(row.lat, row.lon, *model.place_positions.T)
        if apart_m.min() <= model.params.place_radius_m:
            found.append((row.id, int(model.place_ids[apart_m.argmin()]), row.name))
    return found


def _read(which: dict[str, Any]) -> Driver | None:
    with transaction() as db:
        version = db.execute(_VERSIONS, which).first()  # first, so that it is the oldest
        found = load_models(db, which["fleet_id"], [which["driver_id"]])
        if not (version and found):
            return None
        _, _, weights_revision, networks_version, _ = version
        ((model_id, model),) = found.values()
        names: dict[int, list[str]] = {}
        for _, place_id, name in named_places(db, which, model):
            if name not in names.setdefault(place_id, []):
                names[place_id].append(name)
    mapped = streets.current(which["fleet_id"], networks_version)
    nearest = mapped.of_places(model.place_positions)
    place_streets = dict(zip(model.place_ids.tolist(), nearest, strict=True))
    weights = _weights(which["fleet_id"], weights_revision)
    return Driver(model_id, model, names, place_streets, mapped, weights, version[:4])


@lru_cache(maxsize=256)
def _weights(fleet_id: int, revision: int | None) -> PredictionWeights:
    if revision is not None:
        with transaction() as db:
            content = db.scalar(select(_w.content).where(_w.fleet_id == fleet_id))
        with suppress(InputError):  # another release's, whose features were not ours
            return PredictionWeights.from_bytes(content or b"")
    return PredictionWeights.default()
