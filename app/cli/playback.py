"""Send a file's fixes to the live feed, each when it is due."""

import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from rich.console import Console
from rich.progress import Progress

from app.cli.client import Client
from odograph.cutting.from_files import Tally
from odograph.errors import InputError
from odograph.fixes import CHANNELS
from odograph.reading import ReadOptions, read_fixes
from odograph.units import KMH_PER_MPS

TICK_S = 0.05  # fixes that are due this close together share a request
MOST_FIXES = 2000
PATIENCE_S = 60.0  # with a server that is restarting or busy

_WORTH_RETRYING = ("no_server", "storage_unavailable", "too_many_requests")


def read(file: Path, options: dict[str, Any]) -> tuple[pa.Table, Counter[str]]:
    """Its fixes in order of time, and the number of other rows by reason."""
    tally, tables = Tally(), []
    for chunk in read_fixes(file, ReadOptions(**options)):
        tally.add(chunk)
        tables.append(chunk.fixes.drop_columns(["trip_id", "vehicle_type"]))
    tally.require_fixes()
    return pa.concat_tables(tables, promote_options="default").sort_by("time_s"), tally.rejected


def play(
    client: Client, fixes: pa.Table, *, speed: float, longest_pause_s: float, now: bool
) -> Counter[str]:
    """Gives the number `accepted`, and of those rejected for each reason."""
    time_s = fixes["time_s"].to_numpy()
    waits_s = np.diff(time_s, prepend=time_s[0]) / (speed or np.inf)
    due_s = np.minimum(waits_s, longest_pause_s).cumsum()
    # No fix may be dated after the moment when it is sent.
    shift_s = np.floor(time.time() + (due_s - time_s).min()) if now else 0.0
    outcome: Counter[str] = Counter()
    with Progress(console=Console(stderr=True)) as progress:
        bar, began, first = progress.add_task("Playing", total=len(fixes)), time.monotonic(), 0
        while first < len(fixes):
            time.sleep(max(began + due_s[first] - time.monotonic(), 0))
            due = int(due_s.searchsorted(time.monotonic() - began + TICK_S, "right"))
            stop = min(due, first + MOST_FIXES)
            receipt = _send(client, _body(fixes[first:stop], shift_s))
            outcome.update(receipt["rejected"], accepted=receipt["accepted"])
            progress.update(bar, completed=(first := stop))
    return outcome


def _body(fixes: pa.Table, shift_s: float) -> bytes:
    frame = fixes.to_pandas()
    frame = frame.astype({name: float for name in CHANNELS if name in frame})
    frame["time_s"] += shift_s
    if "speed_mps" in frame:
        frame["speed_kmh"] = frame.pop("speed_mps") * KMH_PER_MPS
    frame = frame.rename(columns={"time_s": "time", "heading_deg": "heading"})
    return orjson.dumps({"fixes": frame.dropna(axis=1, how="all").to_dict("records")})


def _send(client: Client, body: bytes) -> Any:
    """POST the fixes, and retry while the server is away. It merges any that arrive twice."""
    until = time.monotonic() + PATIENCE_S
    while True:
        try:
            headers = {"Content-Type": "application/json"}
            return client.call("POST", "/v1/ingest/fixes", content=body, headers=headers)
        except InputError as error:
            if error.code not in _WORTH_RETRYING or time.monotonic() > until:
                raise
        time.sleep(1)
