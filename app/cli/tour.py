"""What `odograph demo` shows: the three main calls, made through HTTP."""

from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rich.console import Console
from rich.markup import escape
from rich.table import Table

from app.cli import upload
from app.cli.client import Client

SLICES_SHOWN = 10
PLACES_SHOWN = 5
TRIPS_LOOKED_AT = 40
WHOLE_LIST = 10_000  # the longest page

_console = Console(highlight=False)


def show(client: Client, roads: Path | None, traces: Path) -> None:
    heading("1. POST trajectories, and poll the job")
    if roads:
        client.run(roads.name, "/v1/networks", roads)
    print(upload.summary(client.run(traces.name, "/v1/trajectories", traces)))
    if drivers := client.get("/v1/drivers", limit=WHOLE_LIST)["items"]:
        driver_id = max(drivers, key=lambda driver: driver["trajectories"])["driver_id"]
        trips = client.get("/v1/trajectories", driver_id=driver_id, limit=TRIPS_LOOKED_AT)
        _labels(client, trips["items"])
        _destinations(client, driver_id, trips["items"])


def _labels(client: Client, trips: list[Any]) -> None:
    heading("2. GET a behaviour label for each slice")
    trip = max(trips, key=lambda trip: trip["slices"])
    path = f"/v1/trajectories/{trip['id']}/slices"
    slices = client.get(path, limit=WHOLE_LIST)["items"]
    print(f"  GET {path}\n  Trip {trip['trip_id']!r}: {trip['distance_m'] / 1000:.1f} km")
    if not slices:
        print(f"  No slices. {trip['no_slices_reason']}")
        return
    rows = [
        (
            one["start"][11:19],
            one["label"],
            f"{one['tsl1']}, {one['tsl2']}, {one['tsl3']}",
            f"{one['mean_speed_kmh']:.0f}",
            "unknown" if one["speed_limit_kmh"] is None else f"{one['speed_limit_kmh']:.0f}",
            "; ".join(one["reasons"]) or "no",
        )
        for one in slices[:SLICES_SHOWN]
    ]
    _table(("From (UTC)", "Label", "TSL1, 2, 3", "km/h", "Limit", "Abnormal"), rows)
    counts = Counter(one["label"] for one in slices).most_common()
    print(f"  All {len(slices)} slices: {', '.join(f'{n} {label}' for label, n in counts)}")


def _destinations(client: Client, driver_id: str, trips: list[Any]) -> None:
    heading("3. GET the destination probabilities of a road state")
    driver = f"/v1/drivers/{quote(driver_id, safe='')}"
    fixes = client.get(f"/v1/trajectories/{trips[0]['id']}/fixes", limit=WHOLE_LIST)["items"]
    early = fixes[len(fixes) // 5]
    near = f"{early['lat']},{early['lon']}"
    states = client.get(f"{driver}/states", kind="road", near=near, limit=1)["items"]
    if not states:
        print(f"  {driver_id!r} has no trip that ends at a destination.")
        return
    state = states[0]
    path = f"{driver}/states/{state['id']}/destinations"
    places = client.get(path, limit=WHOLE_LIST)["items"]
    print(f"  GET {path}")
    print(
        f"  {driver_id!r} at {state['lat']:.5f}, {state['lon']:.5f}, heading "
        f"{state['heading']:.0f}°, ends the trip at:"
    )
    likeliest = places[:PLACES_SHOWN]
    rows = [(f"{p['lat']:.5f}, {p['lon']:.5f}", f"{p['probability']:.1%}") for p in likeliest]
    if rest := places[PLACES_SHOWN:]:
        rows.append((f"{len(rest)} more", f"{sum(p['probability'] for p in rest):.1%}"))
    _table(("Destination", "Probability"), rows)


def heading(words: str) -> None:
    _console.print(f"\n[bold]{words}")


def _table(header: tuple[str, ...], rows: list[Any]) -> None:
    table = Table(*header, box=None, padding=(0, 0, 0, 2))
    for row in rows:
        table.add_row(*map(escape, row))
    _console.print(table)
