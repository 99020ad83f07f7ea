"""Find a place by its name, with OSMnx's client of Nominatim."""

import math
from typing import Any

import shapely

from app.services.networks import downloads
from app.services.networks.settings import RoadSettings
from odograph.errors import InputError

_MARGIN_DEG = 0.01
_LEAST_RADIUS_DEG = 0.025  # of a place that has no boundary


def place_area(place: str) -> shapely.Geometry:
    """The best match's boundary with a margin of about a kilometre, or a box if it has none."""
    with downloads.alone_at("nominatim"):
        found = downloads.patiently(lambda: _best_match(place))
    area = found.geometry
    if not area.area:
        north, east = _LEAST_RADIUS_DEG, _LEAST_RADIUS_DEG / math.cos(math.radians(found.lat))
        least = shapely.box(
            found.lon - east, found.lat - north, found.lon + east, found.lat + north
        )
        own = shapely.box(found.bbox_west, found.bbox_south, found.bbox_east, found.bbox_north)
        area = shapely.geometrycollections([least, own]).envelope
    else:
        area = area.simplify(0.002).buffer(_MARGIN_DEG, quad_segs=2)
    return area & shapely.box(-180, -90, 180, 90)


def _best_match(place: str) -> Any:
    import osmnx

    settings = osmnx.settings
    settings.nominatim_url, settings.use_cache = RoadSettings().nominatim_url, False
    settings.http_user_agent = settings.http_referer = downloads.USER_AGENT
    settings.requests_kwargs = {"hooks": {"response": _check}}
    try:
        # Left to choose, OSMnx passes over a town that is a point for any polygon of that name.
        return osmnx.geocode_to_gdf(place, which_result=1).iloc[0]
    except osmnx._errors.InsufficientResponseError:
        detail = f"No place called '{place}' was found. Try 'Town, Country', or send a bbox."
        raise InputError("place_not_found", detail) from None


def _check(reply: Any, **_: Any) -> None:
    """Left alone, OSMnx asks a busy server for ever, and takes an error page for no result."""
    reply.raise_for_status()
    if not reply.is_redirect and not isinstance(reply.json(), list):
        raise downloads.BrokenReply("sent no list of places")
