"""A simulated fleet on real streets, and everything that the service says about it."""

from functools import cache

from app.cli.sample import sample_roads
from odograph.roads import read_ways
from odograph.simulation import simulate_fleet

ROADS = sample_roads()


@cache
def driving(drivers=4, days=4, seed=0):
    return simulate_fleet(read_ways(ROADS), drivers=drivers, days=days, distance_m=1200, seed=seed)


def settle(fleet):
    """Wait for every job, follow-ups too."""
    while waiting := [
        job for job in fleet.items("/v1/jobs", limit=10_000) if not job["finished_at"]
    ]:
        fleet.ended(waiting[0])


def without_ids(value):
    if isinstance(value, list):
        return [without_ids(item) for item in value]
    if isinstance(value, dict):
        ours = ("id", "trajectory_id", "model_id", "network_id", "dismissal_id")
        return {k: without_ids(v) for k, v in value.items() if k not in ours and "url" not in k}
    return value


def answers(fleet):
    """What depends only on the fixes, the roads, the settings and the behaviour model."""
    trips = {}
    for trip in fleet.items("/v1/trajectories"):
        url = f"/v1/trajectories/{trip['id']}"
        key = trip["vehicle_id"], trip["trip_id"]
        assert key not in trips
        trips[key] = without_ids([trip, fleet.json(f"{url}/route"), fleet.items(f"{url}/slices")])
    lists = {name: fleet.items(f"/v1/{name}") for name in ("stops", "drivers", "scorecards")}
    events = sorted(without_ids(fleet.items("/v1/events")), key=str)
    return {"trips": trips, "events": events, **without_ids(lists)}


def verdicts(fleet):
    """What follows from the facts alone: all but the clusters, which refit by size."""
    found = answers(fleet)
    for _, _, slices in found["trips"].values():
        for piece in slices:
            del piece["tsl1"], piece["tsl2"], piece["tsl3"]
    return found


def differences(found, expected, path=""):
    """Where two answers differ, in words. Only the first few places are given."""
    if isinstance(found, list) and isinstance(expected, list):
        if len(found) != len(expected):
            return [f"{path}: {len(found)} items, not {len(expected)}"]
        found, expected = dict(enumerate(found)), dict(enumerate(expected))
    if not (isinstance(found, dict) and isinstance(expected, dict)):
        return [] if found == expected else [f"{path}: {found!s:.200}, not {expected!s:.200}"]
    keys = {**found, **expected}
    lines = (differences(found.get(key), expected.get(key), f"{path}/{key}") for key in keys)
    return [line for some in lines for line in some[:4]][:12]


def pin_first_model(fleet):
    settle(fleet)
    model = fleet.items("/v1/behaviour-models")[0]
    fleet.result(fleet.put(f"/v1/behaviour-models/{model['id']}/pin"))
