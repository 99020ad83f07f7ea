"""Write the simulated input of docs/walkthrough.md to the current folder.

    report.xlsx      five cars' fixes for two weeks, laid out as Traccar's route report
    roster.csv       who drove which car
    network.osm.pbf  the roads of central Helsinki, © OpenStreetMap contributors

As in a real report, each device has a sheet with title rows, times are local with no offset, speeds
are text in knots, the ignition is among the attributes, and a few rows are repeated or invalid.
"""

import shutil
import sys
from pathlib import Path

from openpyxl import Workbook

from app.cli.demo import sample_roads
from odograph.roads import read_ways
from odograph.simulation import simulate_fleet

REPORT, ROSTER, ROADS = Path("report.xlsx"), Path("roster.csv"), Path("network.osm.pbf")
TIMEZONE = "Europe/Helsinki"
KMH_PER_KNOT = 1.852
HEADER = ["Valid", "Time", "Latitude", "Longitude", "Altitude", "Speed", "Address", "Attributes"]
SHIFTS = """\
Vehicle,Driver,From,To
car-01,driver-a,2024-05-06,
car-02,driver-b,2024-05-06,
car-03,driver-c,2024-05-06,
car-04,driver-d,2024-05-06,
car-05,driver-e,2024-05-06,
car-01,stand-in,2024-05-14,2024-05-14
"""


def report_rows(fixes):
    """One device's rows. A trip's last fix switches the ignition off."""
    times = fixes["time"].dt.tz_convert(TIMEZONE).dt.strftime("%Y-%m-%d %H:%M:%S")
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


def write_report(fleet):
    workbook = Workbook(write_only=True)
    for device, fixes in fleet.groupby("vehicle_id"):
        rows = report_rows(fixes)
        period = ["Period:", f"{rows[0][1]} - {rows[-1][1]}"]
        titles = [[], ["Report type:", "Route"], [], ["Device:", device], ["Group:"], period, []]
        sheet = workbook.create_sheet(device)
        for row in (*titles, HEADER, *rows):
            sheet.append(row)
    workbook.save(REPORT)


def main():
    for path in (REPORT, ROSTER, ROADS):
        if path.exists():
            sys.exit(f"{path} exists already. Run this in an empty folder.")
    write_report(simulate_fleet(read_ways(sample_roads()), drivers=5, days=14, distance_m=1200))
    ROSTER.write_text(SHIFTS)
    shutil.copyfile(sample_roads(), ROADS)
    print(f"Wrote {REPORT} (simulated), {ROSTER} and {ROADS}.")


if __name__ == "__main__":
    main()
