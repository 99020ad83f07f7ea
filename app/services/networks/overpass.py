"""Fetch a town's roads from Overpass, as an extract that is read like any other."""

import re
import tempfile
from pathlib import Path

import shapely

from app.services.networks import downloads
from app.services.networks.settings import RoadSettings
from odograph.errors import InputError
from odograph.roads import read_ways
from odograph.roads.tags import RESTRICTION_TYPES, ROAD_TAGS
from odograph.roads.ways import Ways

_END_BYTES = 4096


def town_ways(area: shapely.Geometry) -> Ways:
    settings = RoadSettings()
    with tempfile.TemporaryDirectory(prefix="odograph-") as folder:
        path = Path(folder, "town.osm")
        with downloads.alone_at("overpass"):
            downloads.patiently(lambda: _download(query_for(area), path, settings))
        try:
            return read_ways(path, settings.implicit_limits)
        except InputError as error:
            if error.code == "no_roads":
                raise downloads.no_roads() from None
            if error.code in ("bad_roads", "unknown_road_format"):
                raise downloads.failed("sent roads that cannot be read") from None
            raise


def query_for(area: shapely.Geometry) -> str:
    """One query for the roads that touch an area, all their nodes, and their turn restrictions."""
    roads = "".join(
        f"way{_filter(key, values)}({_bounds(part)});"
        for part in shapely.get_parts(area)
        for key, values in ROAD_TAGS.items()
    )
    return (
        f"[out:xml][timeout:{downloads.TIMEOUT_S}];({roads})->.roads;"
        f"(.roads;node(w.roads);rel(bw.roads){_filter('type', RESTRICTION_TYPES)};);out body;"
    )


def _filter(key: str, values: tuple[str, ...]) -> str:
    return f'["{key}"~"^({"|".join(values)})$"]'


def _bounds(part: shapely.Polygon) -> str:
    if part.equals(part.envelope):
        west, south, east, north = part.bounds
        return f"{south:.6f},{west:.6f},{north:.6f},{east:.6f}"
    corners = " ".join(f"{lat:.6f} {lon:.6f}" for lon, lat in part.exterior.coords[:-1])
    return f'poly:"{corners}"'


def _download(query: str, path: Path, settings: RoadSettings) -> None:
    with (
        downloads.client(settings.overpass_url) as client,
        client.stream("POST", "/interpreter", data={"data": query}) as reply,
    ):
        downloads.save(reply, path, settings.max_fetch_bytes, lambda _: 0.3)
    # A query that fails part way still has status 200. It has a remark, or is an HTML page.
    with path.open("rb") as file:
        head = file.read(_END_BYTES)
        file.seek(max(path.stat().st_size - _END_BYTES, 0))
        tail = file.read()
    if re.search(rb"<remark>\s*runtime error", head + tail) or b"</osm>" not in tail:
        raise downloads.BrokenReply("gave up on this area")
