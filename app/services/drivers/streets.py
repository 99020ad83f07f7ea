"""A fleet's roads, as drivers' routes and the names of their places need them."""

from collections.abc import Iterator
from functools import lru_cache
from uuid import UUID

import numpy as np
from sqlalchemy import select

from app.db.engine import transaction
from app.db.tables.networks import networks
from app.services import caches
from app.services.networks import graphs
from odograph.arrays import Floats
from odograph.destinations.streets import streets_at
from odograph.roads.graph import Roads

_MARGIN_DEG = 0.01  # round a network's box
_REMEMBERED = 10_000


class Streets:
    """Each network is opened when a position first lies in its box."""

    def __init__(self, fleet_id: int) -> None:
        boxes = select(networks.c.id, networks.c.bbox).filter_by(fleet_id=fleet_id)
        with transaction() as db:
            self._boxes = db.execute(boxes.order_by(networks.c.serial.desc())).all()
        self._opened: dict[UUID, Roads | None] = {}
        self._of_point = lru_cache(_REMEMBERED)(lambda *point: self.of_places(np.array([point]))[0])

    def around(self, points: Floats) -> Iterator[Roads]:
        """The networks whose box holds any of these rows of lat and lon, newest first."""
        lat, lon = points[:, 0], points[:, 1]
        for network_id, (west, south, east, north) in self._boxes:
            across = (lon - west + _MARGIN_DEG) % 360 <= (east - west) % 360 + 2 * _MARGIN_DEG
            if (across & (lat >= south - _MARGIN_DEG) & (lat <= north + _MARGIN_DEG)).any():
                if network_id not in self._opened:
                    with transaction() as db:
                        self._opened[network_id] = graphs.opened(db, network_id)
                if roads := self._opened[network_id]:
                    yield roads

    def covering(self, points: Floats) -> Roads | None:
        """The newest of the networks that have a road near most of them."""
        found = list(self.around(points))
        if len(found) > 1:
            return max(found, key=lambda roads: roads.covers(*points.T).sum())
        return found[0] if found else None

    def at(self, positions: Floats) -> list[tuple[int | None, str | None]]:
        """The way's id and name at rows of lat, lon and heading, which is NaN for a place."""
        found: list[tuple[int | None, str | None]] = [(None, None)] * len(positions)
        rows = np.arange(len(positions))
        for roads in self.around(positions):
            way_ids, names = streets_at(roads, positions[rows])
            for row, way_id, name in zip(rows.tolist(), way_ids.tolist(), names, strict=True):
                if way_id != -1:
                    found[row] = way_id, name
            rows = rows[way_ids == -1]
            if not rows.size:
                break
        return found

    def of_places(self, points: Floats) -> list[str | None]:
        """The name of the street nearest to each row of lat and lon."""
        return [name for _, name in self.at(np.column_stack([points, np.nan * points[:, 0]]))]

    def of_place(self, lat: float, lon: float) -> str | None:
        """One of `of_places`, remembered, for the few that predictions name again and again."""
        return self._of_point(round(lat, 5), round(lon, 5))


@lru_cache(maxsize=64)
def current(fleet_id: int, networks_version: str) -> Streets:
    return Streets(fleet_id)


caches.register(current.cache_clear)
