"""Find a driver's road state from what a caller knows: a position and heading, or an OSM way."""

from app.services.drivers.models import Driver
from app.services.errors import NotFound
from app.services.jobs import Json
from odograph.destinations import road_state_at, road_state_on
from odograph.destinations.observations import HEADING, INFERRED, LAT, LON
from odograph.errors import InputError


def road_state(
    driver: Driver,
    lat: float | None,
    lon: float | None,
    way_id: int | None,
    heading: float | None,
    within_m: float,
) -> Json:
    """As the list of states gives it, with its `distance_m`."""
    if lat is not None and lon is not None and way_id is None:
        state, distance_m = _at(driver, lat, lon, heading, within_m)
    elif lat is None and lon is None and way_id is not None:
        state, distance_m = _on(driver, way_id, heading, within_m)
    else:
        raise InputError("invalid_request", "Give either lat and lon, or way_id.")
    rows = driver.model.known.roads[state : state + 1]
    ((on_way, street),) = driver.streets.at(rows[:, :INFERRED])
    return {
        "id": driver.public(state),
        "kind": "road",
        "lat": rows[0, LAT],
        "lon": rows[0, LON],
        "heading": rows[0, HEADING] % 360,
        "visits": int(driver.model.node_visits[state]),
        "dead_reckoning_share": rows[0, INFERRED],
        "place_id": None,
        "name": None,
        "way_id": on_way,
        "street": street,
        "distance_m": distance_m,
    }


def _at(
    driver: Driver, lat: float, lon: float, heading: float | None, within_m: float
) -> tuple[int, float]:
    if found := road_state_at(driver.model, lat, lon, heading, within_m):
        return found
    detail = f"This driver has driven no road within {within_m:g} m of there"
    if road_state_at(driver.model, lat, lon, None, within_m):
        detail += " in that direction."
    elif abs(lon) <= 90 and road_state_at(driver.model, lon, lat, None, within_m):
        detail += ". lat and lon seem to be swapped."
    else:
        detail += "."
    raise NotFound("no_state_near", detail)


def _on(driver: Driver, way_id: int, heading: float | None, within_m: float) -> tuple[int, float]:
    detail = "way_id needs roads where this driver drives. Send them to /v1/networks."
    for roads in driver.streets.around(driver.model.known.roads):
        if found := road_state_on(driver.model, roads, way_id, heading, within_m):
            return found
        direction = "" if heading is None else " in that direction"
        detail = f"The roads have no way {way_id} that this driver has driven{direction}."
    raise NotFound("no_state_near", detail)
