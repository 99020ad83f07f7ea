"""Find the servers' programs: the system's if it has them, else conda-forge's."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from app.settings import settings
from odograph.errors import InputError

OLDEST_POSTGRES = 15
CONDA_POSTGRES = 18


def postgres_folder(major: int | None) -> Path:
    """The `bin` of a PostgreSQL with PostGIS, of the given major version if there is one."""
    for version, folder in _system_postgres():
        if major in (None, version):
            return folder
    major = major or CONDA_POSTGRES
    return _from_conda(f"postgresql-{major}", f"postgresql={major}", "postgis>=3.3")


def broker_program() -> Path:
    if settings().system_servers:
        for name in ("valkey-server", "redis-server"):
            if found := shutil.which(name):
                return Path(found)
    return _from_conda("valkey-9", "valkey-server=9") / "valkey-server"


def _system_postgres() -> list[tuple[int, Path]]:
    """Major versions and their `bin` folders, the newest first."""
    if not settings().system_servers:
        return []
    folders = {*Path("/usr/lib/postgresql").glob("*/bin"), *Path("/usr").glob("pgsql-*/bin")}
    if on_path := shutil.which("postgres"):
        folders.add(Path(on_path).resolve().parent)
    found = [(major, folder) for folder in folders if (major := _usable_version(folder))]
    return sorted(found, reverse=True)


def _usable_version(folder: Path) -> int | None:
    """The major version of the PostgreSQL in this `bin`, if it is new enough and has PostGIS."""
    if not ((folder / "initdb").exists() and (folder / "pg_config").exists()):
        return None
    asked = [str(folder / "pg_config"), "--version", "--sharedir"]
    version, share = subprocess.check_output(asked, text=True).splitlines()
    major = version.split()[1].partition(".")[0]
    usable = major.isdigit() and int(major) >= OLDEST_POSTGRES
    return int(major) if usable and Path(share, "extension", "postgis.control").exists() else None


def _from_conda(name: str, *specs: str) -> Path:
    """A prefix cannot be moved, so it is installed in place and then marked as whole."""
    prefix = settings().cache_dir / "servers" / name
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{prefix}.lock"):
        if not (prefix / "installed").exists():
            print(f"Downloading {name} from conda-forge (once) ...", file=sys.stderr, flush=True)
            shutil.rmtree(prefix, ignore_errors=True)
            with tempfile.TemporaryDirectory(dir=prefix.parent) as cache:
                script = str(Path(__file__).with_name("conda.py"))
                command = [sys.executable, "-P", script, str(prefix), cache, *specs]
                run = subprocess.run(command, capture_output=True, text=True, umask=0o022)
            if run.returncode:
                raise InputError(
                    "servers_missing",
                    f"Could not get {name} from conda-forge: {run.stderr.strip()}\n"
                    "Install the system's servers instead. On Debian or Ubuntu:\n"
                    "  sudo apt-get install postgresql postgresql-postgis redis-server",
                )
            (prefix / "installed").touch()
    return prefix / "bin"
