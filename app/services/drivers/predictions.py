"""Where a trip under way is heading."""

from datetime import UTC, datetime

import numpy as np

from app.services.drivers.answers import line_string
from app.services.drivers.models import Using
from app.services.jobs import Json
from odograph.cleaning.jumps import without_coarse, without_jumps, without_spikes
from odograph.destinations.prediction.answers import RADIUS_M
from odograph.errors import InputError
from odograph.ragged import Ragged

_YEAR_2100_S = 4_102_444_800


def predict(
    fleet_id: int, driver_id: str, fixes: Ragged, radius_m: float = RADIUS_M, most: int = 5
) -> Json:
    """`fixes` is one trip so far, in any order and not yet cleaned."""
    fixes = _cleaned(fixes)
    using = Using(fleet_id, driver_id)
    answer: Json = {"items": [], "elsewhere": 1.0, "somewhere_new": 1.0, "trips_seen": 0}
    answer |= {"route": None, "radius_m": radius_m}
    if using.driver is None:
        return answer | {"note": "This driver has no trips yet. Upload some, to get predictions."}
    with using as driver:
        found = driver.model.predict(fixes, radius_m=radius_m, most=most, weights=driver.weights)
    items = [
        {
            "place_id": item.place_id,
            "name": driver.names.get(item.place_id),
            "lat": item.lat,
            "lon": item.lon,
            "probability": item.probability,
            "arrival": _instant(item.arrival_s),
            "arrival_interval": (_instant(item.earliest_s), _instant(item.latest_s)),
        }
        for item in found.items
    ]
    line = None if found.route is None else line_string(*found.route.T)
    note = None if items else "None of this driver's places is within a day's drive of these fixes."
    return answer | found._asdict() | {"items": items, "route": line, "note": note}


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
