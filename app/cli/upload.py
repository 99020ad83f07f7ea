"""`odograph upload`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from app.cli.options import reads_fixes
from odograph.errors import InputError

LISTED_VEHICLES = 10  # in a preview


@reads_fixes
def upload(
    files: Annotated[
        list[Path] | None, typer.Argument(exists=True, dir_okay=False, help="Tables or tracks.")
    ] = None,
    roads: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="An OpenStreetMap extract.")
    ] = None,
    fetch_roads: Annotated[
        bool, typer.Option("--fetch-roads", help="Download the roads that are missing.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Preview, and store no fix.")] = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Send files to the server, show progress, and print what came of them."""
    from app.cli.client import Client

    if not (files or roads or fetch_roads):
        raise typer.BadParameter("Name a file to send.")
    params = reading | {"dry_run": dry_run}
    if "columns" in params:
        params["columns"] = json.dumps(params["columns"])
    client, failed = Client.found(), False
    if roads:
        _print_warnings(client.run(roads.name, "/v1/networks", roads))
    for file in files or ():
        try:
            result = client.run(file.name, "/v1/trajectories", file, params=params)
        except InputError as error:
            failed = True
            print(f"odograph: {error.detail}", file=sys.stderr)
            continue
        print(summary(result, fetching=fetch_roads))
        if dry_run:
            client.call("DELETE", f"/v1/uploads/{result['upload_id']}")
    if fetch_roads and not dry_run:
        result = client.run("Fetching roads", "/v1/networks", json={"missing": True})
        print(f"  {result['trajectories']:,} trajectories were matched again.")
        _print_warnings(result)
    if failed:
        raise typer.Exit(1)


def _print_warnings(result: dict[str, Any]) -> None:
    for sentence in result["skipped"] + result["warnings"]:
        print("  " + "".join(filter(str.isprintable, sentence)))


def summary(result: dict[str, Any], *, fetching: bool = False) -> str:
    rejected = sum(result["rejected"].values())
    lines = [
        f"{result['rows']:,} rows: {result['accepted']:,} accepted, "
        f"{result['duplicates']:,} duplicates, {rejected:,} rejected"
    ]
    for row in result["rejected_examples"]:
        count = result["rejected"][row["reason"]]
        lines.append(f"  {count:,} {row['reason']}, first in row {row['row']}: {row['detail']}")
    lines += dict.fromkeys(note for source in result["sources"] for note in source["notes"])
    lines += result["notes"]
    for pair in result["same_vehicles"]:
        path = f"/v1/vehicles/{quote(pair['vehicle_id'], safe='')}/merge"
        body = json.dumps({"other_id": pair["other_id"]}, ensure_ascii=False)
        lines.append(f"{pair['detail']} To do so, POST {body} to {path}.")
    if result["kind"] == "preview":
        lines += _preview(result)
    else:
        lines.append(
            f"{result['trajectories']:,} trajectories ({result['new_trajectories']:,} new), "
            f"{result['distance_m'] / 1000:,.1f} km, {result['slices']:,} labelled slices"
        )
        lines.append(f"See {result['trajectories_url']}")
    for gap in result["missing"]:
        if gap["what"] != "roads":
            which = f" for {gap['trajectories']:,} trajectories" if gap["trajectories"] else ""
            lines.append(f"No {gap['what']}{which}. {gap['remedy']}")
        elif not fetching:
            lines.append(
                f"No roads, and so no speed limits, for {gap['trajectories']:,} trajectories. "
                "Add --roads EXTRACT, or --fetch-roads to download them."
            )
    return "\n".join("  " + "".join(filter(str.isprintable, line)) for line in lines)


def _preview(result: dict[str, Any]) -> list[str]:
    lines = []
    for source in result["sources"][:5]:
        columns = ", ".join(f"{ours}={yours}" for ours, yours in source["columns"].items())
        lines.append(f"{source['source']} ({source['format']}): {columns}")
    lines += [
        f"  {fix['vehicle_id']}  {fix['time']}  {fix['lat']}, {fix['lon']}"
        + ("" if fix["speed_kmh"] is None else f"  {fix['speed_kmh']} km/h")
        for fix in result["sample"][:3]
    ]
    lines.append(f"{result['trajectories']:,} trajectories of {result['vehicle_count']:,} vehicles")
    lines += [
        f"  {v['vehicle_id']}: {v['days']} day{'s' * (v['days'] != 1)}, "
        f"{v['first'][:10]} to {v['last'][:10]}"
        for v in result["vehicles"][:LISTED_VEHICLES]
    ]
    if (others := result["vehicle_count"] - LISTED_VEHICLES) > 0:
        lines.append(f"  and {others:,} more")
    lines += [
        f"{item['what']}: {'yes' if item['measurable'] else 'no'}. {item['reason']}"
        for item in result["measurable"]
    ]
    return [*lines, "Nothing was stored."]
