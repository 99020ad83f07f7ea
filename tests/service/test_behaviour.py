from datetime import datetime

import numpy as np
import pandas as pd
from sqlalchemy import text

import odograph
from app.db.engine import transaction
from odograph.behaviour import LABELS
from odograph.geo import METRES_PER_DEGREE
from tests.behaviour.drives import ramp, town
from tests.roads import extracts
from tests.service.harness import new_fleet
from tests.service.test_networks import along_first_street

MODELS = "/v1/behaviour-models"
BRAKE = ramp((0, 22), (70, 22), (74, 2), (90, 2), (110, 15), (200, 15))


def fixes(speeds, name="v"):
    """A trip northward by a new vehicle for each series of speeds at 1 Hz."""
    trips = [
        {
            "vehicle_id": f"{name}{k}",
            "trip_id": f"{name}{k:02}",
            "time": pd.to_datetime(1.7e9 + 1e4 * k + np.arange(len(speed)), unit="s", utc=True),
            "lat": np.round(48 + (np.cumsum(speed) - speed / 2) / METRES_PER_DEGREE, 7),
            "lon": 11.0,
            "speed_kmh": np.round(speed * 3.6, 2),
        }
        for k, speed in enumerate(speeds)
    ]
    return pd.concat(map(pd.DataFrame, trips), ignore_index=True)


def all_slices(fleet):
    trips = sorted(fleet.items("/v1/trajectories"), key=lambda trip: trip["trip_id"])
    return [s for trip in trips for s in fleet.items(f"/v1/trajectories/{trip['id']}/slices")]


def active(fleet):
    (model,) = [model for model in fleet.items(MODELS) if model["active"]]
    return model


def labellers(fleet):
    return {each["model_id"] for each in all_slices(fleet)}


def settle(fleet, result):
    """The results of a job's relabelling follow-ups."""
    return [fleet.result(job) for job in result["follow_ups"] if job["kind"] == "catch_up"]


def test_a_first_upload_of_one_slice_gets_words(fleet):
    assert fleet.upload(fixes([np.full(8, 20.0)]))["slices"] == 1
    (only,) = all_slices(fleet)
    assert (only["label"], only["tsl1"], only["abnormal"]) == ("cruising", 0, False)
    assert only["not_measurable"] == {"over_limit": "no_limit", "speed": "nothing_comparable"}
    assert only["model_id"] == active(fleet)["id"]
    assert fleet.json(f"{MODELS}/{only['model_id']}/report")["slices"] == 1


def test_a_model_without_slices_gives_way_to_one_with_clusters(fleet):
    assert fleet.upload(fixes([BRAKE])[::60])["slices"] == 0
    assert (active(fleet)["clusters"]["tsl1"], all_slices(fleet)) == ([], [])
    assert fleet.post(MODELS).json()["code"] == "no_slices"
    empty = active(fleet)["id"]
    fleet.result(fleet.put(f"{MODELS}/{empty}/pin"))
    fleet.upload(fixes([np.full(8, 20.0)], "dense"))
    assert [(each["label"], each["tsl1"]) for each in all_slices(fleet)] == [("cruising", None)]
    settle(fleet, fleet.result(fleet.delete(f"{MODELS}/{empty}/pin")))
    assert all_slices(fleet)[0]["tsl1"] == 0


def test_the_service_the_library_and_sql_agree(fleet):
    frame = fixes([*town(0, 6), BRAKE])
    fleet.upload(frame)
    served = pd.DataFrame(all_slices(fleet))
    slices = odograph.slices(odograph.read_trajectories(frame))
    expected = odograph.BehaviourModel().fit(slices).label(slices)
    expected = expected.sort_values(["trip_id", "slice"])
    with transaction() as db:
        query = "SELECT *, ST_Y(geom) AS lat FROM slices WHERE fleet_id = :id ORDER BY trip_id, id"
        rows = pd.DataFrame(db.execute(text(query), {"id": fleet.fleet_id}).mappings())
    for name in ("label", "tsl1", "tsl2", "tsl3", "abnormal"):
        assert served[name].tolist() == expected[name].tolist() == rows[name].tolist()
    assert served["lat"].tolist() == expected["lat"].tolist()
    np.testing.assert_allclose(rows["lat"], served["lat"], rtol=0, atol=1e-7)
    assert served["reasons"].map(tuple).tolist() == expected["reasons"].tolist()
    assert served["start"].map(datetime.fromisoformat).tolist() == rows["start"].tolist()
    assert set(served["label"]) == set(LABELS)
    assert set(rows["abnormal_in"].dropna()) == {"braking", "speed", "speed, braking"}
    assert rows["speeding"].isna().all()
    np.testing.assert_allclose(rows["anomaly_score"], served["anomaly_score"], atol=0.021)


def test_doubling_refits_and_relabels_without_changing_a_word(fleet):
    assert settle(fleet, fleet.upload(fixes(town(0, 3), "a"))) == []
    first, before = active(fleet), all_slices(fleet)
    assert settle(fleet, fleet.upload(fixes(town(1, 1), "b"))) == []
    assert labellers(fleet) == {first["id"]}
    assert len(settle(fleet, fleet.upload(fixes(town(2, 4), "c")))) == 1
    assert labellers(fleet) == {active(fleet)["id"]} != {first["id"]}
    after = all_slices(fleet)[: len(before)]
    assert [each["label"] for each in after] == [each["label"] for each in before]
    assert len(fleet.items(MODELS, limit=1)) == 2


def test_uploads_at_once_end_under_one_model(fleet):
    replies = [fleet.post_file(fixes(town(k, 2), f"v{k}-")) for k in range(6)]
    for result in [fleet.result(reply) for reply in replies]:
        settle(fleet, result)
    assert labellers(fleet) == {active(fleet)["id"]}


def test_a_pinned_model_stays_until_it_is_unpinned(fleet):
    fleet.upload(fixes(town(0, 1), "a"))
    pinned = active(fleet)["id"]
    fleet.result(fleet.put(f"{MODELS}/{pinned}/pin"))
    fleet.upload(fixes(town(1, 4), "b"))
    fleet.result(fleet.patch("/v1/settings", json={"slicing": {"stride_s": 20}}))
    assert labellers(fleet) == {pinned}
    assert fleet.post(MODELS, json={"activate": True}).json()["code"] == "model_pinned"
    assert fleet.delete(f"{MODELS}/{pinned}").json()["code"] == "model_in_use"
    settle(fleet, fleet.result(fleet.delete(f"{MODELS}/{pinned}/pin")))
    assert pinned not in labellers(fleet)
    assert fleet.delete(f"{MODELS}/{pinned}").status_code == 204


def test_a_threshold_moves_verdicts_a_setting_refits_and_a_bad_one_is_refused(fleet):
    fleet.upload(fixes([BRAKE]))
    assert any(each["abnormal"] for each in all_slices(fleet))
    lenient = {"scoring": {"car": {"harsh_braking_mps2": 7}}}
    settle(fleet, fleet.result(fleet.patch("/v1/settings", json=lenient)))
    assert not any(each["abnormal"] for each in all_slices(fleet))
    first, fewer = labellers(fleet), {"behaviour": {"max_clusters": 2}}
    settle(fleet, fleet.result(fleet.patch("/v1/settings", json=fewer)))
    assert labellers(fleet) != first
    assert settle(fleet, fleet.result(fleet.patch("/v1/settings", json=fewer))) == []
    for wrong in ({"main_features": ["nope"]}, {"unheard_of": 1}, {"max_slices": 10**30}):
        assert fleet.patch("/v1/settings", json={"behaviour": wrong}).status_code == 422


def test_data_sent_after_everything_was_deleted_gets_a_new_model(fleet):
    upload_id = fleet.upload(fixes(town(0, 2)))["upload_id"]
    first = active(fleet)["id"]
    fleet.result(fleet.delete(f"/v1/uploads/{upload_id}"))
    fleet.upload(fixes(town(1, 2)))
    assert first not in labellers(fleet)


def test_selected_features_are_fitted_compared_activated_and_kept(fleet):
    fleet.upload(fixes(town(0, 4), "a"))
    automatic = active(fleet)["id"]
    fitted = fleet.result(fleet.post(MODELS, json={"features": "selected"}))
    url = fitted["model_url"]
    assert labellers(fleet) == {automatic}
    comparison = fleet.json(f"{url}/comparisons/{automatic}")
    assert "main_features" in comparison["changed_params"]
    assert comparison["same_label_share"] == 1
    assert fleet.result(fleet.post(f"{url}/activation"))["slices"] == len(all_slices(fleet))
    assert labellers(fleet) == {fitted["model_id"]}
    settle(fleet, fleet.upload(fixes(town(1, 6), "b")))
    assert active(fleet)["automatic"]
    assert active(fleet)["params"] == fleet.json(url)["params"]


def test_a_report_has_figures_and_plots_for_its_fleet_only(fleet, service):
    count = fleet.upload(fixes(town(0, 4)))["slices"]
    fitted = fleet.result(fleet.post(MODELS, json={"preset": "paper", "pin": True}))
    assert (fitted["slices"], active(fleet)["params"]["words_from"]) == (count, "cluster")
    report, url = fleet.json(fitted["report_url"]), fitted["model_url"]
    assert [level["name"] for level in report["levels"]] == ["tsl1", "tsl2", "tsl3"]
    assert (report["slices"], report["kmeans"]["k"]) == (count, 4)
    assert report["feature_rankings"][0]["rank"] == 1
    assert fleet.get(f"{url}/plots/clusters").content.startswith(b"\x89PNG")
    with new_fleet(service) as other:
        for path in ("", "/report", "/plots/slices", f"/comparisons/{fitted['model_id']}"):
            assert other.get(url + path).status_code == 404
        assert other.put(f"{url}/pin").status_code == 404


def test_slices_show_the_weather(fleet):
    fleet.upload(fixes([np.full(8, 20.0)]))
    observed = {"time": [1_700_000_000], "lat": 48.0, "lon": 11.0, "temperature_c": 4.2}
    fleet.upload(pd.DataFrame(observed), "/v1/weather")
    (only,) = all_slices(fleet)
    assert (only["temperature_c"], only["wind_speed_mps"]) == (4.2, None)


def test_new_roads_refit_and_bring_their_limits(fleet, tmp_path):
    fleet.upload(pd.concat([along_first_street(), along_first_street("far", lat=50.0, hour=12)]))
    first = active(fleet)["id"]
    roads = extracts.pbf(extracts.xml(*extracts.town(maxspeed="20")), tmp_path / "town.pbf")
    fleet.upload(roads, "/v1/networks")
    assert labellers(fleet) == {active(fleet)["id"]} != {first}
    assert all_slices(fleet)[0]["reasons"] == ["up to 20 km/h over the limit for 59 s"]
