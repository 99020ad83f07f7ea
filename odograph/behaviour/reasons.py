"""Stored labels in words."""

from typing import Any

import numpy as np
import pandas as pd

from odograph.arrays import Array
from odograph.behaviour.anomaly import FIXED, FLEET, KIND, PLACE
from odograph.behaviour.cascade import LEVELS
from odograph.behaviour.evidence import OBSTACLES
from odograph.behaviour.measures import MEASURES, OVER_LIMIT, SPEED
from odograph.behaviour.words import LABELS, STANDING_MPS
from odograph.errors import require
from odograph.ragged import Ragged
from odograph.units import KMH_PER_MPS, MPS_PER_UNIT

SPEED_UNITS = {"km/h": KMH_PER_MPS, "mph": 1 / MPS_PER_UNIT["mph"]}
_HARSH = dict(enumerate(("accelerated", "braked", "cornered"), SPEED + 1))
_WHERE = {PLACE: "here", KIND: "on this kind of road", FLEET: "in this fleet"}


def reasons(labels: Ragged, speed_unit: str = "km/h") -> Array:
    """For each slice, a tuple of sentences that say why it is abnormal; empty if it is not."""
    require("Labels", {"speed_unit is 'km/h' or 'mph'": speed_unit in SPEED_UNITS})
    found = np.empty(labels.rows, object)
    found.fill(())
    rows, measures = np.nonzero(labels["exceeded"])
    facts = [labels[name][rows, measures].tolist() for name in ("figures", "usual", "basis")]
    facts += [measures.tolist(), labels["over_limit_s"][rows].tolist()]
    for row, *fact in zip(rows.tolist(), *facts, strict=True):
        found[row] += (_sentence(speed_unit, *fact),)
    return found


def not_measurable(labels: Ragged) -> Array:
    """For each slice, a dict from each of `MEASURES` that was not judged to one of `OBSTACLES`.

    Slices with the same obstacles share one dict.
    """
    shape = (len(OBSTACLES),) * len(MEASURES)
    which, cases = pd.factorize(np.ravel_multi_index(labels["obstacles"].T, shape))
    worded = [
        {name: OBSTACLES[code] for name, code in zip(MEASURES, codes, strict=True) if code}
        for codes in zip(*np.unravel_index(cases, shape), strict=True)
    ]
    return np.array(worded, object)[which]


def readable(labels: Ragged, speed_unit: str = "km/h") -> dict[str, Any]:
    """The columns that users see. `previous_label` is missing at the start of a trip."""
    previous = np.roll(labels["label"], 1)
    previous[labels.offsets[:-1][labels.lengths > 0]] = -1
    return {
        "label": pd.Categorical.from_codes(labels["label"], LABELS),
        "previous_label": pd.Categorical.from_codes(previous, LABELS),
        **{name: labels[name] for name in (*LEVELS, "abnormal", "anomaly_score")},
        "reasons": reasons(labels, speed_unit),
        "not_measurable": not_measurable(labels),
    }


def _sentence(
    unit: str, figure: float, usual: float, basis: int, measure: int, over_limit_s: float
) -> str:
    scale = SPEED_UNITS[unit]
    if measure == OVER_LIMIT:
        return f"{figure * scale:.0f} {unit} over the limit for {over_limit_s:.0f} s"
    if measure == SPEED:
        fact, norm = f"held {figure * scale:.0f} {unit}", f"{usual * scale:.0f} {unit} is usual"
        norm = "traffic usually stands" if usual < STANDING_MPS else norm
    else:
        fact = f"{_HARSH[measure]} at {figure:.1f} m/s²"
        norm = f"{usual:.1f} m/s² or more counts as harsh"
    return fact if basis == FIXED else f"{fact}; {norm} {_WHERE[basis]}"
