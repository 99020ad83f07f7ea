"""What every benchmark needs: the data, the scorers, clocks, memory gauges and a verdict."""

import importlib.util
import multiprocessing
import os
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.table import Table
from rich.text import Text

SHARED = Path(os.environ.get("ODOGRAPH_SHARED", Path(__file__).parents[2] / "shared"))
DATA = SHARED / "data"
HAS_DATA = DATA.is_dir()
SCALE = float(os.environ.get("ODOGRAPH_BENCH_SCALE", "1"))  # of a day's fixes and vehicles
CORES = 2


class Verdict(NamedTuple):
    met: bool
    line: str


console = Console(width=160, highlight=False)
verdicts = []


def scorer(name):
    """One of the modules `score_*`."""
    spec = importlib.util.spec_from_file_location(name, SHARED / f"{name}.py")
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def timed(call, clock=time.perf_counter):
    """The result of one call, and its seconds."""
    start = clock()
    result = call()
    return result, clock() - start


def cpu_seconds(call, repeats=3):
    """The least CPU time of several calls, after one to warm up."""
    call()
    return min(timed(call, time.process_time)[1] for _ in range(repeats))


def wall_seconds(call, repeats=9):
    """The least time by the clock of several calls."""
    return min(timed(call)[1] for _ in range(repeats))


def memory_mb(field="VmHWM", pid="self"):
    """From Linux's account of a process. `VmHWM` is its peak resident memory."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def reset_peak_memory(pid="self"):
    """Set a process's `VmHWM` to what it holds now."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run_benchmark(name):
    """Its verdicts, and whether it ran to the end."""
    try:
        importlib.import_module(f"benchmarks.bench_{name}").main()
    except (Exception, SystemExit):
        traceback.print_exc()
        return verdicts, False
    return verdicts, True


def say(text):
    console.print(text, markup=False, soft_wrap=True)


def table(title, header, rows):
    shown = Table(*header, title=title, title_justify="left")
    for row in rows:
        shown.add_row(*(Text(str(cell)) for cell in row))
    console.print(shown)


def target(name, value, *, at_least=None, at_most=None):
    """Print a figure beside its target, and keep the verdict for the closing list."""
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    bounds = [f"{s} {b:g}" for s, b in ((">=", at_least), ("<=", at_most)) if b is not None]
    line = f"{'met   ' if met else 'MISSED'} {name}: {value:.4g} (target {', '.join(bounds)})"
    verdicts.append(Verdict(bool(met), line))
    say(line)
