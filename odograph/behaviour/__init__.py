"""Behaviour labels for slices: how the vehicle moved, in words and in clusters.

`observations` boils each slice down to a few features. From those, `model` finds its `labels`:
- its clusters, by the `cascade` of two-step `clustering`, which `profiles` names;
- its word, by the rules in `words`.

Whether a slice is abnormal is the verdict of `odograph.scoring`. `report` sums a model up as
`findings`, and `twostep` offers the clustering on its own.
"""

from typing import Any

from odograph.behaviour.labels import readable
from odograph.behaviour.model import BehaviourModel
from odograph.behaviour.observations import observe
from odograph.behaviour.params import BehaviourParams
from odograph.behaviour.words import LABELS, transitions
from odograph.scoring.verdicts import MEASURES, OBSTACLES
from odograph.slicing import warm_up as tiny_slices

__all__ = [
    "LABELS",
    "MEASURES",
    "OBSTACLES",
    "BehaviourModel",
    "BehaviourParams",
    "TwoStep",
    "observe",
    "readable",
    "transitions",
    "warm_up",
]


def warm_up() -> None:
    """Compile or load this package's kernels."""
    slices = tiny_slices()
    model = BehaviourModel().fit(slices)
    model.assign(model.observe(slices))


def __getattr__(name: str) -> Any:
    if name != "TwoStep":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from odograph.behaviour.twostep import TwoStep  # only it needs scikit-learn

    return TwoStep
