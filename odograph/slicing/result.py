"""Slices, and why some driving has none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntFlag
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from odograph.arrays import Array, Floats32, Ints
from odograph.blocks import in_blocks
from odograph.errors import expect
from odograph.geometry import geo_frame
from odograph.localtime import timestamps
from odograph.matching.matched import Matched, as_matched
from odograph.ragged import Ragged
from odograph.roads.ways import ROAD_CLASSES
from odograph.trajectories import Trajectories

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

SPEEDING_VPEN = 0.98  # a slice whose `vpen` is this or less is speeding

SPEED_SOURCES = ("positions", "device")
POSITIONS, DEVICE = range(2)

DROP_REASONS = ("speed", "acceleration", "turn_rate", "ferry", "no_signal")
TOO_FAST, TOO_HARSH, TOO_SHARP, ON_FERRY, NO_SIGNAL = range(5)

# Why a trajectory has no slice, by `outcomes["reason"]`; 0 means that it has some.
EMPTY_REASONS = (None, "too_few_fixes", "too_sparse", "too_short", "all_dropped")
HAS_SLICES, TOO_FEW_FIXES, TOO_SPARSE, TOO_SHORT, ALL_DROPPED = range(5)
_EXPLANATIONS = (
    None,
    "It has too few fixes for a slice.",
    "Its fixes are a median of {:.3g} s apart, too far for slices. Log more often.",
    "Its fixes are a median of {:.3g} s apart, but no unbroken run of them is long enough.",
    "Its fixes are a median of {:.3g} s apart, but each slice failed a check of plausibility.",
)


class SliceFlag(IntFlag):
    MEASURED_ACCELERATION = 1  # from the upload's own channel
    REPAIRED = 2  # a step's speed was levelled, as after a lost or mistimed fix
    CONFLICT = 4  # the device gave speeds that the positions do not bear out


COLUMNS = {
    "start_s": np.float64,
    "end_s": np.float64,
    "lat": np.float64,
    "lon": np.float64,
    "heading_deg": np.float32,
    "weight_s": np.float32,
    "distance_m": np.float32,
    "samples": np.int16,
    "fix_count": np.int32,
    "span_s": np.float32,
    "interval_s": np.float32,
    "resolution_s": np.float32,
    "speed_source": np.int8,
    "speed_noise_mps": np.float32,
    "acceleration_noise_mps2": np.float32,
    "flags": np.uint8,
    "mean_speed_mps": np.float32,
    "limit_mps": np.float32,
    "limit_source": np.int8,
    "road_limit_mps": np.float32,
    "vpen": np.float32,
    "way_id": np.int64,
    "backward": np.bool_,
    "road_class": np.int8,
    "matched_share": np.float32,
    "road_distance_m": np.float32,
    "match_confidence": np.float32,
    "accuracy_m": np.float32,
    "satellites": np.float32,
}
SERIES_COLUMNS = ("speed_mps", "acceleration_mps2", "turn_rate_dps", "limit_mps")
_FIXES_A_SLICE = 8  # whose scratch memory is about that of a slice with its features


@dataclass(frozen=True)
class Slices:
    """DTRB's windows. Each table has a group per trajectory, and NaN for what is unknown.

    `table` has a row per slice, in time order:

    - `start_s`, `end_s`: its first and last of `samples` samples. `weight_s` and `distance_m`: the
      part that no earlier slice covers, for shares that count no overlap twice.
    - At its middle: `lat`, `lon`, `heading_deg`, `way_id`, `backward` (along the way),
      `road_class` and `road_limit_mps`.
    - `mean_speed_mps`, and `vpen`: the mean of limit / max(speed, limit). `limit_mps`, from
      `limit_source`, is the limit that explains it: in a speeding slice, the one most exceeded.
    - What it can show: `fix_count` fixes over `span_s`, a median of `interval_s` apart;
      `speed_source` (`SPEED_SOURCES`); `resolution_s`, the briefest change of speed that survives
      sampling and smoothing; the standard deviations that GPS noise leaves in one sample,
      `speed_noise_mps` and `acceleration_noise_mps2`; and `flags` (`SliceFlag`).
    - GPS quality, as means over its fixes: `matched_share`, `road_distance_m`, `match_confidence`,
      `accuracy_m` and `satellites`.

    `series` has the same rows: float32 `SERIES_COLUMNS`, each NaN after its `samples` values.
    Turn rate is positive to the right.

    `outcomes` has one row per trajectory: `median_interval_s`, `reason` (`EMPTY_REASONS`), and
    `dropped`, the slices discarded for each of `DROP_REASONS`.

    The three tables are all there is to store: `Slices(trajectories, *unpacked)` rebuilds it.
    `matched` is the match that was sliced, if any. Verdicts need it for the roads and their limits.
    """

    trajectories: Trajectories
    table: Ragged
    series: Ragged
    outcomes: Ragged
    matched: Matched | None = None

    def __len__(self) -> int:
        """The number of slices."""
        return self.table.rows

    def __repr__(self) -> str:
        return f"<{len(self):,} slices of {len(self.table):,} trajectories>"

    @property
    def spen(self) -> Floats32:
        return spen(self.table["vpen"])

    @property
    def dropped(self) -> dict[str, int]:
        """The number of slices discarded, by reason."""
        return dict(zip(DROP_REASONS, self.outcomes["dropped"].sum(axis=0).tolist(), strict=True))

    def take(self, trips: ArrayLike | slice) -> "Slices":
        """The slices of the given trips (row numbers, a mask or a slice), numbered afresh."""
        table, series, outcomes = (t.take(trips) for t in (self.table, self.series, self.outcomes))
        matched = None if self.matched is None else self.matched.take(trips)
        kept = self.trajectories.take(trips) if matched is None else matched.trajectories
        return Slices(kept, table, series, outcomes, matched)

    def blocks(self) -> Iterator[tuple["Slices", slice]]:
        """Views of a few trips at a time, each with its rows of `table`. There is always one."""
        return in_blocks(self, self.table, _FIXES_A_SLICE)

    def where(self, keep: ArrayLike) -> "Slices":
        """The slices where a mask holds, in the same trajectories."""
        keep = np.asarray(keep, np.bool_)
        table, series = self.table.where(keep), self.series.where(keep)
        return replace(self, table=table, series=series)

    def pick(self, rows: Ints) -> tuple["Slices", Ints]:
        """The slices at these rows, which stay in time order, and the new number of each row."""
        keep = np.zeros(len(self), np.bool_)
        keep[rows] = True
        return self.where(keep), np.flatnonzero(keep).searchsorted(rows)

    @staticmethod
    def concat(parts: Sequence["Slices"]) -> "Slices":
        sources = (as_matched(p.trajectories if p.matched is None else p.matched) for p in parts)
        any_matched = any(part.matched is not None for part in parts)
        return Slices(
            Trajectories.concat([part.trajectories for part in parts]),
            Ragged.concat([part.table for part in parts]),
            Ragged.concat([part.series for part in parts]),
            Ragged.concat([part.outcomes for part in parts]),
            Matched.concat(list(sources)) if any_matched else None,
        )

    def frame(self) -> pd.DataFrame:
        """One row per slice, keyed by `trajectory` and `slice`, its number within it."""
        number = self.table.numbers()
        types = self.trajectories.trips["vehicle_type"].array.take(self.table.group)
        columns = {"slice": number, "vehicle_type": types, **readable(self.table)}
        return self.trajectories.keyed(self.table.group, columns)

    def geo_frame(self) -> "GeoDataFrame":
        """`frame`, with a point at the middle of each slice."""
        return geo_frame(self.frame())

    def summary(self) -> pd.DataFrame:
        """One row per trajectory: how many slices it has, or why it has none."""
        reasons, interval_s = self.outcomes["reason"], self.outcomes["median_interval_s"]
        dropped = self.outcomes["dropped"]
        columns = {
            "slices": self.table.lengths,
            "median_interval_s": interval_s,
            "reason": np.array(EMPTY_REASONS)[reasons],
            "explanation": list(map(explain, reasons.tolist(), interval_s.tolist())),
            **{f"dropped_{name}": dropped[:, k] for k, name in enumerate(DROP_REASONS)},
        }
        return self.trajectories.keyed(np.arange(len(self.table)), columns)


def checked_slices(given: Slices) -> Slices:
    return expect(given, Slices, "slices", "Use odograph.slices first.")


def spen(vpen: Array) -> Floats32:
    """The paper's equation 4: -1 for speeding, 1 for within the limit, NaN for an unknown one."""
    signs = np.where(vpen <= np.float32(SPEEDING_VPEN), -1, 1)
    return np.where(np.isnan(vpen), np.nan, signs).astype(np.float32)


def explain(reason: int, median_interval_s: float) -> str | None:
    """Why a trajectory has no slices, in words; None if it has some."""
    words = _EXPLANATIONS[reason]
    return words and words.format(median_interval_s)


def readable(table: Ragged) -> dict[str, ArrayLike]:
    """The columns of `Slices.table` with times and names for codes, `spen` and `speeding`."""
    columns = dict(table.columns)
    sign = spen(table["vpen"])
    return {
        "start": timestamps(columns.pop("start_s")),
        "end": timestamps(columns.pop("end_s")),
        **columns,
        "speed_source": pd.Categorical.from_codes(table["speed_source"], SPEED_SOURCES),
        "road_class": pd.Categorical.from_codes(table["road_class"], ROAD_CLASSES),
        "spen": sign,
        "speeding": pd.arrays.BooleanArray(sign < 0, np.isnan(sign)),
    }
