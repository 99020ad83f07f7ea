"""From summed evidence to each part's penalty. The scales are fixed, not the fleet's own spread,
so small differences among good drivers stay small.
"""

from collections.abc import Mapping
from dataclasses import astuple
from typing import NamedTuple

import numpy as np

from odograph.arrays import Floats
from odograph.events.detection import SEVERITY_M
from odograph.scoring.params import (
    ACCELERATION,
    BRAKING,
    CORNERING,
    PACE,
    PARTS,
    SLOW_ZONES,
    SPEEDING,
    STEADINESS,
    Weights,
)


class Scale(NamedTuple):
    unit: float  # the mean excess that makes a penalty of about 1
    prior: float  # the weight of evidence that is believed by half


SCALES = {
    PACE: Scale(0.07, 8.0),
    SLOW_ZONES: Scale(0.02, 12.0),
    STEADINESS: Scale(0.09, 25.0),
    ACCELERATION: Scale(0.21, 4.0),
    BRAKING: Scale(0.25, 4.0),
    CORNERING: Scale(0.15, 6.0),
}
COMPARED_PARTS = tuple(SCALES)
EVENT_PARTS = (SPEEDING, ACCELERATION, BRAKING, CORNERING)  # in the order of the events' kinds
SPEEDING_UNIT = 0.04  # 20 % over the limit for a fifth of the distance
# The share of manoeuvres. The road decides more of cornering, and fewer corners are counted.
HARSH_UNITS = {ACCELERATION: 0.33, BRAKING: 0.33, CORNERING: 0.8}
MANOEUVRE_M = 2000.0  # so far without one counts as a manoeuvre done well
PRIOR_M = 3000.0
CHANCE = 0.4  # in units: the doubt of a mean whose evidence has the weight `prior`
HARSH_GAIN = 1.5
BARELY_KNOWN = 0.01  # an event counts even where no distance could be measured
FACE_VALUE = 0.25  # of the usual shrinking: just enough to tame a few observations

SUMS = (
    "distance_m",
    "duration_s",
    "measured_m",  # by any part
    "judged_m",  # for speed, against a limit or against others
    *(f"{name}_m" for name in PARTS),
    *(f"{PARTS[p]}_{what}" for p in COMPARED_PARTS for what in ("weight", "total", "excess")),
    *(f"{PARTS[p]}_{what}" for p in EVENT_PARTS for what in ("events", "severity")),
)


class Risks(NamedTuple):
    """A row per part, and a column per set of trips."""

    penalty: Floats
    from_events: Floats  # the share of the penalty that is due to events
    weight: Floats  # its share of the score: its setting, times how well it was measured
    seen: Floats  # by column: how much of all the settings' weight was measured, from 0 to 1

    @property
    def risk(self) -> Floats:
        """NaN where nothing was measured."""
        return np.where(self.seen > 0, (self.weight * self.penalty).sum(axis=0), np.nan)


def risks(sums: Mapping[str, Floats], weights: Weights, shrink: float = 1.0) -> Risks:
    """From the `SUMS` of each set of trips. `shrink` scales the priors that damp thin evidence."""
    compared, known_by_comparison = _from_comparisons(sums, shrink)
    events, known_by_events = _from_events(sums, shrink)
    # A harsh manoeuvre is in both, so they are not simply added.
    penalty = np.hypot(compared, events)
    from_events = np.nan_to_num(ratio(events**2, penalty**2))
    weight, seen = _weigh(np.maximum(known_by_comparison, known_by_events), weights)
    return Risks(penalty, from_events, weight, seen)


def _from_comparisons(sums: Mapping[str, Floats], shrink: float) -> tuple[Floats, Floats]:
    """Each part's penalty, and how well it is known, from 0 to 1."""
    penalty, known = np.zeros((2, len(PARTS), len(sums["distance_m"])))
    for part, (unit, prior) in SCALES.items():
        weight, total = sums[f"{PARTS[part]}_weight"], sums[f"{PARTS[part]}_total"]
        believed = weight + shrink * prior
        # Only what is above the usual costs, and less the part that chance could explain.
        chance = shrink * CHANCE * unit * np.sqrt(prior * np.maximum(weight, 0))
        penalty[part] = np.maximum(total - chance, 0) / believed / unit
        known[part] = weight / believed
    return penalty, known


def _from_events(sums: Mapping[str, Floats], shrink: float) -> tuple[Floats, Floats]:
    """As `_from_comparisons`."""
    penalty, known = np.zeros((2, len(PARTS), len(sums["distance_m"])))
    for part in EVENT_PARTS:
        severity, measured_m = sums[f"{PARTS[part]}_severity"], sums[f"{PARTS[part]}_m"]
        believed_m = measured_m + shrink * PRIOR_M
        if part == SPEEDING:
            penalty[part] = severity * SEVERITY_M / believed_m / SPEEDING_UNIT
        else:  # by the manoeuvre, since town driving needs more of them
            chances = sums[f"{PARTS[part]}_weight"] + believed_m / MANOEUVRE_M
            penalty[part] = HARSH_GAIN * np.log1p(severity / chances / HARSH_UNITS[part])
        # What is seen on a small share of the roads may not hold on the rest.
        share = np.nan_to_num(ratio(measured_m, sums["distance_m"])).clip(0, 1)
        by_distance = measured_m / believed_m * np.sqrt(share)
        known[part] = np.maximum(by_distance, BARELY_KNOWN * (severity > 0))
    return penalty, known


def _weigh(known: Floats, weights: Weights) -> tuple[Floats, Floats]:
    """The `weight` and `seen` of `Risks`."""
    settings = astuple(weights)
    setting = np.array(settings)[:, None] / sum(settings)
    weight, compared = setting * known, list(COMPARED_PARTS)
    seen = weight.sum(axis=0)
    # Comparisons stand in for each other, so speeding weighs the same whatever the tracker.
    best = (known * (setting > 0))[compared].max(axis=0)
    standing_in = ratio(setting[compared].sum() * best, weight[compared].sum(axis=0))
    weight[compared] *= np.nan_to_num(standing_in)
    return np.nan_to_num(ratio(weight, weight.sum(axis=0))), seen


def ratio(top: Floats, bottom: Floats) -> Floats:
    """NaN where the bottom is 0."""
    return top / np.where(bottom > 0, bottom, np.nan)
