"""What the other matchers have in common."""

import hashlib
import os
import shutil
import subprocess
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock

from benchmarks.harness import timed

CACHE = platformdirs.user_cache_path("odograph") / "benchmarks"


class Peer:
    """Another matcher on one extract, under one of its `SETTINGS`.

    A subclass has `prepare(folder)`, which builds its graph; `open(folder)`; `request(time_s, lat,
    lon)`; `match(request)`, the only call that is timed; and `route(answer)`, the parts of the
    driven geometry as rows of latitude and longitude.
    """

    PACKAGE = ""
    SETTINGS = ("default", "tuned")

    def __init__(self, extract):
        self.extract = Path(extract)

    def use(self, setting):
        """Open the graph, which is built once and kept in the user's cache folder."""
        digest = hashlib.sha256(self.extract.read_bytes()).hexdigest()[:16]
        folder = CACHE / f"{self.PACKAGE}-{version(self.PACKAGE)}-{digest}"
        CACHE.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not (folder / "ready").exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                self.prepare(folder)
                (folder / "ready").touch()
        self.tuned = setting == "tuned"
        self.open(folder)
        return self

    def requests(self, trajectories):
        fixes = trajectories.fixes
        columns = (np.split(fixes[name], fixes.offsets[1:-1]) for name in ("time_s", "lat", "lon"))
        return [self.request(*trip) for trip in zip(*columns, strict=True)]

    def readings(self):
        """The ways to read a route from an answer. The one that scores best counts."""
        return [self.route]

    def match_all(self, trajectories):
        """The answers, and the CPU seconds of the match calls alone."""
        requests = self.requests(trajectories)
        self.match(requests[0])
        return least_cpu(lambda: [self.match(request) for request in requests])


def least_cpu(call):
    """The result and the least CPU time of four calls, or of as many as begin within a second."""
    times_s = []
    while len(times_s) < 4 and sum(times_s) < 1:
        result, seconds = timed(call, time.process_time)
        times_s.append(seconds)
    return result, min(times_s)


def run(*command):
    subprocess.run([str(word) for word in command], check=True, capture_output=True)


def cpu_now():
    """CPU seconds so far, with those of child programs."""
    return sum(os.times()[:4])


def decode_polyline6(text):
    """Latitudes and longitudes from Google's polyline encoding, at six decimals."""
    numbers, value, shift = [], 0, 0
    for code in text.encode():
        value |= ((code - 63) & 31) << shift
        shift += 5
        if code - 63 < 32:
            numbers.append(~(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    return np.cumsum(np.reshape(numbers, (-1, 2)), axis=0) / 1e6
