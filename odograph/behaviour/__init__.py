"""Behaviour labels for slices: clusters, words, and normal against abnormal.

`evidence` boils each slice down to a few features and `measures`. From those, `model` finds:
- its clusters, by the `cascade` of two-step `clustering`, which `profiles` names;
- its label, by the rules in `words`;
- whether it is abnormal, by `anomaly` against the fleet's `norms`, with `reasons` in words.

`report` sums a model up as `findings`, and `twostep` offers the clustering on its own.
"""

from typing import Any

from odograph.behaviour.evidence import OBSTACLES, observe, with_drivers
from odograph.behaviour.measures import MEASURES
from odograph.behaviour.model import BehaviourModel
from odograph.behaviour.params import BehaviourParams
from odograph.behaviour.reasons import readable
from odograph.behaviour.words import LABELS, transitions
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
    "with_drivers",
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
