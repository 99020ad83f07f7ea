"""Hand-drawn roads and drives, in metres east and north of an origin."""

import numpy as np

from odograph.geo import METRES_PER_DEGREE, distances_m
from odograph.matching import MatchFlag
from odograph.roads.assembly import ways_from_lines
from odograph.roads.graph import Roads
from odograph.trajectories import Trajectories

ORIGIN = (48.0, 11.0)


def position(x, y, origin=ORIGIN):
    lon = origin[1] + np.asarray(x) / METRES_PER_DEGREE / np.cos(np.radians(origin[0]))
    return origin[0] + np.asarray(y) / METRES_PER_DEGREE, (lon + 180) % 360 - 180


def roads_of(*lines, restrictions=(), origin=ORIGIN):
    """Each line is its points, or its points and tags. Ways are numbered from 1."""
    tagged = [line if isinstance(line, tuple) else (line, {}) for line in lines]
    placed = [([position(*point, origin) for point in points], tags) for points, tags in tagged]
    rules = [
        (a, tuple(map(float, position(*via, origin))) if isinstance(via, tuple) else via, b, kind)
        for a, via, b, kind in restrictions
    ]
    return Roads.build(ways_from_lines(placed, rules))


def along(points, step_m):
    """Evenly spaced places on a polyline, with both its ends."""
    points = np.asarray(points, float)
    length = np.append(0, np.cumsum(np.hypot(*np.diff(points, axis=0).T)))
    at = np.linspace(0, length[-1], round(length[-1] / step_m) + 1)
    return np.column_stack([np.interp(at, length, axis) for axis in points.T])


def trip_of(places, interval_s=1.0, origin=ORIGIN, **channels):
    """`interval_s` is one interval, or the times themselves."""
    times = np.arange(len(places)) * interval_s if np.isscalar(interval_s) else interval_s
    lat, lon = position(*np.asarray(places, float).T, origin)
    return Trajectories.from_arrays(1.7e9 + np.asarray(times), lat, lon, **channels)


def ways_driven(matched):
    """The ways in order, negative where driven against their nodes."""
    sign = np.where(matched.edges["flags"] & MatchFlag.BACKWARD, -1, 1)
    signed = matched.edges["way_id"] * sign
    return signed[np.diff(signed, prepend=0) != 0].tolist()


def flagged(table, flag):
    return (table["flags"] & flag) != 0


def speeds_mps(matched):
    return np.diff(matched.fixes["distance_m"]) / np.diff(matched.trajectories.fixes["time_s"])


def assert_consistent(matched):
    """What every result promises, whatever the input."""
    for trip in range(len(matched)):
        one = matched.take([trip])
        fixes, path, edges = one.fixes, one.path, one.edges
        assert fixes.rows == one.trajectories.fixes.rows
        assert path["distance_m"][0] == 0
        for table in (fixes, path, edges):
            assert np.all(np.diff(table["distance_m"]) >= -1e-6)
        assert (
            0 <= fixes["distance_m"][0] <= fixes["distance_m"][-1] <= path["distance_m"][-1] + 1e-6
        )
        assert np.all(np.diff(edges["entry_s"]) >= 0)
        on_road, lat, lon = path["part"][:-1] >= 0, path["lat"], path["lon"]
        drawn_m = distances_m(lat[:-1], lon[:-1], lat[1:], lon[1:])[on_road]
        np.testing.assert_allclose(np.diff(path["distance_m"])[on_road], drawn_m, 1e-3, 0.03)
        np.testing.assert_allclose(edges["length_m"].sum(), drawn_m.sum(), 1e-3, 0.1)
        matched_fix = fixes["way_id"] >= 0
        assert set(fixes["way_id"][matched_fix]) <= set(edges["way_id"])
        assert np.all(np.abs(fixes["confidence"][matched_fix] - 0.5) <= 0.5)
        assert np.isnan(fixes["confidence"][~matched_fix]).all()
        assert np.array_equal(
            fixes["lat"][~matched_fix], one.trajectories.fixes["lat"][~matched_fix]
        )
