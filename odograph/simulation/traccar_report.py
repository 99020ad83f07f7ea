"""A simulated fleet's fixes, laid out as Traccar's route report.

As in a real report, each device has a sheet with title rows, times are local with no offset, speeds
are text in knots, the ignition is among the attributes, and a few rows are repeated or invalid.
"""

from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import Workbook

from odograph.units import KMH_PER_MPS, MPS_PER_UNIT

KMH_PER_KNOT = KMH_PER_MPS * MPS_PER_UNIT["knots"]
HEADER = ["Valid", "Time", "Latitude", "Longitude", "Altitude", "Speed", "Address", "Attributes"]


def _rows(fixes: pd.DataFrame, timezone: str) -> list[list[Any]]:
    """One device's rows. A trip's last fix switches the ignition off."""
    times = fixes["time"].dt.tz_convert(timezone).dt.strftime("%Y-%m-%d %H:%M:%S")
    speeds = (fixes["speed_kmh"] / KMH_PER_KNOT).map("{:.1f} kn".format)
    running = fixes["trip_id"].duplicated(keep="last")
    attributes = running.map({True: "sat=9  ignition=true", False: "sat=9  ignition=false"})
    rows = [
        [True, time, lat, lon, "12 m", speed, None, extra]
        for time, lat, lon, speed, extra in zip(
            times, fixes["lat"], fixes["lon"], speeds, attributes, strict=True
        )
    ]
    before_first_fix = [False, times.iloc[0], 0, 0, "0 m", "0.0 kn", None, "sat=0"]
    return [before_first_fix, *rows, rows[-1]]  # a parked tracker repeats its last position


def write_report(fleet: pd.DataFrame, timezone: str, path: Path) -> None:
    """`fleet` is a result of `simulate_fleet`."""
    workbook = Workbook(write_only=True)
    for device, fixes in fleet.groupby("vehicle_id"):
        rows = _rows(fixes, timezone)
        period = ["Period:", f"{rows[0][1]} - {rows[-1][1]}"]
        titles = [[], ["Report type:", "Route"], [], ["Device:", device], ["Group:"], period, []]
        sheet = workbook.create_sheet(device)
        for row in (*titles, HEADER, *rows):
            sheet.append(row)
    workbook.save(path)
