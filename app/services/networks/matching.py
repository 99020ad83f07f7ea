"""Match each trip on the network that covers it best."""

from collections.abc import Sequence
from uuid import UUID

import numpy as np
from sqlalchemy import Connection, func, select

import odograph.matching
from app.db.tables.networks import networks
from app.services.networks import graphs
from odograph.arrays import Floats, Ints
from odograph.matching import Matched, as_matched
from odograph.ragged import Ragged
from odograph.roads.graph import Roads
from odograph.trajectories import Trajectories

# A newer network wins if it covers this much of what the best one does.
_NEARLY_AS_MUCH = 0.95
_SAMPLE_FIXES = 32


Nearby = Sequence[tuple[UUID, Roads]]  # newest first


def match(db: Connection, fleet_id: int, trips: Trajectories) -> tuple[Matched, list[UUID | None]]:
    """The trips in their given order, each on the network that covers it, and those networks."""
    nearby = _nearby(db, fleet_id, trips.fixes)
    chosen = _chosen(nearby, trips.fixes)

    def on(number: int, some: Trajectories) -> Matched:
        return as_matched(some) if number < 0 else odograph.matching.match(nearby[number][1], some)

    network_ids = [None if number < 0 else nearby[number][0] for number in chosen.tolist()]
    used = np.unique(chosen)
    if len(used) <= 1:
        return on(int(used.max(initial=-1)), trips), network_ids
    grouped = Matched.concat([on(number, trips.take(chosen == number)) for number in used])
    return grouped.take(np.argsort(np.argsort(chosen, kind="stable"))), network_ids


def covered(db: Connection, fleet_id: int, fixes: Ragged) -> Floats:
    """The share of each trip that lies near the roads of the network that it is matched on."""
    return _best(_nearby(db, fleet_id, fixes), fixes)[1]


def _chosen(nearby: Nearby, fixes: Ragged) -> Ints:
    """Each trip's network, or -1. A lone network needs only to cover the trip's first fix."""
    chosen, unsure = np.zeros(len(fixes), np.int64), np.ones(len(fixes), bool)
    if len(nearby) == 1:
        unsure = ~nearby[0][1].covers(fixes.first("lat"), fixes.first("lon"))
    chosen[unsure] = _best(nearby, fixes.take(unsure))[0]
    return chosen


def _best(nearby: Nearby, fixes: Ragged) -> tuple[Ints, Floats]:
    """A trip's network depends only on its own fixes and on the fleet's networks."""
    if not (nearby and len(fixes)):
        return np.full(len(fixes), -1), np.zeros(len(fixes))
    spread = np.linspace(0, fixes.lengths - 1, _SAMPLE_FIXES, axis=1).round().astype(np.int64)
    rows = (fixes.offsets[:-1, None] + spread).ravel()
    near = [roads.covers(fixes["lat"][rows], fixes["lon"][rows]) for _, roads in nearby]
    shares = np.reshape(near, (len(nearby), *spread.shape)).mean(axis=2)
    chosen = np.argmax(shares >= _NEARLY_AS_MUCH * shares.max(axis=0), axis=0)
    share = shares[chosen, np.arange(len(fixes))]
    return np.where(share > 0, chosen, -1), share


def _nearby(db: Connection, fleet_id: int, fixes: Ragged) -> Nearby:
    if not fixes.rows:
        return []
    lat, lon = fixes["lat"], fixes["lon"]
    box = func.ST_MakeEnvelope(*map(float, (lon.min(), lat.min(), lon.max(), lat.max())), 4326)
    query = select(networks.c.id).where(
        networks.c.fleet_id == fleet_id, networks.c.area.intersects(box)
    )
    ids = db.scalars(query.order_by(networks.c.serial.desc())).all()
    return [(id, roads) for id in ids if (roads := graphs.opened(db, id))]
