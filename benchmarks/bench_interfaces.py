"""Every feature through HTTP, its page, the command line and the library, at three sizes.

The fleet is simulated, on roads and at a mix of rates that no code was tuned to. To run only some
of the `PARTS` or `SIZES`, name them: ODOGRAPH_BENCH_PARTS=library,day.
"""

import os
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from benchmarks import fleets, harness, uploads
from benchmarks.interfaces import (
    Cost,
    Size,
    attempt,
    commands,
    failed,
    library,
    pages,
    reads,
    subjects,
    writes,
)
from tests.service import town
from tests.service.harness import Api, serving

UPLOAD = "POST /v1/trajectories, the whole file"
SETTINGS = {"ODOGRAPH_WEBHOOK_NETWORKS": '["127.0.0.1/32"]'}  # the webhook names the server itself
SIZES = {"trip": "One trip", "day": "One day", "ten": "Ten days"}
LEAST_TRIP_FIXES = 20  # a trip of a few fixes has no slices or road states to ask about
PARTS = {  # the title of each table, and whose memory it shows
    "http": ("HTTP: ms, with the first call's in brackets", "API's"),
    "pages": ("The pages: ms", "API's"),
    "commands": ("The command line: ms", "Its"),
    "library": ("The library: ms, and MB with the result's in brackets", "Added"),
}


class Store(NamedTuple):
    """A running server that holds one size, and what to ask it about."""

    size: Size
    api: Api
    values: dict


def main():
    parts, names = chosen()
    costs = defaultdict(dict)  # by part and the name of the size, and then by feature
    with tempfile.TemporaryDirectory() as folder:
        trip, *larger = write_inputs(Path(folder), names)
        alone = [trip] if "trip" in names else []
        sizes = alone + larger
        if set(parts) - {"library"}:
            for together in filter(None, (alone, larger)):
                with attempt("The service"):
                    measure_service(together, parts, costs)
        if "library" in parts:
            with attempt("The library"):
                for size, own in zip(sizes, library.measure(sizes, trip), strict=True):
                    costs["library", size.name] = own
    for part in parts:
        show(*PARTS[part], *(costs[part, name] for name in SIZES.values()))
    day, ten = (costs["http", SIZES[name]] for name in ("day", "ten"))
    if "http" in parts and day and ten:
        judge(day, ten)
    harness.target(" ".join(["calls that could not be timed", *failed]), len(failed), at_most=0)


def chosen():
    """The parts, and the sizes. Of either, all if none is named."""
    named = set(os.environ.get("ODOGRAPH_BENCH_PARTS", "").replace(",", " ").split())
    if named - {*PARTS, *SIZES}:
        sys.exit(f"ODOGRAPH_BENCH_PARTS takes any of {', '.join([*PARTS, *SIZES])}.")
    return ([name for name in known if name in named] or list(known) for known in (PARTS, SIZES))


def write_inputs(folder, names):
    """One trip, and those of the larger sizes that are named."""
    day = next(fleets.commuter_days(1))
    trips = (fixes for _, fixes in day.groupby("trip_id", sort=False))
    trip = next(fixes for fixes in trips if len(fixes) >= LEAST_TRIP_FIXES)
    contents = {"trip": (0, [trip]), "day": (1, [day]), "ten": (10, fleets.commuter_days(10))}
    return [
        Size(SIZES[name], fleets.write_csv(folder / f"{name}.csv", frames), days)
        for name, (days, frames) in contents.items()
        if name in ("trip", *names)
    ]


def measure_service(sizes, parts, costs):
    """With a server for each size, all running at once so that their reads can take turns."""
    with ExitStack() as stack:
        stores = [stack.enter_context(filled(size, costs)) for size in sizes]
        if "http" in parts:
            for size, api, values in stores:
                costs["http", size.name] |= writes.measure(api, values, size)
                town.settle(api)
            read = reads.measure(stores, lacking_allowed=not sizes[0].days)
            for size, own in zip(sizes, read, strict=True):
                costs["http", size.name] |= own
        for size, api, values in stores:
            if "pages" in parts:
                costs["pages", size.name] = pages.measure(api, values)
            if "commands" in parts:
                costs["commands", size.name] |= commands.measure(api.server, size)


@contextmanager
def filled(size, costs):
    """The fixes are uploaded once, by the command. HTTP's time for that is the job's own."""
    began_s = time.perf_counter()
    with serving(workers=harness.CORES, **SETTINGS) as server, Api(server) as api:
        start = Cost(time.perf_counter() - began_s, harness.memory_mb(pid=server.process.pid))
        costs["commands", size.name] = {"serve, until ready": start} | commands.upload(server, size)
        job = next(job for job in api.items("/v1/jobs") if job["kind"] == "upload")
        created, finished = (datetime.fromisoformat(job[t]) for t in ("created_at", "finished_at"))
        upload = Cost((finished - created).total_seconds(), uploads.peak_mb(server))
        uploads.describe(size.name, api, job["result"], upload.seconds, upload.peak_mb)
        costs["http", size.name] = {UPLOAD: upload}
        yield Store(size, api, subjects.parameter_values(api))


def show(title, whose, trip, day, ten):
    header = "", *SIZES.values(), "Ten over one", f"{whose} peak MB"
    rows = []
    for name in day | ten | trip:
        costs = [size.get(name) for size in (trip, day, ten)]
        memory = ", ".join(map(megabytes, costs))
        rows.append((name, *map(milliseconds, costs), growth(*costs[1:]), memory))
    harness.table(title, header, rows)


def growth(day, ten):
    """By the clock, and in brackets by user CPU time, which leaves out the cost of fresh memory."""
    if not (day and ten):
        return "-"
    by_cpu = f" ({ten.user_s / day.user_s:.1f})" if day.user_s and day.seconds > 0.02 else ""
    return f"{ten.seconds / day.seconds:.1f}{by_cpu}"


def megabytes(cost):
    if cost is None:
        return "-"
    result = "" if cost.result_mb is None else f" ({cost.result_mb:,.0f})"
    return f"{cost.peak_mb:,.0f}{result}"


def milliseconds(cost):
    if cost is None:
        return "-"
    first = f" ({1e3 * cost.first_s:,.0f})" if cost.first_s else ""
    return f"{1e3 * cost.seconds:,.{1 if cost.seconds < 0.1 else 0}f}{first}"


def judge(day, ten):
    harness.target("MB of the largest process, ten days", ten[UPLOAD].peak_mb, at_most=1000)
    rate = 10 * day[UPLOAD].seconds / ten[UPLOAD].seconds
    harness.target("an upload's rate at ten days over its rate at one", rate, at_least=0.9)

    lists = defaultdict(list)
    for name, cost in day.items():
        if cost.is_page and name in ten:
            lists[name.partition("?")[0]].append(name)
    for names in lists.values():
        worst = max(names, key=lambda name: ten[name].seconds / day[name].seconds)
        one_s, ten_s = day[worst].seconds, ten[worst].seconds
        name = f"{worst}, ten days over one ({1e3 * one_s:.1f} to {1e3 * ten_s:.1f} ms)"
        harness.target(name, ten_s / one_s, at_most=2)
