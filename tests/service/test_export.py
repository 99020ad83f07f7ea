"""The export of slices, and feature selection on them."""

import io
from queue import SimpleQueue

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from app.services import table_formats
from app.services.prefetch import ahead
from app.services.slices import export
from app.services.trips.filters import Filter
from odograph.feature_extraction import FEATURE_NAMES
from tests.service.harness import new_fleet
from tests.slicing.drives import START_S, drive

DRIVERS = ["=1+1", 'Zoë\u2028"Z"', "carl"]


@pytest.fixture(scope="module")
def driven(service):
    """Three drivers an hour apart, the last one first, who stop, cruise and change speed."""
    time_s, frames = np.arange(0.0, 1500, 2), []
    for number, driver in enumerate(DRIVERS):
        speed_mps = np.clip(8 + 16 * np.sin(time_s / (50 + 9 * number)), 0, 17 + number)
        trip = drive(time_s - 3600 * number, 2 * speed_mps.cumsum(), speed_mps=speed_mps).frame()
        trip = trip[["time", "lat", "lon"]].assign(speed_kmh=3.6 * speed_mps, trip_id=f"t{number}")
        frames.append(trip.assign(vehicle_id=f"v{number}", driver_id=driver))
    with new_fleet(service) as api:
        api.count = api.upload(pd.concat(frames))["slices"]
        api.upload(f"time,lat,lon,temp_c\n{START_S + 1800:.0f},45,7,21\n", "/v1/weather")
        yield api


def download(api, **params):
    reply = api.get("/v1/slices/export", params=params)
    assert reply.status_code == 200, reply.text
    return reply


def exported(api, **params):
    return pd.read_parquet(io.BytesIO(download(api, format="parquet", **params).content))


def test_the_export_is_what_the_slices_route_serves(driven):
    whole = exported(driven)
    trips = driven.items("/v1/trajectories")
    served = pd.DataFrame(
        row | {"trajectory_id": trip["id"]}
        for trip in trips
        for row in driven.items(f"/v1/trajectories/{trip['id']}/slices", features=True)
    )
    assert len(whole) == driven.count
    for name in ("trajectory_id", "slice", "label", "tsl1", "model_id", "mean_speed_kmh"):
        assert whole[name].tolist() == served[name].tolist()
    np.testing.assert_allclose(whole[list(FEATURE_NAMES)], pd.DataFrame(list(served.features)))
    assert whole.groupby("trip_id").temperature_c.max().dropna().to_dict() == {"t0": 21, "t1": 21}
    assert [item["name"] for item in driven.items("/v1/features", limit=50)] == list(FEATURE_NAMES)


def test_the_three_formats_agree_and_csv_is_safe_in_a_spreadsheet(driven):
    whole = exported(driven)
    text = pd.read_csv(io.BytesIO(download(driven).content))
    features = download(driven, format="geojson").json()["features"]
    mapped = pd.DataFrame([feature["properties"] for feature in features])
    for other in (text, mapped):
        assert list(other) == list(whole)
        assert other.label.tolist() == whole.label.tolist()
        assert (pd.to_datetime(other.start) == whole.start).all()
        np.testing.assert_allclose(other.speed_rl03, whole.speed_rl03, rtol=1e-5)
    assert set(text.driver_id) == {"'=1+1", *DRIVERS[1:]}
    assert set(mapped.driver_id) == set(DRIVERS)
    assert features[9]["geometry"]["coordinates"] == pytest.approx([whole.lon[9], whole.lat[9]])


def test_filters_choose_slices_not_whole_trips(driven):
    whole = exported(driven)
    since, until = whole.end[20], whole.start[130]
    cases = [
        ({"driver_id": "=1+1"}, whole.driver_id == "=1+1"),
        ({"from": since, "to": until}, (whole.end >= since) & (whole.start < until)),
        ({"bbox": "6.9,45.02,7.1,45.05"}, whole.lat.between(45.02, 45.05)),
        ({"bbox": "6.9,45.02,-170,45.05"}, whole.lat.between(45.02, 45.05)),
        ({"label": ["standing", "cruising"]}, whole.label.isin(["standing", "cruising"])),
    ]
    for params, keep in cases:
        assert 0 < keep.sum() < len(whole)
        pd.testing.assert_frame_equal(
            exported(driven, **params), whole[keep].reset_index(drop=True)
        )
    assert len(exported(driven, abnormal=False)) == whole.abnormal.eq(False).sum() > 0
    assert len(exported(driven, abnormal=True)) == whole.abnormal.eq(True).sum()
    assert len(exported(driven, speeding=False)) == 0  # no limit is known
    assert driven.get("/v1/slices/export", params={"label": "reckless"}).status_code == 422


def test_it_is_written_a_batch_at_a_time(driven, monkeypatch):
    monkeypatch.setattr(export, "BATCH_SLICES", 10)
    monkeypatch.setattr(table_formats, "_GROUP_ROWS", 10)
    schema = export.schema()
    tables = export.tables(driven.fleet_id, export.Wanted(Filter()))
    parts = list(table_formats.file_parts("parquet", schema, tables, ()))
    assert len(parts) == 4
    assert pq.read_table(io.BytesIO(b"".join(parts))).to_pandas().equals(exported(driven))


def test_another_fleet_gets_empty_files_and_no_selection(driven, fleet):
    assert list(exported(fleet)) == list(exported(driven))
    assert exported(fleet).empty
    assert download(fleet).text.count("\n") == 1
    assert download(fleet, format="geojson").json()["features"] == []
    assert fleet.post("/v1/feature-selections").json()["code"] == "no_slices"


def test_a_model_can_be_fitted_on_the_selected_features(driven):
    found = driven.result(driven.post("/v1/feature-selections", json={"params": {"shortlist": 9}}))
    assert (found["slices"], len(found["shortlist"])) == (driven.count, 9)
    assert len(found["ranking"]) + len(found["excluded"]) == 138
    assert len(found["ranking"][0]["ranks"]) == 6
    assert found["best"]["features"] == found["params"]["main_features"]
    assert found["best"]["silhouette"] > 0.5
    fitted = driven.result(driven.post("/v1/behaviour-models", json={"params": found["params"]}))
    assert found["params"].items() <= driven.json(fitted["model_url"])["params"].items()
    refusal = driven.post("/v1/feature-selections", json={"params": {"max_main": 0}})
    assert refusal.status_code == 422


def test_a_download_is_made_one_part_ahead_and_its_failure_is_passed_on():
    made = SimpleQueue()

    def parts():
        for number in range(3):
            made.put(number)
            yield number
        raise OSError("The disk has gone.")

    stream = ahead(parts())
    assert next(stream) == 0
    assert [made.get(timeout=30), made.get(timeout=30)] == [0, 1]
    assert made.empty()
    assert [next(stream), next(stream)] == [1, 2]
    with pytest.raises(OSError, match="disk"):
        next(stream)
