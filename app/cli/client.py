"""The HTTP client of the command line."""

import os
from pathlib import Path
from typing import Any

import httpx
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from app.cli import local
from odograph.errors import InputError

POLL_S = 0.3  # between updates of the progress bar; a job's end is reported at once


class Client:
    def __init__(self, server: local.Server) -> None:
        self.url = server.url.rstrip("/")
        self.http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {server.key}"},
            timeout=httpx.Timeout(600, connect=10),
            # A proxy in the environment must not see positions that are meant for this machine.
            trust_env=httpx.URL(self.url).host not in ("127.0.0.1", "::1", "localhost"),
        )

    @staticmethod
    def found() -> "Client":
        """From ODOGRAPH_URL and ODOGRAPH_API_KEY, else the local server's."""
        url = os.environ.get("ODOGRAPH_URL", "").rstrip("/")
        key = os.environ.get("ODOGRAPH_API_KEY")
        for server in local.running():
            if url in ("", server.url, server.url.replace("127.0.0.1", "localhost")):
                return Client(local.Server(server.url, key or server.key))
        if not (url and key):
            detail = (
                "No server found. Run `odograph serve`, or set ODOGRAPH_URL and ODOGRAPH_API_KEY."
            )
            raise InputError("no_server", detail)
        return Client(local.Server(url, key))

    def call(self, method: str, path: str, **request: Any) -> Any:
        """The reply's JSON. A refusal, or no reply, raises `InputError`."""
        try:
            reply = self.http.request(method, path, **request)
        except httpx.TransportError as error:
            raise InputError("no_server", f"Cannot reach {self.url}: {error}") from None
        if reply.headers.get("content-type", "").startswith("application/problem+json"):
            raise InputError(reply.json()["code"], reply.json()["detail"])
        if not reply.is_success or "json" not in reply.headers.get("content-type", ""):
            raise InputError(
                "no_server", f"{self.url} is not odograph: it said {reply.status_code}."
            )
        return reply.json()

    def get(self, path: str, **params: Any) -> Any:
        return self.call("GET", path, params=params)

    def run(self, title: str, path: str, file: Path | None = None, **request: Any) -> Any:
        """POST, follow the job behind a progress bar, and return its result."""
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[stage]}"),
            TimeElapsedColumn(),
        )
        with Progress(*columns, console=Console(stderr=True)) as progress:
            bar = progress.add_task(title, total=1, stage="sending")
            if file:
                with progress.open(file, "rb", task_id=bar) as content:
                    job = self.call("POST", path, files={"file": (file.name, content)}, **request)
            else:
                job = self.call("POST", path, **request)
            progress.reset(bar, total=1)
            while True:
                progress.update(bar, completed=job["progress"], stage=job["stage"])
                if job["state"] not in ("queued", "running"):
                    break
                job = self.get(job["url"], wait=POLL_S)
        if job["state"] != "succeeded":
            error = job["error"] or {"code": "cancelled", "detail": "Its job was cancelled."}
            raise InputError(error["code"], f"{title}: {error['detail']}")
        return job["result"]
