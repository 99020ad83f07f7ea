"""Every feature through HTTP, the command line and the library: on a trip, a day and ten days.

The fleet is simulated, on roads and at a mix of rates that no code was tuned to.
"""

import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from benchmarks import fleets, harness, uploads
from benchmarks.interfaces import Cost, Size, commands, library, reads, subjects, writes
from tests.service import town
from tests.service.harness import Api, serving

UPLOAD = "POST /v1/trajectories, the whole file"
SETTINGS = {"ODOGRAPH_WEBHOOK_NETWORKS": '["127.0.0.1/32"]'}  # the webhook names the server itself


class Store(NamedTuple):
    """A running server that holds one size, and the costs so far, by the name of the feature."""

    size: Size
    api: Api
    values: dict
    http: dict[str, Cost]
    commands: dict[str, Cost]


def main():
    with tempfile.TemporaryDirectory() as folder:
        sizes = write_inputs(Path(folder))
        (trip,) = measure_service(sizes[:1], lacking_allowed=True)
        day, ten = measure_service(sizes[1:])
        in_library = [library.measure(size, warm_up_size=sizes[0]) for size in sizes]
    show("HTTP: ms, with the first call's in brackets", "API's", trip.http, day.http, ten.http)
    show("The command line: ms", "Its", trip.commands, day.commands, ten.commands)
    show("The library: ms, and MB with the result's in brackets", "Added", *in_library)
    judge(day.http, ten.http)


def write_inputs(folder):
    day = next(fleets.commuter_days(1))
    trip = day[day.trip_id == day.trip_id.iloc[0]]
    return [
        Size("One trip", fleets.write_csv(folder / "trip.csv", [trip]), 0),
        Size("One day", fleets.write_csv(folder / "day.csv", [day]), 1),
        Size("Ten days", fleets.write_csv(folder / "ten.csv", fleets.commuter_days(10)), 10),
    ]


def measure_service(sizes, lacking_allowed=False):
    """With a server for each size, all running at once so that their reads can take turns."""
    with ExitStack() as stack:
        stores = [stack.enter_context(filled(size)) for size in sizes]
        read = reads.measure(stores, lacking_allowed=lacking_allowed)
        for store, costs in zip(stores, read, strict=True):
            store.http.update(costs)
            store.commands.update(commands.measure(store.api.server, store.size))
    return stores


@contextmanager
def filled(size):
    """The fixes are uploaded once, by the command. HTTP's time for that is the job's own."""
    began_s = time.perf_counter()
    with serving(workers=harness.CORES, **SETTINGS) as server, Api(server) as api:
        start = Cost(time.perf_counter() - began_s, harness.memory_mb(pid=server.process.pid))
        on_command_line = {"serve, until ready": start} | commands.upload(server, size)
        job = next(job for job in api.items("/v1/jobs") if job["kind"] == "upload")
        created, finished = (datetime.fromisoformat(job[t]) for t in ("created_at", "finished_at"))
        upload = Cost((finished - created).total_seconds(), uploads.peak_mb(server))
        uploads.describe(size.name, api, job["result"], upload.seconds, upload.peak_mb)

        values = subjects.parameter_values(api)
        over_http = {UPLOAD: upload} | writes.measure(api, values, size)
        town.settle(api)
        yield Store(size, api, values, over_http, on_command_line)


def show(title, whose, trip, day, ten):
    header = "", "One trip", "One day", "Ten days", "Ten over one", f"{whose} peak MB"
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

    pages = defaultdict(list)
    for name, cost in day.items():
        if cost.is_page:
            pages[name.partition("?")[0]].append(name)
    for names in pages.values():
        worst = max(names, key=lambda name: ten[name].seconds / day[name].seconds)
        one_s, ten_s = day[worst].seconds, ten[worst].seconds
        name = f"{worst}, ten days over one ({1e3 * one_s:.1f} to {1e3 * ten_s:.1f} ms)"
        harness.target(name, ten_s / one_s, at_most=2)
