"""The jobs that add and delete networks."""

from datetime import datetime
from typing import IO, Literal
from uuid import UUID

import shapely
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from app.db.engine import transaction
from app.db.queries import among
from app.db.tables.networks import networks
from app.services import files, jobs
from app.services.errors import Forbidden
from app.services.jobs import FollowUp, Job, Json, Request, Stage
from app.services.networks import (
    areas,
    catalogue,
    coverage,
    geofabrik,
    graphs,
    missing,
    nominatim,
    overpass,
)
from app.services.networks.graphs import Added
from app.services.networks.notices import Missing, missing_roads
from app.services.networks.settings import RoadSettings
from app.services.trips import staleness
from odograph.errors import InputError
from odograph.roads import read_ways
from odograph.roads.sources import file_kind


class NetworkRequest(Request):
    """One of a file with its name, an area to fetch, and a network to delete."""

    kind = "network"
    file_id: UUID | None = None
    name: str = ""
    fetch: Json | None = None  # one of `place`, `bbox` and `missing`
    delete: UUID | None = None


class Area(BaseModel):
    shape: str  # hexadecimal WKB
    source: Literal["overpass", "geofabrik"]


class Located(BaseModel):
    areas: list[Area]


class Skipped(BaseModel):
    reason: str


class Incomplete(BaseModel):
    warning: str


class Network(BaseModel):
    """Its roads are © OpenStreetMap contributors, under the ODbL, unless they are your own."""

    id: UUID
    name: str = Field(examples=["porto.osm.pbf"])
    source: Literal["file", "overpass", "geofabrik"]
    ways: int
    turn_restrictions: int
    speed_limit_share: float = Field(description="Of its ways, with a limit that is not inferred.")
    bbox: list[float] = Field(description="West, south, east, north.", min_length=4, max_length=4)
    created_at: datetime


class NetworkResult(BaseModel):
    kind: Literal["network"] = "network"
    networks: list[Network] = Field(description="Empty after a deletion, or if none was missing.")
    new_networks: int = Field(description="A network that the fleet already has changes nothing.")
    skipped: list[str] = Field(description="Why an area that lacks roads got none.")
    trajectories: int = Field(description="How many were matched again.")
    warnings: list[str] = Field([], description="Roads that fit no trip, or only part of the area.")
    missing: list[Missing] = Field([], description="The fleet's trips that still have no roads.")
    follow_ups: list[FollowUp]


def upload(fleet_id: int, name: str, content: IO[bytes]) -> UUID:
    file_kind(content)
    content.seek(0)
    with transaction() as db:
        file_id = files.store(db, fleet_id, name, content)
        return jobs.submit(db, fleet_id, NetworkRequest(file_id=file_id, name=name))


def fetch(fleet_id: int, wanted: Json) -> UUID:
    """`wanted` has one of `place`, `bbox` and `missing`."""
    if not RoadSettings().fetch_roads:
        detail = "The operator has turned fetching off. Upload an OpenStreetMap extract instead."
        raise Forbidden("fetching_off", detail)
    with transaction() as db:
        return jobs.submit(db, fleet_id, NetworkRequest(fetch=wanted))


def remove(fleet_id: int, network_id: UUID) -> UUID:
    catalogue.get(fleet_id, network_id)
    with transaction() as db:
        return jobs.submit(db, fleet_id, NetworkRequest(delete=network_id))


def _plan_read(db: Connection, job: Job) -> list[UUID]:
    file_id = job.request(NetworkRequest).file_id
    return [file_id] if file_id else []


def _read(db: Connection, job: Job, file_id: UUID) -> Added:
    try:
        with files.on_disk(db, file_id) as path:
            ways = read_ways(path, RoadSettings().implicit_limits)
    except InputError as error:
        if error.code != "bad_implicit_limit":  # nothing else is mended by trying again
            with transaction() as other:
                files.discard(other, file_id)
        raise
    files.discard(db, file_id)
    return graphs.add(db, job.fleet_id, job.request(NetworkRequest).name, "file", ways)


def _plan_locate(db: Connection, job: Job) -> list[Json]:
    wanted = job.request(NetworkRequest).fetch
    return [wanted] if wanted else []


def _locate(db: Connection, job: Job, wanted: Json) -> Located:
    if "missing" in wanted:
        towns, larger = missing.wanted_areas(db, job.fleet_id)
    else:
        place = wanted.get("place")
        area = nominatim.place_area(place) if place else areas.of_bbox(*wanted["bbox"])
        small = areas.square_km(area) <= RoadSettings().city_km2
        towns, larger = ([area], []) if small else ([], [area])
    found = [Area(shape=area.wkb_hex, source="overpass") for area in towns]
    return Located(areas=found + [Area(shape=area.wkb_hex, source="geofabrik") for area in larger])


def _plan_fetch(db: Connection, job: Job) -> list[Area]:
    return [area for located in job.results(db, Located) for area in located.areas]


def _fetch(db: Connection, job: Job, planned: Area) -> list[BaseModel]:
    area, wanted = shapely.from_wkb(planned.shape), job.request(NetworkRequest).fetch or {}
    try:
        if planned.source == "geofabrik":
            name, ways, warning = geofabrik.regional_ways(area)
        else:
            name = ",".join(f"{side:.2f}" for side in area.bounds)
            ways, warning = overpass.town_ways(area), None
    except InputError as error:
        if "missing" in wanted and error.code in ("no_roads", "area_too_large"):
            return [Skipped(reason=error.detail)]  # the other areas still get theirs
        raise
    added = graphs.add(db, job.fleet_id, wanted.get("place", name), planned.source, ways)
    return [added, Incomplete(warning=warning)] if warning else [added]


def _plan_delete(db: Connection, job: Job) -> list[UUID]:
    network_id = job.request(NetworkRequest).delete
    return [network_id] if network_id else []


def _delete(db: Connection, job: Job, network_id: UUID) -> None:
    graphs.remove(db, job.fleet_id, network_id)


def summarise(db: Connection, job: Job) -> NetworkResult:
    added = job.results(db, Added)
    brought = among(networks.c.id, [network.id for network in added])
    rows = db.execute(catalogue.summaries(job.fleet_id).where(brought))
    listed = [Network(**row._asdict()) for row in rows]
    warnings = [found.warning for found in job.results(db, Incomplete)]
    unused = (coverage.why_unused(db, job.fleet_id, n.id, n.name, n.bbox) for n in listed)
    return NetworkResult(
        networks=listed,
        warnings=[*warnings, *filter(None, unused)],
        missing=missing_roads(coverage.count(db, job.fleet_id).without_roads),
        new_networks=sum(network.new for network in added),
        skipped=[skipped.reason for skipped in job.results(db, Skipped)],
        trajectories=staleness.count_redone(db, job),
        follow_ups=job.follow_ups(db),
    )


STAGES = (
    Stage("delete", _delete, _plan_delete, weight=0.1),
    Stage("locate", _locate, _plan_locate, weight=0.1),
    Stage("fetch roads", _fetch, _plan_fetch, weight=4),
    Stage("read roads", _read, _plan_read, weight=4),
)
