"""Topics over quantised car signals, by a hierarchical Dirichlet process.

Each fix's `signals` become a word of the `vocabulary`, and each road state's words one of the
`documents`. `hdp` learns topics from those, with the kernels of `inference`. `model` does so for a
driver and `fleet` for many, on the `base` that they share.
"""

import numpy as np

from odograph.topics.documents import observe, road_states
from odograph.topics.fleet import FleetTopics
from odograph.topics.hdp import Hdp, HdpParams
from odograph.topics.model import TopicModel
from odograph.topics.params import TopicParams
from odograph.topics.signals import SIGNALS
from odograph.trajectories import Trajectories

__all__ = [
    "SIGNALS",
    "FleetTopics",
    "Hdp",
    "HdpParams",
    "TopicModel",
    "TopicParams",
    "observe",
    "road_states",
    "warm_up",
]


def warm_up() -> None:
    """Compile or load every kernel."""
    steps = np.arange(6)
    trip = Trajectories.from_arrays(steps, steps * 1e-4, steps * 1e-4)
    TopicModel(signals=SIGNALS, timezone="UTC").fit(trip, steps // 2)
    Hdp.fit(np.eye(2), HdpParams(), np.random.default_rng(0)).mixtures(np.eye(2))
