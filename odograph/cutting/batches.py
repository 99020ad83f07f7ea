"""Fixes as they were sent, grouped by what their rows had in common."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from odograph.fixes import LABELS
from odograph.ragged import Ragged
from odograph.units import DAY_S


@dataclass(frozen=True)
class Batches:
    """`labels` has a row of `odograph.fixes.LABELS` for each non-empty, time-ordered group."""

    labels: pd.DataFrame
    fixes: Ragged

    @staticmethod
    def from_table(table: pa.Table) -> "Batches":
        """Group a reader's table by its labels, and by UTC day so that batches stay short."""
        time_s = table["time_s"].to_numpy()
        keys = [_codes(table[name]) for name in LABELS if table[name].null_count < len(table)]
        keys.append((time_s // DAY_S).astype(np.int64))
        order = np.argsort(time_s, kind="stable")
        order = order[np.lexsort([key[order] for key in keys[::-1]])]
        changes = np.ones(len(order) + 1, bool)
        changes[1:-1] = np.any([np.diff(key[order]) != 0 for key in keys], axis=0)
        offsets = np.flatnonzero(changes)
        labels = table.select(LABELS).take(order[offsets[:-1]]).to_pandas(use_threads=False)
        numeric = [name for name in table.column_names if name not in LABELS]
        return Batches(labels, Ragged(offsets, {n: table[n].to_numpy()[order] for n in numeric}))


def _codes(texts: pa.ChunkedArray) -> np.ndarray:
    return pc.dictionary_encode(texts.combine_chunks(), null_encoding="encode").indices.to_numpy()
