"""Signs that fixes were put together wrongly, in words that say what to do."""

from odograph.trajectories import Trajectories
from odograph.units import DAY_S

LONG_TRIP_S = DAY_S
_MUCH_SET_ASIDE = 0.15


def signs_in(found: Trajectories) -> dict[str, int]:
    """The counts that `doubts` takes, as far as trajectories show them."""
    lasts_s = found.fixes.last("time_s") - found.fixes.first("time_s")
    return {
        "kept": found.fixes.rows,
        "set_aside": int(found.trips["set_aside"].sum()),
        "long_trips": int((found.trips["given"] & (lasts_s > LONG_TRIP_S)).sum()),
    }


def doubts(*, kept: int, set_aside: int, disputed: int, long_trips: int) -> list[str]:
    """Warnings, from counts of fixes, of disputed instants and of given trips over a day long."""
    several = "If they are of several vehicles, name each: with a vehicle column, or `vehicle_id`."
    found = []
    if disputed:
        found.append(
            f"At {disputed:,} instants, two fixes of one vehicle differ in place, speed or driver, "
            f"and only one is used. {several} To correct an upload, delete it first."
        )
    if set_aside > _MUCH_SET_ASIDE * (kept + set_aside):
        found.append(f"{set_aside:,} fixes were set aside as jumps or as too coarse. {several}")
    if long_trips:
        found.append(
            f"{long_trips:,} trip ids span more than a day, and each is taken as one trip. If the "
            "ids repeat, have them ignored: `columns` with trip_id mapped to nothing."
        )
    return found
