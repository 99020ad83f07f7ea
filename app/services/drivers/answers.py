"""What a driver's model says, in the API's terms."""

from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import delete, insert, update

from app.db.engine import transaction
from app.db.queries import among
from app.db.tables.drivers import driver_models, place_names
from app.services import caches
from app.services.drivers.models import Driver, Using, named_places, naming
from app.services.errors import NotFound, not_found
from app.services.frames import records
from app.services.jobs import Json
from app.services.trips.stored import load_trajectories
from odograph.destinations import Route
from odograph.destinations.queries import Absorption, Variant
from odograph.errors import InputError
from odograph.geo import distances_m, wrapped_deg

_likeliest: caches.Recent[pd.DataFrame] = caches.Recent(16)
_STATE_COLUMNS = ["state", "source", "destination"]
_RENAMED = {"heading_deg": "heading", "source": "source_state", "destination": "destination_state"}


def shaped(driver: Driver, frame: pd.DataFrame, state: str = "id") -> list[Json]:
    """Rows of one of the model's frames, with public ids and places' names."""
    frame = frame.assign(**{c: driver.public(frame[c]) for c in _STATE_COLUMNS if c in frame})
    rows = records(frame.rename(columns=_RENAMED | {"state": state}))
    return [row | driver.naming(row["place_id"]) for row in rows]


def shaped_states(driver: Driver, frame: pd.DataFrame) -> list[Json]:
    """Rows of `states`, each with its way and street."""
    ways = driver.streets.at(frame[["lat", "lon", "heading_deg"]].to_numpy())
    rows = zip(shaped(driver, frame), ways, strict=True)
    return [row | {"way_id": way_id, "street": street} for row, (way_id, street) in rows]


def shaped_places(driver: Driver, frame: pd.DataFrame) -> list[Json]:
    return [row | {"names": driver.names.get(row["place_id"], [])} for row in shaped(driver, frame)]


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
        turn_deg = wrapped_deg(found["heading_deg"] - heading).fillna(180).to_numpy()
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
            **driver.naming(place),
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
    line = np.column_stack([found.lat, found.lon])
    if len(line) > 1 and (roads := driver.streets.covering(line)):
        found = found.along(roads)
    return _route(driver, found, chain)


def likeliest_routes(
    driver: Driver, state_id: int, source_id: int | None, chain: Variant, most: int
) -> list[Json]:
    places = destinations(driver, absorption(driver, state_id, source_id, chain), slice(most))
    return [
        place | {"route": route(driver, state_id, place["id"], source_id, chain)}
        for place in places
    ]


def likeliest_destinations(driver: Driver, source_id: int | None, chain: Variant) -> pd.DataFrame:
    """Of every road state. It solves whole chains, so it is kept for the next page."""
    source = driver.source(source_id)
    return _likeliest.get(
        (driver.model_id, source, chain),
        driver.version,
        lambda: driver.model.likeliest_destinations(source, chain),
    )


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
    found = shaped_places(driver, places[places["place_id"] == place_id])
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
    given = [] if name is None else [name]
    return found | naming(given, found["street"]) | {"names": given}


def _route(driver: Driver, found: Route, asked: Variant) -> Json:
    return {
        "probability": found.probability,
        "log_probability": found.log_probability,
        "chain": found.chain,
        "fell_back": found.chain != asked,
        "states": driver.public(found.states).tolist(),
        "geometry": line_string(found.lat, found.lon),
    }


def line_string(lat: Any, lon: Any) -> Json:
    """It has two points at least, and runs past 180 degrees rather than round the world."""
    points = np.empty((max(2, lat.size), 2))
    points[:, 0], points[:, 1] = lon[0] + wrapped_deg(lon - lon[0]), lat
    return {"type": "LineString", "coordinates": points.round(6).tolist()}
