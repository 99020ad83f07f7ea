"""The order of /docs: the three main calls, then daily work, then administration, then research."""

from typing import Any

MAIN = "Main calls"
MAIN_CALLS = ("upload_trajectories", "list_slices", "list_destinations_from")
GROUPS = {
    MAIN: "Send fixes and wait for the job. Then read each slice's label, and where a driver goes.",
    "Jobs": "Long work answers 202 with a job to wait for.",
    "Uploads": "What was sent, and what became of each row.",
    "Trajectories": "Trips, their routes, and what has changed.",
    "Behaviour": "Slices of driving, with their labels.",
    "Scorecards": "Scores, the events behind them, and their review.",
    "Coaching": "Talks with drivers, and what is confirmed or disputed.",
    "Reports": "A period at a glance.",
    "Hours": "Time at the wheel.",
    "Destinations": "Drivers' places, and where a trip will end.",
    "Live": "Trackers, vehicles under way, the event stream and webhooks.",
    "Roads": "Road networks, their limits, and the speeds driven on them.",
    "Fleet": "Drivers, vehicles, the roster and settings.",
    "Weather": "Observations that are joined to slices.",
    "Access": "Keys, people and sessions.",
    "Privacy": "Export and erasure.",
    "Service": "Health and metrics.",
    "Behaviour models": "Research: features, their selection, and the models that cluster slices.",
    "Driver models": "Research: each driver's Markov chains, and how well predictions do.",
    "Topics": "Research: the patterns of speed and time on each driver's roads.",
}
# Of the calls on destinations, those that show a driver's model rather than use it.
DRIVER_MODELS = {
    *("list_routes_to_destinations", "get_likeliest_route", "get_learned_network"),
    *("list_likeliest_destinations", "list_destinations_along", "evaluate_predictions"),
    *("get_prediction_weights", "refit_prediction_weights"),
}


def arrange(document: dict[str, Any]) -> None:
    """A main call is also listed in its own group, whose name generated clients go by."""

    def rank(operation: dict[str, Any]) -> tuple[int, int]:
        if operation["operationId"] in MAIN_CALLS:
            return 0, MAIN_CALLS.index(operation["operationId"])
        return list(GROUPS).index(operation["tags"][0]), 0

    paths = document["paths"].items()
    for operation in (operation for _, methods in paths for operation in methods.values()):
        if operation["operationId"] in DRIVER_MODELS:
            operation["tags"] = ["Driver models"]
        if operation["operationId"] in MAIN_CALLS:
            operation["tags"] = [*operation["tags"], MAIN]
    document["paths"] = dict(sorted(paths, key=lambda path: min(map(rank, path[1].values()))))
    used = {tag for _, methods in paths for one in methods.values() for tag in one["tags"]}
    document["tags"] = [{"name": n, "description": text} for n, text in GROUPS.items() if n in used]
