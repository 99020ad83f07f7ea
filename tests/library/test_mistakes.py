"""Whatever a stage cannot take raises `InputError`."""

import inspect
import io
import pickle
from dataclasses import fields

import pandas as pd
import pytest

import odograph
from odograph import InputError
from odograph.behaviour import BehaviourParams
from odograph.cutting import CutParams
from odograph.destinations import DriverParams, evaluate
from odograph.events import VehicleRules
from odograph.feature_extraction import FeatureParams
from odograph.feature_selection import SelectionParams
from odograph.matching import MatchParams, join
from odograph.scoring import ScoreParams, apportion, summarise
from odograph.simulation import Noise, simulate_drives, simulate_fleet
from odograph.slicing import SliceParams
from odograph.topics import HdpParams, TopicParams, road_states

NONSENSE = (object(), "nonsense", -7.5, [object()], pd.DataFrame({"a": ["b"]}))
PARAMS = (
    BehaviourParams, CutParams, DriverParams, FeatureParams, HdpParams, MatchParams, Noise,
    ScoreParams, SelectionParams, SliceParams, TopicParams, VehicleRules,
)  # fmt: skip


def escapes(call, arguments, names):
    """How each piece of nonsense in each argument fares, unless it is refused as it should be."""
    found = []
    for name in names:
        for value in NONSENSE:
            try:
                call(**arguments | {name: value})
                found.append(f"{call.__qualname__} accepts {name}={type(value).__name__}")
            except InputError:
                pass
            except Exception as error:
                found.append(f"{call.__qualname__}, {name}={type(value).__name__}: {error!r:.70}")
    return found


def test_nonsense_in_any_argument_of_any_stage(roads, trips, matched):
    slices, own = odograph.slices(matched), trips.take(trips.trips["driver_id"] == "car-01")
    behaviour, driver = odograph.BehaviourModel().fit(slices), odograph.DriverModel().fit(own)
    topics, standard = odograph.TopicModel().fit(own, driver), odograph.ScoreModel.fit(matched)
    ledger, table = standard.assess(matched).frame(), odograph.features(slices)[["speed_mean"]]
    weather = pd.DataFrame({"time": [1.7e9], "lat": 1.0, "lon": 1.0, "temperature": 5.0})
    calls = {
        odograph.read_trajectories: {"source": own.frame()},
        odograph.read_roads: {"source": "missing.osm.pbf"},
        odograph.read_weather: {"source": weather},
        odograph.match: {"roads": roads, "trajectories": own},
        odograph.OnlineMatcher: {"roads": roads},
        odograph.OnlineMatcher(roads).push: {},
        join: {},
        odograph.geo_frame: {},
        odograph.road_speeds: {"matched": matched},
        odograph.slices: {"source": own},
        odograph.fix_speeds: {"source": own},
        odograph.features: {"slices": slices},
        odograph.select_features: {"data": table},
        odograph.BehaviourModel: {},
        odograph.BehaviourModel().fit: {"slices": slices},
        behaviour.label: {"slices": slices},
        behaviour.report: {"slices": slices},
        behaviour.compare: {"other": behaviour, "slices": slices},
        odograph.find_events: {"source": own},
        odograph.scorecards: {"source": own},
        odograph.ScoreModel.fit: {"source": own},
        standard.assess: {"source": own},
        summarise: {"ledger": ledger},
        apportion: {"ledger": ledger},
        odograph.DriverModel: {},
        odograph.DriverModel().fit: {},
        driver.predict: {"trajectory": own.take([0])},
        driver.absorption: {"state": 0},
        driver.route: {"state": 0, "destination": driver.absorption(0)["destination"][0]},
        evaluate: {"trajectories": own},
        road_states: {"trajectories": own},
        odograph.TopicModel: {},
        odograph.TopicModel().fit: {"trajectories": own, "states": driver},
        odograph.FleetTopics().fit: {"trajectories": own},
        topics.speeds_at: {},
        simulate_drives: {"roads": roads, "trips": 1},
        simulate_fleet: {"roads": roads, "drivers": 1, "days": 1},
        trips.take: {},
        matched.take: {},
    }
    found = []
    for call, arguments in calls.items():
        parameters = inspect.signature(call).parameters.values()
        names = [p.name for p in parameters if p.kind != p.VAR_KEYWORD]
        found += escapes(call, arguments, names)
    assert not found, "\n".join(found)


def test_nonsense_in_any_parameter():
    found = [line for kind in PARAMS for line in escapes(kind, {}, [f.name for f in fields(kind)])]
    assert not found, "\n".join(found)


def test_nonsense_in_any_parameter_of_two_step():
    def fit(**parameters):
        odograph.TwoStep(**parameters).fit(pd.DataFrame({"a": range(40)}))

    found = escapes(fit, {}, odograph.TwoStep().get_params())
    assert not found, "\n".join(found)
    with pytest.raises(InputError, match="2D array"):
        odograph.TwoStep().fit([1.0, 2.0])


def test_the_message_says_what_to_change(roads, trips):
    mistakes = {
        "Did you mean timezone?": lambda: odograph.read_trajectories("a.csv", time_zone="UTC"),
        "Did you mean stop_s?": lambda: CutParams(stops_s=60),
        "Did you mean signals?": lambda: odograph.TopicModel(signal=["speed"]),
        "Use odograph.read_roads first": lambda: odograph.match(trips, roads),
        "Use odograph.match first": lambda: odograph.road_speeds(trips),
        "stop_s must be a number, not '300'": lambda: CutParams(stop_s="300"),
        "seed must not be negative": lambda: odograph.BehaviourModel(seed=-1),
        "a binary file": lambda: odograph.read_trajectories(io.StringIO("time,lat,lon")),
    }
    for advice, mistake in mistakes.items():
        with pytest.raises(InputError) as raised:
            mistake()
        assert advice in raised.value.detail


def test_a_truck_takes_a_car_s_rules():
    assert ScoreParams(truck=VehicleRules(cap_kmh=90)).truck.cap_kmh == 90


@pytest.mark.parametrize(
    "opens",
    [odograph.read_trajectories, odograph.read_roads, odograph.read_weather]
    + [kind.load for name in odograph.__all__ if hasattr(kind := getattr(odograph, name), "load")],
)
def test_a_file_that_is_not_there(opens, tmp_path):
    for path in (tmp_path / "absent", tmp_path):
        with pytest.raises(InputError, match="There is no file") as raised:
            opens(path)
        assert isinstance(raised.value, FileNotFoundError)
        assert pickle.loads(pickle.dumps(raised.value)).code == "file_not_found"
    with pytest.raises(InputError):
        opens(None)


def test_a_saved_file_whose_header_is_damaged(roads):
    with pytest.raises(InputError, match="damaged"):
        type(roads).from_bytes(roads.to_bytes().replace(b"{", b"\xff", 1))
