"""Fetch roads from public servers: a town through OSMnx, and more as Geofabrik's extracts.

Nothing here runs unless a user asks for roads. The server learns the area, and no more.
"""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import osmium
import shapely

from app.services.errors import TooLarge
from app.services.jobs.runner import report_progress
from app.services.networks.settings import RoadSettings
from odograph.errors import InputError
from odograph.roads import read_ways, tags
from odograph.roads.assembly import Restriction, assemble
from odograph.roads.osm import read_restrictions
from odograph.roads.osmnx_graphs import graph_lines
from odograph.roads.ways import Ways

_REMEDY = "Retry the job later, or upload an extract to /v1/networks."
_USER_AGENT = "odograph"
_BUSY = (429, 502, 504)
_BUSY_RETRIES = 2
_NEGLIGIBLE_DEG2 = 1e-6
_WAY_FILTERS = [
    f'["highway"~"^({"|".join(tags.HIGHWAYS)})$"]',
    f'["route"~"^({"|".join(tags.FERRY_ROUTES)})$"]',
]


class Region(NamedTuple):
    name: str
    path: str  # of its extract on the server
    shape: shapely.Geometry


def place_area(place: str) -> shapely.Geometry:
    """The boundary of a place, with a margin of about a kilometre."""
    with _osmnx() as osmnx:
        try:
            boundary = osmnx.geocode_to_gdf(place).geometry.iloc[0]
        except (osmnx._errors.InsufficientResponseError, TypeError):
            detail = f"No boundary was found for '{place}'. Try 'Town, Country', or send a bbox."
            raise InputError("place_not_found", detail) from None
    return boundary.simplify(0.002).buffer(0.01, quad_segs=2) & shapely.box(-180, -90, 180, 90)


def town_ways(area: shapely.Geometry) -> Ways:
    options = {"simplify": False, "retain_all": True, "truncate_by_edge": True}
    # OSMnx projects an area as a whole, which fails for one on both sides of the antimeridian.
    parts = list(shapely.get_parts(area)) if area.bounds[2] - area.bounds[0] > 180 else [area]
    graphs = []
    with _osmnx() as osmnx:
        for part in parts:
            try:
                graphs.append(osmnx.graph_from_polygon(part, custom_filter=_WAY_FILTERS, **options))
            except InputError:
                raise
            except ValueError:  # no road in it
                continue
    if not graphs:
        raise InputError("no_roads", "OpenStreetMap has no roads there. Check the area.")
    for other in graphs[1:]:
        graphs[0].update(other)
    restrictions = [rule for part in parts for rule in _turn_restrictions(part)]
    return assemble(graph_lines(graphs[0]), restrictions, RoadSettings().implicit_limits)


def _turn_restrictions(area: shapely.Geometry) -> list[Restriction]:
    """OSMnx fetches no relations. Roads are worth having without them, if the server declines."""
    west, south, east, north = area.bounds
    query = f'relation["type"="restriction"]({south:.4f},{west:.4f},{north:.4f},{east:.4f});out;'
    with _client(RoadSettings().overpass_url) as client:
        try:
            reply = client.post("/interpreter", data={"data": query}).raise_for_status()
            return list(read_restrictions(osmium.io.FileBuffer(reply.content, "osm")))
        except (httpx.HTTPError, RuntimeError):
            return []


@contextmanager
def _osmnx() -> Iterator[Any]:
    import osmnx

    busy = count(1)

    def check(reply: Any, **_: Any) -> None:
        # Left alone, OSMnx retries a busy server for ever, and takes half an answer as the whole.
        if reply.is_redirect or (reply.status_code in _BUSY and next(busy) <= _BUSY_RETRIES):
            return
        reply.raise_for_status()
        if b"runtime error" in reply.content[-1000:] or reply.content.lstrip()[:1] == b"<":
            raise InputError("fetch_failed", f"The map server gave up on this area. {_REMEDY}")

    own, settings = RoadSettings(), osmnx.settings
    settings.overpass_url, settings.nominatim_url = own.overpass_url, own.nominatim_url
    settings.use_cache, settings.doh_url_template = False, None
    settings.http_user_agent = _USER_AGENT
    settings.requests_kwargs = {"hooks": {"response": check}}
    settings.useful_tags_way = [*tags.KEYS, *tags.NAME_KEYS]
    # When its status page is out of reach, OSMnx would wait a minute before saying so.
    settings.overpass_rate_limit = False
    try:
        yield osmnx
    except OSError as error:  # the base of all the errors of `requests`
        raise _unreachable(error) from None


def regional_ways(area: shapely.Geometry) -> tuple[str, Ways]:
    """The name and the ways of the smallest extracts that cover an area."""
    settings = RoadSettings()
    client = _client(settings.geofabrik_url)
    with client, tempfile.TemporaryDirectory(prefix="odograph-") as folder:
        try:
            regions = regions_for(area, _index(client))
            if not regions:
                raise InputError("no_roads", "No regional extract covers that. Check the area.")
            name = ", ".join(region.name for region in regions)
            paths = _download(client, regions, Path(folder), settings.max_fetch_bytes)
        except httpx.HTTPError as error:
            raise _unreachable(error) from None
        return name, read_ways(paths, settings.implicit_limits)


def _index(client: httpx.Client) -> list[Region]:
    reply = client.get("/index-v1.json").raise_for_status()
    try:
        return [
            Region(
                feature["properties"]["name"],
                httpx.URL(feature["properties"]["urls"]["pbf"]).path,
                shapely.make_valid(shapely.geometry.shape(feature["geometry"])),
            )
            for feature in reply.json()["features"]
        ]
    except (ValueError, KeyError) as error:
        raise _unreachable(error) from None


def regions_for(area: shapely.Geometry, index: Sequence[Region]) -> list[Region]:
    """Take the region that covers most of what is left, and never one that is made of others."""
    tree = shapely.STRtree([region.shape for region in index])

    def is_made_of_others(shape: shapely.Geometry) -> bool:
        others = tree.geometries[tree.query(shape)]
        others = others[shapely.area(others) < shape.area]
        inside = shapely.area(shapely.intersection(others, shape)) > 0.8 * shapely.area(others)
        return bool(inside.sum() > 2 or shapely.union_all(others[inside]).area > 0.5 * shape.area)

    near = (index[k] for k in tree.query(area, "intersects"))
    left = sorted((r for r in near if not is_made_of_others(r.shape)), key=lambda r: r.shape.area)
    chosen = []
    while left:
        gains = shapely.area(shapely.intersection([region.shape for region in left], area))
        if gains.max() < _NEGLIGIBLE_DEG2:
            break
        chosen.append(left.pop(int((gains > gains.max() - _NEGLIGIBLE_DEG2).argmax())))
        area = area - chosen[-1].shape
    return chosen


def _download(
    client: httpx.Client, regions: Sequence[Region], folder: Path, most_bytes: int
) -> list[Path]:
    too_large = TooLarge(
        "area_too_large",
        f"This needs {len(regions)} regional extracts, over the {most_bytes / 2**20:,.0f} MB that "
        "may be fetched. Ask for a smaller area, or raise ODOGRAPH_MAX_FETCH_BYTES.",
    )
    expected = 0
    for region in regions:
        expected += int(
            client.head(region.path).raise_for_status().headers.get("content-length", 0)
        )
        if expected > most_bytes:
            raise too_large
    paths, received, reported = [], 0, time.monotonic()
    for number, region in enumerate(regions):
        paths.append(folder / str(number))
        with client.stream("GET", region.path) as reply, paths[-1].open("wb") as file:
            for chunk in reply.raise_for_status().iter_bytes():
                received += file.write(chunk)
                if received > most_bytes:
                    raise too_large
                if time.monotonic() > reported + 1:
                    report_progress(0.7 * received / max(expected, received))
                    reported = time.monotonic()
    return paths


def _client(url: str) -> httpx.Client:
    headers = {"User-Agent": _USER_AGENT}
    return httpx.Client(base_url=url, headers=headers, follow_redirects=True, timeout=180)


def _unreachable(error: Exception) -> InputError:
    """Without the error's own text, whose address may hold the area."""
    status = getattr(getattr(error, "response", None), "status_code", None)
    cause = f"answered {status}" if status else f"could not be used ({type(error).__name__})"
    return InputError("fetch_failed", f"The map server {cause}. {_REMEDY}")
