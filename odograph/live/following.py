"""One step for many vehicles: the trips under way, and their new slices, labels and events."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from odograph.arrays import Array, Bools, Floats, Ints
from odograph.behaviour import BehaviourModel
from odograph.cleaning.jumps import without_coarse
from odograph.cutting.stream import CutParams, cut
from odograph.events import Events, Review, limits_in_force
from odograph.live.progress import fresh_progress, last_labels, mark, rewind
from odograph.live.recent import context_s
from odograph.matching.matched import Matched, as_matched
from odograph.ragged import Ragged
from odograph.scoring import Assessment, ScoreModel, ScoreParams
from odograph.scoring.verdicts import judge
from odograph.slicing import Checkpoints, SliceParams, Slices, resume
from odograph.slicing.checkpoints import KEEP_FROM, LAST_SLICE
from odograph.slicing.screening import TIME_SLACK_S
from odograph.trajectories import Trajectories

LEAD_S = 30.0  # matched before the fixes that are sliced, so that the road is known by then


class Rules(NamedTuple):
    """A fleet's model and settings, how it matches trips, and what it judges them by."""

    model: BehaviourModel
    cutting: CutParams = CutParams()
    slicing: SliceParams = SliceParams()
    match: Callable[[Trajectories], Matched] = as_matched
    scoring: ScoreParams = ScoreParams()
    standard: ScoreModel | None = None  # without one, only events make a slice abnormal
    review: Callable[[Matched], Review] = lambda _: Review()

    def assessed(self, matched: Matched) -> tuple[Matched, Assessment]:
        """The trips with the limits in force, and their events and evidence."""
        review, standard = self.review(matched), self.standard or _no_standard()
        found = standard.assess(matched, self.scoring, review)
        return limits_in_force(matched, self.scoring, review), found


@cache
def _no_standard() -> ScoreModel:
    return ScoreModel.fit([])


class Followed(NamedTuple):
    """What a step found. All have a row or a group for each trip that has news, by vehicle."""

    vehicle: Ints
    opened: Bools  # it is new, or had been closed
    added_fixes: Ints
    progress: Array  # `open` is false if it has ended
    trips: Trajectories  # as much of each as the recent fixes hold
    slices: Slices
    labels: Ragged  # with verdicts; `turned_abnormal` marks the first abnormal slice of each run
    events: Events
    new_events: Bools  # of its rows


def follow(
    recent: Ragged, earliest_s: Floats, vehicles: pd.DataFrame, progress: Array, rules: Rules
) -> Followed | None:
    """Advance each vehicle's `progress`, in place. `recent` and `earliest_s` are those of `add`.

    `vehicles` has the columns of `Trajectories.trips`. Gives None if no trip has news.
    """
    looked = np.flatnonzero(_due(recent, earliest_s, progress, rules.slicing))
    if not looked.size:
        return None
    since_s = np.full(len(recent), np.inf)
    since_s[looked] = progress["seen_s"][looked] - context_s(rules.cutting)
    streams = without_coarse(recent.where(recent["time_s"] >= since_s[recent.group]))
    before = progress.copy()
    progress["seen_s"][looked], progress["open"][looked] = recent.last("time_s")[looked], False
    if not streams.rows:
        return None
    fixes, vehicle, continued, state = _trips(streams, before, progress["seen_s"], rules.cutting)
    if not vehicle.size:
        return None

    rewind(state, np.where(continued, earliest_s[vehicle], np.inf))
    trips = Trajectories(vehicles.iloc[vehicle].reset_index(drop=True), fixes)
    found, slices = _sliced(trips, state, rules)
    labels, events = _labelled(slices, found, state, rules.model), found.events
    new_events = _unreported(events.table, state)
    latest = np.diff(vehicle, append=-1) != 0
    progress[vehicle[latest]] = state[latest]
    opened = ~(continued & before["open"][vehicle])
    added = state["fixes"] - before["fixes"][vehicle] * continued
    return Followed(vehicle, opened, added, state, trips, slices, labels, events, new_events)


def _due(recent: Ragged, earliest_s: Floats, progress: Array, params: SliceParams) -> Bools:
    """Between two slices, only a late fix or the ignition can change anything."""
    since_slice_s = recent.last("time_s") - progress["checkpoint"][:, LAST_SLICE]
    waiting = progress["open"] & (since_slice_s < params.stride_s - TIME_SLACK_S)
    return ~waiting | (earliest_s <= progress["seen_s"]) | (recent.last("ignition") == 0)


def _trips(
    streams: Ragged, before: Array, latest_s: Floats, params: CutParams
) -> tuple[Ragged, Ints, Bools, Array]:
    """The trips with news: their fixes, vehicle, whether each is the known one, and progress."""
    found = cut(streams, np.zeros(streams.rows, bool), params)
    first_s, last_s = found.fixes.first("time_s"), found.fixes.last("time_s")
    known = before[found.stream]
    overlaps = (first_s <= known["end_s"]) & (last_s >= known["start_s"])
    news = np.flatnonzero((last_s > known["seen_s"]) | (overlaps & known["open"]))
    fixes, vehicle = found.fixes.take(news), found.stream[news]
    first_s, last_s = first_s[news], last_s[news]
    continued = overlaps[news] & (np.diff(vehicle, prepend=-1) != 0)

    state = np.where(continued, known[news], fresh_progress(news.size))
    state["fixes"] += fixes.sums(fixes["time_s"] > state["end_s"][fixes.group]).astype(np.int64)
    state["start_s"] = np.where(continued, state["start_s"], first_s)
    state["end_s"], state["seen_s"] = last_s, latest_s[vehicle]
    left_behind = state["seen_s"] - last_s >= min(params.stop_s, params.silence_s)
    state["open"] = ~(found.arrived[news] | left_behind) & (np.diff(vehicle, append=-1) != 0)
    return fixes, vehicle, continued, state


def _sliced(trips: Trajectories, state: Array, rules: Rules) -> tuple[Assessment, Slices]:
    """Match and assess the end of each trip afresh, and carry DTRB on from its checkpoint."""
    fixes = trips.fixes
    from_s = np.minimum(state["checkpoint"][:, KEEP_FROM], state["end_s"])
    tails = fixes.where(fixes["time_s"] >= from_s[fixes.group] - LEAD_S)
    matched, found = rules.assessed(rules.match(Trajectories(trips.trips, tails)))
    needed = tails["time_s"] >= from_s[tails.group]
    own = Trajectories(trips.trips, tails.where(needed))
    source = Matched(own, matched.fixes.where(needed), matched.path, matched.edges)
    slices, after = resume(source, Checkpoints(state["checkpoint"]), rules.slicing)
    state["checkpoint"] = after.values
    return found, slices


def _labelled(slices: Slices, found: Assessment, state: Array, model: BehaviourModel) -> Ragged:
    """Label new slices as the sequel of each trip's last one, and remember them in `state`."""
    last = last_labels(state)
    labels = model.assign(model.observe(slices), after=last)
    verdicts = judge(found, slices.table)
    labels = labels.assign(**verdicts.columns, abnormal=verdicts["anomaly_score"] >= 1)
    begun, previous = labels.lengths > 0, {}
    for name in ("label", "abnormal"):
        previous[name] = np.roll(labels[name], 1)
        previous[name][labels.offsets[:-1][begun]] = last[name][begun]
    mark(state, labels.assign(end_s=slices.table["end_s"]))
    turned = labels["abnormal"] & ~previous["abnormal"]
    return labels.assign(previous_label=previous["label"], turned_abnormal=turned)


def _unreported(events: Ragged, state: Array) -> Bools:
    """An event is reported when it is first seen, and not again as it goes on."""
    which = events.group, events["kind"]
    new = events["start_s"] > state["reported_s"][which]
    np.maximum.at(state["reported_s"], which, events["end_s"])
    return new & (events["dismissal"] < 0)
