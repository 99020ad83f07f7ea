"""What a step has to say of its vehicles: slices, events, destinations and doubts about speeds."""

import time
from collections.abc import Sequence
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from sqlalchemy import Connection, select

from app.db.queries import among
from app.db.tables.drivers import driver_models
from app.services.behaviour import words
from app.services.drivers import fleet_model
from app.services.drivers.predictions import predict
from app.services.frames import kmh
from app.services.live.states import State
from app.services.notifications.notices import Notice, Type, as_json
from odograph.behaviour import LABELS
from odograph.live import Followed
from odograph.ragged import Ragged
from odograph.reading.values.speeds import doubt_about, weigh_speeds
from odograph.units import MPS_PER_UNIT

PREDICT_EVERY_S = 30.0  # of driving
PREDICTING_S = 0.05  # of a step at most, so that predictions never hold labels up
CHECK_SPEEDS_AT_FIXES = (6, 24, 200, 1000)  # of each trip

_ABOUT = ["vehicle_id", "driver_id"]
_OF_PREDICTION = ("items", "elsewhere", "estimate", "basis", "trips_seen")


def of_driving(found: Followed, held: Sequence[State], model_id: UUID | None) -> list[Notice]:
    notices: list[Notice] = []
    if found.labels.rows:
        labels = words.worded(found.labels, [model_id] * len(found.labels))
        labels["previous_label"] = pd.Categorical.from_codes(found.labels["previous_label"], LABELS)
        frame = pd.DataFrame(words.shaped(found.slices, labels))
        notices += _notices("slice", found, found.labels.group, frame)
        abnormal = np.flatnonzero(found.labels["turned_abnormal"]).tolist()
        notices += [notices[row]._replace(type="driving.abnormal") for row in abnormal]
        owners = found.vehicle[found.labels.group]
        present = found.progress["open"][found.labels.group] & (np.diff(owners, append=-1) != 0)
        verdicts = _lines(frame.loc[present, ["label", "abnormal", "reasons"]])
        for k, verdict in zip(owners[present].tolist(), verdicts, strict=True):
            held[k].verdict = verdict
    if found.new_events.any():
        events = found.events.frame()[found.new_events]
        frame = events[["kind", "start", "end", "lat", "lon"]].assign(
            speed_kmh=kmh(events["speed_mps"]),
            speed_limit_kmh=kmh(events["limit_mps"]),
            speed_limit_source=events["limit_source"],
            acceleration_mps2=events["acceleration_mps2"].round(2),
        )
        notices += _notices("event", found, events["trajectory"].to_numpy(), frame)
    return notices


def _notices(kind: Type, found: Followed, trip: Any, frame: pd.DataFrame) -> list[Notice]:
    about = found.trips.trips[["trajectory_id", *_ABOUT]].astype({"trajectory_id": "Int64"})
    frame = pd.concat([about.iloc[trip].set_axis(frame.index), frame], axis=1)
    names = (frame[name].tolist() for name in _ABOUT)
    times = (frame[name].array.to_pydatetime() for name in ("start", "end"))
    rows = zip(_lines(frame.assign(provisional=True)), *names, *times, strict=True)
    return [Notice(kind, *row) for row in rows]


def _lines(frame: pd.DataFrame) -> list[str]:
    text = frame.to_json(orient="records", lines=True, date_format="iso", double_precision=7)
    return text.splitlines()[: len(frame)]


def check_speeds(found: Followed, held: Sequence[State], speed_units: Sequence[str]) -> None:
    """A tracker does not always say its unit, so compare with the positions a few times a trip."""
    fixes, count = found.trips.fixes, found.progress["fixes"]
    earlier = count - found.added_fixes
    due = np.diff(np.searchsorted(CHECK_SPEEDS_AT_FIXES, [earlier, count], "right"), axis=0)[0] > 0
    for trip in np.flatnonzero(due & (fixes.sums(fixes["speed_mps"] >= 0) > 0)).tolist():
        k, rows = found.vehicle[trip], slice(*fixes.offsets[trip : trip + 2])
        time_s, lat, lon, speed_mps = (
            fixes[n][rows] for n in ("time_s", "lat", "lon", "speed_mps")
        )
        sent = speed_mps.astype(float) / MPS_PER_UNIT[speed_units[k]]
        if evidence := weigh_speeds(fixes.group[rows], time_s, lat, lon, sent):
            held[k].speed_warning = doubt_about(speed_units[k], evidence)


def predictions(db: Connection, held: Sequence[State], recent: Ragged) -> list[Notice]:
    """Where the fleet or the driver has a model, those who have waited longest first."""
    waited_s = {k: s.end.timestamp() - s.predicted_s for k, s in enumerate(held) if s.driving}
    if not (due := [k for k, seconds in waited_s.items() if seconds >= PREDICT_EVERY_S]):
        return []
    if not fleet_model.knows_trips(db, held[0].fleet_id):
        m, names = driver_models.c, {held[k].driver_id for k in due}
        modelled = select(m.driver_id).filter_by(fleet_id=held[0].fleet_id)
        known = set(db.scalars(modelled.where(among(m.driver_id, names))))
        due = [k for k in due if held[k].driver_id in known]
    notices, until = [], time.monotonic() + PREDICTING_S
    for k in sorted(due, key=lambda k: -waited_s[k]):
        state, own = held[k], recent.select(["time_s", "lat", "lon", "heading_deg"]).take([k])
        start = state.trip_start or state.start
        trip = own.where(own["time_s"] >= start.timestamp())
        answer = predict(state.fleet_id, state.driver_id, trip, route_on_roads=False)
        state.estimate = as_json(answer["estimate"])
        state.destinations, state.predicted_s = as_json(answer["items"]), state.end.timestamp()
        body = {name: getattr(state, name) for name in ("trajectory_id", *_ABOUT, "lat", "lon")}
        body |= {"time": state.end, **{n: answer[n] for n in _OF_PREDICTION}}
        about = state.vehicle_id, state.driver_id, state.start, state.end
        notices.append(Notice("prediction", as_json(body), *about))
        if time.monotonic() > until:
            break
    return notices
