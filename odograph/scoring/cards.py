"""Scorecards from summed evidence: score, interval, trend, rank, and where each point went."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from odograph.arguments import strict
from odograph.arrays import Array, Floats
from odograph.errors import require
from odograph.scoring.params import PARTS, ScoreParams
from odograph.scoring.risk import COMPARED_PARTS, EVENT_PARTS, FACE_VALUE, SUMS, Risks, ratio, risks
from odograph.trajectories import KEYS
from odograph.units import DAY_S, HOUR_S

STEEPNESS = 0.35  # a score is 100 exp(-STEEPNESS risk)
ORDINARY_SCORE = 85.0  # what thin evidence is drawn towards
ENOUGH_M = 20_000.0
SIGMAS = 1.645  # intervals are of 90 %
PRIOR_TRIPS = 3.0
EPOCH_S = 1.7e9  # days count from here, so that sums of their squares keep their precision
# Standard deviations of risk, each a base and a share of the risk: between ordinary trips, and
# between what was measured and what was not.
TRIP_SCATTER, UNSEEN_SCATTER, SCATTER_SHARE = 0.15, 0.05, 0.3
# What nearly all real drivers stay within, of the risk that only comparison with others shows;
# and the share of the distance that is compared in a fleet that has enough drivers.
ALONE_RISK, COMPARABLE_SHARE = 0.33, 0.5
ORDINARY_TRIP_M = 6000.0
# A trend needs this many trips and this much spread in time. It is clear at this many errors, if
# it comes to this many points.
TREND_TRIPS, TREND_SPREAD_DAYS, TREND_SIGMAS, TREND_POINTS = 4, 0.25, 2, 7
TREND_FLEET = 5  # so many drivers with a trend show the fleet's own

REASONS = {
    "nothing_measurable": "Nothing could be measured. Send fixes at least every two minutes, and "
    "load the roads (POST /v1/networks) or set a speed cap (PATCH /v1/settings).",
    "too_little_driving": "Too little driving to rank. Upload more, or choose a longer period.",
    "speed_not_judged": "Too little of this driving had a known limit, or three drivers to compare "
    "at the same place. Load the roads (POST /v1/networks), correct their limits, set a speed cap "
    "(PATCH /v1/settings), or upload more drivers' trips.",
}


def moments(measured_m: Any, risk: Any, start_s: Any) -> dict[str, Any]:
    """Per-trip terms whose sums give intervals and trends."""
    w, day = measured_m, (start_s - EPOCH_S) / DAY_S
    return {
        "w_risk": w * risk,
        "w2": w * w,
        "w2_risk": w * w * risk,
        "w2_risk2": w * w * risk * risk,
        "w_day": w * day,
        "w_day2": w * day * day,
        "w_day_risk": w * day * risk,
    }


@strict
def summarise(
    ledger: pd.DataFrame, params: ScoreParams | None = None, by: Any = "driver_id"
) -> pd.DataFrame:
    """Scorecards from rows of `Assessment.frame()`, grouped as in pandas. The best come first."""
    index, sums = summed(ledger, by)
    columns = cards(sums, params or ScoreParams(), against_each_other=by in KEYS)
    return pd.DataFrame(columns, index).iloc[in_order(columns)].reset_index()


def series(ledger: pd.DataFrame, params: ScoreParams | None, by: str | list[Any]) -> pd.DataFrame:
    """One driver's scorecard in steps, such as days, in the order of `by`.

    Each step is scored as if the whole period had been like it, so that alike steps all get the
    period's score. One with little driving is then drawn towards that score.
    """
    index, sums = summed(ledger, by)
    whole = {name: column.sum(keepdims=True) for name, column in sums.items()}
    columns = cards(sums, params or ScoreParams(), whole)
    return pd.DataFrame(columns, index).reset_index()


def summed(ledger: pd.DataFrame, by: str | list[Any]) -> tuple[pd.Index, dict[str, Floats]]:
    """The groups of a ledger, and their sums as `cards` takes them."""
    _check(ledger, by)
    start_s = (ledger["start"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    rows = ledger.assign(trips=1, **moments(ledger["measured_m"], ledger["risk"], start_s))
    sums = rows.groupby(by)[["trips", *SUMS, *moments(0, 0, 0)]].sum()
    return sums.index, {name: sums[name].to_numpy(np.float64) for name in sums}


def _check(ledger: pd.DataFrame, by: Any) -> None:
    keys = [k for k in (by if isinstance(by, list) else [by]) if not isinstance(k, pd.Grouper)]
    usable = (k in ledger if isinstance(k, str) else np.ndim(k) == 1 for k in keys)
    rules = {
        "pass rows of Assessment.frame()": {"start", "measured_m", "risk"} <= set(ledger.columns),
        "group by their columns, or by a value for each row": all(usable),
    }
    require("Scorecards", rules)


@strict
def apportion(ledger: pd.DataFrame, params: ScoreParams | None = None) -> pd.DataFrame:
    """The points that these trips lose together, by trip and `part`, the costliest first.

    The index is the ledger's. `event_points` are those of `points` that are due to events.
    """
    card = summarise(ledger.assign(together=0), params, "together").reindex([0]).iloc[0]
    none, found = pd.Series(0.0, ledger.index), []
    for name in PARTS:
        by_events = card.get(f"{name}_event_points", 0.0)
        events, excess = (ledger.get(f"{name}_{what}", none) for what in ("severity", "excess"))
        event_points = (by_events * events / events.sum()).fillna(0)
        compared = ((card[f"{name}_points"] - by_events) * excess / excess.sum()).fillna(0)
        mean = ledger.get(f"{name}_total", none) / ledger.get(f"{name}_weight", none)
        columns = {"points": event_points + compared, "event_points": event_points}
        found.append(pd.DataFrame({"part": name, **columns, "above_usual": np.expm1(mean)}))
    lost = pd.concat(found)
    return lost[lost["points"] > 0].sort_values("points", ascending=False, kind="stable")


def event_rates(sums: Mapping[str, Floats], params: ScoreParams) -> Floats:
    """(card, kind of event): the points that each unit of an event's charged severity costs."""
    columns, names = cards(sums, params), [PARTS[part] for part in EVENT_PARTS]
    rates = [ratio(columns[f"{name}_event_points"], sums[f"{name}_severity"]) for name in names]
    return np.nan_to_num(np.column_stack(rates))


def in_order(columns: Mapping[str, Array]) -> Array:
    """The ranked, then the rest, each by score. Ties keep their order."""
    return np.lexsort((-np.nan_to_num(columns["score"], nan=-1), ~columns["ranked"]))


def cards(
    sums: Mapping[str, Floats],
    params: ScoreParams,
    whole: Mapping[str, Floats] | None = None,
    *,
    against_each_other: bool = True,
) -> dict[str, Array]:
    """Columns of scorecards, from the sums of `trips`, `SUMS` and `moments` for each.

    They may be the steps of one `whole`: see `series`. Trends are `against_each_other`, unless the
    cards are of different times.
    """
    evidence, believed, distance_m = sums, _believed(sums), sums["distance_m"]
    prior: Any = np.log(100 / ORDINARY_SCORE) / STEEPNESS
    if whole:
        scale = np.nan_to_num(ratio(whole["measured_m"], sums["measured_m"]), nan=1)
        evidence = {name: scale * sums[name] for name in SUMS}
        # The prior at which a step that is just like the whole gets the whole's risk.
        trusted, own = _believed(whole), np.nan_to_num(risks(whole, params.weights).risk)
        believed = believed * trusted
        prior = own + np.nan_to_num(ratio((1 - trusted) * (prior - own), 1 - believed))
    found = risks(evidence, params.weights)
    risk = believed * found.risk + (1 - believed) * prior
    score = score_of(risk)
    points_per_risk = np.where(risk > 0, ratio(100 - score, risk), 0)
    thin_points = np.where(np.isnan(score), np.nan, points_per_risk * (1 - believed) * prior)
    error, trips = standard_error(sums, risk)
    face_value = risks(sums, params.weights, FACE_VALUE).risk
    return {
        "score": score.round(1),
        **_interval(risk, face_value, prior, error, found.seen, _alone(sums)),
        **_ranking(sums, score.round(1), params),
        "trips": sums["trips"].astype(np.int64),
        "distance_km": distance_m / 1000,
        "duration_h": sums["duration_s"] / HOUR_S,
        "measured_share": ratio(sums["measured_m"], distance_m).clip(0, 1),
        **_trend(sums, score, error, trips, against_each_other and not whole),
        "thin_evidence_points": thin_points,
        **_parts(sums, found, points_per_risk * believed),
    }


def _believed(sums: Mapping[str, Floats]) -> Floats:
    return np.minimum(sums["measured_m"] / ENOUGH_M, 1)


def score_of(risk: Floats) -> Floats:
    return 100 * np.exp(-STEEPNESS * risk)


def _alone(sums: Mapping[str, Floats]) -> Floats:
    """The risk that may be hidden where there is nobody to compare with on the same roads.

    Half as much again may be hidden where not even a limit judges the speed.
    """
    shown_m = np.array([sums["pace_m"], 2 * sums["judged_m"]])
    uncompared, unjudged = 1 - ratio(shown_m, COMPARABLE_SHARE * sums["distance_m"]).clip(0, 1)
    return ALONE_RISK * np.nan_to_num(uncompared + unjudged / 2, nan=1)


def _interval(
    risk: Floats, face_value: Floats, prior: Any, error: Floats, seen: Floats, alone: Floats
) -> dict[str, Array]:
    """`low` and `high`, rounded outwards. They also hold the risk before it was shrunk."""
    least, most = np.sort([risk, face_value], axis=0)
    # What was not measured may be unlike the rest, and is as likely as anyone's to be poor.
    spread = SIGMAS * np.hypot(error, (1 - seen) * (UNSEEN_SCATTER + SCATTER_SHARE * risk))
    unseen = 0.5 * (1 - seen) * np.maximum(prior - risk, 0)
    spread = np.hypot(spread, alone / 3)
    low, high = (
        score_of(most + np.hypot(spread, unseen + alone)),
        score_of(np.maximum(least - spread, 0)),
    )
    return {"low": np.floor(10 * low) / 10, "high": np.ceil(10 * high) / 10}


def _ranking(sums: Mapping[str, Floats], score: Floats, params: ScoreParams) -> dict[str, Array]:
    """`ranked`, and the `rank` or else the first of `REASONS` that holds."""
    distance_m, least_m = sums["distance_m"], 1000 * params.min_ranked_km
    judged = sums["judged_m"] >= np.maximum(least_m, params.min_ranked_share * distance_m)
    why = np.array([np.isnan(score), distance_m < least_m, ~judged])
    ranked = why.sum(axis=0) == 0
    rank = np.searchsorted(np.sort(-score[ranked]), -score) + 1
    reason = _first_that_holds(dict(zip(REASONS, why, strict=True)))
    return {"ranked": ranked, "rank": np.where(ranked, rank, np.nan), "reason": reason}


def _parts(sums: Mapping[str, Floats], found: Risks, points_per_risk: Floats) -> dict[str, Array]:
    """Each part's own score, the points that it cost, and the evidence for them."""
    columns = {}
    for part, name in enumerate(PARTS):
        penalty = np.where(found.weight[part] > 0, found.penalty[part], np.nan)
        points = points_per_risk * found.weight[part] * penalty
        share = ratio(sums[f"{name}_m"], sums["distance_m"])
        columns[f"{name}_score"] = score_of(penalty)
        columns[f"{name}_points"] = points
        columns[f"{name}_weight"] = found.weight[part]
        columns[f"{name}_share"] = np.nan_to_num(share).clip(0, 1)
        if part in COMPARED_PARTS:
            mean = ratio(sums[f"{name}_total"], sums[f"{name}_weight"])
            columns[f"{name}_above_usual"] = np.expm1(mean)
        if part in EVENT_PARTS:
            count = sums[f"{name}_events"]
            columns[f"{name}_events"] = np.where(count + sums[f"{name}_m"] > 0, count, np.nan)
            columns[f"{name}_event_points"] = points * found.from_events[part]
    return columns


def standard_error(sums: Mapping[str, Floats], risk: Floats) -> tuple[Floats, Floats]:
    """The standard error of a risk, and the effective number of trips.

    The stretches of one trip share its traffic, weather and mood, so trips are the sample. Their
    own scatter is raised towards an ordinary one, which is all that a single trip has.
    """
    weight = sums["measured_m"]
    trips, mean = ratio(weight**2, sums["w2"]), ratio(sums["w_risk"], weight)
    squares = sums["w2_risk2"] - 2 * mean * sums["w2_risk"] + mean**2 * sums["w2"]
    own = ratio(np.maximum(squares, 0), weight**2) * trips
    # Half of an ordinary variance falls with the number of trips, and half with their length.
    ordinary = (TRIP_SCATTER + SCATTER_SHARE * risk) ** 2 * 0.5
    ordinary *= 1 / trips + ratio(np.array(ORDINARY_TRIP_M), weight)
    freedom = trips - 1 + PRIOR_TRIPS
    blended = (own + PRIOR_TRIPS * ordinary) / freedom
    error = np.sqrt(np.maximum(blended, own / np.maximum(trips - 1, 1)))
    return error * (1 + 1 / freedom), trips  # as Student's t, nearly


def _trend(
    sums: Mapping[str, Floats],
    score: Floats,
    error: Floats,
    trips: Floats,
    against_each_other: bool,
) -> dict[str, Array]:
    """The change over the period, by a line through the trips' risks, and whether it is clear.

    Comparisons are against the fleet in the same week already. For events, which are not, the
    fleet's median slope is taken off.
    """
    day, day2, risk, both = (
        ratio(sums[name], sums["measured_m"])
        for name in ("w_day", "w_day2", "w_risk", "w_day_risk")
    )
    spread_days = np.sqrt(np.maximum(day2 - day**2, 0))
    enough = (trips >= TREND_TRIPS) & (spread_days > TREND_SPREAD_DAYS)
    change = ratio(both - day * risk, np.where(enough, spread_days, 0))
    # The line explains some of the trips' scatter, but a few trips leave some doubt in any case.
    error = np.sqrt(np.maximum(error**2 - change**2 / trips, error**2 / 4))
    if against_each_other and enough.sum() >= TREND_FLEET:
        change -= np.nanmedian(change / np.where(enough, spread_days, np.nan)) * spread_days
    # Evenly spread trips span the square root of 12 standard deviations.
    points = np.clip(-STEEPNESS * score * np.sqrt(12) * change, -100, 100)
    clear = np.where(abs(points) >= TREND_POINTS, TREND_SIGMAS * error, np.inf)
    cases = {"worsening": change > clear, "improving": change < -clear, "steady": ~np.isnan(points)}
    return {"trend_points": points, "trend": _first_that_holds(cases)}


def _first_that_holds(cases: Mapping[str, Array]) -> Array:
    """For each row, the name of the first case that is true, or None."""
    first = np.select(list(cases.values()), list(range(len(cases))), len(cases))
    return np.array([*cases, None], object)[first]
