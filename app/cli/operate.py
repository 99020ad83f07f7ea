"""`odograph compile`, `migrate`, `backup`, `restore` and `doctor`."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from app.cli.options import is_writable_folder
from app.cli.storage import DataDir, database
from odograph.errors import InputError
from odograph.units import HOUR_S

LEAST_FREE_BYTES = 2**30
STUCK_S = HOUR_S  # of a job that has not finished


def compile() -> None:
    """Compile the kernels now, once for this install, rather than at the first start."""
    from app.cli import kernels

    kernels.warm_up()
    print("The kernels are compiled.")


def migrate(data_dir: DataDir = None) -> None:
    """Bring the database to this release's schema. Every role also does so as it starts."""
    with database(data_dir, create=True):
        from app.db import schema

        schema.migrate()


def backup(file: Annotated[Path, typer.Argument(dir_okay=False)], data_dir: DataDir = None) -> None:
    """Write everything that is stored to one file. The service may be running."""
    if not is_writable_folder(file.parent):
        raise InputError("no_folder", f"{file.parent} is not a folder that you can write to.")
    with database(data_dir), tempfile.TemporaryDirectory(dir=file.parent) as folder:
        from app.db import backup, schema

        schema.migrate()
        partial = Path(folder, "backup")
        partial.touch(0o600)
        with partial.open("wb") as target:
            backup.write(target)
        partial.replace(file)
    print(f"Wrote {file} ({file.stat().st_size:,} bytes). It holds location history: guard it.")


def restore(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)], data_dir: DataDir = None
) -> None:
    """Load a backup into an empty install."""
    from app.settings import settings

    external = settings().database_url
    with database(data_dir, create=True), file.open("rb") as source:
        from app.db import backup
        from app.services import access

        backup.restore(source)
        if data_dir or not external:
            access.keep_first_key("restored")
    print("Restored. The keys are those of the backup.")


def doctor(data_dir: DataDir = None) -> None:
    """Check an install, and say what to do about anything that is wrong."""
    sound = True
    try:
        for good, words in _findings(data_dir):
            print("ok  " if good else "FAIL", words)
            sound &= good
    except InputError as error:
        sound = False
        print("FAIL", error.detail)
    if not sound:
        raise typer.Exit(1)


def _findings(data_dir: Path | None) -> Iterator[tuple[bool, str]]:
    from app.embedded.servers import running_servers
    from app.settings import settings

    folders = [settings().cache_dir, Path(tempfile.gettempdir())]
    running = True
    if data_dir or not settings().database_url:
        folders.append(data_dir or settings().data_dir)
        running = running_servers(folders[-1]) is not None
    for folder in folders:
        there = next(path for path in (folder, *folder.resolve().parents) if path.exists())
        free = shutil.disk_usage(there).free
        yield free > LEAST_FREE_BYTES, f"{free / 2**30:,.1f} GiB free for {folder}"

    with database(data_dir):
        from app import queue
        from app.db import schema
        from app.services import status

        yield True, schema.describe()
        if not running:
            yield True, "The service is stopped. `odograph serve` starts it."
            return
        health = queue.health() if settings().broker_url else {"broker": False, "worker": False}
        yield health["broker"], "The broker answers (else check ODOGRAPH_BROKER_URL)"
        yield health["worker"], "A worker is alive (else start `odograph worker`, or read its log)"
        now = status.read()
        waiting = f"{now.unfinished_jobs} jobs unfinished, for up to {now.oldest_job_seconds:.0f} s"
        yield now.oldest_job_seconds < STUCK_S, f"{waiting} (if long, add workers)"
        failed = f"{now.recently_failed_jobs} jobs failed in the last hour"
        yield True, f"{failed} (/v1/jobs?state=failed says why)"
