"""From stored trips and driver models to topic models, many drivers at a time."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, case, func, select

from app.db.queries import among
from app.db.tables.trajectories import trajectories
from app.services.drivers.fitting import load_models
from app.services.jobs import Json
from app.services.trips.stored import load_trajectories
from odograph.arrays import Ints
from odograph.errors import InputError
from odograph.ragged import Ragged
from odograph.topics import FleetTopics, TopicModel, TopicParams, observe, road_states
from odograph.topics.evaluation import MEASURES

MOST_FIXES = 1_000_000  # of one driver: the latest
FEWEST_TRIPS_TO_EVALUATE = 20
# A driver with a long history is fitted again only when it has grown by this share, or changed.
LONG_HISTORY_FIXES = 50_000
GROWTH = 0.05
KEPT_FROM_FIXES = 5_000  # a smaller driver model is quick to fit again, and need not be stored


class Driving(NamedTuple):
    model_ids: list[int]  # of the drivers' models
    observed: Ragged
    driver: Ints  # of each trip: a position in `model_ids`


def outgrown(now: ColumnElement[int], then: ColumnElement[int]) -> ColumnElement[bool]:
    """Of a driver's counts of fixes. `then` is null if there has been no fit."""
    enough = case((now > LONG_HISTORY_FIXES, then * (1 + GROWTH)), else_=then)
    return then.is_(None) | (now > enough)


def load(
    db: Connection,
    fleet_id: int,
    names: Sequence[str],
    params: TopicParams,
    most_fixes: int = MOST_FIXES,
    kept_from_fixes: int = KEPT_FROM_FIXES,  # a driver's own topics name their model's states
) -> Driving:
    """The latest trips of those drivers who have a model, with their road states and signals."""
    models, t = load_models(db, fleet_id, names, kept_from_fixes), trajectories.c
    since = (
        func.sum(t.fix_count).over(partition_by=t.driver_id, order_by=(t.start.desc(), t.id))
        - t.fix_count
    )
    trips = select(t.id, since.label("since"))
    ranked = trips.where(t.fleet_id == fleet_id, among(t.driver_id, models)).subquery()
    ids = db.scalars(select(ranked.c.id).where(ranked.c.since < most_fixes))
    loaded = load_trajectories(db, fleet_id, ids)
    # A trip may have changed hands between the two queries.
    loaded = loaded.take(loaded.trips["driver_id"].isin(models))
    states = road_states(loaded, {name: model for name, (_, model) in models.items()})
    number = {name: n for n, name in enumerate(models)}
    driver = np.array([number[name] for name in loaded.trips["driver_id"]], np.int64)
    return Driving([id for id, _ in models.values()], observe(loaded, states, params), driver)


def fit_shared(driving: Driving, params: TopicParams) -> bytes | None:
    """None without any word. A driver's own fit gives the reason."""
    with suppress(InputError):
        return FleetTopics(params).learn(driving.observed, driving.driver).to_bytes()
    return None


def profiles(driving: Driving, fleet: FleetTopics) -> dict[int, list[float]]:
    """By the id of the driver's model. One without any word is left out."""
    model_ids, observed, driver = driving
    rows = zip(model_ids, fleet.shares(observed, driver, len(model_ids)), strict=True)
    return {id: shares.tolist() for id, shares in rows if not np.isnan(shares[0])}


def fit_one(observed: Ragged, params: TopicParams) -> Json:
    try:
        model = TopicModel(params).learn(observed)
    except InputError as error:
        return {"model": None, "reason": error.detail, "evaluation": None}
    evaluation: Json = {"reason": None}
    try:
        if model.documents.trips < FEWEST_TRIPS_TO_EVALUATE:
            raise InputError("too_few_trips", f"A test takes {FEWEST_TRIPS_TO_EVALUATE} trips.")
        for name, measure in MEASURES.items():
            evaluation[name] = asdict(measure(observed, params, model.seed))
    except InputError as error:
        evaluation["reason"] = error.detail
    return {"model": model.to_bytes(), "reason": None, "evaluation": evaluation}
