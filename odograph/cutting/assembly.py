"""Turn any set of batches into trajectories. The result depends on the set of fixes alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odograph.arrays import Array, Bools, Floats, Ints, offsets_of, ranges
from odograph.cleaning.jumps import without_coarse
from odograph.cleaning.merge import merge
from odograph.cleaning.placeholder_speeds import without_placeholder_speeds
from odograph.cutting.batches import Batches
from odograph.cutting.breaks import split_at_long_silences
from odograph.cutting.given import given_trips
from odograph.cutting.params import CutParams
from odograph.cutting.stream import Cut, cut
from odograph.localtime import timestamps
from odograph.ragged import Ragged
from odograph.trajectories import Trajectories


@dataclass(frozen=True)
class Assembly:
    """Trajectories, by vehicle and start, and the distinct fixes that they were made from.

    Their `trips` also say whether the trip id was `given`, whether the fixes `named` the driver
    (else the vehicle's id stands in), and how many fixes were `set_aside` as wild. A stream is a
    vehicle's fixes with one `trip_id`, or those with none.
    """

    trajectories: Trajectories
    streams: pd.DataFrame  # vehicle_id, trip_id
    distinct: Ragged  # a group per stream, with `origin` and `disputed` as `merge` leaves them


class _Streams(NamedTuple):
    """A row for each stream, by vehicle and then trip id."""

    vehicle: Ints  # numbered in the order of their ids
    vehicle_id: Array
    trip_id: Array  # None where not `given`
    given: Bools


def assemble(batches: Batches, params: CutParams, origin: ArrayLike = 0) -> Assembly:
    """Honour trip ids, and cut the fixes that have none. `origin` numbers each batch's sender."""
    labels, fixes = batches.labels, batches.fixes
    streams, stream = _streams_of(labels)
    driver, driver_ids = pd.factorize(labels["driver_id"], sort=True)
    columns = {
        **fixes.columns,
        "origin": np.broadcast_to(origin, len(fixes)).astype(np.int64)[fixes.group],
        "disputed": np.full(fixes.rows, -1),
        "driver": np.where(driver < 0, np.nan, driver).astype(np.float32)[fixes.group],
    }
    distinct = merge(stream[fixes.group], len(streams.given), columns)
    distinct, resumes = _join_given_trips(distinct, streams.vehicle, streams.given, params)

    usable = distinct.select([*fixes.columns, "driver"])
    found = Cut.concat(
        [
            _given_trips(usable, streams.given, params),
            _cut_trips(usable, streams.given, resumes, params),
        ]
    )
    trips = _describe(found, streams, driver_ids, labels)
    order = np.lexsort((found.stream, found.fixes.first("time_s"), streams.vehicle[found.stream]))
    trajectories = Trajectories(
        pd.DataFrame({name: values[order] for name, values in trips.items()}),
        without_placeholder_speeds(found.fixes.select(fixes.columns).take(order)),
    )
    ids = pd.DataFrame({"vehicle_id": streams.vehicle_id, "trip_id": streams.trip_id})
    return Assembly(trajectories, ids, distinct)


def _streams_of(labels: pd.DataFrame) -> tuple[_Streams, Ints]:
    """The streams, and the one that each batch belongs to."""
    vehicle, vehicle_ids = pd.factorize(labels["vehicle_id"], sort=True)
    trip, given_ids = pd.factorize(labels["trip_id"], sort=True)
    trip_ids = np.append([None], given_ids.to_numpy(object))
    keys, stream = np.unique(vehicle * len(trip_ids) + trip + 1, return_inverse=True)
    vehicle, trip = np.divmod(keys, len(trip_ids))
    return _Streams(
        vehicle, vehicle_ids.to_numpy(object)[vehicle], trip_ids[trip], trip > 0
    ), stream


def _describe(
    found: Cut, streams: _Streams, driver_ids: pd.Index, labels: pd.DataFrame
) -> dict[str, Array]:
    """The columns of `Trajectories.trips`."""
    given, vehicle_id = streams.given[found.stream], streams.vehicle_id[found.stream]
    trip_id = streams.trip_id[found.stream]
    trip_id[~given] = made_up_ids(vehicle_id[~given], found.fixes.first("time_s")[~given])
    driver_id = np.append(driver_ids.to_numpy(object), [None])[_first_known(found.fixes, "driver")]
    typed = labels["vehicle_type"].notna().to_numpy()
    pairs = zip(
        *(labels[name].array[typed] for name in ("vehicle_id", "vehicle_type")), strict=True
    )
    type_of = dict(sorted(set(pairs)))  # of two types the same one wins, in any order of batches
    return {
        "trip_id": trip_id,
        "vehicle_id": vehicle_id,
        "driver_id": np.where(pd.isna(driver_id), vehicle_id, driver_id),
        "vehicle_type": np.array([type_of.get(name) for name in vehicle_id], object),
        "arrived": found.arrived,
        "given": given,
        "named": pd.notna(driver_id),
        "set_aside": found.set_aside,
    }


def _join_given_trips(
    streams: Ragged, vehicle: Ints, given: Bools, params: CutParams
) -> tuple[Ragged, Bools]:
    """Move fixes with no trip id into the given trips that they fall within.

    Also marks the fixes left over that come first after a given trip.
    """
    time_s, offsets = streams["time_s"], streams.offsets
    loose = np.full(len(streams), -1)  # each vehicle's stream without a trip id
    loose[vehicle[~given]] = np.flatnonzero(~given)
    trips = np.flatnonzero(given & (loose[vehicle] >= 0))
    resumes = np.zeros(streams.rows + 1, bool)
    if not trips.size:
        return streams, resumes[:-1]
    spans = streams.select(["time_s", "lat", "lon"]).take(trips)
    if params.split_trip_ids:
        spans, source = split_at_long_silences(spans)
        trips = trips[source]
    first_s, last_s = spans.first("time_s"), spans.last("time_s")
    low, high = np.empty((2, trips.size), np.int64)
    for k, trip in enumerate(trips):
        start, end = offsets[loose[vehicle[trip]] :][:2]
        low[k] = start + np.searchsorted(time_s[start:end], first_s[k], "left")
        high[k] = start + np.searchsorted(time_s[start:end], last_s[k], "right")
    moved = ranges(low, high - low)
    resumes[high] = True
    rest = np.delete(np.arange(streams.rows), moved)
    rows = np.concatenate([rest, moved])
    columns = {name: column[rows] for name, column in streams.columns.items()}
    columns["resumes"] = resumes[rows].astype(np.float32)
    stream = np.concatenate([streams.group[rest], np.repeat(trips, high - low)])
    joined = merge(stream, len(streams), columns)
    return joined.select(streams.columns), joined["resumes"] > 0


def _given_trips(streams: Ragged, given: Bools, params: CutParams) -> Cut:
    """The trips in the streams that have a trip id."""
    trips = given_trips(streams if given.all() else streams.take(given), params)
    return trips._replace(stream=np.flatnonzero(given)[trips.stream])


def _cut_trips(streams: Ragged, given: Bools, resumes: Bools, params: CutParams) -> Cut:
    """The trips in the other streams. None runs across a given trip."""
    loose = without_coarse(streams.assign(era=np.cumsum(resumes)).take(~given))
    forced = np.diff(loose["era"], prepend=0) > 0
    trips = cut(loose.select(streams.columns), forced, params)
    return trips._replace(stream=np.flatnonzero(~given)[trips.stream])


def _first_known(trips: Ragged, name: str) -> Ints:
    """Each trip's first value of a column of codes, or -1."""
    known = trips.select([name]).where(~np.isnan(trips[name]))
    codes = np.append(known[name], -1).astype(np.int64)
    return codes[np.where(known.lengths > 0, known.offsets[:-1], -1)]


def made_up_ids(vehicle_id: Array, start_s: Floats) -> list[str]:
    """Ids for trips that came without one, such as van-7-20240514T120237Z."""
    starts = timestamps(start_s).strftime("%Y%m%dT%H%M%SZ")
    return [f"{vehicle}-{start}" for vehicle, start in zip(vehicle_id, starts, strict=True)]


def warm_up() -> None:
    """Compile the kernels of cleaning and cutting."""
    labels = {"vehicle_id": "v", "trip_id": ["t", None], "driver_id": None, "vehicle_type": None}
    steps = np.arange(8.0)
    columns = {"time_s": 20 * steps, "lat": steps / 1e3, "lon": steps * 0}
    fixes = Ragged(offsets_of([4, 4]), {**columns, "speed_mps": steps.astype(np.float32)})
    assemble(Batches(pd.DataFrame(labels), fixes), CutParams())
