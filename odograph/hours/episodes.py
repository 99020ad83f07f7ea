"""Episodes of each kind, and their totals."""

from collections.abc import Collection
from datetime import date, datetime, time, timedelta
from typing import Literal, get_args
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from odograph.arrays import Floats, ranges
from odograph.hours.params import WEEKDAYS, HoursParams
from odograph.localtime import zone_at
from odograph.units import DAY_S, HOUR_S

Kind = Literal["idling", "night", "long_stint", "out_of_hours"]
KINDS: tuple[Kind, ...] = get_args(Kind)
COLUMNS = ["kind", "driver_id", "vehicle_id", "start_s", "end_s", "duration_s", "lat", "lon"]
STUCK_S = 12 * HOUR_S  # an ignition that shows longer idling is taken to be wired on
NEAREST_TRIP_S = 12 * HOUR_S  # idling further than this from any trip is nobody's
REACH_S = DAY_S  # nothing further than this from an episode bears on it


def find_episodes(
    trips: pd.DataFrame, spells: pd.DataFrame, params: HoursParams, timezone: str | None = None
) -> pd.DataFrame:
    """The `COLUMNS` of each episode, in order of start.

    `spells` are as `idle_spells` gives them, whole or in pieces. `trips` has those columns too,
    with the position of each trip's start, and `driver_id`. Without a `timezone`, each trip goes by
    the clock of the place where it starts.
    """
    found = [_idling(spells, trips, params.idling_s), _long_stints(trips, params)]
    zones = [timezone or zone_at(*at) for at in zip(trips["lat"], trips["lon"], strict=True)]
    for name, own in trips.groupby(np.array(zones, object)):
        days, zone = _days_around(own), ZoneInfo(name)
        nights = _daily(days, zone, params.night_from, params.night_to, WEEKDAYS)
        work = _daily(days, zone, params.work_from, params.work_to, params.work_days)
        found.append(_during(own, nights).assign(kind="night"))
        found.append(_during(own, np.r_[-np.inf, work, np.inf]).assign(kind="out_of_hours"))
    episodes = pd.concat([part[COLUMNS] for part in found])
    return episodes.sort_values(["start_s", "kind", "vehicle_id", "driver_id"], ignore_index=True)


def totals(episodes: pd.DataFrame, trips: pd.DataFrame) -> pd.DataFrame:
    """By driver: `driving_s`, and for each kind its `_s` and its `_episodes`.

    Idling is NaN for a driver who has none, and no trip that `has_ignition`.
    """
    columns = {"driving_s": (trips["end_s"] - trips["start_s"]).groupby(trips["driver_id"]).sum()}
    for kind in KINDS:
        own = episodes[episodes["kind"] == kind].groupby("driver_id")["duration_s"]
        columns |= {f"{kind}_s": own.sum(), f"{kind}_episodes": own.size()}
    table = pd.DataFrame(columns, dtype=np.float64).fillna(0).sort_index()
    shown = table.index.isin(trips["driver_id"][trips["has_ignition"]]) | (table["idling_s"] > 0)
    table.loc[~shown, ["idling_s", "idling_episodes"]] = np.nan
    return table.rename_axis("driver_id")


def _runs(spans: pd.DataFrame, owner: str, apart_s: float) -> pd.DataFrame:
    """Each owner's spans, joined unless `apart_s` lies between. Overlaps last only once."""
    spans = spans.sort_values([owner, "start_s", "end_s", "vehicle_id"], ignore_index=True)
    reached_s = spans.groupby(owner)["end_s"].cummax().groupby(spans[owner]).shift()
    added_s = (spans["end_s"] - np.fmax(spans["start_s"], reached_s)).clip(lower=0)
    run = (~(spans["start_s"] - reached_s < apart_s)).cumsum()
    how = dict.fromkeys(spans, "first") | {"end_s": "max", "duration_s": "sum"}
    return spans.assign(duration_s=added_s).groupby(run).agg(how)


def _long_stints(trips: pd.DataFrame, params: HoursParams) -> pd.DataFrame:
    stints = _runs(trips, "driver_id", params.break_s)
    return stints[stints["duration_s"] > params.stint_s].assign(kind="long_stint")


def _idling(spells: pd.DataFrame, trips: pd.DataFrame, least_s: float) -> pd.DataFrame:
    """Each spell goes to the driver of its vehicle's nearest trip, or else of the earlier one."""
    whole = _runs(spells, "vehicle_id", 1e-3)
    whole = whole[whole["duration_s"].between(least_s, STUCK_S)].assign(kind="idling")
    trips = trips.sort_values(["start_s", "driver_id"])
    start_s, end_s, names = (trips[name].to_numpy() for name in ("start_s", "end_s", "driver_id"))
    began_s, ended_s = whole["start_s"].to_numpy(), whole["end_s"].to_numpy()
    drivers, trips_of = np.full(len(whole), None), trips.groupby("vehicle_id").indices
    for vehicle_id, own in whole.groupby("vehicle_id").indices.items():
        if (driven := trips_of.get(vehicle_id)) is not None:
            after = start_s[driven].searchsorted(began_s[own], "right")
            near = driven[np.clip([after - 1, after], 0, len(driven) - 1)]
            away_s = np.maximum(start_s[near] - ended_s[own], began_s[own] - end_s[near]).clip(0)
            nearest = names[np.choose(away_s.argmin(axis=0), near)]
            drivers[own] = np.where(away_s.min(axis=0) <= NEAREST_TRIP_S, nearest, None)
    return whole.assign(driver_id=pd.Series(drivers, whole.index, object))


def _days_around(trips: pd.DataFrame) -> list[date]:
    """All the local days whose hours may touch these trips."""
    first, last = ((trips[name].to_numpy() // DAY_S).astype(int) for name in ("start_s", "end_s"))
    return np.unique(ranges(first - 2, last - first + 4)).astype("datetime64[D]").tolist()


def _daily(
    days: list[date], zone: ZoneInfo, since: time, until: time, on: Collection[str]
) -> Floats:
    """The starts and ends, in turn, of a span of the clock on some days of the week."""
    overnight = timedelta(days=until <= since)
    edges = [
        at.timestamp()
        for day in days
        if WEEKDAYS[day.weekday()] in on
        for at in (
            datetime.combine(day, since, zone),
            datetime.combine(day + overnight, until, zone),
        )
    ]
    return np.maximum.accumulate(np.array(edges))  # a time that the clock skips may be out of turn


def _during(trips: pd.DataFrame, edges: Floats) -> pd.DataFrame:
    """The parts of trips within spans, whose starts and ends come in turn."""
    starts, ends = edges[::2], edges[1::2]
    first = ends.searchsorted(trips["start_s"], "right")
    count = (starts.searchsorted(trips["end_s"]) - first).clip(0)
    parts, span = trips.iloc[np.repeat(np.arange(len(trips)), count)], ranges(first, count)
    start_s = np.maximum(parts["start_s"].to_numpy(), starts[span])
    end_s = np.minimum(parts["end_s"].to_numpy(), ends[span])
    return parts.assign(start_s=start_s, end_s=end_s, duration_s=end_s - start_s)[end_s > start_s]
