"""Frames as sources: MovingPandas' too, and the columns that reading has no use for."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from odograph.fixes import USER_ROW
from odograph.moving_pandas import is_moving_pandas, points_of
from odograph.ragged import Ragged
from odograph.reading import Layout, ReadOptions
from odograph.reading.values.column_names import meaning


def as_source(source: Any, options: ReadOptions) -> tuple[Any, ReadOptions]:
    """MovingPandas' trajectories as a frame, and how to read it. Other sources pass through.

    Each is a trip, unless the name of their id says that it is a vehicle's or a driver's.
    """
    if not is_moving_pandas(source):
        return source, options
    points, id_column, object_column = points_of(source)
    columns = {"time": "time"} | ({"vehicle_id": object_column} if object_column else {})
    roles = {name: sense.role for name in points if (sense := meaning(str(name)))}
    own_role = roles.pop(id_column, None)
    if own_role not in ("vehicle_id", "driver_id") and "trip_id" not in roles.values():
        columns["trip_id"] = id_column
    given = options.columns
    ours = {role: name for role, name in columns.items() if name not in given.values()}
    return points, replace(options, columns=ours | dict(given))


@dataclass
class OwnColumns:
    """What the frames among some sources hold besides fixes. Their rows are numbered from 1."""

    frames: list[pd.DataFrame] = field(default_factory=list)
    rows: int = 0

    def numbered(self, fixes: pa.Table) -> pa.Table:
        """The fixes of the source being read, with its rows numbered after those of the others."""
        if USER_ROW not in fixes.column_names:
            return fixes
        numbers = pa.array(fixes[USER_ROW].to_numpy() + self.rows)
        return fixes.drop_columns(USER_ROW).append_column(USER_ROW, numbers)

    def add(self, frame: pd.DataFrame, layout: Layout) -> None:
        """Note a frame that has been read."""
        used = {*layout.columns.values(), getattr(frame, "active_geometry_name", None)}
        unused = ~frame.columns.map(str).isin(used) & ~frame.columns.duplicated()
        self.frames.append(pd.DataFrame(frame.loc[:, unused]).rename(columns=str))
        self.rows += len(frame)

    def split(self, fixes: Ragged) -> tuple[Ragged, pd.DataFrame | None]:
        """The fixes without their row numbers, and the columns of those rows."""
        plain = fixes.select(name for name in fixes.columns if name != USER_ROW)
        if not any(len(frame.columns) for frame in self.frames):
            return plain, None
        rows = np.nan_to_num(fixes[USER_ROW]).astype(np.int64) - 1
        return plain, pd.concat(self.frames, ignore_index=True).reindex(rows)
