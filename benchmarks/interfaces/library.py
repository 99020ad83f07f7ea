"""The library, stage by stage, in a process of its own with its kernels loaded."""

import ctypes
import gc
import warnings
from functools import partial
from resource import RUSAGE_SELF, getrusage

import numpy as np
import pandas as pd
import pyarrow as pa

import odograph
from benchmarks import harness
from benchmarks.fleets import COMMUTER_ROADS
from benchmarks.interfaces import Cost
from odograph.destinations import road_state_at
from odograph.destinations.hmm import by_driver
from odograph.topics import road_states

MOST_COLLECTED = 300  # MovingPandas builds a frame for each trip


def measure(sizes, warm_up_size):
    """The costs of each size. Memory is what a call added, at its peak, to what the process held.

    Less the size of its result, that is its working memory.
    """
    return harness.in_new_process(_after_warming, sizes, warm_up_size)


def _after_warming(sizes, warm_up_size):
    warnings.simplefilter("ignore")
    _stages(warm_up_size)
    gc.freeze()  # or each collection goes through every imported module
    return list(map(_stages, sizes))


def _stages(size):
    costs = {}

    def stage(name, function, *arguments, **keywords):
        _release_freed_memory()
        harness.reset_peak_memory()
        held_mb, began = harness.memory_mb(), getrusage(RUSAGE_SELF)
        result, seconds = harness.timed(partial(function, *arguments, **keywords))
        user_s = getrusage(RUSAGE_SELF).ru_utime - began.ru_utime
        peak_mb, given = harness.memory_mb() - held_mb, _sizes(arguments)
        new_bytes = sum(size for key, size in _sizes(result).items() if key not in given)
        costs[name] = Cost(seconds, peak_mb, result_mb=new_bytes / 2**20, user_s=user_s)
        return result

    trips = stage("read_trajectories", odograph.read_trajectories, size.file)
    roads = stage("read_roads", odograph.read_roads, COMMUTER_ROADS)
    matched = stage("match", odograph.match, roads, trips)
    stage("Matched.routes", matched.routes)
    stage("road_speeds", odograph.road_speeds, matched)
    events = stage("find_events", odograph.find_events, matched)
    stage("scorecards", odograph.scorecards, matched)

    slices = stage("slices", odograph.slices, matched)
    stage("features", odograph.features, slices)
    behaviour = stage("BehaviourModel.fit", odograph.BehaviourModel().fit, slices)
    stage("BehaviourModel.label", behaviour.label, slices)
    _destinations(stage, trips, roads)
    if size.days <= 1:
        _frames(stage, trips, roads, matched)
        stage("Events.geo_frame", events.geo_frame)
        stage("Slices.geo_frame", slices.geo_frame)
        stage("OnlineMatcher, a trip fix by fix", _match_online, roads, trips.take([0]))
        states = stage("road_states, every driver", road_states, trips)
        topics = stage("FleetTopics.fit", odograph.FleetTopics().fit, trips, states)
        stage("FleetTopics.profiles", topics.profiles, trips, states)
    if size.days == 1:
        stage("BehaviourModel.report", behaviour.report, slices)
        stage("select_features", odograph.select_features, slices)
    return costs


def _frames(stage, trips, roads, matched):
    for call in ("frame", "trip_frame", "geo_frame", "geo_trips", "geo_stops"):
        stage(f"Trajectories.{call}", getattr(trips, call))
    for call in ("frame", "edge_frame", "trip_frame", "geo_frame", "geo_routes", "geo_edges"):
        stage(f"Matched.{call}", getattr(matched, call))
    stage("Roads.frame", roads.frame)
    stage("road_speeds, per edge", odograph.road_speeds, matched, ["weekday", "hour"], per="edge")
    some, of = slice(MOST_COLLECTED), f"up to {MOST_COLLECTED} trips"
    collection = stage(f"Trajectories.to_movingpandas, {of}", trips.take(some).to_movingpandas)
    stage(f"Matched.to_movingpandas, {of}", matched.take(some).to_movingpandas)
    stage(f"From MovingPandas, {of}", odograph.read_trajectories, collection, timezone="UTC")


def _destinations(stage, trips, roads):
    stage("DriverModel.fit, every driver", _fit_every_driver, trips)
    own = next(by_driver(trips))
    trip = own.take([0])
    driver = stage("DriverModel.fit, one driver", odograph.DriverModel().fit, own)
    stage("DriverModel.predict", driver.predict, trip)
    stage("DriverModel.absorption_along", driver.absorption_along, trip)
    stage("DriverModel.states, with roads", driver.states, roads)
    stage("road_state_at", road_state_at, driver, *driver.road_states().loc[0, ["lat", "lon"]])
    stage("TopicModel.fit, one driver", odograph.TopicModel().fit, own, driver)
    shared = stage("FleetModel.fit", odograph.FleetModel().fit, trips)
    stage("FleetModel.predict", shared.predict, trip)
    stage(
        "DriverModel.predict, with fleet and roads", driver.predict, trip, fleet=shared, roads=roads
    )


def _match_online(roads, trip):
    matcher, rows = odograph.OnlineMatcher(roads), np.arange(trip.fixes.rows)
    for row in rows:
        matcher.push(odograph.Trajectories(trip.trips, trip.fixes.where(rows == row)))
    return matcher.finish()


def _release_freed_memory():
    """Otherwise a stage reuses what earlier ones freed, and seems to need none."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)


def _sizes(value):
    """The bytes of each array and frame that a value holds, by its identity."""
    if isinstance(value, np.ndarray):
        return {id(value): value.nbytes}
    if isinstance(value, pd.DataFrame):
        return {id(value): value.memory_usage().sum()}
    if not isinstance(value, list | tuple):
        value = (value if isinstance(value, dict) else getattr(value, "__dict__", {})).values()
    return {key: size for part in value for key, size in _sizes(part).items()}


def _fit_every_driver(trips):
    for own in by_driver(trips):
        odograph.DriverModel().fit(own)
