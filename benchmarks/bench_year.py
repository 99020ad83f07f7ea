"""A simulated year of one fleet, 100 million fixes, beside the same fleet at ten million.

The small store is a copy of the large one's first weeks. Both servers run to the end and take turns
at each measurement, so that noise hits them alike. The year is then cut back by retention.
"""

import shutil
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import psycopg

from app.embedded.servers import running_servers
from benchmarks import fleets, harness, uploads, year_of_driving
from benchmarks.harness import CORES
from benchmarks.interfaces import reads, subjects
from tests.service import town
from tests.service.harness import Api, serving

# The measured days follow: from the 4th of a month, after a whole month of 31 days.
FIRST_WEEKS = pd.date_range("2024-01-01", "2024-02-03", tz="UTC")
REST_OF_YEAR = pd.date_range("2024-02-04", "2025-01-03", tz="UTC")
MEASURED_DAYS = 5
KEPT_DAYS = 30
MOST_GROWTH = 1.5
DAY = pd.Timedelta(days=1)
HOT_SPOTS = "hot spots, first call after an upload"

# These add up every trip of their period, so their parameters are tried on a month.
SUMS = ("/v1/hours", "/v1/hours/episodes", reads.ROAD_SPEEDS)
PAGE_ITEMS = 100
ENOUGH_S, DOUBTFUL_S = 0.15, 1.0  # for all rounds of a call; the second if it seems to miss
FEWEST_ROUNDS, SLOW_S = 3, 1.0  # a slower list gets one round, and none with its parameters

_began = time.monotonic()


def say(text):
    harness.say(f"[{time.monotonic() - _began:4.0f} s] {text}")


def main():
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as background:
        folder = Path(scratch)
        folder.chmod(0o755)
        simulating = background.submit(year_of_driving.working_days)

        def files(parts):
            """Each is written while the service works on the one before."""
            write = partial(year_of_driving.write, folder, simulating.result())
            coming = background.submit(write, parts[0])
            for dates in parts[1:]:
                ready, coming = coming.result(), background.submit(write, dates)
                yield ready
            yield coming.result()

        with serving(folder / "small", CORES) as server, Api(server) as api:
            say(f"Idle and empty, the service holds {held_mb(server):,.0f} MB in all.")
            api.upload(fleets.COMMUTER_ROADS, "/v1/networks")
            town.settle(api)
            empty_bytes = stored_bytes(server)
            first_fixes = load(api, files([FIRST_WEEKS]))
        shutil.copytree(folder / "small", folder / "large")

        with serving(folder / "large", CORES) as server, Api(server) as large:
            by_two_months = groupby(REST_OF_YEAR, lambda date: (12 * date.year + date.month) // 2)
            fixes = first_fixes + load(large, files([list(dates) for _, dates in by_two_months]))
            describe(large, fixes, empty_bytes)
            with serving(folder / "small", CORES) as server, Api(server) as small:
                say(f"Comparing {first_fixes:,} fixes with {fixes:,}, and the days added to each.")
                lasts = FIRST_WEEKS[-1], REST_OF_YEAR[-1]
                parts = [[last + n * DAY] for n in range(1, MEASURED_DAYS + 1) for last in lasts]
                compare_days((small, large), lasts, list(files(parts)))
                compare_lists((small, large))
            retain(large, parts[-1][0], empty_bytes)


def upload(api, file):
    """The result, its seconds, and the further seconds of its follow-up jobs."""
    result, job_s = harness.timed(lambda: api.upload(file))
    file.unlink()
    return result, job_s, harness.timed(lambda: town.settle(api))[1]


def load(api, files):
    fixes, began = 0, time.monotonic()
    for file in files:
        result, job_s, later_s = upload(api, file)
        fixes += result["accepted"]
        counts = f"{result['accepted']:,} fixes in {result['trajectories']:,} trips"
        say(f"From {file.stem}: {counts}, in {job_s:.1f} s and {later_s:.1f} s of follow-ups.")
    rate = fixes / (time.monotonic() - began)
    say(f"Loaded {fixes:,} fixes at {rate:,.0f} a second, with the follow-ups.")
    return fixes


def describe(api, fixes, empty_bytes):
    """What the sizing needs."""
    server = api.server
    stored = stored_bytes(server)
    largest = """
        SELECT relname, pg_total_relation_size(relid), n_live_tup FROM pg_stat_user_tables
        WHERE relname <> 'spatial_ref_sys' ORDER BY 2 DESC LIMIT 8
    """
    rows = [
        ("vehicles", f"{len(api.items('/v1/vehicles')):,}"),
        ("fixes", f"{fixes:,}"),
        ("MB of the database, vacuumed", f"{stored / 1e6:,.0f}"),
        ("bytes a fix", f"{(stored - empty_bytes) / fixes:.0f}"),
        *(
            (f"  {name}, {n:,} rows", f"{size / fixes:.1f}")
            for name, size, n in sql(server, largest)
        ),
        ("MB of the data folder", f"{folder_bytes(server.data_dir) / 1e6:,.0f}"),
        ("peak MB of the largest process", f"{uploads.peak_mb(server):,.0f}"),
        ("MB held now by all processes, with PostgreSQL", f"{held_mb(server):,.0f}"),
    ]
    harness.table("A simulated year", ("Measure", "Value"), rows)


def compare_days(apis, lasts, files):
    """Upload a day to each in turn. The calls after it find only older months in a cache."""
    seconds = defaultdict(lambda: ([], []))
    for number, file in enumerate(files):
        day, k = divmod(number, len(apis))
        api, first = apis[k], lasts[k].replace(day=1)
        _, job_s, later_s = upload(api, file)
        since = first - pd.DateOffset(months=1, seconds=day)  # a new period each time
        month = {"from": since.isoformat(), "to": first.isoformat()}
        found = {
            "a day's upload": job_s,
            "a day's upload with its follow-ups": job_s + later_s,
            "a month's scorecards, first call": get_s(api, "/v1/scorecards", month),
            HOT_SPOTS: get_s(api, "/v1/events/hot-spots", {}),
        }
        say(f"{file.stem}: " + "; ".join(f"{name} {s:.3f} s" for name, s in found.items()))
        for name, s in found.items():
            seconds[name][k].append(s)
    for name, both in seconds.items():
        judge(name, *np.median(both, axis=1))
    judge("hot spots, first call since the service started", *(s[0] for s in seconds[HOT_SPOTS]))


def compare_lists(apis):
    """Each list of the OpenAPI document, plain and with each of its parameters."""
    everyones = [list(list_reads(api)) for api in apis]
    for api in apis:
        say(f"The first call for the fleet's topics took {fit_topics(api):.1f} s.")
    named = {read.name: read for read in everyones[1]}
    pairs = [(read, named[read.name]) for read in everyones[0] if read.name in named]
    for _, variants in groupby(pairs, lambda pair: pair[0].url):
        found = {}
        for pair in variants:
            if both := page_seconds(apis, pair):
                found[pair[0].name] = both
                if len(found) == 1 and max(both) > SLOW_S:
                    say(f"{pair[0].name} is too slow to try with each of its parameters.")
                    break
        growth = {name: large_s / small_s for name, (small_s, large_s) in found.items()}
        for name in found:
            if growth[name] > MOST_GROWTH or growth[name] == max(growth.values()):
                judge(name, *found[name])


def list_reads(api):
    """Without those that need what this fleet has none of, such as a webhook."""
    document = api.json("/openapi.json")
    values = subjects.parameter_values(api) | {"team": "north"}
    api.patch(f"/v1/drivers/{values['driver_id']}", json={"team": "north"}).raise_for_status()
    month = {"from": (pd.Timestamp(values["from"]) - KEPT_DAYS * DAY).isoformat()}
    for path, operations in document["paths"].items():
        if "get" in operations:
            with suppress(KeyError):
                for read in reads.reads_of(path, operations["get"], document, values):
                    if path in SUMS and not {"from", "to"} & read.query.keys():
                        yield read._replace(name=f"{read.name}, a month", query=read.query | month)
                    elif read.is_list:
                        yield read
        if path in SUMS:
            yield reads.Read(f"GET {path}, all time", path, {}, is_list=True, once=True)


def fit_topics(api):
    """The seconds until its job has ended, which the call may not wait for."""
    return harness.timed(lambda: (api.get("/v1/topics"), town.settle(api)))[1]


def page_seconds(apis, pair):
    """The least for each store, of pages of one length. None if either refuses the call."""
    lengths = []
    for api, read in zip(apis, pair, strict=True):
        reply = api.get(read.url, params=read.query | {"limit": PAGE_ITEMS})
        if reply.is_error:
            say(f"Left out: {read.name} gives {reply.status_code}, {reply.json()['detail']}")
            return None
        lengths.append(len(reply.json()["items"]))
    page, rounds_s = {"limit": max(min(lengths), 1)}, []
    while True:
        rounds_s.append([get_s(a, r.url, r.query | page) for a, r in zip(apis, pair, strict=True)])
        small_s, large_s = np.min(rounds_s, axis=0).tolist()
        wanted_s = DOUBTFUL_S if large_s > MOST_GROWTH * small_s else ENOUGH_S
        if large_s > SLOW_S or (len(rounds_s) >= FEWEST_ROUNDS and np.sum(rounds_s) > wanted_s):
            return small_s, large_s


def get_s(api, url, query):
    return harness.timed(lambda: api.get(url, params=query).raise_for_status())[1]


def judge(name, small_s, large_s):
    name = (
        f"{name}, the year over its first weeks ({1e3 * small_s:,.1f} to {1e3 * large_s:,.1f} ms)"
    )
    harness.target(name, large_s / small_s, at_most=MOST_GROWTH)


def retain(api, last, empty_bytes):
    """Keep only the last days, and leave the rest to the service."""
    server, fixes = api.server, "SELECT sum(count) FROM fix_batches"
    ((before,),), before_bytes = sql(server, fixes), stored_bytes(server)
    days = (pd.Timestamp.now("UTC") - last).days + KEPT_DAYS
    say(f"Setting a retention that keeps {KEPT_DAYS} days. It begins within a minute.")
    api.result(api.patch("/v1/settings", json={"retention_days": days}))
    while not (begun := [job for job in api.items("/v1/jobs") if job["kind"] == "erasure"]):
        time.sleep(0.5)
    result, erase_s = harness.timed(lambda: api.result(begun[0]))
    say(f"Erased {result['fixes']:,} fixes of {before:,} in {erase_s:.0f} s.")
    _, later_s = harness.timed(lambda: town.settle(api))
    after_bytes = stored_bytes(server, vacuum=False)
    say(
        f"After {later_s:.0f} s of follow-ups, the database has gone from "
        f"{before_bytes / 1e6:,.0f} MB to {after_bytes / 1e6:,.0f} MB."
    )
    erased_bytes = (before_bytes - empty_bytes) * result["fixes"] / before
    name = "share of the erased fixes' space that the operating system has back"
    harness.target(name, (before_bytes - after_bytes) / erased_bytes, at_least=0.8)


def sql(server, query):
    with psycopg.connect(running_servers(server.data_dir).database_url, autocommit=True) as db:
        cursor = db.execute(query)
        return cursor.description and cursor.fetchall()


def stored_bytes(server, vacuum=True):
    if vacuum:
        sql(server, "VACUUM")
    return sql(server, "SELECT pg_database_size(current_database())")[0][0]


def folder_bytes(folder):
    return sum(path.stat().st_size for path in (folder / "postgres").rglob("*") if path.is_file())


def held_mb(server):
    """A page that processes share counts once."""
    top = psutil.Process(server.process.pid)
    return sum(p.memory_full_info().pss for p in (top, *top.children(recursive=True))) / 2**20
