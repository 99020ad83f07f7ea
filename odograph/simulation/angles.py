"""Longitudes across the antimeridian."""

from odograph.arrays import Floats


def wrapped(angles_deg: Floats) -> Floats:
    """The same longitudes, or differences of them, in [-180, 180)."""
    return (angles_deg + 180) % 360 - 180
