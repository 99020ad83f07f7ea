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
        ours = ("id", "trajectory_id", "model_id", "network_id")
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


def pin_first_model(fleet):
    settle(fleet)
    model = fleet.items("/v1/behaviour-models")[0]
    fleet.result(fleet.put(f"/v1/behaviour-models/{model['id']}/pin"))
