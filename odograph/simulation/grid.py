"""A generated town, for when no real roads are at hand."""

import numpy as np

from odograph.geo import METRES_PER_DEGREE, wrapped_deg
from odograph.roads.assembly import ways_from_lines
from odograph.roads.ways import Ways


def grid_ways(
    side: int = 20, *, block_m: float = 150.0, lat: float = 48.0, lon: float = 11.0, seed: int = 0
) -> Ways:
    """`side` by `side` junctions, a little askew, north and east of a position.

    Every fifth street is a main road limited to 60 km/h. The rest are limited to 30, and some of
    them are one-way.
    """
    rng = np.random.default_rng(seed)
    cells = np.indices((side, side)) + rng.uniform(-0.12, 0.12, (2, side, side))
    north, east = cells * block_m / METRES_PER_DEGREE
    points = np.stack([lat + north, wrapped_deg(lon + east / np.cos(np.radians(lat)))], -1)
    lines = []
    for kind, streets in (("Street", points), ("Avenue", points.swapaxes(0, 1))):
        for number, street in enumerate(streets):
            tags = {"highway": "residential", "maxspeed": "30", "name": f"{kind} {number + 1}"}
            if number % 5 == 0:
                tags |= {"highway": "secondary", "maxspeed": "60"}
            elif number % 5 in (2, 3) and number < side - 1:
                tags["oneway"] = "yes" if number % 5 == 2 else "-1"
            lines.append((street.tolist(), tags))
    return ways_from_lines(lines)
