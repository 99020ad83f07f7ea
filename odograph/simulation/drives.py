"""Simulated drives: noisy fixes, with the truth behind them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from odograph.arguments import strict
from odograph.arrays import Array, Floats, Ints
from odograph.errors import InputError, require
from odograph.geo import METRES_PER_DEGREE, wrapped_deg
from odograph.ragged import Ragged
from odograph.roads.graph import Roads
from odograph.roads.ways import ROAD_CLASSES, WayFlag, Ways
from odograph.simulation.motion import STYLES, Style, drift, move
from odograph.simulation.streets import Router, Streets
from odograph.trajectories import Trajectories

MONDAY_NOON_S = 1_715_601_600.0  # 2024-05-13 12:00 UTC
_LANE_OFFSET_M = 1.6
_CORNER_SPAN_M = np.linspace(-5, 5, 5)  # a corner is rounded over this stretch
_TURNING_LENGTH_M = 14.0
# Waiting at junctions.
_TURN_RAD = 0.8
_STOP_CHANCE_TURNING, _STOP_CHANCE_STRAIGHT = 0.3, 0.06
_LEAST_WAIT_S, _MEAN_FURTHER_WAIT_S = 2.0, 14.0


@strict
@dataclass(frozen=True)
class Noise:
    """A receiver's errors. `Noise(0, speed_mps=0, heading_deg=0, outlier_share=0)` has none."""

    position_m: float = 4.0  # SD on each axis
    memory_s: float = 20.0  # of most of that error; a tenth of its variance is new at each fix
    outlier_share: float = 0.003
    outlier_m: float = 40.0  # SD on each axis
    speed_mps: float = 0.2
    heading_deg: float = 3.0

    def __post_init__(self) -> None:
        rules = {f"{name} is from 0 to 100,000": 0 <= n <= 1e5 for name, n in vars(self).items()}
        require("Noise", rules | {"outlier_share is at most 1": self.outlier_share <= 1})


class Drives(NamedTuple):
    """Each table has a group per trip."""

    trajectories: Trajectories  # noisy, with `speed_mps` and `heading_deg`
    truth: Ragged  # row for row with the fixes: lat, lon, speed_mps, distance_m, way_id
    routes: Ragged  # the centre line driven: lat, lon, and the way_id and node_id at each point


class Drive(NamedTuple):
    fixes: dict[str, Array]
    truth: dict[str, Array]
    route: dict[str, Array]


def streets_of(roads: Ways | Roads, interval_s: float, distance_m: float) -> Streets:
    """The streets of `Roads` or `Ways`, once the other two are known to be usable."""
    if not interval_s >= 0.01:
        raise InputError("bad_interval", "Set interval_s to 0.01 or more.")
    require("Simulation", {"distance_m is from 1 to 10,000,000": 1 <= distance_m <= 1e7})
    return Streets(roads if isinstance(roads, Ways) else roads.ways)


@strict
def simulate_drives(
    roads: Ways | Roads,
    trips: int,
    *,
    interval_s: float = 1.0,
    distance_m: float = 3000.0,
    noise: Noise | None = None,
    style: Style | None = None,
    seed: int = 0,
) -> Drives:
    """Legal drives between random addresses about `distance_m` apart, on `Roads` or `Ways`.

    Each has a vehicle of its own, and takes turns with the `STYLES` unless `style` is given.
    """
    streets, rng = streets_of(roads, interval_s, distance_m), np.random.default_rng(seed)
    styles, drives = [style] if style else list(STYLES.values()), []
    for trip in range(trips):
        origin = int(rng.choice(streets.addresses))
        destination = streets.pick_near(origin, distance_m * rng.lognormal(0, 0.3), rng)
        arcs = Router(streets, rng, taste=0.4).route(origin, destination)
        own_style = styles[trip % len(styles)]
        drives.append(drive(streets, arcs, own_style, MONDAY_NOON_S, interval_s, noise, rng))
    fixes = stack([own.fixes for own in drives], ("time_s", "lat", "lon"))
    vehicles = {"vehicle_id": [f"vehicle-{trip}" for trip in range(trips)]}
    return Drives(
        Trajectories.from_arrays(lengths=fixes.lengths, trips=vehicles, **fixes.columns),
        stack([own.truth for own in drives]),
        stack([own.route for own in drives]),
    )


def stack(trips: Sequence[dict[str, Array]], if_empty: Sequence[str] = ()) -> Ragged:
    """A group for each trip's columns. With no trips, the columns are `if_empty`."""
    if not trips:
        return Ragged([0], {name: np.zeros(0) for name in if_empty})
    return Ragged.concat([Ragged([0, len(columns["lat"])], columns) for columns in trips])


def drive(
    streets: Streets,
    arcs: Ints,
    style: Style,
    start_s: float,
    interval_s: float,
    noise: Noise | None,
    rng: np.random.Generator,
) -> Drive:
    """One trip from the middle of the first arc to the middle of the last."""
    ways = streets.ways
    rows = np.append(streets.tail[arcs], streets.head[arcs[-1]])
    lat, lon = ways.nodes["lat"][rows], np.unwrap(ways.nodes["lon"][rows], period=360)
    along_m = np.append(0, np.cumsum(streets.length_m[arcs]))
    for values in (lat, lon, along_m):
        values[[0, -1]] = values[:2].mean(), values[-2:].mean()
    along_m -= along_m[0]
    plan = _plan(streets, arcs, along_m, style, rng)
    moved = move(along_m, *plan, Style(*map(float, style)), float(interval_s), rng)
    distance_m, speed_mps = map(np.array, moved)

    arc = arcs[np.minimum(along_m.searchsorted(distance_m, "right") - 1, len(arcs) - 1)]
    around_m = distance_m[:, None] + _CORNER_SPAN_M
    lats, lons = np.interp(around_m, along_m, lat), np.interp(around_m, along_m, lon)
    shrink = np.cos(np.radians(lats[:, 0]))
    heading = np.arctan2((lons[:, -1] - lons[:, 0]) * shrink, lats[:, -1] - lats[:, 0])
    two_way = np.append(streets.opposite[arcs] != arcs, streets.opposite[arcs[-1]] != arcs[-1])
    right_deg = np.interp(distance_m, along_m, two_way) * _LANE_OFFSET_M / METRES_PER_DEGREE
    truth = {
        "lat": lats.mean(axis=1) - right_deg * np.sin(heading),
        "lon": wrapped_deg(lons.mean(axis=1) + right_deg * np.cos(heading) / shrink),
        "speed_mps": speed_mps,
        "distance_m": distance_m,
        "way_id": ways.way_id[streets.entry[arc]],
    }
    fixes = _observe(truth, heading, interval_s, noise or Noise(), rng)
    fixes["time_s"] = np.round(start_s + interval_s * np.arange(len(arc)), 6)
    route = {"lat": lat, "lon": wrapped_deg(lon), "way_id": ways.way_id[ways.nodes.group[rows]]}
    return Drive(fixes, truth, route | {"node_id": ways.nodes["node_id"][rows]})


def _plan(
    streets: Streets, arcs: Ints, along_m: Floats, style: Style, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """The wished speed, the highest passing speed and the wait at each point of a route."""
    wish_mps = streets.speed_mps[np.append(arcs, arcs[-1])] * style.speed_factor
    turn_rad = np.pad(streets.turn_rad(arcs[:-1], arcs[1:]), 1)
    # A bend is often drawn as several small turns, so those close together count as one.
    turned_rad = np.append(0, np.cumsum(turn_rad))
    first, end = (along_m.searchsorted(along_m + side * _TURNING_LENGTH_M / 2) for side in (-1, 1))
    bend_rad = turned_rad[end] - turned_rad[first]
    # A gentle bend is spread over the segments beside it, and a sharp one is not.
    length_m = np.minimum(np.gradient(along_m), _TURNING_LENGTH_M / (bend_rad + 1e-3) + 1)
    radius_m = np.maximum(length_m, _TURNING_LENGTH_M) / (bend_rad + 1e-6)
    cap_mps = np.minimum(np.sqrt(style.cornering_mps2 * radius_m), 1.15 * wish_mps)

    entry = streets.entry[arcs[:-1]]
    may_stop = (streets.exits[arcs[:-1]] > 1) & (
        streets.ways.flags[entry] & WayFlag.ROUNDABOUT == 0
    )
    may_stop &= streets.ways.road_class[entry] > ROAD_CLASSES.index("trunk")
    stop_chance = np.where(turn_rad > _TURN_RAD, _STOP_CHANCE_TURNING, _STOP_CHANCE_STRAIGHT)
    chance = np.pad(may_stop, 1) * stop_chance
    wait_s = (rng.random(len(chance)) < chance) * (
        _LEAST_WAIT_S + rng.exponential(_MEAN_FURTHER_WAIT_S, len(chance))
    )
    wait_s[0] = rng.uniform(1, 5)
    return wish_mps, cap_mps, wait_s


def _observe(
    truth: dict[str, Array],
    heading_rad: Floats,
    interval_s: float,
    noise: Noise,
    rng: np.random.Generator,
) -> dict[str, Array]:
    """What a receiver with this noise reports of the true motion."""
    count = len(heading_rad)
    kept = float(np.exp(-interval_s / max(noise.memory_s, 1e-9)))
    slow = np.array([drift(rng.standard_normal(count), kept) for _ in "ne"])
    error_m = noise.position_m * (0.9**0.5 * slow + 0.1**0.5 * rng.standard_normal((2, count)))
    error_m += (rng.random(count) < noise.outlier_share) * rng.normal(
        0, noise.outlier_m, (2, count)
    )
    north, east = error_m / METRES_PER_DEGREE
    moving = truth["speed_mps"] > 0
    heading_deg = np.degrees(heading_rad) + rng.normal(0, noise.heading_deg, count)
    return {
        "lat": truth["lat"] + north,
        "lon": wrapped_deg(truth["lon"] + east / np.cos(np.radians(truth["lat"]))),
        "speed_mps": np.abs(truth["speed_mps"] + moving * rng.normal(0, noise.speed_mps, count)),
        "heading_deg": np.where(moving, heading_deg % 360, np.nan),
    }
