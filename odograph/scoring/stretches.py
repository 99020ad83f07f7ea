"""Trips as a slow tracker would see them, so that every tracker shows the same thing.

A stretch's speed is the straight line between its ends over its duration. That cuts corners, but
alike for everyone at that place, with roads or without, and no false detour can raise it.
"""

import math
from typing import NamedTuple

import numpy as np

from odograph.arrays import Bools, Floats, Ints, offsets_of, readonly
from odograph.events.motion import MANOEUVRE_STEP_S, WORST_ERROR_M, Motion
from odograph.geo import bearing_deg, distance_m, wrap_deg
from odograph.jit import kernel
from odograph.roads.ways import ROAD_CLASSES
from odograph.scoring.baselines import Cases
from odograph.scoring.centres import hours_and_weeks
from odograph.scoring.params import LEAST_S
from odograph.slicing.noise import POSITION_NOISE_M
from odograph.squares import square_code

BAND_EDGES_S = (22.0, 44.0)  # between the bands of `LEAST_S`
SPEED, CHANGE, EFFORT = range(3)  # the measures of a stretch
SCATTERS = (0.07, 0.35, 0.3)
CRAWL_MPS = 3.0
TOWN_MPS = 14.0  # a stretch at this speed weighs 1
STEADY_MPS = 1.5  # smaller changes of speed are mostly noise
STEADY_MPS2 = 0.25
_HOP_S = (2.5, 4.5)  # long enough to quiet a device's noise, and the same for most devices
_HOPPED_SHARE = 0.7  # of a stretch's time, for its effort to be known
# A chord is believed up to this factor of the device's highest speed, and this much more.
_DEVICE_SLACK, _DEVICE_SLACK_MPS = 1.1, 1.0
# The middle of a stretch is looked up on the map this often.
_PROBED_SHARE, _PROBE_M, _MOST_PROBES = 0.6, 60.0, 12
_MOTORWAY = ROAD_CLASSES.index("motorway")


class Stretches(NamedTuple):
    first: Ints  # rows of the motion
    last: Ints
    trip: Ints
    span_s: Floats
    band: Ints
    hour: Ints  # these two: see `hours_and_weeks`
    week: Ints
    speed_mps: Floats
    change_mps: Floats  # from the stretch before and to the next: their root mean square
    jitter_mps: Floats  # what a poor receiver adds to that, in quadrature; NaN if it is unknown
    effort_mps2: Floats  # the mean size of its accelerations, if the device's speeds show them
    follows: Bools  # whether it starts where the one before ends
    cases: Cases


def stretches(m: Motion, heavy: Bools, band: int | None = None) -> Stretches:
    """At the finest band that the fixes allow, or thinned to a given band. `heavy` is by trip."""
    first, last, length_m = _cut(m, LEAST_S[band or 0], (LEAST_S[0], *BAND_EDGES_S)[band or 0])
    span_s = m.time_s[last] - m.time_s[first]
    bands = np.searchsorted(BAND_EDGES_S, span_s)
    if band is not None:
        first, last, length_m, span_s, bands = (
            column[bands == band] for column in (first, last, length_m, span_s, bands)
        )
    speed_mps, follows = length_m / span_s, first == np.append(-1, last)[:-1]
    follows &= bands == np.roll(bands, 1)
    before_mps = np.where(follows, np.diff(speed_mps, prepend=0.0), np.nan)
    change_mps = np.sqrt(0.5 * (before_mps**2 + np.append(before_mps, np.nan)[1:] ** 2))
    moving = speed_mps > CRAWL_MPS
    effort_mps2 = np.full(len(first), np.nan)
    if not band:
        _efforts(m, readonly(first), readonly(last), effort_mps2)
    floored = np.sqrt(change_mps**2 + STEADY_MPS**2), np.sqrt(effort_mps2**2 + STEADY_MPS2**2)
    values = np.log(np.where(moving, [speed_mps, *floored], np.nan))

    probes = np.clip(np.ceil(_PROBED_SHARE * length_m / _PROBE_M), 1, _MOST_PROBES).astype(np.int64)
    # The class parts a motorway from the street beside it.
    motorway = (m.road_class[first] == _MOTORWAY) | (m.road_class[last] == _MOTORWAY)
    peers = bands << 2 | motorway << 1 | heavy[m.trip[first]]  # four bits
    offsets = offsets_of(probes)
    contexts = places(m, first, last, offsets) << 4 | np.repeat(peers, probes)
    hour, week = hours_and_weeks(m.time_s[first], m.lon[first])
    return Stretches(
        first=first,
        last=last,
        trip=m.trip[first],
        span_s=span_s,
        band=bands,
        hour=hour,
        week=week,
        speed_mps=speed_mps,
        change_mps=change_mps,
        jitter_mps=_jitter_m(m)[m.trip[first]] / span_s,
        effort_mps2=effort_mps2,
        follows=follows,
        cases=Cases(offsets, contexts, values, speed_mps / TOWN_MPS),
    )


def _jitter_m(m: Motion) -> Floats:
    """By trip: what its receiver adds to a second difference of positions, beyond a good one.

    NaN if nothing shows that: neither roads, nor the receiver's own account, nor dense fixes.
    """
    known = ~np.isnan(m.error_m)
    squares_m2 = np.bincount(m.trip, np.where(known, np.minimum(m.error_m, WORST_ERROR_M) ** 2, 0))
    variance_m2 = squares_m2 / np.maximum(np.bincount(m.trip, known), 1)
    known |= m.joined & (np.diff(m.time_s, prepend=0.0) <= MANOEUVRE_STEP_S)
    shown = 2 * np.bincount(m.trip, known) >= np.bincount(m.trip)
    # A second difference has six times the variance of its terms.
    return np.where(shown, np.sqrt(6 * np.maximum(variance_m2 - POSITION_NOISE_M**2, 0)), np.nan)


def places(m: Motion, first: Ints, last: Ints, offsets: Ints) -> Ints:
    """Squares of the map, with a heading, at even steps along the middle of each chord."""
    out = np.empty(offsets[-1], np.int64)
    _probe(m, readonly(first), readonly(last), readonly(offsets), out)
    return out


@kernel
def _cut(m: Motion, least_s: float, one_step_s: float) -> tuple[Ints, Ints, Floats]:
    """The first and last knots of consecutive stretches of at least `least_s`, and their chords.

    A single step needs only `one_step_s`, so that a slow tracker's own steps are left as they are.
    """
    size, count, first, device_mps = m.trip.size, 0, 0, 0.0
    firsts, lasts, lengths_m = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size)
    for k in range(size):
        if m.joined[k] and m.precise[first]:
            dense = m.device[k] and m.time_s[k] - m.time_s[k - 1] <= MANOEUVRE_STEP_S
            device_mps = max(device_mps, m.speed_mps[k], m.speed_mps[k - 1]) if dense else math.inf
            span_s = m.time_s[k] - m.time_s[first]
            if span_s < (one_step_s if k == first + 1 else least_s):
                continue
            length_m = distance_m(
                m.road_lat[first], m.road_lon[first], m.road_lat[k], m.road_lon[k]
            )
            if m.precise[k] and length_m <= span_s * (
                _DEVICE_SLACK * device_mps + _DEVICE_SLACK_MPS
            ):
                firsts[count], lasts[count], lengths_m[count] = first, k, length_m
                count += 1
        first, device_mps = k, 0.0
    return firsts[:count], lasts[:count], lengths_m[:count]


@kernel
def _efforts(m: Motion, first: Ints, last: Ints, out: Floats) -> None:
    """Fill in `effort_mps2`, from the device's changes of speed over hops of a few seconds."""
    for row in range(first.size):
        since, change_mps, seen_s = first[row], 0.0, 0.0
        for k in range(first[row] + 1, last[row] + 1):
            hop_s = m.time_s[k] - m.time_s[since]
            if hop_s >= _HOP_S[0]:
                if hop_s <= _HOP_S[1] and m.device[since] and m.device[k]:
                    change_mps += abs(m.speed_mps[k] - m.speed_mps[since])
                    seen_s += hop_s
                since = k
        if seen_s >= _HOPPED_SHARE * (m.time_s[last[row]] - m.time_s[first[row]]):
            out[row] = change_mps / seen_s


@kernel
def _probe(m: Motion, first: Ints, last: Ints, offsets: Ints, out: Ints) -> None:
    lat, lon = m.road_lat, m.road_lon
    for row in range(first.size):
        a, b, count = first[row], last[row], offsets[row + 1] - offsets[row]
        heading_deg = bearing_deg(lat[a], lon[a], lat[b], lon[b])
        east_deg = wrap_deg(lon[b] - lon[a])
        for j in range(count):
            share = 0.5 + _PROBED_SHARE * ((j + 0.5) / count - 0.5)
            out[offsets[row] + j] = square_code(
                lat[a] + share * (lat[b] - lat[a]), lon[a] + share * east_deg, heading_deg
            )
