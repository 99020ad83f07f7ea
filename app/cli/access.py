"""`odograph fleets` and `odograph keys`."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.storage import DataDir, database

fleets = typer.Typer(help="Fleets, which see nothing of each other.", no_args_is_help=True)
keys = typer.Typer(help="A fleet's API keys.", no_args_is_help=True)

Fleet = Annotated[str, typer.Option(help="Its name.")]


class Scope(StrEnum):
    READ = "read"
    REVIEW = "review"
    INGEST = "ingest"
    ADMIN = "admin"


@contextmanager
def _access(data_dir: Path | None) -> Iterator[Any]:
    with database(data_dir):
        from app.db.schema import migrate
        from app.services import access

        migrate()
        yield access


@fleets.command("create")
def create_fleet(name: str, data_dir: DataDir = None) -> None:
    """Make a fleet, and print its first key."""
    with _access(data_dir) as access:
        print(access.create_fleet(name)[1])


@fleets.command("list")
def list_fleets(data_dir: DataDir = None) -> None:
    """Print each fleet's id and name."""
    with _access(data_dir) as access:
        for name, fleet_id in access.fleet_ids().items():
            print(fleet_id, name, sep="\t")


@keys.command("create")
def create_key(
    name: str,
    scope: Annotated[list[Scope], typer.Option(help="Repeat for each.")],
    fleet: Fleet = "default",
    data_dir: DataDir = None,
) -> None:
    """Make a key and print it, this once."""
    with _access(data_dir) as access:
        print(access.create_key(access.fleet_named(fleet), name, [s.value for s in scope])["key"])


@keys.command("list")
def list_keys(fleet: Fleet = "default", data_dir: DataDir = None) -> None:
    """Print each key's id, name and scopes."""
    with _access(data_dir) as access:
        for key in access.list_keys(access.fleet_named(fleet)):
            print(key["id"], key["name"], ",".join(key["scopes"]), sep="\t")


@keys.command("revoke")
def revoke_key(key_id: int, fleet: Fleet = "default", data_dir: DataDir = None) -> None:
    """Stop a key from working."""
    with _access(data_dir) as access:
        access.revoke_key(access.fleet_named(fleet), key_id)
