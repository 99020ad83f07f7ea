"""Random things that users do, with cancels and kills, set against a clean import of the facts.

Nothing is pinned, and no job is waited for unless the facts depend on how it ends.
"""

import time
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import httpx
import numpy as np

from app.db.engine import engine
from tests.service import live, town, traces
from tests.service.copies import Copy, whole_fleet
from tests.service.facts import (
    DAYS,
    DRIVERS,
    OLD_ID,
    VEHICLES,
    Facts,
    all_fixes,
    as_sent,
    patch_of,
    roster_item,
)
from tests.service.harness import new_fleet, on_database
from tests.service.topology import TARGETS, apart, kill, wait_until_ready

CANCELLED_SHARE = 0.3
FOLLOW_EVERY = 2
SETTINGS = {
    "timezone": ["Pacific/Honolulu", "Europe/Helsinki"],
    "cutting.stop_s": [45, 900],
    "slicing.stride_s": [24],
    "scoring.car.cap_kmh": [35, 45],
    "scoring.default_vehicle_type": ["truck"],
    "scoring.inferred_limits": [False],
}
WEIGHTS = {
    "upload": 6,
    "send_live": 2,
    "delete_upload": 1.5,
    "assign": 2,
    "unassign": 0.7,
    "set_type": 1,
    "merge": 0.5,
    "change_roads": 1,
    "change_setting": 1.5,
    "review": 2,
    "undo_review": 0.7,
    "erase_driver": 1,
    "erase_vehicle": 0.5,
    "erase_period": 0.7,
}


class Outcome(NamedTuple):
    done: Counter  # operations, cancels and kills, by name
    checks: int
    problems: list[str]


class Retrying(httpx.HTTPTransport):
    """Asks again while the service is down. Kills fall between calls, so none is half made."""

    def handle_request(self, request):
        request.read()
        while True:
            with suppress(httpx.TransportError):
                if (reply := super().handle_request(request)).status_code != 503:
                    return reply
                reply.close()
            time.sleep(0.1)


class User:
    """Each operation changes the service and the facts alike."""

    def __init__(self, fleet, rng):
        self.fleet, self.rng, self.facts = fleet, rng, Facts()
        self.done, self.story, self.copy = Counter(), [], Copy(fleet)

    def act(self, name):
        self.done[name] += 1
        self.story.append(f"{name} {getattr(self, name)()}")
        if self.done.total() % FOLLOW_EVERY == 0:  # while its job is under way
            self.copy.follow()

    def one_of(self, things):
        things = list(things)
        return things[self.rng.integers(len(things))]

    def started(self, reply):
        """The reply's job, which is sometimes cancelled."""
        assert reply.status_code == 202, reply.text
        if self.rng.random() < CANCELLED_SHARE:
            time.sleep(self.rng.uniform(0, 0.6))
            self.done["cancel"] += self.fleet.post(f"{reply.json()['url']}/cancel").is_success
            self.story.append("(the next is cancelled)")
        return reply.json()

    def some_fixes(self, vehicles):
        """A few days of some vehicles. They may end in mid-trip, and repeat earlier fixes."""
        frame, first = all_fixes(), self.rng.integers(len(DAYS) - 2)
        frame = frame[frame.vehicle_id.isin(vehicles) & frame.day.between(first, first + 2)]
        return frame[frame.time < self.mid_trip(frame)] if self.rng.random() < 0.3 else frame

    def mid_trip(self, frame):
        journey = frame[frame.journey == self.one_of(frame.journey.unique())]
        return journey.time.iloc[len(journey) // 2]

    def upload(self):
        frame = self.some_fixes([OLD_ID, *self.rng.choice(VEHICLES, 3)])
        frame = frame.assign(vehicle_type=self.one_of([None, None, None, "van", "truck"]))
        job = self.started(self.fleet.post_file(as_sent(frame)))
        url = f"/v1/uploads/{job['upload_id']}"

        def read_or_over():
            upload = self.fleet.json(url)
            return (upload["job"]["finished_at"] or not upload["retryable"]) and upload

        live.until(read_or_over, 600)
        if self.fleet.json(url)["retryable"]:
            self.started(self.fleet.delete(url))
            return "unread"
        self.facts.add(url, frame)
        return f"{sorted(set(frame.vehicle_id))} {frame.time.min()} to {frame.time.max()}"

    def send_live(self):
        frame = self.some_fixes([self.one_of(["car-02", "car-04", "car-05"])])[:400]
        live.send(self.fleet, as_sent(frame), size=100)
        self.facts.add(len(self.story), frame)
        return f"{set(frame.vehicle_id)} {frame.time.min()} to {frame.time.max()}"

    def delete_upload(self):
        if urls := [name for name in self.facts.sent if isinstance(name, str)]:
            reply, frame = self.fleet.delete(url := self.one_of(urls)), self.facts.sent.pop(url)
            if len(frame) or reply.status_code != 404:  # an erasure takes an upload that it empties
                self.started(reply)
            return frame.time.min()

    def assign(self):
        first, last = sorted(self.rng.choice(len(DAYS), 2, replace=False))
        entry = self.one_of(VEHICLES), DAYS[first], self.one_of(DRIVERS), DAYS[last]
        self.started(self.fleet.post("/v1/roster", json={"items": [roster_item(*entry)]}))
        self.facts.roster[entry[:2]] = entry[2:]
        return entry

    def unassign(self):
        if entries := self.fleet.items("/v1/roster"):
            entry = self.one_of(entries)
            self.started(self.fleet.delete(f"/v1/roster/{entry['id']}"))
            del self.facts.roster[entry["vehicle_id"], DAYS[DAYS.get_loc(entry["start"])]]
            return entry

    def set_type(self):
        name, kind = self.one_of(VEHICLES), self.one_of([None, "car", "truck", "bus"])
        self.started(self.fleet.patch(f"/v1/vehicles/{name}", json={"type": kind}))
        self.facts.types[name] = kind
        return name, kind

    def merge(self):
        if {"car-03", OLD_ID} <= set(self.facts.fixes().vehicle_id):
            self.started(self.fleet.post("/v1/vehicles/car-03/merge", json={"other_id": OLD_ID}))
            self.facts.merge("car-03", OLD_ID)
            return "done"

    def change_roads(self):
        if networks := self.fleet.items("/v1/networks"):
            reply = self.fleet.delete(f"/v1/networks/{networks[0]['id']}")
        else:
            reply = self.fleet.post_file(town.ROADS, "/v1/networks")
        self.fleet.ended(self.started(reply))
        self.facts.has_roads = bool(self.fleet.items("/v1/networks"))
        return self.facts.has_roads

    def change_setting(self):
        name = self.one_of(SETTINGS)
        self.facts.settings[name] = value = self.one_of([None, *SETTINGS[name] * 2])
        self.started(self.fleet.patch("/v1/settings", json=patch_of(name, value)))
        return name, value

    def review(self):
        if not (events := self.fleet.items("/v1/events")):
            return None
        event = self.one_of(events)
        if event["way_id"] and self.rng.random() < 0.5:
            limit = {"way_id": event["way_id"], "limit_kmh": self.one_of([20, 60])}
            reply = self.fleet.post("/v1/limit-corrections", json=limit)
        else:
            reply = self.fleet.post(f"/v1/events/{event['id']}/dismissal")
        if reply.status_code != 404:  # a job under way may have taken it
            self.started(reply)
        return reply.url.path

    def undo_review(self):
        path = self.one_of(["/v1/dismissals", "/v1/limit-corrections"])
        if made := self.fleet.items(path):
            self.started(self.fleet.delete(f"{path}/{self.one_of(made)['id']}"))
            return path

    def erase_driver(self):
        name, before = self.one_of(DRIVERS), len(self.facts.fixes())
        reply = self.fleet.delete(f"/v1/drivers/{name}")
        self.facts.erase_driver(name)
        if reply.status_code != 404 or len(self.facts.fixes()) < before:
            self.started(reply)
        return name

    def erase_vehicle(self):
        if names := sorted(set(self.facts.fixes().vehicle_id)):
            self.started(self.fleet.delete(f"/v1/vehicles/{(name := self.one_of(names))}"))
            self.facts.erase_vehicle(name)
            return name

    def erase_period(self):
        since = self.mid_trip(all_fixes()) if self.rng.random() < 0.5 else self.one_of(DAYS[:-1])
        until = DAYS[since < DAYS][0]
        period = {"from": since.isoformat(), "to": until.isoformat()}
        self.started(self.fleet.post("/v1/erasures", json=period))
        self.facts.drop(lambda frame: frame.time.between(since, until, inclusive="left"))
        return period

    def problems(self, server):
        """Once the service is idle, whatever sets it apart from a clean import."""
        live.fall_silent(self.fleet)
        with new_fleet(server, transport=Retrying()) as clean:
            self.facts.import_into(clean, self.fleet)
            found = town.differences(town.verdicts(self.fleet), town.verdicts(clean))
        self.copy.follow()
        stale = town.differences(self.copy.trips, whole_fleet(self.fleet))
        found += [f"the copy kept through the change feed has {line}" for line in stale]
        kept, decoded = self.facts.fixes(), traces.decodable(self.fleet, all_fixes())
        if left := decoded.keys() - set(zip(kept.lat, kept.lon, strict=True)):
            tables = {name for position in left for name in decoded[position]}
            found.append(f"{len(left)} fixes that were erased or deleted are in {tables}")
        if len(kept) and not decoded:
            found.append("no fix can be decoded, so the search for erased ones proves nothing")
        return found


def run(operations, kills, check_every, seed=0, after_each=lambda user: None):
    """It stops at the first check that finds a problem."""
    rng = np.random.default_rng(seed)
    shares = np.array(list(WEIGHTS.values())) / sum(WEIGHTS.values())
    names = ["change_roads", "upload", *rng.choice(list(WEIGHTS), operations - 2, p=shares)]
    targets = np.resize(TARGETS, kills)
    victims = dict(zip(rng.choice(operations, kills, replace=False), targets, strict=True))
    with (
        apart() as server,
        on_database(server.urls.database_url),
        new_fleet(server, transport=Retrying()) as fleet,
    ):
        user, checks = User(fleet, rng), 0
        for number, name in enumerate(names):
            user.act(str(name))
            if number in victims:
                time.sleep(rng.uniform(0, 0.5))
                live.until(lambda n=number: kill(server, victims[n], rng))
                user.done[f"kill {victims[number]}"] += 1
                user.story.append(f"(kill {victims[number]})")
                time.sleep(0.2)
                wait_until_ready(server)
                engine().dispose()  # this process's connections may have died too
            after_each(user)
            if (number + 1) % check_every == 0 or number + 1 == operations:
                checks += 1
                if problems := user.problems(server):
                    return Outcome(user.done, checks, [*problems, "after:", *user.story])
    return Outcome(user.done, checks, [])
