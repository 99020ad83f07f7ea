"""Topics as replies. Asking for them has them fitted."""

from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Connection, Select, select
from sqlalchemy.dialects.postgresql import insert

from app.db.bulk import fetch
from app.db.engine import transaction
from app.db.queries import Cursor, dicts, page
from app.db.tables.drivers import driver_models
from app.db.tables.topics import driver_topics, fleet_topics, topic_profiles
from app.services.drivers.models import STATES_PER_MODEL
from app.services.errors import Conflict, NotFound, not_found
from app.services.fleet_settings import settings_of
from app.services.frames import records
from app.services.jobs import Json
from app.services.topics import fitting
from app.services.topics.job import DRIVERS, bring_up_to_date
from odograph.topics import FleetTopics, TopicModel, TopicParams
from odograph.topics.base import Topics
from odograph.topics.hdp import hellinger

NO_TRIPS = "The fleet has no finished trip."
NO_WORDS = "No fix has every signal."

_m, _d, _f, _p = driver_models.c, driver_topics.c, fleet_topics.c, topic_profiles.c


class DriverTopics(NamedTuple):
    row: Json  # of `driver_topics`
    model: TopicModel | None

    def summary(self) -> Json:
        documents = self.model.documents if self.model else None
        return {
            **{name: self.row[name] for name in ("reason", "fitted_at", "evaluation")},
            "signals": signals_of(self.model),
            "refit_pending": False,
            "trips": documents.trips if documents else 0,
            "fixes": documents.counts.sum() if documents else 0,
            "road_states": documents.states.size if documents else 0,
        }

    def mixtures(self, rows: slice) -> list[Json]:
        if not self.model:
            return []
        states, proportions = self.model.documents.states[rows], self.model.proportions[rows]
        return [
            {"state": self._id(state), "proportions": shares}
            for state, shares in zip(states.tolist(), proportions.tolist(), strict=True)
        ]

    def mixture(self, state_id: int) -> Json:
        if self.model:
            (row,) = self.model.documents.rows(np.array([state_id - self._id(0)]))
            if row >= 0:
                return self.mixtures(slice(row, row + 1))[0]
        raise NotFound("state_not_found", f"These topics have no fix in a road state {state_id}.")

    def features(self, hour: float | None) -> list[Json]:
        if not self.model:
            return []
        maps = self.model.maps()
        if hour is not None:
            maps["forecast_speed_kmh"] = self.model.speeds_at(hour)["speed_kmh"]
        signals, features = self.model.vocabulary.signals, []
        for place in maps.to_dict("records"):
            for kind in ("modelled", "empirical"):
                place[kind] = {signal: place.pop(f"{signal}_{kind}") for signal in signals}
            point = {"coordinates": (round(place.pop("lon"), 6), round(place.pop("lat"), 6))}
            features.append(
                {"geometry": point, "properties": place | {"state": self._id(place["state"])}}
            )
        return features

    def _id(self, state: int) -> int:
        return self.row["driver_model_id"] * STATES_PER_MODEL + state


def of_driver(fleet_id: int, driver_id: str) -> DriverTopics:
    """They are fitted now, unless those that are stored still stand."""
    due = fitting.outgrown(_m.fix_count, _d.fix_count).label("due")
    query = select(driver_topics, _m.fix_count.label("fixes_now"), due)
    query = query.select_from(driver_models.outerjoin(driver_topics))
    with transaction() as db:
        stored = db.execute(query.where(_m.fleet_id == fleet_id, _m.driver_id == driver_id)).first()
        if stored is None:
            raise not_found("driver", driver_id)
        row, params = stored._asdict(), settings_of(db, fleet_id).topics
        if stored.due or TopicParams.from_json(stored.params) != params:
            row = _fit_now(db, fleet_id, driver_id, params, stored.fixes_now)
    return DriverTopics(row, TopicModel.from_bytes(row["model"]) if row["model"] else None)


def _fit_now(
    db: Connection, fleet_id: int, driver_id: str, params: TopicParams, fix_count: int
) -> Json:
    driving = fitting.load(db, fleet_id, [driver_id], params, kept_from_fixes=0)
    if not driving.model_ids:  # their last trip has just gone
        raise not_found("driver", driver_id)
    (model_id,), row = driving.model_ids, fitting.fit_one(driving.observed, params)
    row |= {"driver_model_id": model_id, "fleet_id": fleet_id, "fix_count": fix_count}
    row |= {"params": asdict(params), "fitted_at": datetime.now(UTC)}
    # Nothing is kept for a model that is being replaced or erased.
    held = select(_m.id).filter_by(id=model_id)
    if db.scalar(held.with_for_update(read=True, key_share=True, skip_locked=True)):
        store = insert(driver_topics).values(row)
        db.execute(store.on_conflict_do_update(driver_topics.primary_key, set_=row))
    return row


def of_fleet(fleet_id: int) -> tuple[FleetTopics | None, Json]:
    bring_up_to_date(fleet_id)
    with transaction() as db:
        row = db.execute(select(fleet_topics).filter_by(fleet_id=fleet_id)).first()
    if row is None or row.model is None:
        reason = f"{NO_WORDS} A driver's topics say more." if row else NO_TRIPS
        return None, {"model_id": None, "signals": [], "reason": reason, "fitted_at": None}
    model = FleetTopics.from_bytes(row.model)
    summary = {"model_id": row.id, "signals": signals_of(model), "fitted_at": row.fitted_at}
    return model, summary | {"reason": None}


def signals_of(model: Topics | None) -> list[Json]:
    signals = []
    for bins in model.vocabulary.bins if model else ():
        frame = pd.DataFrame(
            {"low": bins.bounds[:-1], "centre": bins.values, "high": bins.bounds[1:]}
        )
        signals.append({"name": bins.signal, "bins": records(frame)})
    return signals


def topics_of(model: Topics | None, rows: slice) -> list[Json]:
    if model is None:
        return []
    marginals = {signal: model.marginals(signal).tolist() for signal in model.vocabulary.signals}
    return [
        {
            "id": topic["topic"],
            "share": topic["share"],
            "likeliest": {signal: topic[signal] for signal in marginals},
            "marginals": {signal: each[topic["topic"]] for signal, each in marginals.items()},
            "probabilities": model.hdp.topics[topic["topic"]].tolist(),
        }
        for topic in records(model.topics()[rows])
    ]


def profiles(fleet_id: int, after: Cursor, limit: int) -> list[Json]:
    bring_up_to_date(fleet_id)
    return dicts(page(_profiles(fleet_id), [_m.driver_id], after, limit))


def similar(fleet_id: int, driver_id: str, rows: slice) -> list[Json]:
    """The other drivers, nearest first."""
    bring_up_to_date(fleet_id)
    with transaction() as db:
        query = _profiles(fleet_id).order_by(_m.driver_id)
        names = query.selected_columns.keys()
        everyone = [dict(zip(names, row, strict=True)) for row in fetch(db, query)]
    others = [row for row in everyone if row["driver_id"] != driver_id]
    own = [row["shares"] for row in everyone if row["driver_id"] == driver_id]
    if not own:
        raise Conflict("no_topics", of_driver(fleet_id, driver_id).row["reason"] or NO_WORDS)
    shares = np.reshape([row["shares"] for row in others], (-1, len(own[0])))
    distances = hellinger(np.array(own), shares)[0]
    return [others[n] | {"distance": distances[n]} for n in distances.argsort(kind="stable")[rows]]


def _profiles(fleet_id: int) -> Select[Any]:
    return (
        select(_m.driver_id, _f.id.label("model_id"), _p.shares)
        .select_from(DRIVERS)
        .where(_m.fleet_id == fleet_id, _p.fleet_topics_id == _f.id, _p.shares.is_not(None))
    )
