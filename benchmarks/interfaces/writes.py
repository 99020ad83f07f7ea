"""The POSTs that a user waits on. A job's time runs until it has succeeded."""

from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count

from benchmarks.interfaces import attempt, managing, subjects
from benchmarks.interfaces.gauge import cost_of


def measure(api, values, size):
    """Their costs. The ids of what they make are added to `values`, for the reads."""
    fixes = subjects.fixes_of(api, values["trajectory_id"])
    costs = _answered_at_once(api, values, fixes)
    with attempt("people"):
        costs |= managing.people(api)
    with attempt("coaching"):
        costs |= managing.coaching(api, values)
    return costs | _jobs(api, values, fixes, size)


def _post(api, path, body):
    reply = api.post(path, json=body)
    assert reply.is_success, f"{path}: {reply.text}"
    return reply.json()


def _answered_at_once(api, values, fixes):
    # Nothing abnormal is sent below, so this webhook stays silent.
    webhook = {"url": f"{api.server.url}/readyz", "types": ["driving.abnormal"]}
    values["webhook_id"] = _post(api, "/v1/webhooks", webhook)["id"]
    parked = fixes[0] | {"time": (datetime.now(UTC) - timedelta(minutes=1)).isoformat()}
    live = [parked | {"vehicle_id": f"live-{k}"} for k in range(subjects.LIVE_VEHICLES)]
    bodies = {
        "/v1/drivers/{driver_id}/predictions": {"fixes": fixes[: len(fixes) // 2]},
        "/v1/match": {"fixes": fixes},
        "/v1/ingest/fixes": {"fixes": live},
    }
    return {
        f"POST {path}": cost_of(api, lambda p=path, b=body: _post(api, p.format(**values), b))
        for path, body in bodies.items()
    }


def _jobs(api, values, fixes, size):
    costs, vehicles = {}, count()

    def job(path, body):
        results = []

        def run():
            results.append(api.result(api.post(path.format(**values), json=body)))

        costs[f"POST {path}"] = cost_of(api, run, again=False)
        return results[0]

    def upload_one_trip():
        body = {"vehicle_id": f"new-{next(vehicles)}", "fixes": fixes}
        api.result(api.post("/v1/trajectories", json=body))

    def upload_ten_trips():
        trips = [{"vehicle_id": f"new-{next(vehicles)}", "fixes": fixes} for _ in range(10)]
        api.result(api.post("/v1/trajectories", json={"trips": trips}))

    if "event_id" in values:
        values["dismissal_id"] = job("/v1/events/{event_id}/dismissal", {})["decision_id"]
    limit = {"way_id": values["way_id"], "limit_kmh": 70}
    values["correction_id"] = job("/v1/limit-corrections", limit)["decision_id"]
    values["other_id"] = job("/v1/behaviour-models", {"seed": 1})["model_id"]
    if size.days == 1:
        job("/v1/feature-selections", {})
    if size.days > 1:  # a day's trips are too few to test a driver on
        job("/v1/prediction-evaluations", {"driver_id": values["driver_id"]})
    costs["POST /v1/trajectories, one more trip"] = cost_of(api, upload_one_trip, again=False)
    if size.days > 1:
        return costs
    costs["POST /v1/trajectories, ten trips"] = cost_of(api, upload_ten_trips, again=False)
    merge = partial(api.post, "/v1/vehicles/new-0/merge", json={"other_id": "new-1"})
    costs["POST /v1/vehicles/{vehicle_id}/merge"] = cost_of(
        api, lambda: api.result(merge()), again=False
    )
    return costs
