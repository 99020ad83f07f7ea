"""What became of an upload's stored rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel

from app.services.times import Window, within
from odograph.arrays import Bools, Ints
from odograph.cutting import Batches


class Counts(BaseModel):
    accepted: int = 0
    duplicates: int = 0
    disputed: int = 0  # instants at which it disagrees with itself or with an earlier upload


def total(parts: Sequence[Counts]) -> Counts:
    return Counts(**{n: sum(getattr(part, n) for part in parts) for n in Counts.model_fields})


def count_rows(sent: Batches, origin: Ints, serial: int, windows: Sequence[Window]) -> Counts:
    """Of the rows in these windows that came with upload `serial`. `origin` has each batch's."""
    batch, time_s = sent.fixes.group, sent.fixes["time_s"]
    vehicle = pd.Categorical(sent.labels["vehicle_id"])[batch]
    own = (origin[batch] == serial) & within(windows, vehicle, time_s)
    repeats = _repeats(
        vehicle.codes, time_s, pd.factorize(sent.labels["trip_id"])[0][batch], origin[batch]
    )
    return Counts(accepted=int((own & ~repeats).sum()), duplicates=int((own & repeats).sum()))


def _repeats(vehicle: Ints, time_s: np.ndarray, trip: Ints, origin: Ints) -> Bools:
    """The rows at an instant that an earlier row had, unless the two are of different trip ids."""
    order = np.lexsort((origin, time_s, vehicle))
    same = (np.diff(vehicle[order]) == 0) & (np.diff(time_s[order]) == 0)
    shared = np.append(same, False) | np.append(False, same)
    rows = pd.DataFrame(
        {"instant": np.cumsum(np.append(True, ~same))[shared], "trip": trip[order[shared]]}
    )
    has_no_trip = rows["trip"] < 0
    repeats = np.zeros(len(time_s), bool)
    repeats[order[shared]] = rows.duplicated() | (
        rows["instant"].duplicated() & has_no_trip.groupby(rows["instant"]).cummax()
    )
    return repeats
