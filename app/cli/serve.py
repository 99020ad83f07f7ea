"""`odograph serve`, `api` and `worker`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import MOST_DEFAULT_WORKERS

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Workers = Annotated[
    int | None,
    typer.Option(min=1, help=f"Processes. Default: one per core, up to {MOST_DEFAULT_WORKERS}."),
]


def serve(
    port: Port = 8000,
    data_dir: Annotated[Path | None, typer.Option(help="Where everything is kept.")] = None,
    workers: Workers = None,
    host: Host = "127.0.0.1",
) -> None:
    """Run everything on this machine: database, broker, workers and API."""
    from app.cli import roles

    with roles.everything(host, port, data_dir, workers) as server:
        roles.wait_until_stopped(server)


def api(port: Port = 8000, host: Host = "127.0.0.1") -> None:
    """Run the API alone, on ODOGRAPH_DATABASE_URL and ODOGRAPH_BROKER_URL."""
    from app.cli import roles

    roles.api(host, port)


def worker(workers: Workers = None) -> None:
    """Run workers alone, on ODOGRAPH_DATABASE_URL and ODOGRAPH_BROKER_URL."""
    from app.cli import roles

    roles.worker(workers)
