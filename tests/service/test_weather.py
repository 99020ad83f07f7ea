import numpy as np
import pandas as pd

from app.db.engine import transaction
from app.services import weather
from odograph.slicing import slices
from tests.service.harness import new_fleet
from tests.slicing.drives import START_S, drive

SLICES = slices(drive(range(40), 10 * np.arange(40)))


def send(fleet, minutes=0, **values):
    frame = pd.DataFrame({"time": [int(START_S + 60 * minutes)], "lat": 45.1, "lon": 7.1, **values})
    return fleet.upload(frame, "/v1/weather")


def seen_by(fleet):
    with transaction() as db:
        return weather.columns_of(db, fleet.fleet_id, SLICES).iloc[0].dropna().to_dict()


def test_uploads_merge_stay_in_their_fleet_and_can_be_deleted(fleet):
    result = send(fleet, 85, temperature_c=4, precipitation_mm=1.5)
    assert (result["rows"], result["accepted"], result["rejected"]) == (1, 1, {})
    assert result["variables"] == ["precipitation_mm", "temperature_c"]
    send(fleet, 85, temperature_c=5)
    send(fleet, -100, wind_speed_mps=9)
    assert seen_by(fleet) == {"precipitation_mm": 1.5, "temperature_c": 5}

    with new_fleet(fleet.server) as other:
        assert seen_by(other) == {}
        assert other.delete("/v1/weather").status_code == 204
    fleet.delete("/v1/weather", params={"to": pd.Timestamp(START_S, unit="s").isoformat()})
    assert fleet.delete("/v1/weather", params={"until": "2000-01-01"}).status_code == 422
    assert len(seen_by(fleet)) == 2
    fleet.delete("/v1/weather")
    assert seen_by(fleet) == {}


def test_a_table_that_cannot_be_read_fails_its_job_and_says_why(fleet):
    text = "time,lat,lon,temperature_c\n2023-11-14 23:00,45,7,3\n"
    job = fleet.ended(fleet.post_file(text, "/v1/weather"))
    assert (job["state"], job["error"]["code"]) == ("failed", "timezone_needed")
    fleet.upload(text, "/v1/weather", timezone="Europe/Rome")
    assert seen_by(fleet) == {"temperature_c": 3}
    job = fleet.ended(fleet.post_file(text.replace("2023", "x"), "/v1/weather"))
    assert job["error"]["code"] == "bad_times"


def test_an_ambiguous_date_is_read_in_the_order_given(fleet):
    table = "time,lat,lon,temperature_c\n01/02/2024 10:00,45.1,7.1,4\n"
    refused = fleet.ended(fleet.post_file(table, "/v1/weather", timezone="UTC"))
    assert "date_order" in refused["error"]["detail"]
    assert fleet.upload(table, "/v1/weather", timezone="UTC", date_order="dmy")["accepted"] == 1
