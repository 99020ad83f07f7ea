"""Fetch the roads of a large area as Geofabrik's regional extracts."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import shapely

from app.services.networks import downloads
from app.services.networks.settings import RoadSettings
from odograph.arrays import Array
from odograph.errors import InputError
from odograph.localtime import zone_at
from odograph.roads import read_ways
from odograph.roads.ways import Ways

_NEGLIGIBLE_DEG2 = 1e-6
_SLIVER = 0.005  # of an area: less of a country is likely to be its coastal waters
_FINEST_DEG = 0.01  # between the points that stand for an area
_MOST_POINTS = 100_000  # in the box round each part of it
_IN_NO_EXTRACT = "Some of the area lies in no extract, so it has no roads. Ask for it by itself."


class Region(NamedTuple):
    name: str
    path: str  # of its extract on the server
    shape: shapely.Geometry


class Choice(NamedTuple):
    regions: list[Region]
    # If those include a parent: the smallest regions alone, provided that they hold most land.
    fallback: list[Region]
    has_parent: bool  # a region that is made of others, for land that lies in none of them
    is_whole: bool  # false if some country's land lies in no region at all


class Fetched(NamedTuple):
    name: str
    ways: Ways
    warning: str | None


def regional_ways(area: shapely.Geometry) -> Fetched:
    """The ways of the smallest extracts that cover an area."""
    settings = RoadSettings()
    client = downloads.client(settings.geofabrik_url)
    with client, tempfile.TemporaryDirectory(prefix="odograph-") as folder:
        choice = regions_for(area, downloads.patiently(lambda: _index(client)))
        regions, warning = choice.regions, None if choice.is_whole else _IN_NO_EXTRACT
        if not regions:
            raise InputError("no_roads", "No regional extract covers that. Check the area.")
        sizes = _sizes(client, regions)
        if sum(sizes) > settings.max_fetch_bytes and choice.fallback:
            larger = ", ".join(region.name for region in regions if region not in choice.fallback)
            warning = (
                f"Some of the area lies only in the extract of {larger}, which is too large to "
                "fetch, so it has no roads. Ask for that part by itself."
            )
            regions, sizes = choice.fallback, _sizes(client, choice.fallback)
        if sum(sizes) > settings.max_fetch_bytes:
            raise downloads.too_large()
        paths = [Path(folder, str(number)) for number in range(len(regions))]
        for region, path in zip(regions, paths, strict=True):
            downloads.patiently(partial(_download, client, region, path, sum(sizes)))
        # Of a continent, only what was asked for is kept.
        within = area if choice.has_parent and regions == choice.regions else None
        try:
            ways = read_ways(paths, settings.implicit_limits, within=within)
        except InputError as error:
            if error.code in ("bad_roads", "unknown_road_format"):
                raise downloads.failed("sent an extract that cannot be read") from None
            if error.code == "no_roads":
                raise downloads.no_roads() from None
            raise
    if not shapely.contains_xy(area, ways.nodes["lon"], ways.nodes["lat"]).any():
        raise downloads.no_roads()
    return Fetched(", ".join(region.name for region in regions), ways, warning)


def regions_for(area: shapely.Geometry, index: Sequence[Region]) -> Choice:
    """The regions that hold an area's land."""
    tree = shapely.STRtree([region.shape for region in index])

    def is_made_of_others(shape: shapely.Geometry) -> bool:
        others = tree.geometries[tree.query(shape)]
        others = others[shapely.area(others) < shape.area]
        inside = shapely.area(shapely.intersection(others, shape)) > 0.8 * shapely.area(others)
        return bool(inside.sum() > 2 or shapely.union_all(others[inside]).area > 0.5 * shape.area)

    near = sorted((index[k] for k in tree.query(area, "intersects")), key=lambda r: r.shape.area)
    smallest = _covering(area, [region for region in near if not is_made_of_others(region.shape)])

    # Outlines run through the sea, so what they leave out is judged country by country.
    lon, lat, country = _land(area)
    covered = _within(smallest, lon, lat)
    inside, total = Counter(country[covered]), Counter(country)
    larger: list[Region] = []
    is_whole = True
    for name, count in total.most_common():
        if inside[name] >= count / 2 or count < _SLIVER * len(country):
            continue
        own = ~covered & (country == name)
        held = [_within([region], lon[own], lat[own]).sum() for region in near]
        if max(held, default=0):
            best = next(r for r, points in zip(near, held, strict=True) if points > 0.8 * max(held))
            larger += [best] * (best not in larger)
        else:
            is_whole = False
    if is_whole and not larger:
        return Choice(smallest, [], False, True)
    # A neighbour's outline may reach into the area with no more than its sea or a headland.
    in_larger = _within(larger, lon, lat)
    held_by = [(region, _within([region], lon, lat)) for region in smallest]
    needed = [region for region, held in held_by if (held & ~in_larger).mean() > _SLIVER]
    fallback = [region for region, held in held_by if held.any() and covered.mean() >= 0.5]
    return Choice(needed + larger, fallback if larger else [], bool(larger), is_whole)


def _covering(area: shapely.Geometry, left: list[Region]) -> list[Region]:
    """Again and again, the first of the regions that cover most of what is left."""
    chosen = []
    while left:
        gains = shapely.area(shapely.intersection([region.shape for region in left], area))
        if gains.max() < _NEGLIGIBLE_DEG2:
            break
        chosen.append(left.pop(int((gains > gains.max() - _NEGLIGIBLE_DEG2).argmax())))
        area = area - chosen[-1].shape
    return chosen


def _land(area: shapely.Geometry) -> tuple[Array, Array, Array]:
    """Points spread over an area but for the open sea. Each has its time zone, for its country."""
    points = []
    for part in shapely.get_parts(area):
        west, south, east, north = part.bounds
        step = max(_FINEST_DEG, (part.envelope.area / _MOST_POINTS) ** 0.5)
        grid = np.mgrid[west + step / 2 : east : step, south + step / 2 : north : step]
        points += [
            grid[:, shapely.contains_xy(part, *grid)],
            np.array(part.representative_point().xy),
        ]
    lon, lat = np.concatenate(points, axis=1)
    zone = np.array(list(map(zone_at, lat.tolist(), lon.tolist())), str)
    ashore = ~np.strings.startswith(zone, "Etc/")
    return lon[ashore], lat[ashore], zone[ashore]


def _within(regions: Sequence[Region], lon: Array, lat: Array) -> Array:
    inside = np.zeros(len(lon), bool)
    for region in regions:
        inside |= shapely.contains_xy(region.shape, lon, lat)
    return inside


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
    except (ValueError, KeyError):
        raise downloads.BrokenReply("sent no list of regions") from None


def _sizes(client: httpx.Client, regions: Sequence[Region]) -> list[int]:
    def size(region: Region) -> int:
        return int(client.head(region.path).raise_for_status().headers.get("content-length", 0))

    return [downloads.patiently(partial(size, region)) for region in regions]


def _download(client: httpx.Client, region: Region, path: Path, expected_bytes: int) -> None:
    """`expected_bytes` is of all the extracts, of which the earlier ones lie beside `path`."""
    before = sum(other.stat().st_size for other in path.parent.iterdir() if other != path)

    def share(received: int) -> float:
        return 0.7 * min((before + received) / max(expected_bytes, 1), 1)

    with client.stream("GET", region.path) as reply:
        downloads.save(reply, path, RoadSettings().max_fetch_bytes - before, share)
