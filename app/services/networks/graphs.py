"""Road graphs: kept in PostgreSQL, cached on each machine's disk, and mapped into memory."""

import hashlib
import os
import tempfile
import time
from functools import lru_cache
from pathlib import Path
from uuid import UUID, uuid4

import shapely
from filelock import FileLock
from geoalchemy2.shape import from_shape
from pydantic import BaseModel
from sqlalchemy import Connection, delete, insert, select

from app.db.engine import lock
from app.db.tables.networks import networks, stale_areas
from app.services import files
from app.services.networks import areas
from app.settings import settings
from odograph.roads.graph import Roads
from odograph.roads.ways import Ways
from odograph.units import DAY_S

_STRAY_FOR_S = DAY_S


class Added(BaseModel):
    id: UUID
    new: bool


def add(db: Connection, fleet_id: int, name: str, source: str, ways: Ways) -> Added:
    """Store a network, unless the fleet has the same one."""
    digest = hashlib.sha256(ways.to_bytes()).digest()
    lock(db, fleet_id, "network", [digest.hex()])
    if same := db.scalar(select(networks.c.id).filter_by(fleet_id=fleet_id, digest=digest)):
        return Added(id=same, new=False)
    roads, network_id = Roads.build(ways), uuid4()
    with tempfile.TemporaryDirectory(prefix="odograph-") as folder:
        roads.save(Path(folder, "graph"))
        with Path(folder, "graph").open("rb") as saved:
            graph_file_id = files.store(db, fleet_id, name, saved)
    row = {
        "name": name,
        "source": source,
        "digest": digest,
        "graph_file_id": graph_file_id,
        "ways": len(ways),
        "turn_restrictions": len(ways.restrictions),
        "speed_limit_share": ways.limits.known_share(),
        "bbox": areas.bbox_of(ways.nodes["lat"], ways.nodes["lon"]),
        "area": from_shape(shapely.multipolygons(areas.around(*roads.footprint())), srid=4326),
    }
    db.execute(insert(networks).values(id=network_id, fleet_id=fleet_id, **row))
    _outdate_area(db, fleet_id, network_id)
    return Added(id=network_id, new=True)


def remove(db: Connection, fleet_id: int, network_id: UUID) -> None:
    _outdate_area(db, fleet_id, network_id)
    gone = delete(networks).filter_by(fleet_id=fleet_id, id=network_id)
    files.discard(db, db.scalar(gone.returning(networks.c.graph_file_id)))
    _path(network_id).unlink(missing_ok=True)
    _mapped.cache_clear()


def _outdate_area(db: Connection, fleet_id: int, network_id: UUID) -> None:
    covered = select(networks).filter_by(fleet_id=fleet_id, id=network_id).subquery().c
    rows = select(covered.fleet_id, covered.area)
    db.execute(insert(stale_areas).from_select(["fleet_id", "area"], rows))


def opened(db: Connection, network_id: UUID) -> Roads | None:
    """None if the network has just been deleted."""
    path = _path(network_id)
    try:
        return _mapped(path)
    except FileNotFoundError:
        pass
    # The row's lock keeps the file from being deleted while it is copied.
    stored = select(networks.c.graph_file_id).filter_by(id=network_id)
    if not (file_id := db.scalar(stored.with_for_update(read=True, key_share=True))):
        return None
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_name("lock")):
        if not path.exists():
            _drop_strays(db)
            with path.with_suffix(".partial").open("wb") as partial:
                files.write_to(db, file_id, partial)
                partial.flush()
                os.fsync(partial.fileno())
            path.with_suffix(".partial").replace(path)
        return _mapped(path)


def _folder() -> Path:
    return settings().cache_dir / "roads"


def _path(network_id: UUID) -> Path:
    """A copy from before a migration rewrote the graph has another name."""
    return _folder() / f"{network_id}.{Roads.FORMAT}.graph"


@lru_cache(maxsize=64)
def _mapped(path: Path) -> Roads:
    return Roads.load(path)


def _drop_strays(db: Connection) -> None:
    """Free the disk of networks that were migrated, or deleted through another machine."""
    known = {_path(id).stem for id in db.scalars(select(networks.c.id))}
    for path in _folder().glob("*-*"):
        if path.stem not in known and path.stat().st_mtime < time.time() - _STRAY_FOR_S:
            path.unlink(missing_ok=True)
