"""Writes backup.zip and served.json beside this file, with the code of the first release.

    git worktree add ../released c843424 && cd ../released
    PYTHONPATH=. python ../odograph/tests/service/released/make_backup.py

The driving is simulated, in a generated town. Each fleet holds what an upgrade must carry.
"""

import json
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil

from app.db import backup
from app.embedded.servers import running_servers
from app.services import access, fleet_settings
from app.services.jobs import runner
from odograph.roads import read_ways
from odograph.simulation import simulate_fleet
from tests.cutting.drives import itinerary
from tests.roads import extracts
from tests.service import live, town
from tests.service.harness import Api, serving

HERE = Path(__file__).parent
KEY = "the-key-of-the-first-fleet-of-the-upgrade-test"
LISTS = (
    "trajectories",
    "uploads",
    "networks",
    "vehicles",
    "roster",
    "dismissals",
    "limit-corrections",
    "behaviour-models",
    "keys",
    "webhooks",
)


def ordinary(fleet, roads, driving):
    settings = {"timezone": "Europe/Berlin", "scoring": {"van": {"cap_kmh": 45}}}
    fleet.result(fleet.patch("/v1/settings", json=settings))
    fleet.upload(roads, "/v1/networks", name="town.osm")
    fleet.upload(driving)
    fleet.upload(driving[:20].assign(vehicle_id="previewed"), dry_run=True)
    shift = {"vehicle_id": "car-02", "driver_id": "driver-12", "start": "2024-05-06T00:00:00Z"}
    fleet.result(fleet.post("/v1/roster", json={"items": [shift]}))
    fleet.result(fleet.patch("/v1/vehicles/car-03", json={"type": "van"}))
    fleet.result(fleet.post("/v1/limit-corrections", json={"way_id": 1, "limit_kmh": 50}))
    event = fleet.json("/v1/events", kind="speeding", order="severity")["items"][0]
    fleet.result(fleet.post(f"/v1/events/{event['id']}/dismissal", json={"note": "Checked."}))
    fleet.post("/v1/keys", json={"name": "trackers", "scopes": ["ingest"]})
    town.settle(fleet)
    place = fleet.items("/v1/drivers/car-01/places")[0]
    fleet.patch(f"/v1/drivers/car-01/places/{place['place_id']}", json={"name": "Depot"})
    drive = itinerary((300, 12), vehicle_id="tracked")
    live.send(fleet, drive.assign(time=drive.time + (pd.Timestamp.now("UTC") - drive.time.max())))
    live.followed(fleet)
    town.settle(fleet)
    served = {name: fleet.items(f"/v1/{name}") for name in LISTS}
    return served | {"settings": settings, "place": place, "dismissed": event}


def extreme(fleet):
    """Each number of the settings is as large as this release lets it be."""

    def numbers(value, path=()):
        if isinstance(value, dict):
            return [found for key, item in value.items() for found in numbers(item, (*path, key))]
        return [path] if type(value) in (int, float) else []

    for path in numbers(fleet_settings.FleetSettings().model_dump(mode="json")):
        for patch in (10**9, 10**6, 10**3):
            for key in reversed(path):
                patch = {key: patch}
            if fleet.patch("/v1/settings", json=patch).is_success:
                town.settle(fleet)
                break


def interrupted(fleet, driving):
    """No worker is running. An erasure is cancelled halfway, and two uploads are under way."""

    def run_until(job, stage):
        while fleet.json(job["url"])["stage"] != stage:
            runner.run_next()

    erasure = fleet.delete("/v1/vehicles/car-01").json()
    run_until(erasure, "cut")
    fleet.post(f"{erasure['url']}/cancel")
    run_until(fleet.post_file(driving[driving.vehicle_id == "car-03"]).json(), "match")
    fleet.post_file(driving[driving.vehicle_id == "car-03"].assign(vehicle_id="queued"))


def main():
    roads = extracts.xml(*extracts.town(side=8, maxspeed="40"))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "town.osm")).write_text(roads)
        driving = simulate_fleet(read_ways(path), drivers=3, days=2, distance_m=900)
    with serving(workers=1, ODOGRAPH_API_KEY=KEY) as server:
        running_servers(server.data_dir).adopt()
        others = ("pinned", "extreme", "interrupted")
        fleets = {name: Api(server, access.create_fleet(name)[1]) for name in others}
        first = Api(server)
        first.fleet_id = access.authenticate(KEY).fleet_id
        fleets["pinned"].upload(driving)
        town.pin_first_model(fleets["pinned"])
        fleets["interrupted"].upload(driving[driving.vehicle_id != "car-03"])
        town.settle(fleets["interrupted"])
        extreme(fleets["extreme"])
        served = ordinary(first, roads, driving)
        served["pinned"] = fleets["pinned"].items("/v1/behaviour-models")
        ours = psutil.Process(server.process.pid).children(recursive=True)
        workers = [process for process in ours if "worker" in process.cmdline()]
        time.sleep(2)
        for process in workers:
            process.suspend()
        interrupted(fleets["interrupted"], driving)
        with (HERE / "backup.zip").open("wb") as target:
            backup.write(target)
        for process in workers:
            process.resume()
    (HERE / "served.json").write_text(json.dumps(served, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
