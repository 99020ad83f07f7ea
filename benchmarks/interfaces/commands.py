"""The command line. Each time runs from the start of the process to its end."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.fleets import COMMUTER_ROADS
from benchmarks.interfaces import Cost
from tests.service.harness import ODOGRAPH

STOPWATCH = [sys.executable, "-I", "-S", Path(__file__).with_name("stopwatch.py")]
# The table, the file, and the most days that it is measured on.
MATCH_OUTPUTS = (
    ("routes", "csv", 10),
    ("routes", "geojson", 1),
    ("fixes", "csv", 1),
    ("edges", "csv", 1),
)


def run(server, *arguments):
    command = [*STOPWATCH, *ODOGRAPH, *arguments]
    done = subprocess.run(command, env=server.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Cost(*map(float, done.stdout.split()))


def upload(server, size):
    """Store the roads and the fixes, on which every other measure of this size rests."""
    costs = {"upload --roads": run(server, "upload", "--roads", COMMUTER_ROADS)}
    if size.days <= 1:
        costs["upload --dry-run"] = run(server, "upload", "--dry-run", size.file)
    return costs | {"upload": run(server, "upload", size.file)}


def measure(server, size):
    stored = f"--data-dir={server.data_dir}"
    costs = {
        "--help": run(server, "--help"),
        "doctor": run(server, "doctor", stored),
        "keys list": run(server, "keys", "list", stored),
    }
    with tempfile.TemporaryDirectory() as folder:
        for table, suffix, most_days in MATCH_OUTPUTS:
            if size.days <= most_days:
                options = f"--table={table}", "--out", Path(folder, f"out.{suffix}")
                cost = run(server, "match", COMMUTER_ROADS, size.file, *options)
                costs[f"match, {table} as {suffix}"] = cost
        if size.days == 1:
            backup, empty = Path(folder, "backup"), server.data_dir.with_name("restored")
            costs["backup"] = run(server, "backup", backup, stored)
            costs["restore"] = run(server, "restore", backup, f"--data-dir={empty}")
    if size.days == 0:
        costs["replay --speed=0"] = run(server, "replay", size.file, "--speed=0")
    return costs
