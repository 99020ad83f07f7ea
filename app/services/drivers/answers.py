"""What a driver's model says, in the API's terms."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import delete, insert, update

from app.db.engine import transaction
from app.db.queries import among
from app.db.tables.drivers import driver_models, place_names
from app.services.drivers.models import Driver, Using, named_places
from app.services.errors import NotFound, not_found
from app.services.frames import records
from app.services.jobs import Json
from app.services.trips.stored import load_trajectories
from odograph.cleaning.jumps import without_coarse, without_jumps, without_spikes
from odograph.destinations import Route
from odograph.destinations.prediction.answers import RADIUS_M
from odograph.destinations.queries import Absorption, Variant
from odograph.errors import InputError
from odograph.geo import distances_m
from odograph.ragged import Ragged

_YEAR_2100_S = 4_102_444_800
_STATE_COLUMNS = ["state", "source", "destination"]
_RENAMED = {"heading_deg": "heading", "source": "source_state", "destination": "destination_state"}


def shaped(driver: Driver, frame: pd.DataFrame, state: str = "id") -> list[Json]:
    """Rows of one of the model's frames, with public ids and places' names."""
    frame = frame.assign(**{c: driver.public(frame[c]) for c in _STATE_COLUMNS if c in frame})
    rows = records(frame.rename(columns=_RENAMED | {"state": state}))
    return [row | {"name": driver.names.get(row["place_id"])} for row in rows]


def states(
    driver: Driver, kind: str | None, near: list[float] | None, heading: float | None
) -> pd.DataFrame:
    """With `near`, nearest first; a heading counts as it does in learning."""
    found = driver.model.states()
    if kind:
        found = found[found["kind"] == kind]
    if near is None:
        if heading is not None:
            raise InputError("invalid_request", "heading needs near=lat,lon.")
        return found
    apart_m = rank = distances_m(near[0], near[1], found["lat"], found["lon"])
    if heading is not None:
        turn_deg = ((found["heading_deg"] - heading + 180) % 360 - 180).fillna(180).to_numpy()
        rank = np.hypot(apart_m, turn_deg * driver.model.params.metres_per_degree)
    return found.assign(distance_m=apart_m).iloc[rank.argsort(kind="stable")]


def absorption(driver: Driver, state_id: int, source_id: int | None, chain: Variant) -> Absorption:
    model = driver.model
    node, source = model.node_of(driver.state(state_id)), model.source_of(driver.source(source_id))
    return model.chains.absorption(node, source, chain)


def destinations(driver: Driver, found: Absorption, rows: slice) -> list[Json]:
    columns = driver.model.destination_columns(found.places[rows])
    columns["destination"] = driver.public(columns["destination"])
    listed = (column.tolist() for column in (*columns.values(), found.probability[rows]))
    return [
        {
            "id": id,
            "place_id": place,
            "name": driver.names.get(place),
            "lat": lat,
            "lon": lon,
            "probability": probability,
        }
        for id, place, lat, lon, probability in zip(*listed, strict=True)
    ]


def how_answered(found: Absorption, asked: Variant) -> Json:
    note = None
    if not found.places.size:
        note = "No trip through this state has reached a destination."
    elif found.chain != asked:
        note = "No trip from that source arrived by this way, so the plain chain answered."
    return {"chain": found.chain, "fell_back": found.chain != asked, "note": note}


def route(driver: Driver, from_id: int, to_id: int, source_id: int | None, chain: Variant) -> Json:
    ends = driver.state(from_id), driver.state(to_id)
    found = driver.model.route(*ends, driver.source(source_id), chain)
    if not found.states.size:
        raise NotFound("no_route", "No learned road leads from the one state to the other.")
    return _route(driver, found, chain)


def likeliest_routes(
    driver: Driver, state_id: int, source_id: int | None, chain: Variant, most: int
) -> list[Json]:
    places = destinations(driver, absorption(driver, state_id, source_id, chain), slice(most))
    return [
        place | {"route": route(driver, state_id, place["id"], source_id, chain)}
        for place in places
    ]


def network(driver: Driver, source_id: int | None) -> Json:
    collection = driver.model.network(driver.source(source_id))
    for feature in collection["features"]:
        for end in ("from_state", "to_state"):
            feature["properties"][end] = driver.public(feature["properties"][end])
    return collection


def along(fleet_id: int, trajectory_id: int, chain: Variant, most: int, rows: slice) -> list[Json]:
    with transaction() as db:
        trip = load_trajectories(db, fleet_id, [trajectory_id])
    if not len(trip):
        raise not_found("trajectory", trajectory_id)
    with Using(fleet_id, trip.trips["driver_id"].iloc[0]) as driver:
        frame = driver.model.absorption_along(trip, chain, most)
        steps: dict[int, Json] = {}
        for row in shaped(driver, frame[frame["step"].between(rows.start, rows.stop - 1)], "state"):
            steps.setdefault(row["step"], row | {"destinations": []})["destinations"].append(row)
    return list(steps.values())


def place(driver: Driver, place_id: int) -> Json:
    places = driver.model.places()
    found = shaped(driver, places[places["place_id"] == place_id])
    if not found:
        raise NotFound("place_not_found", f"This driver has no place {place_id}.")
    return found[0]


def name_place(fleet_id: int, driver_id: str, place_id: int, name: str | None) -> Json:
    which = {"fleet_id": fleet_id, "driver_id": driver_id}
    with Using(fleet_id, driver_id) as driver, transaction() as db:
        found = place(driver, place_id)
        its_model = update(driver_models).filter_by(**which)
        db.execute(its_model.values(revision=driver_models.c.revision + 1))
        old = [row for row, id, _ in named_places(db, which, driver.model) if id == place_id]
        db.execute(delete(place_names).where(among(place_names.c.id, old)))
        if name is not None:
            position = {"lat": found["lat"], "lon": found["lon"]}
            db.execute(insert(place_names).values(name=name, **which, **position))
    return found | {"name": name}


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
    line = None if found.route is None else _line(*found.route.T)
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
    if "accuracy_m" in fixes and (fine := without_coarse(fixes)).rows:
        fixes = fine
    if not fixes.rows:
        raise InputError("no_usable_fixes", "Send at least one fix with a position other than 0,0.")
    if not 0 <= fixes["time_s"][0] <= fixes["time_s"][-1] < _YEAR_2100_S:
        raise InputError("invalid_request", "The fixes' times must lie between 1970 and 2100.")
    return without_jumps(without_spikes(fixes))


def _route(driver: Driver, found: Route, asked: Variant) -> Json:
    return {
        "probability": found.probability,
        "log_probability": found.log_probability,
        "chain": found.chain,
        "fell_back": found.chain != asked,
        "states": driver.public(found.states).tolist(),
        "geometry": _line(found.lat, found.lon),
    }


def _line(lat: Any, lon: Any) -> Json:
    """It has two points at least, and runs past 180 degrees rather than round the world."""
    points = np.empty((max(2, lat.size), 2))
    points[:, 0], points[:, 1] = (lon - lon[0] + 180) % 360 - 180 + lon[0], lat
    return {"type": "LineString", "coordinates": points.round(6).tolist()}


def _instant(time_s: float) -> datetime:
    return datetime.fromtimestamp(round(min(time_s, 2 * _YEAR_2100_S)), UTC)
