"""Start the private database and broker of a data folder."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import psycopg
from filelock import FileLock, Timeout

from app.embedded.process import server
from app.embedded.programs import broker_program, postgres_folder
from app.settings import settings
from odograph.errors import InputError

USER = "odograph"
LOCK_WAIT_S = 0.5  # `running_servers` holds the lock for an instant
# Bulk writes of arrays: a large log between checkpoints, and no attempt to keep replicas.
_TUNING = {
    "listen_addresses": "",
    "max_connections": 200,
    "max_locks_per_transaction": 256,
    "shared_buffers": "512MB",
    "work_mem": "32MB",
    "max_wal_size": "2GB",
    "wal_buffers": "64MB",
    "wal_level": "minimal",
    "max_wal_senders": 0,
    "random_page_cost": 1.1,
    "log_min_error_statement": "panic",  # statements and their details hold positions
    "log_error_verbosity": "terse",
}


class Urls(NamedTuple):
    database_url: str
    broker_url: str

    @staticmethod
    def on(sockets: Path) -> "Urls":
        return Urls(
            f"postgresql://{USER}@/postgres?host={sockets}", f"redis+socket://{sockets}/broker"
        )

    def adopt(self) -> None:
        """Make these the servers of this process and its children."""
        os.environ.update({f"ODOGRAPH_{name.upper()}": url for name, url in self._asdict().items()})
        settings.cache_clear()


def running_servers(data_dir: Path) -> Urls | None:
    """Those of the `odograph serve` that is using this folder, if one is."""
    if not data_dir.is_dir():
        return None
    try:
        with FileLock(data_dir / "lock", timeout=0):
            return None
    except Timeout:
        return Urls.on((data_dir / "sockets").resolve())


@contextmanager
def private_servers(data_dir: Path) -> Iterator[Urls]:
    """Run both servers for the length of the block. A new folder gets an empty database."""
    data_dir = data_dir.resolve()
    data_dir.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(data_dir / "lock", timeout=LOCK_WAIT_S))
        except Timeout:
            detail = f"Another odograph is using {data_dir}. Stop it, or pass another --data-dir."
            raise InputError("data_dir_in_use", detail) from None
        # Only we can enter this folder, which is what makes trusting every connection safe. A
        # socket's path is short, so the folder cannot be in the data folder or in any TMPDIR.
        private = tempfile.TemporaryDirectory(prefix="odograph-", dir="/tmp")
        sockets = Path(stack.enter_context(private))
        urls = Urls.on(sockets)
        (data_dir / "sockets").unlink(missing_ok=True)
        (data_dir / "sockets").symlink_to(sockets)
        stack.callback((data_dir / "sockets").unlink)
        stack.enter_context(_broker(data_dir, sockets))
        stack.enter_context(_postgres(data_dir, sockets, urls.database_url))
        yield urls


@contextmanager
def _broker(data_dir: Path, sockets: Path) -> Iterator[None]:
    def ready() -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(sockets / "broker")) == 0

    command = [broker_program(), "--port", 0, "--unixsocket", sockets / "broker", "--save", ""]
    command += ["--dir", sockets, "--loglevel", "warning"]
    with server(command, signal.SIGTERM, data_dir / "broker.log", ready):
        yield


@contextmanager
def _postgres(data_dir: Path, sockets: Path, url: str) -> Iterator[None]:
    def ready() -> bool:
        return psycopg.pq.PGconn.ping(url.encode()) == psycopg.pq.Ping.OK

    cluster = data_dir / "postgres"
    major = int((cluster / "PG_VERSION").read_text()) if cluster.exists() else None
    programs = postgres_folder(major)
    if major is None:
        _create(cluster, programs)
    command = [*_unprivileged(cluster, sockets), programs / "postgres", "-D", cluster]
    command += ["-k", sockets, *(f"--{name}={value}" for name, value in _TUNING.items())]
    with server(command, signal.SIGINT, data_dir / "postgres.log", ready):
        yield


def _create(cluster: Path, programs: Path) -> None:
    partial = cluster.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(mode=0o700)
    command = [*_unprivileged(partial), str(programs / "initdb"), "-D", str(partial), "-U", USER]
    command += ["--auth=trust", "--encoding=UTF8", "--locale=C"]
    run = subprocess.run(command, capture_output=True, text=True, cwd="/")
    if run.returncode:
        hint = " As root, keep --data-dir outside any private folder." if os.geteuid() == 0 else ""
        raise InputError("start_failed", f"Could not make a database.{hint}\n{run.stderr}")
    partial.rename(cluster)


def _unprivileged(*folders: Path) -> list[str]:
    """The words to put before a PostgreSQL command, which refuses to run as root.

    The folders are handed to the user that it will run as.
    """
    if os.geteuid() != 0:
        return []
    prefix, uid = ["unshare", "--user"], 0
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        nobody = pwd.getpwnam("nobody")
        prefix = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}"]
        prefix, uid = [*prefix, "--clear-groups"], nobody.pw_uid
    for folder in folders:
        if folder.stat().st_uid != uid:
            for path in (*folder.rglob("*"), folder):
                os.chown(path, uid, -1, follow_symlinks=False)
    return prefix
