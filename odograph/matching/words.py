"""The coded columns of a match, in the words that the service uses."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from odograph.matching.records import MatchFlag
from odograph.ragged import Ragged
from odograph.roads.frames import DIRECTIONS
from odograph.roads.limits import LIMIT_SOURCES
from odograph.roads.ways import ROAD_CLASSES

# Those of the map, and those that `odograph.events.limits_in_force` adds.
EVENT_LIMIT_SOURCES = (*LIMIT_SOURCES, "corrected", "vehicle_cap")


def road_columns(rows: Ragged) -> dict[str, Any]:
    """The road that each row is on. `flags` holds their names, with spaces between."""
    flags, codes = np.unique(rows["flags"], return_inverse=True)
    backward = (rows["flags"] & MatchFlag.BACKWARD.value).astype(np.int8)
    return {
        "way_id": rows["way_id"],
        "direction": pd.Categorical.from_codes(
            np.where(rows["way_id"] == -1, -1, backward), DIRECTIONS
        ),
        "road_class": pd.Categorical.from_codes(rows["road_class"], ROAD_CLASSES),
        "limit_mps": rows["limit_mps"],
        "limit_source": pd.Categorical.from_codes(rows["limit_source"], EVENT_LIMIT_SOURCES),
        "flags": pd.array([" ".join(flag_names(f)) for f in flags.tolist()], "str").take(codes),
    }


@cache
def flag_names(flags: int) -> tuple[str, ...]:
    return tuple(flag.name.lower() for flag in MatchFlag(flags) if flag.name)
