"""The one place where a caller is held to their team, or to one driver.

A route is closed to such a caller unless its name is listed here. On every listed route, each id in
the path and the query must be theirs.
"""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from app.services import ownership
from app.services.access import Caller
from app.services.errors import Forbidden

# The reply says nothing of any driver or vehicle.
IMPERSONAL = {
    *("open_session", "get_session", "close_session", "get_settings", "list_features"),
    *("list_networks", "list_ways", "get_limit_correction", "get_limit_correction_extent"),
}
# The reply is only about what the path names.
BY_ID = {
    *("get_trajectory", "get_route", "list_fixes", "list_edges", "list_slices"),
    *("get_scorecard", "list_lost_points", "list_comparisons", "get_event"),
    *("list_places", "get_place", "list_states", "list_destinations", "get_learned_network"),
    *("list_routes_to_destinations", "get_likeliest_route", "list_likeliest_destinations"),
    *("dismiss_event", "get_dismissal", "undo_dismissal", "get_job"),
    *("confirm_event", "undo_confirmation", "dispute_event", "withdraw_dispute"),
    *("record_talk", "get_talk", "delete_talk", "get_driver", "get_vehicle"),
    "list_destinations_from",
    "list_destinations_along",
}
# The route keeps to the caller's drivers, which it takes as `Seen` or as part of `Which`.
NARROWED = {
    *("list_trajectories", "export_slices", "list_drivers", "list_vehicles", "list_teams"),
    *("list_scorecards", "export_scorecards", "list_events", "export_events", "list_hot_spots"),
    *("list_dismissals", "list_live_vehicles", "get_live_vehicle", "stream_events"),
    *("list_fleet_trend", "list_limit_corrections", "list_hours", "list_episodes", "get_map_tile"),
    *("list_inbox", "list_confirmations", "list_disputes", "list_talks", "get_report"),
    *("list_fleet_slices", "list_road_speeds", "export_road_speeds"),
}
# Of those above, the ones that are open to a team but not to a driver.
TEAMS_ONLY = {
    *("list_vehicles", "list_teams", "list_live_vehicles", "get_live_vehicle"),
    *("dismiss_event", "undo_dismissal", "get_job", "confirm_event", "undo_confirmation"),
    *("list_inbox", "list_confirmations", "get_report", "get_vehicle"),
    *("get_limit_correction", "get_limit_correction_extent", "list_destinations_along"),
    *("record_talk", "list_talks", "get_talk", "delete_talk"),
}
DECLARED = IMPERSONAL | BY_ID | NARROWED


def is_open(operation: str, *, to_driver: bool) -> bool:
    return operation in DECLARED and not (to_driver and operation in TEAMS_ONLY)


async def enforce(request: Request) -> None:
    caller: Caller = request.state.caller
    if caller.drivers is None:
        return
    whose = f"the team '{caller.team}'" if caller.team else f"the driver '{caller.driver_id}'"
    if not is_open(request.scope["route"].name, to_driver=not caller.team):
        raise Forbidden("limited", f"You are limited to {whose}, and this call is not.")
    for name, value in {*request.path_params.items(), *request.query_params.multi_items()}:
        if name in ownership.CHECKS and not await run_in_threadpool(
            ownership.sees, caller, name, value
        ):
            raise Forbidden("not_yours", f"You are limited to {whose}, which has no such {name}.")
