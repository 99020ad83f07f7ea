"""Record the examples of the OpenAPI document from a real service.

    python -m tests.service.record_examples

It calls each operation once, on a simulated fleet in a generated town, and writes what was sent and
received to app/api/examples.json. Run it after changing a request or a reply.
"""

import json
import re
import tempfile
from itertools import islice
from pathlib import Path

import pandas as pd

from app.api.openapi import EXAMPLES
from app.embedded.servers import running_servers
from odograph.roads import read_ways
from odograph.simulation import simulate_fleet
from tests.roads import extracts
from tests.service import live, town
from tests.service.harness import new_fleet, serving
from tests.service.people import PASSWORD, browser_of

JSON = "application/json"
MOST_FIELDS = 40  # only an exported slice, with its 138 features, has more


class Recorder:
    """Calls operations by their ids. The path parameters are taken from `ids`."""

    def __init__(self, fleet):
        self.fleet, self.ids, self.examples = fleet, {}, {}
        self.routes = {
            operation["operationId"]: (method, path)
            for path, methods in fleet.json("/openapi.json")["paths"].items()
            for method, operation in methods.items()
        }

    def __call__(self, operation_id, body=None, file=None, **query):
        method, path = self.routes[operation_id]
        files = file and {"file": file}
        reply = self.fleet.request(
            method, path.format(**self.ids), json=body, files=files, params=query
        )
        assert reply.is_success, f"{operation_id}: {reply.text}"
        if body is not None:
            self.keep(
                operation_id, "request", JSON, body | {"token": "..."} if "token" in body else body
            )
        media_type = reply.headers.get("content-type", "").partition(";")[0]
        if media_type.startswith("text/"):
            lines = reply.text.splitlines(keepends=True)
            shown = lines[:2] if media_type == "text/csv" else lines[-3:]
            self.keep(operation_id, "response", media_type, "".join(shown))
        if not media_type.endswith("json") or not reply.content:
            return None
        self.keep(operation_id, "response", media_type, shortened(reply.json()))
        return self.fleet.result(reply) if reply.status_code == 202 else reply.json()

    def keep(self, operation_id, side, media_type, example):
        self.examples.setdefault(operation_id, {}).setdefault(side, {})[media_type] = example

    def first(self, operation_id, field="id", **query):
        return self(operation_id, **query)["items"][0][field]


def shortened(value, name=""):
    """A reply with its long lists cut, its numbers rounded and its secrets hidden."""
    if isinstance(value, dict):
        return {key: shortened(item, key) for key, item in islice(value.items(), MOST_FIELDS)}
    if isinstance(value, list) and value:
        most = 1 if isinstance(value[0], dict) else 2 if isinstance(value[0], list) else 4
        return [shortened(item) for item in value[:most]]
    if name in ("token", "invitation_url"):
        return re.sub(r"[\w-]{43}", "...", value)
    if name in ("key", "secret"):
        return f"{value.partition('_')[0]}_..."
    return round(value, 5) if isinstance(value, float) else value


def simulated():
    """An OpenStreetMap file of a generated town, and four drivers' fixes in it."""
    roads = extracts.xml(*extracts.town(side=12, maxspeed="40"))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "town.osm")).write_text(roads)
        return roads, simulate_fleet(read_ways(path), drivers=4, days=14, distance_m=1500)


def uploads(call, roads, driving, fixes):
    call("add_network", file=("town.osm", roads))
    call.ids["network_id"] = call.first("list_networks")
    table = driving.to_csv(index=False) + "car-01,car-01-0001,2024-05-06 05:00:00+00:00,0,0,0\n"
    preview = call("upload_trajectories", file=("fleet.csv", table), dry_run=True)
    call.ids["upload_id"] = preview["upload_id"]
    call("retry_upload")
    call.ids["job_id"] = call("get_upload")["job"]["id"]
    call("upload_trajectories", {"vehicle_id": "van-7", "trip_id": "morning", "fixes": fixes})
    call("match_trip", {"vehicle_type": "van", "fixes": fixes})
    call("predict_destination", {"fixes": fixes})
    call("upload_weather", file=("weather.csv", "time,lat,lon,temp_c\n2024-05-06T06:00Z,48,11,9\n"))
    town.settle(call.fleet)


def management(call):
    shift = {"vehicle_id": "car-04", "driver_id": "driver-12", "start": "2024-05-06T00:00:00Z"}
    call("add_to_roster", {"items": [shift]})
    call("change_vehicle", {"type": "van"})
    call("merge_vehicles", {"other_id": "van-7"})
    call("change_settings", {"timezone": "Europe/Berlin", "scoring": {"van": {"cap_kmh": 100}}})
    call("preview_limit_correction", way_id=1, extent="street")
    call("correct_limit", {"way_id": 1, "limit_kmh": 50, "note": "New sign."})
    event = call("list_events", kind="speeding", order="severity")["items"][0]
    call.ids |= {"event_id": event["id"], "trajectory_id": event["trajectory_id"]}
    call("dismiss_event", {"note": "Checked against the dash camera."})
    call("export_events", format="geojson", kind="speeding")
    call("export_road_speeds", format="geojson")
    call("export_slices", format="geojson", trip_id=event["trip_id"])
    call.ids |= {
        "entry_id": call.first("list_roster"),
        "dismissal_id": call.first("list_dismissals"),
        "correction_id": call.first("list_limit_corrections"),
        "key_id": call("create_key", {"name": "trackers", "scopes": ["ingest"]})["id"],
    }


def people(call):
    call("change_driver", {"team": "north"})
    invitation = call("invite_person", {"name": "Ana", "role": "viewer"})
    call.ids["person_id"] = invitation["id"]
    standing = {"role": "driver", "driver_id": "car-03"}
    call("set_role", standing)
    token = call("reset_person")["token"]
    call.ids["event_id"] = call.first("list_inbox", driver_id="car-03")
    fleet, call.fleet = call.fleet, browser_of(call.fleet)
    call("join", {"token": token, "password": PASSWORD})
    call("sign_in", {"name": "Ana", "password": PASSWORD})
    call("dispute_event", {"note": "An ambulance was behind me."})
    call.fleet = fleet
    call.ids["confirmation_id"] = call("confirm_event", {"note": "Not for that long."})["id"]
    call.ids["driver_id"] = "car-03"
    talk = {"date": "2024-05-12", "subject": "Speeding", "event_ids": [call.ids["event_id"]]}
    call.ids |= {"talk_id": call("record_talk", talk)["id"], "driver_id": "car-01"}
    call.ids["schedule_id"] = call("create_schedule", {"weekday": "mon", "hour": 7})["id"]
    call("send_report", week="2024-05-13")


def models(call):
    call("select_features", {"seed": 1})
    call.ids["other_id"] = call("fit_behaviour_model", {"preset": "paper"})["model_id"]
    call.ids["model_id"] = call("list_behaviour_models")["items"][1]["id"]
    for operation_id in ("activate", "pin", "unpin"):
        call(f"{operation_id}_behaviour_model")
    call("evaluate_predictions", {"driver_id": "car-01"})
    call("refit_prediction_weights")
    town.settle(call.fleet)
    call.ids["state_id"] = state = call.first("list_states", kind="road")
    call("get_likeliest_route", from_state=state, to_state=call.first("list_destinations"))
    road = call("list_states", kind="road")["items"][0]
    call("list_destinations_from", **{name: road[name] for name in ("lat", "lon", "heading")})
    call.ids["place_id"] = call.first("list_places", "place_id")
    call("name_place", {"name": "Depot"})


def live_driving(call, trip, fixes, hook):
    wanted = {"url": hook.url, "types": ["trip.opened", "trip.closed"]}
    call.ids["webhook_id"] = call("create_webhook", wanted)["id"]
    position = {"latitude": fixes[0]["lat"], "longitude": fixes[0]["lon"], "speed": 7.8}
    located = {"timestamp": fixes[0]["time"], "coords": position}
    call("ingest_osmand", {"device_id": "van-8", "location": located})
    forwarded = position | {"fixTime": fixes[0]["time"], "valid": True}
    call("ingest_traccar", {"device": {"uniqueId": "van-9"}, "position": forwarded})
    call("ingest_osmand_query", id="van-8", lat=0, lon=0)
    call("ingest_fixes", {"vehicle_id": "van-8", "fixes": fixes})
    live.send(call.fleet, trip.drop(columns="trip_id").assign(time=trip.time + pd.Timedelta("28D")))
    live.until(lambda: hook.received)
    call("get_live_vehicle")
    call("list_live_vehicles")
    event = live.heard(call.fleet, types="trip.opened")[0]
    text = f"id: {event.id}\nevent: {event.type}\ndata: {json.dumps(event.data)}\n\n"
    call.keep("stream_events", "response", "text/event-stream", text)


def other_reads(call):
    """Every GET that has no JSON or CSV example yet."""
    for operation_id, (method, _) in call.routes.items():
        recorded = call.examples.get(operation_id, {}).get("response", {})
        if method == "get" and recorded.keys() <= {"application/geo+json"}:
            call(operation_id, **({"id": "van-8"} if "ingest" in operation_id else {}))


def removals(call):
    call("open_session")
    slow = call.fleet.post("/v1/feature-selections")
    call.ids["job_id"] = slow.json()["id"]
    call("cancel_job")
    call("retry_job")
    for operation_id in ("undo_dismissal", "undo_limit_correction", "delete_roster_entry"):
        call(operation_id)
    call("erase", {"vehicle_id": "car-02", "from": "2024-05-11T00:00Z", "to": "2024-05-13T00:00Z"})
    for operation_id in ("erase_driver", "erase_vehicle", "delete_upload", "delete_network"):
        call.ids["vehicle_id"] = "car-02"
        call(operation_id)


def main():
    roads, driving = simulated()
    trip = driving.query("trip_id == 'car-01-0001'")
    early = trip[["time", "lat", "lon", "speed_kmh"]][:15:5]
    fixes = json.loads(early.to_json(orient="records", date_format="iso", date_unit="s"))
    with serving(workers=1, ODOGRAPH_WEBHOOK_NETWORKS='["127.0.0.1/32"]') as server:
        running_servers(server.data_dir).adopt()
        with new_fleet(server) as fleet, live.receiver() as hook:
            call = Recorder(fleet)
            call.ids = {"driver_id": "car-01", "vehicle_id": "car-01", "plot": "clusters"}
            call.ids |= {"zoom": 16, "x": 34770, "y": 22781}
            uploads(call, roads, driving, fixes)
            management(call)
            people(call)
            models(call)
            live_driving(call, trip, fixes, hook)
            other_reads(call)
            removals(call)
    # One line for each operation keeps the file short. /docs shows the examples laid out.
    lines = [
        f"{json.dumps(name)}: {json.dumps(call.examples[name], ensure_ascii=False)}"
        for name in call.routes
        if name in call.examples
    ]
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    text = text.replace(hook.url, "https://example.org/hook")
    EXAMPLES.write_text(text.replace(server.url, "http://127.0.0.1:8000"), encoding="utf-8")


if __name__ == "__main__":
    main()
