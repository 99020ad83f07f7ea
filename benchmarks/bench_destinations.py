"""Destination prediction on VED and on taxis through HTTP, and the driver model's speed.

`python -m benchmarks.bench_destinations [training] [ved] [taxis] [routes] [on_roads]` runs some of
the parts.
"""

import http.client
import sys
from datetime import datetime
from urllib.parse import urlsplit

import numpy as np
import orjson
import pandas as pd
import shapely

import odograph
from app.embedded.servers import running_servers
from benchmarks import destination_weights, fleets, harness
from benchmarks.bare_route import bare_service
from odograph import simulation
from odograph.destinations import DriverModel, FleetModel
from odograph.destinations.hmm import by_driver
from odograph.destinations.learning import likeliest_nodes
from odograph.destinations.observations import observe
from odograph.geo import METRES_PER_DEGREE, distances_m
from odograph.ragged import Ragged
from tests.service.harness import Api, serving

NEAR_ROUTE_M = 50
ROUTES_EVERY = 3  # of the queries, for the chains
TAXIS_EVERY = 8  # of the test fares
SOLVED_DRIVERS = 20  # whose chains are timed. Predictions are timed for all.
NEW_DRIVER = "/v1/drivers/new/predictions"
END_COLUMNS = ["start_time", "start_lat", "start_lon", "end_time", "end_lat", "end_lon"]


def main(parts=None):
    known = {part.__name__: part for part in (training, ved, taxis, routes, on_roads)}
    for name in parts or known:
        known[name]()


def training():
    from benchmarks.peers import porto_fixes_per_cpu_second  # the other parts need no peer

    fleet = simulation.simulate_fleet(
        simulation.grid_ways(60), drivers=1, days=410, interval_s=1, distance_m=8000
    )
    large = odograph.read_trajectories(fleet)
    small = large.take(np.arange(len(large) // 10))
    large_s, small_s = (
        harness.cpu_seconds(lambda trips=trips: DriverModel().fit(trips), 5)
        for trips in (large, small)
    )
    peer_s = large.fixes.rows / porto_fixes_per_cpu_second()
    day = fleets.porto_day(fixes=fleets.DAY_FIXES // 10, vehicles=fleets.DAY_VEHICLES // 10)
    taxis = list(by_driver(odograph.read_trajectories(day)))
    taxi_s = harness.cpu_seconds(lambda: [DriverModel().fit(t).to_bytes() for t in taxis])
    rows = [
        (f"simulated, {len(large):,} trips", f"{large.fixes.rows:,}", f"{large_s:.3f}"),
        (f"simulated, {len(small):,} trips", f"{small.fixes.rows:,}", f"{small_s:.3f}"),
        ("the fastest peer matching as many Porto fixes", f"{large.fixes.rows:,}", f"{peer_s:.1f}"),
        (f"{len(taxis)} Porto drivers of one day", f"{len(day):,}", f"{taxi_s:.3f}"),
    ]
    harness.table("Training", ["", "Fixes", "CPU seconds"], rows)
    harness.target("training over the peer's matching", large_s / peer_s, at_most=0.5)
    harness.target("ten times the trips, times the time", large_s / small_s, at_most=12)


def taxis():
    scorer = harness.scorer("score_destinations")
    train, test = destination_weights.split("taxis")
    test = test[test["trip_id"].isin(test["trip_id"].unique()[::TAXIS_EVERY])]
    queries, ends = list(scorer.queries(test)), _ends(test)
    end_s, *end = ends.loc[[q.trip_id for q in queries], END_COLUMNS[3:]].to_numpy().T
    rows = {}
    for name, replies in zip(
        ("known", "never seen"), _served(train, queries, queries), strict=True
    ):
        table = [
            (q.trip_id, q.percent, *_predicted(r)[:3])
            for q, r in zip(queries, replies, strict=True)
        ]
        score = scorer.score(test, pd.DataFrame(table, columns=scorer.PREDICTION_COLUMNS))
        found = pd.DataFrame([*map(_estimate, queries, replies)])
        error_m = distances_m(found["lat"], found["lon"], *end)
        arrival_s = found["arrival"].map(lambda text: datetime.fromisoformat(text).timestamp())
        rows[name] = {
            "estimate, km": error_m.mean() / 1000,
            "within its radius": np.mean(error_m <= found["radius_m"]),
            "top-1, per cent": 100 * score.mean,
            "calibration error": score.ece,
            "arrival, s": np.abs(arrival_s - end_s).mean(),
        }
        harness.say(f"{name}: {score}; km {error_m.reshape(-1, 5).mean(axis=0).round() / 1000}")
    harness.table("Taxis", ["", *rows], pd.DataFrame(rows).round(3).itertuples())
    known = rows["known"]
    harness.target("taxis' estimate, km", known["estimate, km"], at_most=2.08)
    harness.target("taxis' top-1", known["top-1, per cent"], at_least=15)
    harness.target("taxis' arrival, s", known["arrival, s"], at_most=195)
    harness.target("taxis' calibration error", known["calibration error"], at_most=0.03)
    harness.target(
        "estimate for a driver never seen, km", rows["never seen"]["estimate, km"], at_most=2.14
    )


def _estimate(query, reply):
    """No estimate counts as "here and now"."""
    time, lat, lon = query.prefix[["time", "lat", "lon"]].iloc[-1]
    return reply["estimate"] or {"lat": lat, "lon": lon, "radius_m": 0, "arrival": time.isoformat()}


def _served(train, queries, as_new=(), roads=None):
    """The replies for each query's own driver, and to `as_new` for one never seen."""
    with serving(ODOGRAPH_MAX_REQUESTS_PER_S="100000") as server, Api(server) as api:
        if roads:
            api.upload(roads.read_bytes(), "/v1/networks", name=roads.name)
        for follow_up in api.upload(train)["follow_ups"]:
            api.result(follow_up)
        ours = Client(server.url, server.key)
        requests = [(f"/v1/drivers/{q.vehicle_id}/predictions", _body(q.prefix)) for q in queries]
        known = [orjson.loads(ours.call(*request)) for request in requests]
        unseen = [orjson.loads(ours.call(NEW_DRIVER, _body(q.prefix))) for q in as_new]
        _warm_calls(api, ours, requests, running_servers(server.data_dir).database_url)
    return known, unseen


def ved():
    scorer = harness.scorer("score_destinations")
    train, test = destination_weights.split("VED")
    queries = list(scorer.queries(test))
    replies, _ = _served(train, queries)
    models = {
        trips.trips["driver_id"].iloc[0]: DriverModel().fit(trips)
        for trips in by_driver(odograph.read_trajectories(train))
    }
    answers = {"prediction, through HTTP": [_predicted(reply) for reply in replies]}
    for chain in ("plain", "augmented"):
        answers[f"{chain} chain"] = [_absorbed(models[q.vehicle_id], q, chain) for q in queries]
    driven = {trip: fixes[["lat", "lon"]].to_numpy() for trip, fixes in test.groupby("trip_id")}
    rows, scores = [], []
    for name, found in answers.items():
        table = [(q.trip_id, q.percent, *a[:3]) for q, a in zip(queries, found, strict=True)]
        scores.append(
            score := scorer.score(test, pd.DataFrame(table, columns=scorer.PREDICTION_COLUMNS))
        )
        covered = [
            _covered(driven[q.trip_id][len(q.prefix) - 1 :], answer[3])
            for q, answer in list(zip(queries, found, strict=True))[::ROUTES_EVERY]
        ]
        shares = (*score.top1.values(), score.mean)
        rows.append(
            (
                name,
                *(f"{100 * s:.1f}" for s in shares),
                f"{score.ece:.3f}",
                f"{100 * np.mean(covered):.1f}",
            )
        )
    header = ["", *(f"{percent} %" for percent in scorer.PERCENTS), "Mean", "ECE", "Route covered"]
    harness.table("Top-1 per cent on VED, by the share of the trip seen", header, rows)
    harness.target("mean top-1", 100 * scores[0].mean, at_least=58.1)
    harness.target("calibration error", scores[0].ece, at_most=0.03)
    _arrivals(train, test, queries, replies, scorer.RADIUS_M)


def routes():
    """What roads add to predicted routes. The true route is the test trip's match."""
    scorer, (train, test) = (
        harness.scorer("score_destinations"),
        destination_weights.split("Athens"),
    )
    roads = odograph.read_roads(harness.DATA / "athens" / "network.osm.pbf")
    trips, rows = odograph.read_trajectories(train), []
    fleet = FleetModel().fit(trips)
    models = {own.trips["driver_id"][0]: DriverModel().fit(own) for own in by_driver(trips)}
    whole = dict(list(test.groupby("trip_id")))
    for query in scorer.queries(test):
        rest = whole[query.trip_id].iloc[len(query.prefix) - 1 :]
        path = odograph.match(roads, odograph.read_trajectories(rest)).path
        driven, model = np.c_[path["lat"], path["lon"]], models.get(query.vehicle_id, DriverModel())
        found = (model.predict(fixes_of(query), fleet=fleet, roads=r) for r in (None, roads))
        rows.append([100 * _covered(driven, prediction.route) for prediction in found])
    header = ["Without roads", "With roads"]
    harness.table("Per cent of the route covered, Athens", header, [np.mean(rows, axis=0).round(1)])


def on_roads():
    """The time of a warm call in a fleet that has roads, along which each route is then found."""
    train, test = destination_weights.split("Porto")
    known = test[test["vehicle_id"].isin(train["vehicle_id"])]
    _served(train, [*harness.scorer("score_destinations").queries(known)], roads=fleets.PORTO_ROADS)


class Client:
    """So plain that the time measured is the server's."""

    def __init__(self, url, key=""):
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc)
        self.headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}

    def call(self, path, body=None):
        self.connection.request("POST" if body else "GET", path, body, self.headers)
        reply = self.connection.getresponse()
        content = reply.read()
        assert reply.status == 200, content
        return content

    def seconds(self, *request):
        return harness.timed(lambda: self.call(*request))[1]


def _body(prefix):
    times = np.datetime_as_string(prefix["time"].to_numpy("datetime64[ms]"), timezone="UTC")
    columns = times.tolist(), prefix["lat"].tolist(), prefix["lon"].tolist()
    fixes = [{"time": t, "lat": lat, "lon": lon} for t, lat, lon in zip(*columns, strict=True)]
    return orjson.dumps({"fixes": fixes})


def _warm_calls(api, ours, requests, database_url):
    rng = np.random.default_rng(0)
    predictions = [requests[k] for k in rng.choice(len(requests), 500)]
    absorptions = []
    for driver in sorted({path.removesuffix("/predictions") for path, _ in requests})[
        :SOLVED_DRIVERS
    ]:
        states = api.json(f"{driver}/states", kind="road", limit=1000)["items"]
        absorptions += [
            (f"{driver}/states/{s['id']}/destinations",) for s in rng.choice(states, 14)
        ]
    with bare_service(database_url) as url:
        bare, medians = Client(url), {}
        bare.call(urlsplit(url).path)
        ours.connection.close()  # it may have idled out
        for name, calls in (("prediction", predictions), ("absorption", absorptions)):
            for _ in range(2):  # the first round warms
                times = [(bare.seconds(urlsplit(url).path), ours.seconds(*call)) for call in calls]
            medians[name] = np.median(times, axis=0)
    for name, (bare_s, ours_s) in medians.items():
        harness.say(f"A warm {name}: {1000 * ours_s:.2f} ms, beside {1000 * bare_s:.2f} ms")
        harness.target(f"{name} over the bare route", ours_s / bare_s, at_most=3)


def _predicted(reply):
    best = reply["items"][0] if reply["items"] else dict.fromkeys(("lat", "lon", "probability"), 0)
    route = reply["route"] and np.array(reply["route"]["coordinates"])[:, ::-1]
    return best["lat"], best["lon"], best["probability"], route


def fixes_of(query):
    prefix = query.prefix
    time_s = prefix["time"].to_numpy("datetime64[ms]").astype(float) / 1000
    columns = {"time_s": time_s, "lat": prefix["lat"].to_numpy(), "lon": prefix["lon"].to_numpy()}
    return Ragged([0, len(prefix)], columns)


def _absorbed(model, query, chain):
    """From the last known state of the prefix; with none, the most frequent destination."""
    seen = observe(fixes_of(query), [False], model.params)
    nodes, roads = likeliest_nodes(model.known, seen, model.params), len(model.known.roads)
    source = int(nodes[0] - roads) // 2 if nodes[0] >= 0 else None
    for node in nodes[nodes >= 0][-1:].tolist():
        found = model.chains.absorption(node, source, chain)
        if found.places.size:
            goal = roads + 2 * int(found.places[0]) + 1
            route = model.node_rows[model.chains.route(node, goal, source, chain).nodes, :2]
            return *model.node_rows[goal, :2], found.probability[0], route
    arrivals = model.node_visits[roads + 1 :: 2]
    return *model.known.places[arrivals.argmax(), :2], arrivals.max() / arrivals.sum(), None


def _covered(driven, route):
    """The share of the distance still to drive that lies near the predicted route."""
    if route is None or len(route) < 2 or len(driven) < 2:
        return 0.0
    scale = METRES_PER_DEGREE * np.array([1, np.cos(np.radians(driven[0, 0]))])
    driven = driven * scale
    middles, lengths = (driven[1:] + driven[:-1]) / 2, np.hypot(*np.diff(driven, axis=0).T)
    near = shapely.dwithin(
        shapely.linestrings(route * scale), shapely.points(middles), NEAR_ROUTE_M
    )
    return lengths[near].sum() / max(lengths.sum(), 1)


def _arrivals(train, test, queries, replies, radius_m):
    """Judged on the first item that lies where the trip ended."""
    past = {name: own[END_COLUMNS].to_numpy() for name, own in _ends(train).groupby("vehicle_id")}
    actual = _ends(test)[END_COLUMNS]
    errors_s, inside = [], []
    for query, reply in zip(queries, replies, strict=True):
        start_s, start_lat, start_lon, end_s, end_lat, end_lon = actual.loc[query.trip_id]
        points = np.array([(item["lat"], item["lon"]) for item in reply["items"]]).reshape(-1, 2)
        right = np.flatnonzero(distances_m(end_lat, end_lon, *points.T) <= radius_m)
        if not right.size:
            continue
        item = reply["items"][right[0]]
        times = (item["arrival"], *item["arrival_interval"])
        arrival_s, early_s, late_s = (datetime.fromisoformat(t).timestamp() for t in times)
        inside.append(early_s <= end_s <= late_s)
        trips = past[query.vehicle_id]
        alike = distances_m(start_lat, start_lon, trips[:, 1], trips[:, 2]) <= radius_m
        alike &= distances_m(end_lat, end_lon, trips[:, 4], trips[:, 5]) <= radius_m
        if alike.any():
            usual_s = start_s + np.median(trips[alike, 3] - trips[alike, 0])
            usual_s = max(usual_s, query.prefix["time"].iloc[-1].timestamp())
            errors_s.append((query.percent, abs(arrival_s - end_s), abs(usual_s - end_s)))
    errors = pd.DataFrame(errors_s, columns=["percent", "ours", "median past duration"])
    means = errors.groupby("percent").mean().T.assign(all=errors.iloc[:, 1:].mean())
    header = ["", *map(str, means.columns)]
    harness.table(
        "Mean error of arrival in seconds, by per cent seen", header, means.round(1).itertuples()
    )
    harness.target(
        "arrival error over the median's", means["all"].iloc[0] / means["all"].iloc[1], at_most=1
    )
    harness.target("80 % intervals cover, per cent", 100 * np.mean(inside), at_least=75, at_most=85)


def _ends(fixes):
    """Each trip's vehicle and `END_COLUMNS`, with times in seconds."""
    seconds = fixes["time"].to_numpy("datetime64[ms]").astype(float) / 1000
    trips = fixes.assign(time=seconds).groupby("trip_id")
    where = ["time", "lat", "lon"]
    starts, ends = trips[where].first().add_prefix("start_"), trips[where].last().add_prefix("end_")
    return pd.concat([trips["vehicle_id"].first(), starts, ends], axis=1)


if __name__ == "__main__":
    main(sys.argv[1:])
