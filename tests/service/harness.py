"""A real `odograph serve` for the whole run, and a new fleet in it for each test."""

import io
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
ODOGRAPH = [sys.executable, "-m", "app.cli"]


@contextmanager
def serving(data_dir=None, workers=2, stderr=None, **variables):
    """Yields its `url`, `key`, `process` and `data_dir`. Benchmarks use this too."""
    with tempfile.TemporaryDirectory(prefix="odograph-test-") as scratch:
        Path(scratch).chmod(0o755)
        data_dir = data_dir or Path(scratch, "data")
        env = {k: v for k, v in os.environ.items() if not k.endswith(("_URL", "_API_KEY"))}
        env |= {"PYTHONPATH": str(ROOT), "XDG_STATE_HOME": scratch, **variables}
        command = [*ODOGRAPH, "serve", "--port=0", f"--workers={workers}", f"--data-dir={data_dir}"]
        streams = {"stdout": subprocess.PIPE, "stderr": stderr, "text": True}
        with subprocess.Popen(command, env=env, **streams) as process:
            try:
                ready = re.search(r"ready at (\S+),", process.stdout.readline())
                assert ready, "odograph serve did not start"
                key = env.get("ODOGRAPH_API_KEY") or (data_dir / "api-key").read_text().strip()
                yield SimpleNamespace(
                    url=ready[1], key=key, process=process, data_dir=data_dir, env=env
                )
            finally:
                process.terminate()


class Api(httpx.Client):
    """A client that knows jobs and pages."""

    def __init__(self, server, key=None, **options):
        headers = {"Authorization": f"Bearer {key or server.key}"}
        options |= {"timeout": 600, "trust_env": False}
        super().__init__(base_url=server.url, headers=headers, **options)
        self.server = server

    def json(self, path, **params):
        reply = self.get(path, params=params or None)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def items(self, path, **params):
        """All pages."""
        page = self.json(path, **{"limit": 1000} | params)
        found = page["items"]
        while page["next"]:
            page = self.json(page["next"])
            found += page["items"]
        return found

    def ended(self, job):
        """A job (or the reply that started it, or a follow-up), once it is over."""
        if isinstance(job, httpx.Response):
            assert job.status_code == 202, job.text
            job = job.json()
        return self.json(job["url"], wait=300)

    def result(self, job):
        job = self.ended(job)
        assert job["state"] == "succeeded", f"{job}\n{self.trace_of(job)}"
        return job["result"]

    def trace_of(self, job):
        log = (self.server.data_dir / "worker.log").read_text().splitlines()
        failures = [json.loads(line) for line in log if job["id"] in line and '"trace"' in line]
        return failures[-1]["trace"][-2000:] if failures else ""

    def post_file(self, content, path="/v1/trajectories", name="fixes.csv", **params):
        """POST a frame, text, bytes or a path as a file."""
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        if isinstance(content, Path):
            name, content = content.name, content.read_bytes()
        content = content.encode() if isinstance(content, str) else content
        return self.post(path, files={"file": (name, io.BytesIO(content))}, params=params)

    def upload(self, content, path="/v1/trajectories", **params):
        return self.result(self.post_file(content, path, **params))


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """The running service. This process may use `app.db` and `app.services` on its database."""
    from app.embedded.servers import running_servers

    api_log = tmp_path_factory.mktemp("service") / "api.log"
    receivers = {"ODOGRAPH_WEBHOOK_NETWORKS": '["127.0.0.1/32"]'}
    with api_log.open("w") as stderr, serving(stderr=stderr, **receivers) as server:
        running_servers(server.data_dir).adopt()
        yield server
        log = (server.data_dir / "worker.log").read_text() + api_log.read_text()
    assert not (late := set(re.findall(r"was not warmed up: [^\"]*", log))), late


@contextmanager
def on_database(url):
    """Have this process use another database for the length of the block."""
    from app.db.engine import engine
    from app.settings import settings

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(settings(), "database_url", url)
        engine.cache_clear()
        try:
            yield
        finally:
            engine().dispose()
            engine.cache_clear()


def new_fleet(service, **options):
    from app.services import access

    fleet_id, key = access.create_fleet(str(uuid4()))
    api = Api(service, key, **options)
    api.key, api.fleet_id = key, fleet_id
    return api


@pytest.fixture
def fleet(service):
    with new_fleet(service) as api:
        yield api
