"""Trajectories from and to MovingPandas, which only those who use it need to have installed."""

import warnings
from typing import TYPE_CHECKING, Any

import pandas as pd

from odograph.errors import InputError

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


def is_moving_pandas(source: object) -> bool:
    """Whether this is a `Trajectory` or a `TrajectoryCollection`."""
    return any(kind.__module__.startswith("movingpandas.") for kind in type(source).__mro__)


def points_of(source: Any) -> tuple[pd.DataFrame, str, str | None]:
    """All the points as one frame, and its columns of trajectory ids and of moving objects."""
    trajectories = getattr(source, "trajectories", [source])
    if not trajectories or not all(hasattr(one, "df") for one in trajectories):
        raise InputError("no_fixes", "Expected MovingPandas trajectories, but there are none.")
    first, frames = trajectories[0], []
    id_column = first.get_traj_id_col()
    owned = all(one.obj_id is not None for one in trajectories)
    for one in trajectories:
        points = one.to_point_gdf()
        if one.df_orig_tz is not None:  # MovingPandas keeps local clock times, and the zone apart
            points = points.tz_localize(one.df_orig_tz, ambiguous="NaT").tz_convert("UTC")
        frames.append(points if points.crs == first.crs else points.to_crs(first.crs))
    if len({frame.index.tz for frame in frames}) > 1:
        detail = "Some of these trajectories have a time zone and others do not. Read them apart."
        raise InputError("bad_times", detail)
    lengths = [len(frame) for frame in frames]
    points = pd.concat(frames).rename_axis("time")
    points[id_column] = pd.Index([one.id for one in trajectories]).repeat(lengths)
    if owned:
        points["vehicle_id"] = pd.Index([one.obj_id for one in trajectories]).repeat(lengths)
    return points, id_column, "vehicle_id" if owned else None


def collection_of(points: "GeoDataFrame") -> Any:
    """A `TrajectoryCollection` of a frame of fixes. Its ids are `trajectory`, its times UTC."""
    from movingpandas import TrajectoryCollection

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Time zone information dropped")
        return TrajectoryCollection(points.set_index("time"), "trajectory", "vehicle_id")
