"""Feeding the live routes, and listening to what comes of it."""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx
import psutil
from sqlalchemy import exists, func, select, update

from app.db.engine import transaction
from app.db.tables.live import live_arrivals, live_vehicles, live_windows
from app.db.tables.notifications import notifications
from tests.service import town


def send(fleet, frame, size=5000):
    """POST a frame's rows, in their order, as batches of fixes."""
    rows = json.loads(frame.to_json(orient="records", date_format="iso", double_precision=15))
    for first in range(0, len(rows), size):
        reply = fleet.post("/v1/ingest/fixes", json={"fixes": rows[first : first + size]})
        assert reply.status_code == 200, reply.text
    return reply.json()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found


def waiting(fleet, table, *conditions):
    with transaction() as db:
        return db.scalar(select(exists().where(table.c.fleet_id == fleet.fleet_id, *conditions)))


def followed(fleet):
    until(lambda: not waiting(fleet, live_arrivals))
    log = (fleet.server.data_dir / "worker.log").read_text().splitlines()
    for line in (json.loads(line) for line in log if "were not followed" in line):
        assert line["fleet_id"] != fleet.fleet_id, line["trace"][-2500:]


def settled(fleet):
    """Wait until the batch path has done all that it has been given."""
    followed(fleet)
    until(lambda: not waiting(fleet, live_windows))
    town.settle(fleet)
    for job in fleet.items("/v1/jobs", state="failed"):
        fleet.result(job)


def skip_silence(fleet, seconds):
    """As if nothing had come for this long."""
    followed(fleet)
    own = update(live_vehicles).filter_by(fleet_id=fleet.fleet_id)
    with transaction() as db:
        db.execute(own.values(closing_s=live_vehicles.c.closing_s - seconds))


def fall_silent(fleet):
    """Spare a test the wait for the silence that closes trips."""
    skip_silence(fleet, time.time())
    due = live_vehicles.c.closing_s.is_not(None)
    until(lambda: not waiting(fleet, live_vehicles, due))
    settled(fleet)


def worker_of(service):
    """The live process of a service that we started, by the line that it logged."""
    log = (service.data_dir / "worker.log").read_text()
    pid = int(re.findall(r'"The live feed has started", "pid": (\d+)', log)[-1])
    ours = psutil.Process(service.process.pid).children(recursive=True)
    return next(process for process in ours if process.pid == pid)


def events_of(reply):
    """Each server-sent event, with its `id`, `type` and `data`."""
    fields = {}
    for line in reply.iter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
            continue
        if "event" in fields:
            data = json.loads(fields["data"])
            yield SimpleNamespace(id=fields.get("id"), type=fields["event"], data=data)
        fields = {}


def heard(fleet, after=0, **params):
    """All the events that are kept. Where the newest is not among them, silence ends the wait."""
    fleet_id = fleet.json("/v1/session")["fleet_id"]
    latest = select(func.max(notifications.c.id)).filter_by(fleet_id=fleet_id)
    if "types" in params:
        latest = latest.where(notifications.c.type.in_(params["types"].split(",")))
    with transaction() as db:
        newest = db.scalar(latest)
    found, headers = [], {"Last-Event-ID": str(after)}
    stream = fleet.stream("GET", "/v1/live/stream", params=params, headers=headers, timeout=1.5)
    with stream as reply, suppress(httpx.ReadTimeout):
        assert reply.headers["content-type"].startswith("text/event-stream")
        for event in events_of(reply):
            found.append(event)
            if event.id == str(newest):
                break
    return found


@contextmanager
def receiver(*replies):
    """A webhook on loopback that answers with these (status, headers), then with 204."""
    received, replies = [], list(replies)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            received.append(SimpleNamespace(headers=self.headers, body=body, path=self.path))
            status, headers = replies.pop(0) if replies else (204, {})
            self.send_response(status)
            for pair in headers.items():
                self.send_header(*pair)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        port = server.server_port
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/hook", port=port, received=received)
        finally:
            server.shutdown()
