from dataclasses import replace

import numpy as np
import pytest

from odograph.events import (
    EVENT_LIMIT_SOURCES,
    Correction,
    EventParams,
    Review,
    VehicleRules,
    find_events,
    limits_in_force,
)
from odograph.matching import match
from odograph.roads.limits import CEILING
from odograph.slicing import slices
from tests.events.drives import limited
from tests.matching.drawing import along, roads_of, trip_of


def road(kmh, limit_kmh, inferred=False):
    trip = limited([(0, kmh), (200, kmh)], limit_kmh)
    if not inferred:
        return trip
    fixes, path = (
        table.assign(limit_source=np.full(table.rows, CEILING, np.int8))
        for table in (trip.fixes, trip.path)
    )
    return replace(trip, fixes=fixes, path=path)


def corrected(kmh):
    return {"review": Review(corrections=[Correction(1, False, kmh / 3.6)])}


def capped(kmh):
    return {"params": EventParams(car=VehicleRules(cap_kmh=kmh))}


@pytest.mark.parametrize(
    ("trip", "options", "speeding", "source"),
    [
        ((70, 50), {}, True, "posted"),
        ((70, 50), corrected(80), False, "corrected"),
        ((45, 50), corrected(30), True, "corrected"),
        ((100, 120), capped(80), True, "vehicle_cap"),
        ((40, 120), capped(80), False, "vehicle_cap"),
        ((100, 50), corrected(120) | capped(80), True, "vehicle_cap"),
        ((40, np.nan), capped(80), None, "vehicle_cap"),
        ((70, 50, True), {}, True, "inferred"),
        ((45, 50, True), {}, None, "inferred"),
        ((70, 50, True), corrected(80), False, "corrected"),
        ((70, 50, True), {"params": EventParams(inferred_limits=False)}, None, "unknown"),
    ],
)
def test_slices_and_events_read_one_limit(trip, options, speeding, source):
    matched = road(*trip)
    frame = slices(limits_in_force(matched, **options)).frame()
    assert frame["speeding"].to_numpy(object, na_value=None).tolist() == [speeding] * len(frame)
    assert {EVENT_LIMIT_SOURCES[code] for code in frame["limit_source"]} == {source}

    events = find_events(matched, **options)
    assert events.frame()["limit_source"].tolist() == [source] * bool(speeding)
    measured = events.measured_m[0, 0] / matched.distance_m[0]
    assert measured == pytest.approx(float(speeding is not None), abs=0.01)


NIGHTS = {"maxspeed": "100", "maxspeed:conditional": "30 @ (20:00-06:00)"}


@pytest.mark.parametrize(
    ("tags", "vehicle", "corrected_kmh", "kmh", "source"),
    [
        ({"maxspeed": "100"}, "truck", 90, 80, "legal_default"),
        ({"maxspeed": "100"}, "truck", 120, 80, "legal_default"),
        ({"maxspeed": "100"}, "truck", 70, 70, "corrected"),
        ({"maxspeed": "100"}, "car", 120, 120, "corrected"),
        ({"maxspeed": "100"}, "van", 120, 120, "corrected"),
        ({"maxspeed": "100"}, "bus", 120, 80, "legal_default"),
        ({"maxspeed": "DE:urban"}, "truck", 70, 70, "corrected"),
        ({"maxspeed": "DE:urban"}, "truck", 100, 80, "legal_default"),
        ({"maxspeed": "100", "maxspeed:hgv": "60"}, "truck", 120, 60, "posted"),
        ({}, "truck", 100, 80, "legal_default"),
        (NIGHTS, "truck", 70, 70, "corrected"),
        (NIGHTS, "truck", 120, 80, "legal_default"),
    ],
)
def test_a_correction_is_of_the_roads_limit_and_not_the_vehicles(
    tags, vehicle, corrected_kmh, kmh, source
):
    line = [(0, 0), (2000, 0)]
    trip = trip_of(along(line, 100 / 3.6), trips={"vehicle_type": vehicle})  # at 23:13
    matched = match(roads_of((line, {"highway": "primary"} | tags)), trip)
    held = limits_in_force(matched, **corrected(corrected_kmh))
    for table in (held.fixes, held.path, held.edges):
        np.testing.assert_allclose(table["limit_mps"] * 3.6, kmh, 1e-5)
        assert {EVENT_LIMIT_SOURCES[code] for code in table["limit_source"]} == {source}
    events = find_events(matched, **corrected(corrected_kmh)).frame()
    assert events["limit_source"].tolist() == [source] * (kmh < 100)
