"""What a fleet has been told, kept the slow and obvious way, and a clean import of it."""

from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
from sqlalchemy import insert, select

from app.db.engine import transaction
from app.db.tables.scoring import dismissals, limit_corrections
from odograph.roads import read_ways
from odograph.simulation import simulate_fleet
from tests.service import town

DAYS = pd.date_range("2024-05-29", periods=7, tz="UTC")  # a month ends among them
VEHICLES = [f"car-0{k}" for k in range(1, 6)]
DRIVERS = ["Aino Quux", "Bo Quux", "Cy Quux", "car-02"]  # one has a vehicle's id
OLD_ID = "old-03"  # car-03 went by it on the first two days


@cache
def all_fixes():
    """A vehicle has one driver a day, or none. Only car-01's fixes have trip ids."""
    start, days = str(DAYS[0].date()), len(DAYS) - 1
    frame = simulate_fleet(
        read_ways(town.ROADS), drivers=len(VEHICLES), days=days, distance_m=1200, first_day=start
    ).astype({"vehicle_id": object, "trip_id": object})
    frame["journey"] = frame.trip_id
    frame["day"] = (frame.groupby("journey").time.transform("min") - DAYS[0]).dt.days
    names = [*DRIVERS, None, None, None]
    turn = frame.day + 2 * frame.vehicle_id.map(VEHICLES.index)
    frame["driver_id"] = pd.Series([names[k % len(names)] for k in turn], dtype=object)
    frame.loc[frame.vehicle_id == "car-02", "driver_id"] = None
    frame.loc[frame.vehicle_id != "car-01", "trip_id"] = None
    frame.loc[(frame.vehicle_id == "car-03") & (frame.day < 2), "vehicle_id"] = OLD_ID
    # No two fixes share a coordinate, so that one that is found in a table is known by it.
    marks = np.random.default_rng(0).uniform(0, 1e-6, (len(frame), 2))
    frame[["lat", "lon"]] = (frame[["lat", "lon"]] + marks).round(12)
    return frame.assign(vehicle_type=None)


def as_sent(frame):
    return frame.drop(columns=["journey", "day"]).dropna(axis="columns", how="all")


@dataclass
class Facts:
    sent: dict = field(default_factory=dict)  # fixes, by upload or live batch
    roster: dict = field(default_factory=dict)  # (driver, end), by vehicle and start
    types: dict = field(default_factory=dict)
    merged: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)  # by dotted name
    has_roads: bool = False

    def fixes(self):
        return pd.concat([all_fixes()[:0], *self.sent.values()])

    def add(self, name, frame):
        self.sent[name] = frame.assign(vehicle_id=frame.vehicle_id.replace(self.merged))

    def drop(self, chosen):
        self.sent = {name: frame[~chosen(frame)] for name, frame in self.sent.items()}

    def merge(self, kept, other):
        self.merged[other] = kept
        for name, frame in self.sent.items():
            self.add(name, frame)
        for _, start in [key for key in self.roster if key[0] == other]:
            self.roster.setdefault((kept, start), self.roster.pop((other, start)))
        other_type = self.types.pop(other, None)
        self.types[kept] = self.types.get(kept) or other_type

    def erase_vehicle(self, name):
        self.drop(lambda frame: frame.vehicle_id == name)
        self.roster = {key: entry for key, entry in self.roster.items() if key[0] != name}
        self.merged = {other: kept for other, kept in self.merged.items() if kept != name}
        self.types.pop(name, None)

    def erase_driver(self, name):
        named = {*self.fixes().driver_id, *(driver for driver, _ in self.roster.values())}

        def driver_of(vehicle_id, day, sent):
            duties = [
                (start, driver)
                for (vehicle, start), (driver, end) in self.roster.items()
                if vehicle == vehicle_id and start <= DAYS[day] < end
            ]
            if duties:
                return max(duties)[1]
            return sent or (f"vehicle:{vehicle_id}" if vehicle_id in named else vehicle_id)

        def theirs(frame):
            rows = zip(frame.vehicle_id, frame.day, frame.driver_id, strict=True)
            return pd.Series([driver_of(*row) == name for row in rows], frame.index, bool)

        self.drop(theirs)
        for frame in self.sent.values():
            frame["driver_id"] = frame.driver_id.where(frame.driver_id != name, None)
        self.roster = {key: entry for key, entry in self.roster.items() if entry[0] != name}

    def import_into(self, fleet, decided_in):
        """People's decisions are copied, since the events that they were made on may be gone."""
        for name, value in self.settings.items():
            fleet.result(fleet.patch("/v1/settings", json=patch_of(name, value)))
        with transaction() as db:
            for table in (dismissals, limit_corrections):
                columns = [column for column in table.c if column.name not in ("id", "fleet_id")]
                made = select(*columns).filter_by(fleet_id=decided_in.fleet_id)
                for row in db.execute(made.order_by(table.c.id)).all():
                    db.execute(insert(table).values(fleet_id=fleet.fleet_id, **row._asdict()))
        if self.has_roads:
            fleet.upload(town.ROADS, "/v1/networks")
        for name, kind in self.types.items():
            fleet.result(fleet.patch(f"/v1/vehicles/{name}", json={"type": kind}))
        if self.roster:
            items = [roster_item(*key, *entry) for key, entry in self.roster.items()]
            fleet.result(fleet.post("/v1/roster", json={"items": items}))
        if len(fixes := self.fixes()):
            fleet.upload(as_sent(fixes))
        town.settle(fleet)


def patch_of(dotted_name, value):
    for part in reversed(dotted_name.split(".")):
        value = {part: value}
    return value


def roster_item(vehicle_id, start, driver_id, end):
    times = {"start": start.isoformat(), "end": end.isoformat()}
    return {"vehicle_id": vehicle_id, "driver_id": driver_id, **times}
