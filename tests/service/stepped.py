"""A real API on a database that no worker serves, so that a test decides when each step runs."""

import re
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace
from uuid import uuid4

from sqlalchemy import text

from app.db.engine import engine
from app.services import access, workflows
from app.services.jobs import runner
from app.settings import settings
from tests.service.harness import ODOGRAPH, Api, on_database


@contextmanager
def idle_database():
    """An empty one beside the service's, which this process uses for the length of the block."""
    name = f"idle_{uuid4().hex}"
    with engine().execution_options(isolation_level="AUTOCOMMIT").connect() as db:
        db.execute(text(f"CREATE DATABASE {name}"))
    with on_database(settings().database_url.replace("/postgres?", f"/{name}?")):
        yield


@contextmanager
def api_alone(service, key=None):
    """On the database that this process is using."""
    env = service.env | {
        "ODOGRAPH_DATABASE_URL": settings().database_url,
        "ODOGRAPH_BROKER_URL": settings().broker_url,
        "ODOGRAPH_API_KEY": key or service.key,
    }
    command = [*ODOGRAPH, "api", "--port=0"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"API is at (\S+)", process.stdout.readline())[1]
            yield SimpleNamespace(url=url, key=key or service.key, data_dir=service.data_dir)
        finally:
            process.terminate()


def drain():
    while runner.run_next(workflows.KINDS):
        pass


class Stepped(Api):
    """Waiting for a job runs it, and every other, in this process."""

    @staticmethod
    def new(server):
        fleet_id, key = access.create_fleet(str(uuid4()))
        api = Stepped(server, key)
        api.fleet_id = fleet_id
        return api

    def ended(self, job):
        drain()
        return super().ended(job)

    def run_until(self, reply, stage):
        """The reply's job, when the first step of this stage is next."""
        while (job := self.json(reply.json()["url"]))["stage"] != stage:
            assert runner.run_next(workflows.KINDS), job
        return job

    def cancel_at(self, reply, stage):
        assert self.post(f"{self.run_until(reply, stage)['url']}/cancel").is_success
