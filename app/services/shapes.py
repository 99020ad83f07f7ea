"""Geometry for PostGIS."""

import numpy as np
import shapely

from odograph.arrays import Array
from odograph.geometry import lines
from odograph.ragged import Ragged


def extents(fixes: Ragged) -> Array:
    """Each group's bounding box; at the antimeridian, a box on either side."""
    points, starts = np.column_stack([fixes["lon"], fixes["lat"]]), fixes.offsets[:-1]
    least, most = np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)
    boxes = _boxes(np.hstack([least, most]))
    for k in np.flatnonzero(most[:, 0] - least[:, 0] > 180):
        parts = shapely.get_parts(lines(fixes.take([k])))
        boxes[k] = shapely.union_all(_boxes(shapely.bounds(parts)))
    return boxes


def _boxes(bounds: Array) -> Array:
    """A hair wider than they need be, since a box with no area is not a valid polygon."""
    return shapely.box(*(bounds + np.array([-1, -1, 1, 1]) * 1e-7).T)


def ewkb(shapes: Array) -> list[bytes]:
    return shapely.to_wkb(shapely.set_srid(shapes, 4326), include_srid=True).tolist()
