"""What a large upload cost a running `odograph serve`, from its log, processes and metrics."""

import json
from collections import Counter

import psutil

from benchmarks import harness
from tests.service import town


def steps(server):
    """The worker's log entry for each step of an upload: its `stage`, `seconds` and `time`."""
    lines = (server.data_dir / "worker.log").read_text().splitlines()
    entries = (json.loads(line) for line in lines if line.startswith("{"))
    return [entry for entry in entries if entry.get("kind") == "upload" and "seconds" in entry]


def peak_mb(server):
    """The most that the API's process or any worker's has held."""
    api = psutil.Process(server.process.pid)
    ours = (p for p in (api, *api.children(recursive=True)) if p.name().startswith("python"))
    return max(harness.memory_mb(pid=process.pid) for process in ours)


def describe(title, api, result, seconds, largest_mb):
    """Wait for the upload's follow-up jobs, and print its account."""
    stage_s = Counter()
    for step in steps(api.server):
        stage_s[step["stage"]] += step["seconds"]
    _, follow_up_s = harness.timed(lambda: town.settle(api))
    rows = [
        *((name, f"{result[name]:,}") for name in ("accepted", "trajectories", "slices")),
        ("vehicles", f"{len(api.items('/v1/vehicles')):,}"),
        ("seconds until it succeeded", f"{seconds:.1f}"),
        *((f"  worker seconds in {stage}", f"{s:.1f}") for stage, s in stage_s.items()),
        ("further seconds of follow-up jobs", f"{follow_up_s:.1f}"),
        ("MB of the largest process", f"{largest_mb:.0f}"),
    ]
    harness.table(title, ("Measure", "Value"), rows)
