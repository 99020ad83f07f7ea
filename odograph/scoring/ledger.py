"""Each trip's evidence as plain numbers, which add up over any set of trips."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from odograph.arrays import Array, Floats, Ints
from odograph.events.detection import Examined
from odograph.localtime import timestamps
from odograph.scoring.comparison import Compared, part_of
from odograph.scoring.params import (
    ACCELERATION,
    CORNERING,
    PACE,
    PARTS,
    SPEEDING,
    ScoreParams,
)
from odograph.scoring.risk import COMPARED_PARTS, EVENT_PARTS, FACE_VALUE, SUMS, risks

# A harsh manoeuvre costs in full once it is this far above the usual. Where all who pass a bend
# exceed the threshold, the bend is at fault.
UNUSUAL = 0.2


@dataclass(frozen=True)
class Assessment:
    """`ledger` has a value per trajectory of each of `SUMS`, and the trip's own `risk`.

    `charged` is the severity of each event that counts: 0 if it is dismissed, or usual there.
    """

    events: Examined
    charged: Floats
    parts: dict[int, Compared]
    ledger: dict[str, Floats]

    def frame(self) -> pd.DataFrame:
        """The ledger, with each trip's keys and start: what `summarise` takes."""
        trips = self.events.trajectories
        start = timestamps(trips.fixes.first("time_s"))
        return trips.keyed(np.arange(len(trips)), {"start": start, **self.ledger})

    def comparisons(self) -> pd.DataFrame:
        """Each stretch and manoeuvre that cost something, with the usual value beside its own.

        Values are in m/s for pace and slow zones, else m/s². `excess` adds up to the ledger's.
        """
        m, found = self.events.motion, list(self.parts.values())
        part = np.repeat(list(self.parts), [len(rows.first) for rows in found])
        rows = Compared(*map(np.concatenate, zip(*found, strict=True)))
        costly = np.flatnonzero(rows.weight * rows.excess > 0)
        costly = costly[np.argsort(rows.first[costly], kind="stable")]
        first, last = rows.first[costly], rows.last[costly]
        columns = {
            "part": pd.Categorical.from_codes(part[costly], PARTS),
            "start": timestamps(m.time_s[first]),
            "end": timestamps(m.time_s[last]),
            "lat": m.road_lat[(first + last) // 2],
            "lon": m.road_lon[(first + last) // 2],
            "value": rows.value[costly],
            "usual": rows.usual[costly],
            "excess": (rows.weight * rows.excess)[costly],
        }
        return self.events.trajectories.keyed(m.trip[first], columns)


def assessed(
    events: Examined, parts: dict[int, Compared], distance_m: Floats, params: ScoreParams
) -> Assessment:
    """Sum the events and each part's comparisons by trip."""
    m, table, fixes = events.motion, events.table, events.trajectories.fixes
    ledger = {"distance_m": distance_m, "duration_s": fixes.last("time_s") - fixes.first("time_s")}

    def total(trip: Array, values: Array) -> Floats:
        return np.bincount(trip, values, len(fixes)).astype(np.float64)

    standing, event_part = table["dismissal"] < 0, part_of(table["kind"])
    charged = table["severity"] * standing
    corners = event_part == CORNERING
    charged[corners] *= _share_charged(parts[CORNERING], table["last"][corners])
    for part in COMPARED_PARTS:
        found, name = parts[part], PARTS[part]
        trip = m.trip[found.first]
        ledger[f"{name}_weight"] = total(trip, found.weight)
        ledger[f"{name}_total"] = total(trip, found.weight * found.excess)
        ledger[f"{name}_excess"] = total(trip, found.weight * np.maximum(found.excess, 0))
        if part < ACCELERATION:
            length_m = m.along_m[found.last] - m.along_m[found.first]
            ledger[f"{name}_m"] = total(trip, length_m * found.measured)
    for kind, part in enumerate(EVENT_PARTS):
        own, name = event_part == part, PARTS[part]
        ledger[f"{name}_events"] = table.sums(own & standing).astype(np.float64)
        ledger[f"{name}_severity"] = table.sums(own * charged).astype(np.float64)
        ledger[f"{name}_m"] = events.measured_m[:, kind]
        if SPEEDING < part < CORNERING:  # too blurred for events may still do for comparison
            compared_m = events.manoeuvre_m * (ledger[f"{name}_weight"] > 0)
            ledger[f"{name}_m"] = np.maximum(ledger[f"{name}_m"], compared_m)

    used = [part for part, name in enumerate(PARTS) if getattr(params.weights, name)]
    of_speed = [part for part in used if part in (SPEEDING, PACE)] or used
    for name, chosen in (("measured_m", used), ("judged_m", of_speed)):
        ledger[name] = np.max([ledger[f"{PARTS[part]}_m"] for part in chosen], axis=0)
    ledger = {name: ledger[name] for name in SUMS}
    risk = risks(ledger, params.weights, FACE_VALUE).risk
    return Assessment(events, charged, parts, ledger | {"risk": np.nan_to_num(risk)})


def _share_charged(corners: Compared, last: Ints) -> Floats:
    """Of each harsh corner, given by its last knot: from 0 if it is usual there, to 1."""
    row = np.searchsorted(corners.last, last)
    unusual = np.clip(np.log(corners.value[row] / corners.usual[row]) / UNUSUAL, 0, 1)
    return np.where(corners.measured[row], unusual, 1)
