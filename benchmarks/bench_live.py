"""The live feed: whether it ends as an upload does, and how much it takes, how promptly."""

import io
import json
import threading
import time
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from urllib.parse import urljoin

import numpy as np
import pandas as pd

import odograph
from app.embedded.servers import running_servers
from benchmarks import fleets, harness, load
from benchmarks.bare_route import bare_service
from benchmarks.harness import DATA
from odograph.live import Rules
from odograph.matching import as_matched
from tests.live.feeding import Feed, agreement
from tests.service import live, town
from tests.service.harness import new_fleet, serving

ROADS = fleets.PORTO_ROADS
VEHICLES = 2000
VED_FIXES = 600  # of each car
STEP_FIXES = 8  # of each vehicle, sent before the worker is waited for
LOADS = {"flat out": 24, "at half that": 16}  # fixes of each vehicle


def main(parts=("fix_by_fix", "replay", "under_load")):
    if "fix_by_fix" in parts:
        fix_by_fix()
    with serving(ODOGRAPH_MAX_REQUESTS_PER_S="100000") as server:
        (urls := running_servers(server.data_dir)).adopt()
        if "replay" in parts:
            replay(server)
        if "under_load" in parts:
            under_load(server, urls.database_url)


def traces(name):
    frame = pd.read_csv(DATA / name / "traces.csv.gz", dtype={"vehicle_id": str})
    frame = frame.assign(time=pd.to_datetime(frame.time, format="ISO8601")).drop(columns="trip_id")
    frame = frame.sort_values("time", kind="stable")
    return frame if name == "porto" else frame.groupby("vehicle_id").head(VED_FIXES)


def shaken(frame):
    """With 3 % of the fixes sent twice, 3 % up to five fixes late, and 0.2 % a hundred late."""
    rng, frame = np.random.default_rng(0), frame.assign(turn=frame.groupby("vehicle_id").cumcount())
    frame = pd.concat([frame, frame.sample(frac=0.03, random_state=0)])
    late = rng.choice([0, 1, 2, 5, 100], len(frame), p=[0.968, 0.015, 0.01, 0.005, 0.002])
    return frame.assign(turn=frame.turn + late + 0.5 * (late > 0)).sort_values(
        "turn", kind="stable"
    )


def fix_by_fix():
    """The hardest case for provisional labels: no step sees further than the next fix."""
    for name in ("porto", "ved"):
        frame = traces(name)
        match = (
            partial(odograph.match, odograph.read_roads(ROADS)) if name == "porto" else as_matched
        )
        slices = odograph.slices(match(odograph.read_trajectories(frame)))
        model = odograph.BehaviourModel().fit(slices)
        standard = odograph.ScoreModel.fit(slices.matched)
        rules = Rules(model, match=match, standard=standard)
        feed = Feed(frame.vehicle_id.unique(), rules).one_by_one(frame)
        judge(f"{name}, fix by fix", feed.slices, model.label(slices, standard=standard))


def judge(name, provisional, final):
    share = partial(agreement, provisional, final)
    harness.target(f"{name}: time with the final label", share(["label"]), at_least=0.95)
    clusters, abnormal = share(["tsl1", "tsl2", "tsl3"]), share(["abnormal"])
    harness.say(f"       with the final clusters {clusters:.4f}, verdict {abnormal:.4f}")


@contextmanager
def prepared(server):
    """A fleet with roads, and a pinned model that is the same each time."""
    with new_fleet(server) as fleet:
        fleet.upload(ROADS, "/v1/networks")
        others = fleets.porto_day(fixes=10_000, vehicles=20)
        fleet.upload(others.assign(vehicle_id=-1 - others.vehicle_id))
        town.pin_first_model(fleet)
        yield fleet


def results(fleet):
    trips = pd.DataFrame(town.without_ids(fleet.items("/v1/trajectories", limit=10_000)))
    export = fleet.get("/v1/slices/export", params={"format": "parquet"}).content
    slices = pd.read_parquet(io.BytesIO(export)).drop(columns=["trajectory_id", "model_id"])
    return [f.sort_values(["vehicle_id", "start"], ignore_index=True) for f in (trips, slices)]


def replay(server):
    frame = pd.concat([traces("porto"), traces("ved")], ignore_index=True)
    feed = shaken(frame)
    with prepared(server) as calm, prepared(server) as fleet:
        calm.upload(frame)
        with listening(fleet) as heard:
            for number, step in feed.groupby(feed.turn // STEP_FIXES):
                live.send(fleet, step.drop(columns="turn"), size=1000)
                if number == 10:
                    live.worker_of(server).kill()
                live.followed(fleet)
            live.fall_silent(fleet)
        (trips, slices), expected = results(fleet), results(calm)
    rows = [("live", len(trips), len(slices)), ("uploaded", *map(len, expected))]
    harness.table(f"{len(feed):,} fixes of Porto and VED", ["", "Trips", "Slices"], rows)
    for name, ours, theirs in zip(("trips", "slices"), (trips, slices), expected, strict=True):
        both = pd.concat([ours, theirs]).astype(str)
        harness.target(
            f"{name} that differ from the upload's", (~both.duplicated(keep=False)).sum(), at_most=0
        )
    judge("shaken, through HTTP", heard(), slices[slices.vehicle_id.isin(frame.vehicle_id)])


@contextmanager
def listening(fleet):
    """Yields a function that gives the slices heard in the block, with `heard_s`."""
    parts, ready, done = [], threading.Event(), threading.Event()

    def listen():
        with fleet.stream(
            "GET", "/v1/live/stream", params={"types": "slice,job.finished"}
        ) as reply:
            ready.set()
            for part in reply.iter_text():
                parts.append((time.time(), part))
                if done.is_set() and "job.finished" in part:
                    return

    def slices():
        rows, rest = [], ""
        for heard_s, part in parts:
            *lines, rest = (rest + part).split("\n")
            data = (json.loads(line[6:]) for line in lines if line.startswith("data: "))
            rows += [row | {"heard_s": heard_s} for row in data if "label" in row]
        return pd.DataFrame(rows).assign(end=lambda frame: pd.to_datetime(frame.end))

    (listener := threading.Thread(target=listen, daemon=True)).start()
    ready.wait()
    yield slices
    done.set()
    fleet.patch("/v1/settings", json={})  # its job marks the end
    listener.join()


def under_load(server, database_url):
    """Porto's trips, a fix every 15 s: every other fix ends a slice."""
    day = fleets.porto_day(1, fixes=120 * VEHICLES, vehicles=VEHICLES)
    day = day.astype({"vehicle_id": str}).assign(turn=day.groupby("vehicle_id").cumcount())
    day = day[day.turn < max(LOADS.values())].sort_values("turn", kind="stable", ignore_index=True)
    queries = [
        f"id={fix.vehicle_id}&lat={fix.lat}&lon={fix.lon}&timestamp={fix.time.value // 10**9}"
        for fix in day.itertuples()
    ]
    bare = {}
    with bare_service(database_url) as url:
        for style in ("threads", "async"):
            load.offer(urljoin(url, f"/{style}"), "", queries[:500])
            bare[style] = load.offer(urljoin(url, f"/{style}"), "", queries[:10_000])[1]

    settling, runs = settling_fixes(day), {}
    for name, fixes in LOADS.items():
        per_s = runs["flat out"].rate / 2 if runs else np.inf
        runs[name] = loaded(server, queries[: fixes * VEHICLES], per_s, settling)
    rows = [[f"bare route, {style}", f"{rate:,.0f}"] for style, rate in bare.items()]
    for name, run in runs.items():
        delays = (f"{seconds:.2f}" for seconds in np.quantile(run.delays_s, [0.5, 0.95]))
        rows.append([name, f"{run.rate:,.0f}", f"{len(run.delays_s):,}", *delays])
    header = ["", "Requests/s", "Labels", "Median delay, s", "95th percentile"]
    harness.table(f"Single fixes of {VEHICLES:,} vehicles", header, rows)
    full, half = runs.values()
    harness.target(
        "rate over the faster bare route's", full.rate / max(bare.values()), at_least=0.5
    )
    harness.target("seconds that labelling was behind at the end", full.behind_s, at_most=3)
    harness.target(
        "at half load, labels out within 2 s", (half.delays_s <= 2).mean(), at_least=0.95
    )


def settling_fixes(day):
    """For each slice, the row of the fix with which it appears if they come one by one.

    That is its own last fix, unless its trip had yet to get under way or that fix was suspect.
    """
    match = partial(odograph.match, odograph.read_roads(ROADS))
    rules = Rules(odograph.BehaviourModel().fit_observed([]), match=match)
    slices = Feed(day.vehicle_id.unique(), rules).one_by_one(day).slices
    rows = day[["vehicle_id", "time"]].reset_index(names="row").rename(columns={"time": "seen"})
    return slices.merge(rows)[["vehicle_id", "end", "row"]]


def loaded(server, queries, per_s, settling):
    with prepared(server) as fleet:
        with listening(fleet) as heard:
            sent_s, rate = load.offer(f"{server.url}/v1/ingest/osmand", fleet.key, queries, per_s)
            ended = time.monotonic()
            live.followed(fleet)
            behind_s = time.monotonic() - ended
        live.fall_silent(fleet)
    labels = heard().drop_duplicates(["vehicle_id", "end"]).merge(settling)
    labels = labels[labels.row < len(sent_s)]
    return SimpleNamespace(
        rate=rate, behind_s=behind_s, delays_s=labels.heard_s - sent_s[labels.row]
    )
