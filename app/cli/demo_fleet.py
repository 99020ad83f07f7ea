"""What the demo's simulated fleet has besides commutes, so that every page shows something."""

from pathlib import Path

import numpy as np
import pandas as pd

from app.cli import local, sample
from app.cli.client import Client
from odograph.localtime import zone_at

CALMED, CALM_DAY = "car-03", 14  # an aggressive driver, who had a talk the day before
WILD, IDLER, NIGHT_OWL, SILENT = "car-08", "car-04", "car-06", "car-12"
SILENT_DAYS, WARM_UP_S, NIGHT_TRIPS, HANDOVER_S = 9, 720, 80, 60


def write(roads: Path, path: Path) -> tuple[str, str]:
    """Gives the fleet's time zone, and the date of the talk."""
    fixes = sample.simulated(roads, sample.DRIVERS, sample.DAYS, calm_from={CALMED: CALM_DAY})
    zone = zone_at(fixes["lat"].iloc[0], fixes["lon"].iloc[0])
    monday = fixes["time"].min().tz_convert(zone).normalize()
    failed = monday + pd.Timedelta(days=sample.DAYS - SILENT_DAYS)
    fixes = fixes[(fixes["vehicle_id"] != SILENT) | (fixes["time"] < failed)]
    last_friday_night = monday + pd.Timedelta(days=sample.DAYS - 3, hours=22)
    fixes = pd.concat(
        [fixes, _night_shift(fixes[fixes["vehicle_id"] == NIGHT_OWL], last_friday_night)]
    )
    fixes = fixes.assign(ignition=fixes["trip_id"].duplicated(keep="last"))
    pd.concat([fixes, _warm_ups(fixes[fixes["vehicle_id"] == IDLER])]).to_csv(path, index=False)
    return zone, str((monday + pd.Timedelta(days=CALM_DAY - 1)).date())


def _night_shift(own: pd.DataFrame, start: pd.Timestamp) -> pd.DataFrame:
    """Its first trips again, one straight after another."""
    own = own[own["trip_id"].isin(own["trip_id"].unique()[:NIGHT_TRIPS])]
    step = own.groupby("trip_id")["time"].diff().fillna(pd.Timedelta(seconds=HANDOVER_S))
    return own.assign(
        time=start.tz_convert("UTC") + step.cumsum(), trip_id=own["trip_id"] + "-night"
    )


def _warm_ups(own: pd.DataFrame) -> pd.DataFrame:
    """Standing with the engine on, before each day's first trip."""
    firsts, before_s = own.groupby(own["time"].dt.date).head(1), np.arange(30, WARM_UP_S + 1, 30)
    standing = firsts.iloc[np.repeat(np.arange(len(firsts)), len(before_s))]
    earlier = pd.to_timedelta(np.tile(before_s, len(firsts)), unit="s")
    return standing.assign(time=standing["time"] - earlier.to_numpy(), trip_id=None, speed_kmh=0.0)


def manage(client: Client, talk_date: str) -> None:
    """Teams, a roster, a talk, and a driver who has disputed an event."""
    cars = [vehicle["vehicle_id"] for vehicle in client.get("/v1/vehicles")["items"]]
    for number, car in enumerate(cars):
        team = "North" if number < len(cars) / 2 else "South"
        client.call(
            "PATCH",
            f"/v1/vehicles/{car}",
            json={"team": team, "name": f"Simulated car {number + 1}"},
        )
    client.call(
        "POST", "/v1/people", json={"name": "demo manager", "role": "manager", "team": "North"}
    )
    client.call("POST", "/v1/report-schedules", json={})
    discussed = client.get("/v1/inbox", driver_id=CALMED, to=talk_date, limit=2)["items"]
    talk = {
        "date": talk_date,
        "subject": "Speeding",
        "event_ids": [event["id"] for event in discussed],
    }
    client.call("POST", f"/v1/drivers/{CALMED}/talks", json=talk)
    key = client.call(
        "POST", "/v1/keys", json={"name": f"{WILD}'s phone", "scopes": ["read"], "driver_id": WILD}
    )
    driver = Client(local.Server(client.url, key["key"]))
    for event in client.get("/v1/inbox", driver_id=WILD, limit=1)["items"]:
        driver.call(
            "POST", f"/v1/events/{event['id']}/dispute", json={"note": "The sign there is hidden."}
        )
    relief = {
        "vehicle_id": "car-01",
        "driver_id": "relief",
        "start": f"{talk_date}T00:00Z",
        "end": f"{talk_date}T23:59Z",
    }
    client.get(client.call("POST", "/v1/roster", json={"items": [relief]})["url"], wait=300)
