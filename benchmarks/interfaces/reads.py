"""Every GET of the OpenAPI document: plain, with each of its parameters, and on a deep page.

The calls are made from the document, so a new route is measured without being listed here. One
whose parameter has no value in `subjects` counts as failed.
"""

import time
from contextlib import suppress
from functools import partial
from string import Formatter
from typing import NamedTuple

import httpx

from benchmarks.harness import SCALE
from benchmarks.interfaces import attempt, subjects
from benchmarks.interfaces.gauge import costs_in_turn

PAGE_ITEMS = 100
STRIDE_ITEMS = max(round(1000 * SCALE), 20)  # of the pages that lead to a deep one
LONGEST_WALK_S = 1.5  # through those pages
MONTH = {"from": "2024-05-01T00:00:00Z", "to": "2024-06-01T00:00:00Z"}
NOT_FILTERS = ("limit", "cursor", "wait")
GOES_WITH = {"heading": ["near"]}
FIELDS = {
    "/v1/slices": "start,label,speed_mean",
    "/v1/trajectories/{trajectory_id}/slices": "start,label,speed_mean",
    "/v1/events": "start,kind",
    "/v1/scorecards": "driver_id,score",
    "/v1/roads/speeds": "way_id,median_kmh",
}
# Their parameters are what a tracker sends, or choose among events that are yet to come.
OSMAND, STREAM = "/v1/ingest/osmand", "/v1/live/stream"
ROAD_SPEEDS = "/v1/roads/speeds"


class RefusedError(Exception):
    pass


class Read(NamedTuple):
    name: str
    url: str
    query: dict
    is_list: bool
    once: bool  # too slow to repeat


def measure(stores, *, lacking_allowed=False):
    """For each store (an `api`, and the `values` of parameters), the cost of each read.

    With `lacking_allowed`, a read that the stored data cannot answer is left out.
    """
    apis = [store.api for store in stores]
    document, costs = apis[0].json("/openapi.json"), {}
    for path, operations in document["paths"].items():
        if "get" not in operations:
            continue
        with attempt(f"GET {path}"), suppress(*[KeyError] * lacking_allowed):
            each = (reads_of(path, operations["get"], document, s.values) for s in stores)
            for reads in zip(*each, strict=True):
                with attempt(reads[0].name), suppress(*[RefusedError] * lacking_allowed):
                    costs[reads[0].name] = _costs(apis, reads)
                    if all(deep := list(map(_deep_page, apis, reads))):
                        costs[deep[0].name] = _costs(apis, deep)
    return [{name: each[k] for name, each in costs.items()} for k in range(len(stores))]


def reads_of(path, operation, document, values):
    if path.startswith("/v1/live/"):
        values = values | {"vehicle_id": subjects.LIVE_ID, "driver_id": subjects.LIVE_ID}
    url = path.format(**{name: values[name] for _, name, *_ in Formatter().parse(path) if name})
    if path.startswith(ROAD_SPEEDS):  # its `by` is not the scorecards'
        values = values | {"by": "weekday,hour"}
    if fields := FIELDS.get(path.removesuffix("/export")):
        values = values | {"fields": fields}
    query = {p["name"]: p for p in operation.get("parameters", []) if p["in"] == "query"}
    if path == OSMAND:
        lat, lon = values["near"].split(",")
        yield Read(f"GET {path}", url, {"id": "osmand", "lat": lat, "lon": lon}, False, False)
        return
    required = {name: values[name] for name, one in query.items() if one.get("required")}
    if {"lat", "lon", "way_id"} <= query.keys():  # it needs a position or a way, and takes one
        required |= {name: values[name] for name in ("lat", "lon")}
        del query["way_id"], query["heading"]  # an arbitrary heading would find no road
    plain = Read(f"GET {path}", url, required, "cursor" in query, path.endswith("/export"))
    if path.startswith(ROAD_SPEEDS):  # it takes only so many trips
        yield plain._replace(name=f"GET {path}, a day", query=values["first day"], once=True)
    else:
        yield plain
    if path == STREAM:
        return
    # The whole of the data is exported or summed up once. Each variant takes one driver's.
    of_one = "format" in query or path == ROAD_SPEEDS
    base = required | ({"driver_id": values["driver_id"]} if of_one else {})
    for name, parameter in query.items():
        if name not in (*required, *NOT_FILTERS):
            company = {n: values[n] for n in GOES_WITH.get(name, ()) if n in query}
            for label, value in _choices(parameter, document, values):
                variant = base | company | {name: value}
                yield plain._replace(name=f"GET {path}?{label}", query=variant)
    if path == "/v1/scorecards":
        yield plain._replace(name=f"GET {path}, a month", query=MONTH)
    if path == "/v1/slices/export":
        for label, more in (
            ("as Parquet", {"format": "parquet"}),
            ("three fields", {"fields": "start,driver_id,label"}),
        ):
            yield plain._replace(
                name=f"GET {path}, a day, {label}", query=values["first day"] | more
            )


def _choices(parameter, document, values):
    """Labels and values to try: the subject's, or else one that is not the default."""
    name, schema = parameter["name"], parameter["schema"]
    if name in values:
        return [(name, values[name])]
    default = schema.get("default")
    schema = schema.get("anyOf", [schema])[0]
    schema = schema.get("items", schema)
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    if schema.get("type") == "boolean":
        others = ["false" if default else "true"]
    elif "enum" in schema:
        others = [value for value in schema["enum"] if value != default]
    else:
        raise KeyError(name)
    return [(f"{name}={value}", value) for value in (others if name == "format" else others[:1])]


def _costs(apis, reads):
    def timed(**page):
        calls = [partial(_get, api, read.url, read.query | page) for api, read in pairs]
        return costs_in_turn(apis, calls, again=not reads[0].once)

    pairs = list(zip(apis, reads, strict=True))
    if not reads[0].is_list:
        return timed()
    costs = timed(limit=PAGE_ITEMS)
    if len(apis) == 1 or reads[0].once:
        return [cost._replace(is_page=True) for cost in costs]
    lengths = [len(api.json(r.url, **r.query, limit=PAGE_ITEMS)["items"]) for api, r in pairs]
    if len(set(lengths)) > 1:  # a longer page may take longer, so compare pages of one length
        alike = timed(limit=max(min(lengths), 1))
        costs = [cost._replace(seconds=own.seconds) for cost, own in zip(costs, alike, strict=True)]
    return [cost._replace(is_page=True) for cost in costs]


def _get(api, url, query):
    """Receive the reply without parsing or keeping it. Of the endless stream, only its head."""
    with api.stream("GET", url, params=query) as reply:
        if reply.is_error:
            kind = RefusedError if reply.is_client_error else RuntimeError
            raise kind(f"{reply.url}: {reply.read().decode()}")
        if url != STREAM:
            for _ in reply.iter_raw():
                pass


def _deep_page(api, read):
    """For a list with no filter, a page near its end, or as far as a short walk leads."""
    if not read.is_list or read.query:
        return None
    cursors, page = [], api.json(read.url, limit=STRIDE_ITEMS)
    deadline_s = time.perf_counter() + LONGEST_WALK_S
    while page.get("next") and time.perf_counter() < deadline_s:
        cursors.append(httpx.URL(page["next"]).params["cursor"])
        page = api.json(page["next"])
    if not cursors:
        return None
    near_end = cursors[-2:][0]  # the very last may have few items after it
    return read._replace(name=f"{read.name}, a deep page", query={"cursor": near_end})
