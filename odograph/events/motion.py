"""The fixes that can be believed, with all that events and scores need to know of each."""

from typing import NamedTuple

import numpy as np

from odograph.arrays import Array, Bools, Floats, Ints, readonly
from odograph.matching.matched import Matched
from odograph.slicing.params import SliceParams
from odograph.slicing.result import DEVICE
from odograph.slicing.screening import FERRY, MOVING_MPS, Track, screen
from odograph.slicing.speeds import fix_speeds

LONGEST_STEP_S = 130.0
MANOEUVRE_STEP_S = 5.5  # fixes this close show a manoeuvre
ROUNDING_S = 1e-3  # durations that differ by less are equal
WORST_ERROR_M = 25.0
LEAST_CONFIDENCE = 0.5
# A route this much longer than the straight line may be a false detour, so no more is believed.
MOST_WINDING = 1.15
_LOST_STEPS = 2.5  # a step this many times as long as the one before has lost fixes


class Motion(NamedTuple):
    """A row per knot (see `odograph.slicing.screening`). A step leads to it from the one before."""

    trip: Ints
    fix: Ints
    time_s: Floats
    lat: Floats  # as recorded
    lon: Floats
    road_lat: Floats  # snapped, where there is a road
    road_lon: Floats
    road_class: Array
    along_m: Floats
    joined: Bools  # whether the step can be believed
    after_jump: Bools  # a burst, or fixes that were lost or set aside, came just before
    step_mps: Floats  # along the route
    chord_mps: Floats  # in a straight line
    speed_mps: Floats  # these four: see `fix_speeds`
    straight_mps: Floats
    noise_mps: Floats
    span_s: Floats
    device: Bools  # whether the speed is the device's
    error_m: Floats  # by the receiver's own account, or off the road; NaN if neither is known
    precise: Bools  # whether the position is near enough to compare with others'
    on_this_road: Bools  # whether the road is sure enough to hold a driver to its limit

    @staticmethod
    def of(matched: Matched) -> "Motion":
        track, fixes, raw = Track.of(matched), matched.fixes, matched.trajectories.fixes
        unknown = readonly(np.full(len(matched), np.nan))
        knots = screen(fixes.offsets, track, unknown, LONGEST_STEP_S, SliceParams().rules)
        speeds, fix = fix_speeds(matched, max_gap_s=LONGEST_STEP_S), knots.fix
        device = speeds["speed_source"][fix] == DEVICE
        seen = ~np.isnan(speeds["speed_mps"][fix])
        ashore = track.flags[fix] & FERRY == 0
        error_m = np.fmax(raw.optional("accuracy_m")[fix], fixes["road_distance_m"][fix])
        precise = ~(error_m > WORST_ERROR_M)
        sound = ~knots.levelled | (device & np.roll(device, 1))
        step_s = np.diff(track.time_s[fix], prepend=0.0)
        lost = (step_s > _LOST_STEPS * np.roll(step_s, 1)) & (knots.step_mps > MOVING_MPS)
        lost &= ~np.isnan(np.roll(knots.step_mps, 1))
        columns = {
            "trip": fixes.group[fix],
            "fix": fix,
            "time_s": track.time_s[fix],
            "lat": track.lat[fix],
            "lon": track.lon[fix],
            "road_lat": fixes["lat"][fix].astype(np.float64),
            "road_lon": fixes["lon"][fix].astype(np.float64),
            "road_class": fixes["road_class"][fix].astype(np.int8),
            "along_m": track.along_m[fix],
            "joined": ~np.isnan(knots.step_mps) & seen & sound & np.roll(ashore, 1),
            "after_jump": lost | (knots.levelled & ~device),
            "step_mps": knots.step_mps,
            "chord_mps": knots.chord_mps,
            **{
                name: speeds[name][fix].astype(np.float64)
                for name in ("speed_mps", "straight_mps", "noise_mps", "span_s")
            },
            "device": device,
            "error_m": error_m.astype(np.float64),
            "precise": precise,
            "on_this_road": precise & ~(fixes["confidence"][fix] < LEAST_CONFIDENCE),
        }
        return Motion(**{name: readonly(column) for name, column in columns.items()})


class Runs(NamedTuple):
    """Unbroken stretches of rows."""

    first: Ints
    last: Ints
    peak: Ints

    @staticmethod
    def of(holds: Bools, strength: Floats) -> "Runs":
        """Where `holds` does, each with its first strongest row."""
        rows = np.flatnonzero(holds)
        if not rows.size:
            return Runs(rows, rows, rows)
        begins = np.diff(rows, prepend=-2) > 1
        starts, run, values = np.flatnonzero(begins), np.cumsum(begins) - 1, strength[rows]
        tops = np.flatnonzero(values == np.maximum.reduceat(values, starts)[run])
        peak = rows[tops[np.diff(run[tops], prepend=-1) > 0]]
        return Runs(rows[starts], rows[np.append(starts[1:], rows.size) - 1], peak)

    def reduce(self, operation: np.ufunc, values: Array) -> Array:
        """Such as the sum or the maximum of each run's values."""
        edges = np.stack([self.first, self.last + 1], axis=1).ravel()
        return operation.reduceat(np.append(values, values[:1]), edges)[::2]

    def where(self, keep: Bools) -> "Runs":
        return Runs(self.first[keep], self.last[keep], self.peak[keep])
