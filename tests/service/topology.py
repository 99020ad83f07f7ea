"""The layout of docker/compose.yaml as separate processes, which share no folder.

Each is restarted when it dies, as a container would be.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import psutil

from app.embedded.process import server as running
from app.embedded.process import tethered
from app.embedded.servers import _unprivileged, private_servers
from app.services.access import make_key
from tests.service.harness import ODOGRAPH, ROOT

TARGETS = ("worker child", "worker", "api", "broker", "postgres")
PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
_SOCKET = ".s.PGSQL.6432"


@contextmanager
def pgbouncer(database_url):
    """Yields the URL of a pooler in session mode, in front of a private PostgreSQL."""
    sockets = Path(database_url.partition("?host=")[2])
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        (config := Path(folder, "pgbouncer.ini")).write_text(
            f"[databases]\npostgres = host={sockets} user=odograph\n"
            f"[pgbouncer]\nunix_socket_dir = {folder}\nauth_type = any\ndefault_pool_size = 80\n"
        )
        url = f"postgresql://odograph@/postgres?host={folder}&port=6432"
        command = [*_unprivileged(Path(folder)), PGBOUNCER, config]
        with running(command, signal.SIGQUIT, Path(folder, "log"), Path(folder, _SOCKET).exists):
            yield url


@contextmanager
def apart(workers=1, processes=2, data_dir=None, pooled=False):
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="odograph-apart-")))
        root.chmod(0o755)
        before = set(psutil.Process().children())
        urls = stack.enter_context(private_servers(data_dir or root / "data"))
        broker, postgres = sorted(set(psutil.Process().children()) - before, key=_is_postgres)
        if pooled:
            urls = urls._replace(database_url=stack.enter_context(pgbouncer(urls.database_url)))
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        key, log = make_key(), stack.enter_context((root / "worker.log").open("ab"))

        def role(name, *arguments):
            own = root / name
            own.mkdir()
            env = os.environ | {f"ODOGRAPH_{k.upper()}": url for k, url in urls._asdict().items()}
            env |= {"ODOGRAPH_CACHE_DIR": str(own), "TMPDIR": str(own), "PYTHONPATH": str(ROOT)}
            env["ODOGRAPH_API_KEY"] = key
            output = {"stdout": log, "stderr": subprocess.STDOUT}
            started = tethered([*ODOGRAPH, *arguments], signal.SIGTERM, env=env, cwd=own, **output)
            return psutil.Process(stack.enter_context(started).pid)

        tethers = {
            "broker": broker,
            "postgres": postgres,
            "api": role("api", "api", "--port", port),
        }
        for number in range(workers):
            tethers["worker"] = role(f"worker-{number}", "worker", "--workers", processes)
        server = SimpleNamespace(
            url=f"http://127.0.0.1:{port}", key=key, data_dir=root, tethers=tethers, urls=urls
        )
        wait_until_ready(server)
        yield server


def wait_until_ready(server, seconds=600):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if httpx.get(f"{server.url}/readyz", trust_env=False).is_success:
                return
        time.sleep(0.1)
    sys.exit((server.data_dir / "worker.log").read_text()[-3000:])


def kill(server, target, rng):
    """SIGKILL one of our own processes. False if it is not running just now."""
    with suppress(psutil.NoSuchProcess):
        found = server.tethers[target.split()[0]].children()
        if found and target == "worker child":
            found = found[0].children()
        if found := [process for process in found if process.status() != psutil.STATUS_ZOMBIE]:
            found[rng.integers(len(found))].kill()
            return True
    return False


def _is_postgres(tether):
    return any(word.endswith("/postgres") for word in tether.cmdline())
