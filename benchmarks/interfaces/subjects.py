"""What to ask a server about: a value for each parameter of its OpenAPI document."""

import math
from datetime import datetime, timedelta

from benchmarks.harness import SCALE

TILE_ZOOM = 14
BOX_HALF_DEG = 0.002  # about 200 m
LIVE_VEHICLES = round(500 * SCALE)
LIVE_ID = "live-0"

FIXED = {
    "by": "day",
    "contains": "car-07",
    "heading": 90,
    "hour": 8,
    "min_passes": 5,
    "most": 5,
    "plot": "clusters",
    "size_m": 500,
    "timezone": "America/New_York",
    "within_m": 200,
}


def parameter_values(api):
    """By the parameter's name. Those that the stored data cannot supply are left out."""
    trip = api.json("/v1/trajectories", limit=1)["items"][0]
    last = api.json("/v1/trajectories", limit=1, newest_first=True)["items"][0]
    fixes = fixes_of(api, trip["id"])
    lat, lon = (fixes[len(fixes) // 2][name] for name in ("lat", "lon"))
    box = lon - BOX_HALF_DEG, lat - BOX_HALF_DEG, lon + BOX_HALF_DEG, lat + BOX_HALF_DEG
    values = {
        **FIXED,
        **{name: trip[name] for name in ("driver_id", "vehicle_id", "trip_id", "network_id")},
        **_tile(lat, lon),
        **_states(api, trip["driver_id"], fixes[0]),
        "trajectory_id": trip["id"],
        "way_id": api.json(f"/v1/trajectories/{trip['id']}/edges")["items"][0]["way_id"],
        "near": f"{lat},{lon}",
        "lat": lat,
        "lon": lon,
        "week": trip["start"][:10],
        "bbox": ",".join(f"{degrees:.5f}" for degrees in box),
        # Each alone leaves about half a day, however many are stored.
        "from": (datetime.fromisoformat(last["start"]) - timedelta(hours=8)).isoformat(),
        "to": (datetime.fromisoformat(trip["start"]) + timedelta(hours=8)).isoformat(),
        "first day": {"to": (datetime.fromisoformat(trip["start"]) + timedelta(1)).isoformat()},
    }
    for name, path in {
        "job_id": "/v1/jobs",
        "upload_id": "/v1/uploads",
        "event_id": "/v1/events",
        "model_id": "/v1/behaviour-models",
    }.items():
        if items := api.json(path, limit=1)["items"]:
            values[name] = items[0]["id"]
    return values


def fixes_of(api, trajectory_id):
    """As a client would send them."""
    items = api.items(f"/v1/trajectories/{trajectory_id}/fixes")
    return [{name: fix[name] for name in ("time", "lat", "lon")} for fix in items]


def _tile(lat, lon):
    north = math.asinh(math.tan(math.radians(lat))) / math.pi
    x, y = (lon + 180) / 360, (1 - north) / 2
    return {"zoom": TILE_ZOOM, "x": int(x * 2**TILE_ZOOM), "y": int(y * 2**TILE_ZOOM)}


def _states(api, driver_id, start):
    """The source at a trip's start, the driver's busiest road, and where that leads."""
    driver, near = f"/v1/drivers/{driver_id}", f"{start['lat']},{start['lon']}"
    source = api.json(f"{driver}/states", kind="source", near=near, limit=1)["items"][0]
    road = max(api.items(f"{driver}/states", kind="road"), key=lambda state: state["visits"])
    found = {"source": source["id"], "state_id": road["id"], "from_state": road["id"]}
    for goal in api.json(f"{driver}/states/{road['id']}/destinations")["items"][:1]:
        found |= {"to_state": goal["id"], "place_id": goal["place_id"]}
    return found
