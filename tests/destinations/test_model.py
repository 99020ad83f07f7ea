"""Fitting, updating and storing a driver's model."""

import numpy as np
import pytest

from odograph.destinations import DriverModel
from odograph.errors import InputError
from odograph.geo import distances_m
from odograph.trajectories import Trajectories
from tests.destinations import town


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("origin", [(51.5, -0.02), (-16.8, 179.99), (78.2, 15.6)])
def test_it_learns_directed_roads_and_places_anywhere(origin, preset):
    trips = town.routine(6, origin=origin)
    model = DriverModel(preset=preset).fit(trips)
    assert model.converged
    places = model.places()
    assert places["arrivals"].tolist() == places["departures"].tolist() == [9, 6, 3]
    assert town.metres_from(town.HOME, places["lat"][0], places["lon"][0], origin) < 10
    roads, state = model.road_states(), model.assign(trips)
    assert 60 < len(roads) < 160
    assert state.min() >= 0
    off_m = distances_m(
        trips.fixes["lat"], trips.fixes["lon"], roads["lat"][state], roads["lon"][state]
    )
    assert off_m.max() < 130
    there, back = (set(state[trips.fixes.group == trip]) for trip in (0, 1))
    assert not there & back
    for feature in model.network()["features"]:
        assert np.ptp(np.array(feature["geometry"]["coordinates"]), axis=0).max() < 0.02
    best = model.predict(town.drive(town.TO_WORK, 7, share=0.5, origin=origin)).items[0]
    assert town.metres_from(town.WORK, best.lat, best.lon, origin) < 30


def test_sparse_and_dense_trips_share_states_and_strange_roads_have_none():
    model = DriverModel().fit(town.routine(4, interval_s=1))
    assert model.assign(town.drive(town.TO_WORK, interval_s=20)).min() >= 0
    assert model.assign(town.drive([(0, 5000), (900, 5000)])).max() == -1


def test_order_and_storage_change_nothing(tmp_path):
    trips = town.wanderings(0)
    model = DriverModel(timezone="Asia/Tokyo").fit(trips)
    shuffled = trips.take(np.random.default_rng(0).permutation(len(trips)))
    assert DriverModel(timezone="Asia/Tokyo").fit(shuffled).to_bytes() == model.to_bytes()
    model.save(tmp_path / "model")
    loaded, later = DriverModel.load(tmp_path / "model"), town.drive(town.TO_WORK, 99)
    assert loaded.predict(later).items == model.predict(later).items
    assert loaded.update(later).to_bytes() == model.update(later).to_bytes()


def test_updates_keep_ids_and_end_near_a_full_fit():
    trips = Trajectories.concat([town.routine(8), town.drive(town.GYM_TO_SHOP, 9)])
    model = DriverModel().fit(trips.take([0]))
    before = model.states().set_index("state")
    for trip in range(1, len(trips)):
        assert model.update(trips.take([trip])).predict(trips.take([0])).trips_seen == trip + 1
    after = model.states().set_index("state").loc[before.index]
    assert after["kind"].equals(before["kind"])
    assert distances_m(before["lat"], before["lon"], after["lat"], after["lon"]).max() < 80
    whole = DriverModel().fit(trips)
    assert model.places()["arrivals"].equals(whole.places()["arrivals"])
    updated, fitted = (
        m.absorption(town.state_at(m, (2000, 0)))["probability"] for m in (model, whole)
    )
    assert updated.tolist() == pytest.approx(fitted.tolist(), abs=0.05)
    with pytest.raises(InputError, match="later"):
        model.update(trips.take([3]))


def test_places_keep_their_ids_through_refits_and_ids_are_never_reused():
    model = DriverModel().fit(town.routine(2, first=2))
    home, work, shop = model.places()["place_id"]
    model.fit(Trajectories.concat([town.drive([town.GYM, town.WORK]), town.routine(1, first=2)]))
    assert model.places()["place_id"].tolist() == [work, home, shop + 1]


def test_a_recording_that_broke_off_leaves_no_destination():
    model = DriverModel().fit(town.drive(town.TO_WORK, share=0.5, arrived=False))
    assert set(model.states()["kind"]) == {"road", "source"}
    assert model.absorption(0).empty
    assert model.likeliest_destinations().empty
    assert model.predict(town.drive(town.TO_WORK, 1, share=0.2)).elsewhere > 0.5


def test_dead_reckoning_moves_a_state_less():
    def shift_m(flag):
        sure, drifted = town.drive([(0, 0), (2000, 0)]), town.drive([(0, 30), (2000, 30)], 1)
        fixes = drifted.fixes.assign(dead_reckoning=np.full(drifted.fixes.rows, flag, np.float32))
        trips = Trajectories.concat([sure, Trajectories(drifted.trips, fixes)])
        return (DriverModel().fit(trips).road_states()["lat"].median() - 51.5) * 111_195

    assert (shift_m(0), shift_m(1)) == pytest.approx((15, 6), abs=3)


@pytest.mark.parametrize("trips", [[], [0]])
def test_no_trips_or_one_fix(trips):
    one_fix = town.drive(town.TO_WORK, share=0)
    model = DriverModel.from_bytes(DriverModel().fit(one_fix.take(trips)).to_bytes())
    assert len(model.states()) == 2 * len(model.places()) == 2 * len(trips)
    assert model.assign(one_fix).tolist() == [-1]
    assert model.assign(one_fix.take([])).size == 0
    assert len(model.network()["features"]) == len(trips)
    assert model.likeliest_destinations().empty
    assert model.absorption_along(town.drive(town.GYM_TO_SHOP)).empty
    assert len(model.predict(one_fix).frame()) == len(trips)


def test_a_place_that_no_trip_has_left_yet_may_be_a_source():
    model = DriverModel().fit(town.drive(town.TO_WORK))
    source = town.state_at(model, town.WORK, "destination") - 1
    assert model.absorption(0, source)["chain"].tolist() == ["plain"]
    assert model.transitions(source).empty
    assert model.likeliest_destinations(source).empty
