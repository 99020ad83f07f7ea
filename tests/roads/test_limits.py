"""Speed limits in each form that OpenStreetMap has."""

from datetime import datetime, timedelta
from math import inf, nan
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from odograph.errors import InputError
from odograph.roads import read_roads
from odograph.roads.assembly import ways_from_lines
from odograph.roads.graph import Roads
from odograph.roads.limits import LIMIT_SOURCES, vehicle_codes
from odograph.roads.ways import Ways

MUNICH, CHICAGO = [(48.1, 11.5), (48.1, 11.6)], [(41.9, -87.7), (41.9, -87.6)]
BERLIN_TIME = ZoneInfo("Europe/Berlin")


def limit(tags, backward=False, vehicle=None, when=None, implicit_limits=None):
    ways = Ways.from_bytes(ways_from_lines([(MUNICH, tags)], (), implicit_limits).to_bytes())
    time_s = datetime.fromisoformat(when).replace(tzinfo=BERLIN_TIME).timestamp() if when else nan
    (mps,), (source,) = ways.limits.at(0, backward, vehicle_codes([vehicle]), time_s)
    return pytest.approx(mps * 3.6, abs=0.01, nan_ok=True), LIMIT_SOURCES[source]


@pytest.mark.parametrize(
    ("text", "kmh", "source"),
    [
        ("50", 50, "posted"),
        ("7.5 km/h", 7.5, "posted"),
        ("30 mph", 48.28, "posted"),
        ("30mph", 48.28, "posted"),
        ("10 knots", 18.52, "posted"),
        ("70|100", 100, "highest_of_several"),
        ("50; 80", 80, "highest_of_several"),
        ("50|50", 50, "posted"),
        ("100|none", inf, "highest_of_several"),
        ("50;signals", nan, "unknown"),
        ("RO:urban", 50, "legal_default"),
        ("GB:nsl_single", 96.56, "legal_default"),
        ("UK:nsl_dual", 112.65, "legal_default"),
        ("BE-VLG:rural", 70, "legal_default"),
        ("ES:urban", 50, "inferred"),
        ("DE:motorway", inf, "legal_default"),
        ("DE:zone30", 30, "posted"),
        ("GB:zone:20", 32.19, "posted"),
        ("XX:other", nan, "unknown"),
        ("none", inf, "posted"),
        ("walk", nan, "walking_pace"),
        ("DE:living_street", nan, "walking_pace"),
        ("signals", nan, "variable"),
        *((text, nan, "unknown") for text in ("0", "-5", "70100", "50 80", "nan", "fast", ";")),
    ],
)
def test_values(text, kmh, source):
    assert limit({"maxspeed": text}) == (kmh, source)


@pytest.mark.parametrize(
    "key", ["maxspeed:type", "source:maxspeed", "zone:maxspeed", "zone:traffic"]
)
def test_a_code_stands_alone_or_explains_a_number(key):
    assert limit({key: "FR:urban"}) == (50, "legal_default")
    assert limit({key: "FR:urban", "maxspeed": "50"}) == (50, "legal_default")
    assert limit({key: "FR:urban", "maxspeed": "30"}) == (30, "posted")
    assert limit({key: "sign"}) == (nan, "unknown")


def test_directions_and_vehicles():
    tags = {"maxspeed": "100", "maxspeed:backward": "80", "maxspeed:hgv": "60"}
    tags |= {"maxspeed:hgv:backward": "40", "maxspeed:bus:lanes:forward": "50|70"}
    found = {v: [limit(tags, back, v)[0] for back in (0, 1)] for v in (None, "van", "truck", "bus")}
    assert found == {None: [100, 80], "van": [100, 80], "truck": [60, 40], "bus": [70, 80]}


NIGHT_AND_WEIGHT = "80 @ (weightrating>3.5); 60 @ (23:00-05:00)"


@pytest.mark.parametrize(
    ("condition", "vehicle", "when", "kmh", "source"),
    [
        (NIGHT_AND_WEIGHT, "car", "2024-05-14 23:00", 60, "conditional"),
        (NIGHT_AND_WEIGHT, "car", "2024-01-15 04:59", 60, "conditional"),
        (NIGHT_AND_WEIGHT, "car", "2024-05-14 05:00", 100, "posted"),
        (NIGHT_AND_WEIGHT, "van", None, 100, "posted"),
        (NIGHT_AND_WEIGHT, "truck", None, 80, "conditional"),
        (NIGHT_AND_WEIGHT, "truck", "2024-05-14 23:30", 60, "conditional"),
        ("30 @ (Nov-Mar)", "car", "2024-01-15 12:00", 30, "conditional"),
        ("30 @ (Nov-Mar)", "car", "2024-04-01 00:30", 100, "posted"),
        ("none @ 19:00-06:00", "car", "2024-05-14 20:00", inf, "conditional"),
        # What fixes cannot show never lowers a limit.
        ("60 @ wet", "car", "2024-05-14 12:00", 100, "posted"),
        ("60 @ (weight>7.5)", "truck", "2024-05-14 12:00", 80, "legal_default"),
        ("30 @ (Mo-Fr 07:00-17:00; SH off)", "car", "2024-05-14 12:00", 100, "posted"),
        ("60 @ (08:00-18:00 AND snow)", "car", "2024-05-14 12:00", 100, "posted"),
        ("120 @ (08:00-18:00 AND dry)", "car", "2024-05-14 12:00", 120, "highest_of_several"),
        ("120 @ (08:00-18:00 AND dry)", "car", "2024-05-14 19:00", 100, "posted"),
        *((text, "car", "2024-05-14 12:00", 100, "posted") for text in ("@", "30", "30 @ ((")),
    ],
)
def test_conditions(condition, vehicle, when, kmh, source):
    tags = {"maxspeed": "100", "maxspeed:conditional": condition}
    assert limit(tags, vehicle=vehicle, when=when) == (kmh, source)


def test_a_rule_for_all_traffic_never_raises_a_trucks_own_limit():
    tags = {"maxspeed": "100", "maxspeed:hgv": "60"}
    tags["maxspeed:conditional"] = "130 @ (19:00-22:00); 30 @ (22:00-06:00)"
    assert limit(tags, vehicle="truck", when="2024-05-14 20:00")[0] == 60
    assert limit(tags, vehicle="truck", when="2024-05-14 23:00")[0] == 30


def test_hours_follow_each_ways_own_clock_through_the_year():
    hours = "30 @ (Mo-We,Fr 07:30-09:00,16:00-18:00; Su 22:00-02:00)"
    tags = {"maxspeed": "50", "maxspeed:backward:conditional": hours}
    limits = ways_from_lines([(MUNICH, tags), (CHICAGO, tags)]).limits
    time_s = np.random.default_rng(0).integers(1.70e9, 1.74e9, 3000)

    def slow(clock):
        text, shifted = f"{clock:%H:%M}", clock - timedelta(hours=22)
        rush = "07:30" <= text < "09:00" or "16:00" <= text < "18:00"
        night = shifted.weekday() == 6 and shifted.hour < 4
        return 30 if night or (rush and clock.weekday() in (0, 1, 2, 4)) else 50

    for entry, zone in enumerate((BERLIN_TIME, ZoneInfo("America/Chicago"))):
        expected = [slow(datetime.fromtimestamp(second, zone)) for second in time_s]
        np.testing.assert_allclose(limits.at(entry, True, 0, time_s)[0] * 3.6, expected, 1e-5)
        np.testing.assert_allclose(limits.at(entry, False, 0, time_s)[0] * 3.6, 50, 1e-5)
    assert np.isnan(limits.at(-1)[0]).all()


def test_the_operator_extends_the_table_of_codes(tmp_path):
    table = tmp_path / "codes.csv"
    table.write_text("code,maxspeed\nXX:other,25 mph\nRO:urban,40\n")
    assert limit({"maxspeed": "XX:other"}, implicit_limits=table) == (40.23, "legal_default")
    assert limit({"maxspeed": "RO:urban"}, implicit_limits=table) == (40, "legal_default")
    assert limit({"maxspeed": "RO:rural"}, implicit_limits={"XX:a": 1}) == (90, "legal_default")
    with pytest.raises(InputError, match="XX:other"):
        limit({}, implicit_limits={"XX:other": "slow"})


def test_a_table_of_codes_is_used_or_refused(tmp_path):
    table = tmp_path / "codes.csv"
    with pytest.raises(InputError, match="no file"):
        limit({}, implicit_limits=table)
    table.write_text("code,maxspeed,note\nXX:other,30,Straße\n", encoding="cp1252")
    assert limit({"maxspeed": "XX:other"}, implicit_limits=table) == (30, "legal_default")
    Roads.build(ways_from_lines([(MUNICH, {})])).save(tmp_path / "saved")
    with pytest.raises(InputError, match="Saved roads"):
        read_roads(tmp_path / "saved", implicit_limits=table)
