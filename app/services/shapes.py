"""Geometry for PostGIS."""

import numpy as np
import shapely

from odograph.arrays import Array


def extents(multilines: Array) -> Array:
    """Each one's bounding box; at the antimeridian, a box on either side."""
    boxes = _boxes(multilines)
    for k in np.flatnonzero(shapely.get_num_geometries(multilines) > 1):
        boxes[k] = shapely.union_all(_boxes(shapely.get_parts(multilines[k])))
    return boxes


def _boxes(shapes: Array) -> Array:
    """A hair wider than they need be, since a box with no area is not a valid polygon."""
    return shapely.box(*(shapely.bounds(shapes) + np.array([-1, -1, 1, 1]) * 1e-7).T)


def ewkb(shapes: Array) -> list[bytes]:
    return shapely.to_wkb(shapely.set_srid(shapes, 4326), include_srid=True).tolist()
