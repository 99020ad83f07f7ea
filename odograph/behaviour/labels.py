"""Each slice's label and clusters: as compact numbers, and as users see them."""

from typing import Any

import numpy as np
import pandas as pd

from odograph.behaviour.cascade import LEVELS, Cascade
from odograph.behaviour.words import LABELS, sequence
from odograph.ragged import Ragged


def assign(cascade: Cascade, observed: Ragged, after: Ragged | None = None) -> Ragged:
    """See `BehaviourModel.assign`."""
    clusters = cascade.assign(observed)
    words = sequence(observed, cascade.params.persistence_mps, after)
    if cascade.params.words_from == "cluster" and cascade.levels:
        words["label"] = cascade.words(1)[clusters["tsl2"]].astype(np.int8)
    return Ragged(observed.offsets, words | clusters)


def readable(labels: Ragged) -> dict[str, Any]:
    """The columns that users see. `previous_label` is missing at the start of a trip."""
    previous = np.roll(labels["label"], 1)
    previous[labels.offsets[:-1][labels.lengths > 0]] = -1
    return {
        "label": pd.Categorical.from_codes(labels["label"], LABELS),
        "previous_label": pd.Categorical.from_codes(previous, LABELS),
        **{name: labels[name] for name in LEVELS},
    }
