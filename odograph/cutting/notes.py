"""Notes for the user, where counts of fixes suggest that they were put together wrongly."""

from odograph.trajectories import Trajectories

_MUCH_SET_ASIDE = 0.15


def fix_counts(found: Trajectories) -> dict[str, int]:
    """The counts that `cutting_notes` takes, as far as trajectories show them."""
    return {"kept": found.fixes.rows, "set_aside": int(found.trips["set_aside"].sum())}


def cutting_notes(*, kept: int, set_aside: int, disputed: int) -> list[str]:
    """From the fixes kept in trips, those set aside, and the instants at which two disagree."""
    several = "If they are of several vehicles, name each: with a vehicle column, or `vehicle_id`."
    notes = []
    if disputed:
        notes.append(
            f"At {disputed:,} instants, two fixes of one vehicle differ in place, speed or driver, "
            f"and only one is used. {several} To correct an upload, delete it first."
        )
    if set_aside > _MUCH_SET_ASIDE * (kept + set_aside):
        notes.append(
            f"{set_aside:,} fixes were set aside as jumps, or as too coarse in place or time. "
            f"{several}"
        )
    return notes
