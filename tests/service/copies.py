"""A copy of a fleet's trips, kept in step through the change feed alone."""


class Copy:
    def __init__(self, fleet):
        self.fleet, self.trips, self.cursor = fleet, {}, {}

    def follow(self, limit=20):
        """Catch up. Gives the changes that were read."""
        read, more = [], True
        while more:
            reply = self.fleet.json("/v1/changes", limit=limit, **self.cursor)
            for change in reply["items"]:
                if change["deleted"]:
                    self.trips.pop(change["id"], None)
                else:
                    self.trips[change["id"]] = whole_trip(self.fleet, change["id"])
            read += reply["items"]
            self.cursor, more = {"cursor": reply["cursor"]}, reply["more"]
        return read


def whole_trip(fleet, trajectory_id):
    """A part that is refused, because the trip has just gone or is being redone, is its status."""
    url, every = f"/v1/trajectories/{trajectory_id}", {"limit": 10_000}
    replies = {
        "trip": fleet.get(url),
        "route": fleet.get(f"{url}/route"),
        "slices": fleet.get(f"{url}/slices", params=every),
        "events": fleet.get("/v1/events", params=every | {"trajectory_id": trajectory_id}),
    }
    found = {name: r.json() if r.is_success else r.status_code for name, r in replies.items()}
    for event in found["events"]["items"]:
        del event["points_lost"]  # a share of a whole period's score, which the feed leaves out
    return found


def whole_fleet(fleet):
    return {trip["id"]: whole_trip(fleet, trip["id"]) for trip in fleet.items("/v1/trajectories")}
