"""Results as shapes on a map, in WGS 84 degrees. No line wraps round the world."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely

from odograph.arrays import Array, Floats, Ints, offsets_of, ranges
from odograph.errors import InputError
from odograph.ragged import Ragged

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

_SLACK_M = 0.025  # distances and lengths are each rounded to the centimetre


def geo_frame(frame: pd.DataFrame) -> "GeoDataFrame":
    """Any frame that has `lat` and `lon`, with a point for each row."""
    if not isinstance(frame, pd.DataFrame) or not {"lat", "lon"} <= set(frame.columns):
        raise InputError("wrong_type", "geo_frame takes a data frame with the columns lat and lon.")
    points = shapely.points(frame[["lon", "lat"]].to_numpy(np.float64))
    points[frame[["lon", "lat"]].isna().any(axis=1)] = None
    return with_shapes(frame, points)


def with_shapes(frame: pd.DataFrame, shapes: Array) -> "GeoDataFrame":
    """The frame with a shape for each row. A collection of one shape becomes that shape."""
    from geopandas import GeoDataFrame

    single = shapely.get_num_geometries(shapes) == 1
    shapes = shapes.copy()
    shapes[single] = shapely.get_geometry(shapes[single], 0)
    # Or a map would spend a colour and a line of its legend on each category that is absent.
    worded = frame.select_dtypes("category")
    present = {name: column.cat.remove_unused_categories() for name, column in worded.items()}
    return GeoDataFrame(frame.assign(**present), geometry=shapes, crs=4326)


def lines(paths: Ragged, owner: Ints | None = None, owners: int | None = None) -> Array:
    """A MultiLineString per group of `lat` and `lon`, broken where it crosses the antimeridian.

    With each group's `owner`, which ascends, there is one per owner, or None if it has no group.
    """
    lon, lat, group = paths["lon"], paths["lat"], paths.group
    shapes = np.full(len(paths) if owners is None else owners, None)
    if not paths.rows:
        return shapes
    begins = (np.diff(group, prepend=-1) != 0) | (np.abs(np.diff(lon, prepend=0)) > 180)
    piece = np.cumsum(begins) - 1
    rows = np.repeat(np.arange(paths.rows), np.where(np.bincount(piece)[piece] == 1, 2, 1))
    pieces = shapely.linestrings(lon[rows], lat[rows], indices=piece[rows])
    whose = group[begins] if owner is None else owner[group[begins]]
    return shapely.multilinestrings(pieces, indices=whose, out=shapes)


def points_between(table: Ragged, first: Ints, last: Ints) -> Ragged:
    """A group of `lat` and `lon` for each pair of rows: from the first to the last, either way."""
    lengths = np.abs(last - first) + 1
    steps = ranges(np.zeros_like(lengths), lengths) * np.repeat(np.sign(last - first), lengths)
    rows = np.repeat(first, lengths) + steps
    return Ragged(offsets_of(lengths), {name: table[name][rows] for name in ("lat", "lon")})


def points_along(path: Ragged, trip: Ints, from_m: Floats, to_m: Floats) -> Ragged:
    """A group for each range of a trip's `distance_m`: the points of the path that cover it."""
    # Laid end to end, the trips' paths can be searched at once.
    origin_m = np.append(0, np.cumsum(path.last("distance_m") + 1))
    along_m = path["distance_m"] + origin_m[path.group]
    first = along_m.searchsorted(from_m + origin_m[trip] + _SLACK_M, "right") - 1
    last = np.maximum(along_m.searchsorted(to_m + origin_m[trip] - _SLACK_M), first)
    return points_between(path, first, np.minimum(last, path.offsets[trip + 1] - 1))
