"""`odograph match`."""

import tempfile
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.options import is_writable_folder, reads_fixes

SUFFIXES = (".csv", ".csv.gz", ".geojson", ".json")


class Table(StrEnum):
    ROUTES = "routes"
    FIXES = "fixes"
    EDGES = "edges"


@reads_fixes
def match(
    roads: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="An OSM extract, or OSMnx GraphML.")
    ],
    traces: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A table or track.")],
    out: Annotated[Path, typer.Option(dir_okay=False, help=f"Ends in {', '.join(SUFFIXES)}.")],
    table: Annotated[
        Table, typer.Option(help="The driven geometry, each fix, or each stretch of road.")
    ] = Table.ROUTES,
    threads: Annotated[int, typer.Option(min=1, max=256, help="To match with.")] = 1,
    implicit_limits: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="A CSV of further codes such as RO:urban."),
    ] = None,
    *,
    reading: dict[str, Any],
) -> None:
    """Match trajectories to roads, without a server."""
    if not (out.name.lower().endswith(SUFFIXES) and is_writable_folder(out.parent)):
        detail = f"Name a file in a folder that you can write to, ending in {', '.join(SUFFIXES)}."
        raise typer.BadParameter(detail, param_hint="--out")
    if out.exists() and out.samefile(traces):
        raise typer.BadParameter("That would overwrite the traces.", param_hint="--out")

    from rich.console import Console

    import odograph
    from app.cli import kernels
    from app.cli.match_input import SortedTraces
    from app.cli.match_output import write

    with (
        Console(stderr=True).status("Matching"),
        kernels.announced(),
        tempfile.TemporaryDirectory(prefix=".odograph-", dir=out.parent) as scratch,
    ):
        network = odograph.read_roads(roads, implicit_limits=implicit_limits)
        fixes = SortedTraces(traces, reading, Path(scratch))
        matched = (odograph.match(network, trips, threads) for trips in fixes.parts())
        partial = Path(scratch, out.name)
        totals = write(matched, table, partial)
        partial.replace(out)
    print(*fixes.notes(), totals.summary(), f"Wrote the {table} to {out}.", sep="\n")
