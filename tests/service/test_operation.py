"""odograph beside the servers and settings that operators bring."""

import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from sqlalchemy import text

from app import queue
from app.db import engine
from app.embedded.process import server
from app.embedded.servers import broker_program
from app.settings import settings
from tests.service.harness import ROOT
from tests.service.topology import PGBOUNCER, pgbouncer


@pytest.mark.skipif(not PGBOUNCER, reason="needs PgBouncer")
def test_sessions_are_set_up_through_pgbouncer(service, monkeypatch):
    with pgbouncer(settings().database_url) as url:
        monkeypatch.setattr(settings(), "database_url", url)
        monkeypatch.setenv("PGTZ", "Asia/Tokyo")
        pooled = engine.engine.__wrapped__()
        for _ in range(2):  # the second time after a rollback
            with pooled.connect() as db:
                assert [db.scalar(text(f"SHOW {x}")) for x in ("timezone", "jit")] == ["UTC", "off"]
        pooled.dispose()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_broker_needs_a_trusted_certificate_in_its_own_name(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    made = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    command = ["openssl", *made.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def answers(url):
        monkeypatch.setattr(settings(), "broker_url", url)
        return queue.health()["broker"]

    monkeypatch.setattr(queue, "celery", queue.celery.__wrapped__)
    command = [broker_program(), "--port", 0, "--bind", "127.0.0.1", "--tls-port", port]
    command += ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    with server([*command, "--save", ""], signal.SIGTERM, tmp_path / "broker.log", listening):
        assert answers(f"rediss://localhost:{port}/0?ssl_ca_certs={certificate}")
        assert not answers(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}")
        assert not answers(f"rediss://localhost:{port}/0")


def test_a_wake_up_is_acknowledged_although_the_broker_has_died(tmp_path, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        path = Path(folder, "broker")
        command = [broker_program(), "--port", 0, "--unixsocket", path, "--save", ""]
        monkeypatch.setattr(settings(), "broker_url", f"redis+socket://{path}")
        with server(command, signal.SIGKILL, tmp_path / "log", path.exists):
            channel = queue.celery.__wrapped__().connection_for_read().channel()
            channel.basic_qos(prefetch_count=1)
            channel.basic_publish(channel.prepare_message("wake up"), "", queue.QUEUE)
            message = channel.basic_get(queue.QUEUE)
        assert not channel.qos.can_consume()
        message.ack()
        assert channel.qos.can_consume()


def test_the_compose_file_passes_on_every_documented_setting():
    table = re.findall(r"^\| `ODOGRAPH_.*?\|", (ROOT / "docs/operating.md").read_text(), re.M)
    documented = set(re.findall(r"ODOGRAPH_(\w+)", "".join(table)))
    passed = set(re.findall(r"ODOGRAPH_(\w+):", (ROOT / "docker/compose.yaml").read_text()))
    assert passed == documented - {"DATA_DIR", "CACHE_DIR", "SYSTEM_SERVERS"}
