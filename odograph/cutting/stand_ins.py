"""The driver id of a trip whose fixes name nobody: its vehicle stands in."""

from collections.abc import Container

import pandas as pd


def stand_in(vehicle_id: str, named_drivers: Container[str]) -> str:
    """The vehicle's own id, with `vehicle:` before it for as long as a person has that id."""
    while vehicle_id in named_drivers:
        vehicle_id = f"vehicle:{vehicle_id}"
    return vehicle_id


def with_stand_ins(trips: pd.DataFrame, named_drivers: set[str]) -> pd.DataFrame:
    """The trips of an assembly, with no vehicle standing in under a person's id."""
    clash = ~trips["named"] & trips["vehicle_id"].isin(named_drivers)
    if not clash.any():
        return trips
    renamed = trips["vehicle_id"][clash].map(lambda name: stand_in(name, named_drivers))
    return trips.assign(driver_id=trips["driver_id"].mask(clash, renamed))
