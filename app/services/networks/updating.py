"""The jobs that add and delete networks, and match again what those cover."""

from collections.abc import Iterator
from datetime import datetime
from typing import IO, Any, Literal
from uuid import UUID

import numpy as np
import shapely
from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, or_, select

from app.db.engine import transaction
from app.db.queries import among
from app.db.tables.networks import networks
from app.db.tables.trajectories import trajectories
from app.services import files, jobs
from app.services.errors import Forbidden
from app.services.jobs import FollowUp, Job, Json, Stage
from app.services.networks import areas, catalogue, downloads, graphs, missing
from app.services.networks.settings import RoadSettings
from app.services.trips import changes
from odograph.errors import InputError
from odograph.roads import read_ways
from odograph.roads.sources import file_kind

_WAYS_PER_STEP = 50_000


class Network(BaseModel):
    """Its roads are © OpenStreetMap contributors, under the ODbL, unless they are your own."""

    id: UUID
    name: str = Field(examples=["porto.osm.pbf"])
    source: Literal["file", "overpass", "geofabrik"]
    ways: int
    turn_restrictions: int
    speed_limit_share: float = Field(description="Of its ways, with a known limit.")
    bbox: list[float] = Field(description="West, south, east, north.", min_length=4, max_length=4)
    created_at: datetime


class NetworkResult(BaseModel):
    kind: Literal["network"] = "network"
    networks: list[Network] = Field(description="Empty after a deletion, or if none was missing.")
    new_networks: int = Field(description="A network that the fleet already has changes nothing.")
    skipped: list[str] = Field(description="Why an area that lacks roads got none.")
    trajectories: int = Field(description="How many were matched again.")
    follow_ups: list[FollowUp]


def upload(fleet_id: int, name: str, content: IO[bytes]) -> UUID:
    file_kind(content)
    content.seek(0)
    with transaction() as db:
        file_id = files.store(db, fleet_id, name, content)
        return jobs.submit(db, fleet_id, "network", {"file_id": str(file_id), "name": name})


def fetch(fleet_id: int, wanted: Json) -> UUID:
    """`wanted` has one of `place`, `bbox` and `missing`."""
    if not RoadSettings().fetch_roads:
        detail = "The operator has turned fetching off. Upload an OpenStreetMap extract instead."
        raise Forbidden("fetching_off", detail)
    with transaction() as db:
        return jobs.submit(db, fleet_id, "network", {"fetch": wanted})


def remove(fleet_id: int, network_id: UUID) -> UUID:
    catalogue.get(fleet_id, network_id)
    with transaction() as db:
        return jobs.submit(db, fleet_id, "network", {"delete": str(network_id)})


def _if_asked(parameter: str) -> Any:
    return lambda db, job: [{}] if parameter in job.params else []


def _read(db: Connection, job: Job, _: Json) -> Json:
    file_id = UUID(job.params["file_id"])
    try:
        with files.on_disk(db, file_id) as path:
            ways = read_ways(path, RoadSettings().implicit_limits)
    except InputError as error:
        if error.code != "bad_implicit_limit":  # nothing else is mended by trying again
            with transaction() as other:
                files.discard(other, file_id)
        raise
    files.discard(db, file_id)
    return {"network": graphs.add(db, job.fleet_id, job.params["name"], "file", ways)}


def _locate(db: Connection, job: Job, _: Json) -> Json:
    wanted = job.params["fetch"]
    if "missing" in wanted:
        towns, larger = missing.wanted_areas(db, job.fleet_id)
    else:
        place = wanted.get("place")
        area = downloads.place_area(place) if place else areas.of_bbox(*wanted["bbox"])
        small = areas.square_km(area) <= RoadSettings().city_km2
        towns, larger = ([area], []) if small else ([], [area])
    found = [(area, "overpass") for area in towns] + [(area, "geofabrik") for area in larger]
    return {"areas": [{"area": area.wkb_hex, "source": source} for area, source in found]}


def _plan_fetch(db: Connection, job: Job) -> list[Json]:
    return [area for result in job.results(db, "locate") for area in result["areas"]]


def _fetch(db: Connection, job: Job, payload: Json) -> Json:
    area = shapely.from_wkb(payload["area"])
    try:
        if payload["source"] == "geofabrik":
            name, ways = downloads.regional_ways(area)
        else:
            name, ways = ",".join(f"{side:.2f}" for side in area.bounds), downloads.town_ways(area)
    except InputError as error:
        if "missing" in job.params["fetch"] and error.code in ("no_roads", "area_too_large"):
            return {"skipped": error.detail}  # the other areas still get theirs
        raise
    name = job.params["fetch"].get("place", name)
    return {"network": graphs.add(db, job.fleet_id, name, payload["source"], ways)}


def _delete(db: Connection, job: Job, _: Json) -> Json:
    area = graphs.remove(db, job.fleet_id, UUID(job.params["delete"]))
    return {"vacated": area} if area else {}


def _added(db: Connection, job: Job, *, only_new: bool = True) -> Any:
    """The condition for the networks that this job brought."""
    found = [result["network"] for result in job.results(db) if "network" in result]
    return among(networks.c.id, [UUID(own["id"]) for own in found if own["new"] or not only_new])


def _plan_ways(db: Connection, job: Job) -> Iterator[Json]:
    for id, count in db.execute(
        select(networks.c.id, networks.c.ways).where(_added(db, job))
    ).all():
        for first in range(0, count, _WAYS_PER_STEP):
            yield {"id": str(id), "entries": [first, min(first + _WAYS_PER_STEP, count)]}


def _store_ways(db: Connection, job: Job, payload: Json) -> None:
    still_there = select(networks.c.id).filter_by(id=UUID(payload["id"]))
    network_id = db.scalar(still_there.with_for_update(read=True, key_share=True))
    if network_id and (roads := graphs.opened(db, network_id)):
        entries = np.arange(*payload["entries"])
        catalogue.store_ways(db, job.fleet_id, network_id, roads.ways, entries)


def _invalidate(db: Connection, job: Job, _: Json) -> Json:
    """A stage after the change is committed, so that it waits for matches begun without it."""
    changed = [result["vacated"] for result in job.results(db) if "vacated" in result]
    changed += [area.desc for area in db.scalars(select(networks.c.area).where(_added(db, job)))]
    if not changed:
        return {}
    extent = trajectories.c.extent
    geometries = (func.ST_GeomFromEWKB(bytes.fromhex(area)) for area in changed)
    covered = or_(*(func.ST_Intersects(extent, area) for area in geometries))
    return changes.invalidate(db, job.fleet_id, covered)


def summarise(db: Connection, job: Job) -> NetworkResult:
    rows = db.execute(catalogue.summaries(job.fleet_id).where(_added(db, job, only_new=False)))
    results = job.results(db)
    return NetworkResult(
        networks=[Network(**row._asdict()) for row in rows],
        new_networks=sum(result["network"]["new"] for result in results if "network" in result),
        skipped=[result["skipped"] for result in results if "skipped" in result],
        trajectories=len(changes.touched(db, job).trajectories),
        follow_ups=job.follow_ups(db),
    )


STAGES = (
    Stage("delete", _delete, _if_asked("delete"), weight=0.1),
    Stage("locate", _locate, _if_asked("fetch"), weight=0.1),
    Stage("fetch roads", _fetch, _plan_fetch, weight=4),
    Stage("read roads", _read, _if_asked("file_id"), weight=4),
    Stage("store roads", _store_ways, _plan_ways, weight=2),
    Stage("find trajectories", _invalidate, weight=0.1),
)
