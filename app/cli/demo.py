"""`odograph demo`."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from app.cli.sample import sample_roads


def demo(
    roads: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="An OpenStreetMap extract.")
    ] = None,
    traces: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Default: a simulated fleet.")
    ] = None,
) -> None:
    """Start everything, send a fleet's driving through the HTTP API, and print the answers."""
    from app.cli import demo_fleet, roles, tour
    from app.cli.client import Client
    from app.embedded.servers import running_servers
    from app.settings import settings

    data_dir = settings().data_dir / "demo"
    if running_servers(data_dir) is None:
        shutil.rmtree(data_dir, ignore_errors=True)
    with (
        roles.everything("127.0.0.1", 0, data_dir, None) as server,
        tempfile.TemporaryDirectory(prefix="odograph-demo-") as folder,
    ):
        client, talk_date = Client(server), None
        if traces is None:
            roads, traces = roads or sample_roads(), Path(folder, "simulated.csv")
            zone, talk_date = demo_fleet.write(roads, traces)
            client.call("PATCH", "/v1/settings", json={"timezone": zone})
        tour.show(client, roads, traces)
        if talk_date:
            demo_fleet.manage(client, talk_date)
    tour.heading("To see this data in the browser")
    print(f"  make start DATA_DIR={data_dir}    (or: odograph serve --data-dir {data_dir})")
    print("  and open the link that it prints. The next demo replaces that folder.")
