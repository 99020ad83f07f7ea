"""Pair the positions of a KML or GeoJSON track with times that are listed apart from them."""

from odograph.reading.tables.sheets import Sheet

# Lists that differ by more than both of these may be out of step anywhere.
_SLACK_POINTS, _SLACK_SHARE = 2, 0.05


def pairing_faults(points: int, times: int, sheet: Sheet) -> list[str | None]:
    """For each point None, or "unpaired" if the order does not tell which time is its own."""
    if times in (points, 0):
        return [None] * points
    if abs(points - times) > max(_SLACK_POINTS, _SLACK_SHARE * points):
        return ["unpaired"] * points
    sheet.note("A track has a few more positions than times, or fewer. They were paired in order.")
    return [None if i < times else "unpaired" for i in range(points)]
