"""Drivers' models, through the real service."""

from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import func, select

from app.db.engine import transaction
from app.db.tables.drivers import driver_models
from odograph.destinations import DriverModel
from odograph.trajectories import Trajectories
from tests.destinations import town
from tests.service.harness import new_fleet

NAME = "Ana / night shift"
DRIVER = f"/v1/drivers/{quote(NAME, safe='')}"


def send(api, trips):
    frame = trips.frame()[["trip_id", "time", "lat", "lon"]].assign(vehicle_id=NAME)
    return api.upload(frame)


def state_near(api, point, kind="road", **params):
    near = ",".join(map(str, town.position(*point)))
    return api.json(f"{DRIVER}/states", near=near, kind=kind, limit=1, **params)["items"][0]


def predict(api, trip, path=DRIVER, change=lambda fixes: fixes):
    frame = trip.frame()[["time", "lat", "lon"]]
    fixes = frame.assign(time=frame["time"].map(pd.Timestamp.isoformat)).to_dict("records")
    reply = api.post(f"{path}/predictions", json={"fixes": change(fixes)})
    assert reply.status_code == 200, reply.text
    return reply.json()


@pytest.fixture(scope="module")
def commuter(service):
    with new_fleet(service) as api:
        send(api, Trajectories.concat([town.routine(12), town.drive(town.GYM_TO_SHOP, 13)]))
        yield api


def test_absorption_agrees_with_a_dense_solve_of_the_served_network(commuter):
    moves = pd.DataFrame(f["properties"] for f in commuter.json(f"{DRIVER}/network")["features"])
    states = sorted({*moves["from_state"], *moves["to_state"]})
    p = moves.pivot(index="from_state", columns="to_state", values="probability")
    p = p.reindex(index=states, columns=states).fillna(0)
    dense = pd.DataFrame(np.linalg.inv(np.eye(len(p)) - p), states, states)
    for state in commuter.items(f"{DRIVER}/states", kind="road")[::15]:
        path = f"{DRIVER}/states/{state['id']}/destinations"
        items = commuter.items(path, chain="plain", limit=1)
        assert sum(item["probability"] for item in items) == pytest.approx(1)
        for item in items:
            assert item["probability"] == pytest.approx(dense.loc[state["id"], item["id"]])


def test_the_source_decides_and_an_unseen_one_falls_back(commuter):
    road = state_near(commuter, (2000, 0), heading=90)
    assert abs(road["heading"] - 90) < 15
    path = f"{DRIVER}/states/{road['id']}/destinations"
    from_gym = commuter.json(path, source=state_near(commuter, town.GYM, "source")["id"])
    assert [item["probability"] for item in from_gym["items"]] == [pytest.approx(1)]
    assert not from_gym["fell_back"]
    from_work = commuter.json(path, source=state_near(commuter, town.WORK, "source")["id"])
    assert (from_work["chain"], from_work["fell_back"]) == ("plain", True)
    assert commuter.get(path, params={"source": road["id"]}).json()["code"] == "not_a_source"
    assert commuter.get(f"{DRIVER}/states/{road['id'] + 99999}/destinations").status_code == 404


def test_routes_and_the_papers_figures(commuter):
    home = state_near(commuter, town.HOME, "source")["id"]
    work = state_near(commuter, town.WORK, "destination")["id"]
    route = commuter.json(f"{DRIVER}/routes", from_state=home, to_state=work)
    assert (route["states"][0], route["states"][-1]) == (home, work)
    assert 0 < route["probability"] <= 1
    backwards = commuter.get(f"{DRIVER}/routes", params={"from_state": work, "to_state": home})
    assert backwards.json()["code"] == "no_route"
    assert commuter.items(f"{DRIVER}/states/{home}/routes")[0]["route"] == route
    likeliest = commuter.items(f"{DRIVER}/likeliest-destinations", source=home)
    assert len({item["destination_state"] for item in likeliest}) == 2
    first = commuter.items("/v1/trajectories")[0]["id"]
    steps = commuter.items(f"/v1/trajectories/{first}/destinations", limit=20)
    chances = [step["destinations"][0] for step in steps]
    assert {chance["destination_state"] for chance in chances} == {work}
    assert chances[0]["probability"] < 0.8 < chances[-1]["probability"]


def test_prediction_from_untidy_fixes(commuter):
    trip = town.drive(town.TO_WORK, 14, share=0.4)
    found = predict(commuter, trip)
    best = found["items"][0]
    assert town.metres_from(town.WORK, best["lat"], best["lon"]) < 100
    assert found["elsewhere"] + sum(i["probability"] for i in found["items"]) == pytest.approx(1)
    assert best["arrival_interval"][0] <= best["arrival"] <= best["arrival_interval"][1]
    assert found["trips_seen"] == 37
    assert len(found["route"]["coordinates"]) > 10

    def untidy(fixes):
        return [*fixes[::-1], fixes[3], fixes[5] | {"lat": 0, "lon": 0}]

    assert predict(commuter, trip, change=untidy) == found
    for fixes in ([], [{"time": "0001-01-01T00:00:00Z", "lat": 1, "lon": 1}]):
        assert commuter.post(f"{DRIVER}/predictions", json={"fixes": fixes}).status_code in (
            400,
            422,
        )


def test_a_driver_without_trips_and_another_fleets(commuter, fleet):
    found = predict(fleet, town.drive(town.TO_WORK, share=0.5))
    assert (found["items"], found["elsewhere"], found["trips_seen"]) == ([], 1, 0)
    assert "no trips" in found["note"]
    assert fleet.get(f"{DRIVER}/states").status_code == 404


def test_updates_keep_state_ids_and_refits_keep_places(fleet):
    send(fleet, town.routine(2, first=2))
    road, work = state_near(fleet, (2000, 0)), state_near(fleet, town.WORK, "destination")
    place = f"{DRIVER}/places/{work['place_id']}"
    assert fleet.patch(place, json={"name": "Work"}).json()["name"] == "Work"
    path = f"{DRIVER}/states/{road['id']}/destinations"

    send(fleet, town.drive(town.GYM_TO_SHOP, 5))
    assert fleet.get(path).status_code == 200
    assert predict(fleet, town.drive(town.TO_WORK, 8, share=0.9))["trips_seen"] == 7

    send(fleet, town.drive(town.GYM_TO_SHOP, 0))
    assert fleet.get(path).status_code == 410
    best = predict(fleet, town.drive(town.TO_WORK, 8, share=0.9))["items"][0]
    assert (best["place_id"], best["name"]) == (work["place_id"], "Work")
    assert fleet.patch(place, json={"name": None}).status_code == 200
    assert {item["name"] for item in fleet.items(f"{DRIVER}/places")} == {None}


def stored_bytes(api):
    with transaction() as db:
        size = func.length(driver_models.c.content)
        return db.scalar(select(size).where(driver_models.c.fleet_id == api.fleet_id))


def test_a_model_is_stored_once_it_is_read_and_refitted_when_a_trip_goes(fleet):
    first, second = town.drive(town.GYM_TO_SHOP, 0), town.drive(town.TO_WORK, 1)
    send(fleet, first)
    send(fleet, second)
    assert stored_bytes(fleet) == 0
    clean = DriverModel().fit(Trajectories.concat([first, second]))
    assert len(fleet.items(f"{DRIVER}/states")) == len(clean.states())
    whole = stored_bytes(fleet)
    oldest = min(fleet.items("/v1/uploads"), key=lambda upload: upload["created_at"])
    fleet.result(fleet.delete(f"/v1/uploads/{oldest['id']}"))
    assert 0 < stored_bytes(fleet) < whole
    assert len(fleet.items(f"{DRIVER}/places")) == 2


def test_models_follow_settings_and_deletion(fleet):
    send(fleet, town.routine(2))
    before = len(fleet.items(f"{DRIVER}/states"))
    fleet.result(fleet.patch("/v1/settings", json={"drivers": {"road_radius_m": 200}}))
    assert len(fleet.items(f"{DRIVER}/states")) < before / 2
    fleet.result(fleet.delete(f"/v1/uploads/{fleet.items('/v1/uploads')[0]['id']}"))
    assert fleet.get(f"{DRIVER}/states").status_code == 404


def test_evaluation_and_fleet_weights(commuter, fleet):
    found = commuter.result(commuter.post("/v1/prediction-evaluations", json={"driver_id": NAME}))
    assert found["evaluation"]["overall"]["top1"] > 0.8
    assert commuter.result(commuter.post("/v1/prediction-evaluations"))["trips"] == 37
    assert fleet.ended(fleet.post("/v1/prediction-evaluations"))["error"]["code"] == "too_few_trips"
    assert not fleet.result(fleet.post("/v1/prediction-weights"))["adopted"]

    send(fleet, town.rota(100))
    trip = town.drive(town.TO_WORK, 100, share=0)
    before = predict(fleet, trip)["items"][0]["probability"]
    fitted = fleet.result(fleet.post("/v1/prediction-weights"))
    assert fitted["adopted"], fitted
    assert fleet.json("/v1/prediction-weights")["weights"] == "fleet"
    assert predict(fleet, trip)["items"][0]["probability"] != before
