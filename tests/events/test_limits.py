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
from odograph.roads.limits import CEILING
from odograph.slicing import slices
from tests.events.drives import limited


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
