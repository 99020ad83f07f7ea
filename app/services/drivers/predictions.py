"""Where a trip under way is heading."""

from datetime import UTC, datetime

import numpy as np

from app.services.drivers.answers import line_string
from app.services.drivers.models import Using, naming
from app.services.jobs import Json
from odograph.cleaning.jumps import without_coarse, without_jumps, without_spikes
from odograph.destinations import Destination, DriverModel, Estimate, Prediction
from odograph.destinations.prediction.answers import RADIUS_M
from odograph.errors import InputError
from odograph.ragged import Ragged

_YEAR_2100_S = 4_102_444_800
_NEW_DRIVER = DriverModel()


def predict(
    fleet_id: int,
    driver_id: str,
    fixes: Ragged,
    radius_m: float = RADIUS_M,
    most: int = 5,
    *,
    route_on_roads: bool = True,
) -> Json:
    """`fixes` is one trip so far, in any order and not yet cleaned."""
    fixes, using = _cleaned(fixes), Using(fleet_id, driver_id)
    driver, streets = using.driver, using.streets
    here = np.array([[fixes["lat"][-1], fixes["lon"][-1]]])
    found = (driver.model if driver else _NEW_DRIVER).predict(
        fixes,
        radius_m=radius_m,
        most=most,
        weights=driver.weights if driver else None,
        fleet=using.fleet,
        roads=streets.covering(here) if route_on_roads else None,
    )
    using.weigh_again()
    items = []
    for item in found.items:
        if driver and item.place_id is not None:
            about = driver.naming(item.place_id) | {"basis": "driver"}
        else:
            about = naming((), streets.of_place(item.lat, item.lon)) | {"basis": "fleet"}
        position = {"lat": item.lat, "lon": item.lon, "probability": item.probability}
        items.append({"place_id": item.place_id, **about, **position, **_arrival(item)})
    estimate = None
    if point := found.estimate:
        estimate = {"lat": point.lat, "lon": point.lon, "radius_m": point.radius_m}
        estimate |= _arrival(point)
    return found._asdict() | {
        "items": items,
        "estimate": estimate,
        "basis": found.basis,
        "radius_m": radius_m,
        "route": None if found.route is None else line_string(*found.route.T),
        "note": _note(found, using.fleet.drivers),
    }


def _arrival(end: Destination | Estimate) -> Json:
    interval = _instant(end.earliest_s), _instant(end.latest_s)
    return {"arrival": _instant(end.arrival_s), "arrival_interval": interval}


def _note(found: Prediction, fleets_drivers: int) -> str | None:
    if not found.estimate and (found.trips_seen or fleets_drivers):
        return (
            "These fixes are far from where this driver has been, and from anywhere that three of "
            "the fleet's drivers share. Check that lat and lon are not swapped."
        )
    if found.trips_seen:
        return None if found.items else "No place of this driver's or the fleet's is within reach."
    if found.items:
        return "This driver has no trips yet, so these are the fleet's destinations."
    if found.estimate:
        return "This driver has no trips yet, and no place within reach is shared by three drivers."
    return "This driver has no trips yet, and fewer than three others have any. Upload some."


def _cleaned(fixes: Ragged) -> Ragged:
    time_s, lat, lon = fixes["time_s"], fixes["lat"], fixes["lon"]
    usable = (lat != 0) | (lon != 0)
    if not (usable.all() and (time_s[1:] > time_s[:-1]).all()):
        order = np.lexsort([lon, lat, time_s])
        order = order[usable[order]]
        order = order[np.unique(time_s[order], return_index=True)[1]]
        fixes = Ragged([0, order.size], {name: c[order] for name, c in fixes.columns.items()})
    if not fixes.rows:
        raise InputError("no_usable_fixes", "Send at least one fix with a position other than 0,0.")
    if not 0 <= fixes["time_s"][0] <= fixes["time_s"][-1] < _YEAR_2100_S:
        raise InputError("invalid_request", "The fixes' times must lie between 1970 and 2100.")
    return without_jumps(without_spikes(without_coarse(fixes, spare_trips=True)))


def _instant(time_s: float) -> datetime:
    return datetime.fromtimestamp(round(min(time_s, 2 * _YEAR_2100_S)), UTC)
