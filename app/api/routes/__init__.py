"""One module for each topic, with its `router` and the schemas of its requests and replies.

A route's function name is its operation id. The first line of its docstring is its summary in the
OpenAPI document, and the rest is its description.

To add one, take the fleet as `Reader`, `Sender` or `Admin`, or the caller as `Reviewer`. It refuses
a caller who is limited to a team or a driver until `app.api.limits` lists it. Then record its
example with `python -m tests.service.record_examples`.
"""

from app.api.routes import (
    behaviour_models,
    changes,
    coaching,
    driver_states,
    events,
    features,
    health,
    hours,
    ingest,
    jobs,
    keys,
    live,
    map_tiles,
    networks,
    people,
    predictions,
    privacy,
    reports,
    review,
    road_speeds,
    scorecards,
    settings,
    slices,
    topics,
    trajectories,
    uploads,
    vehicles,
    weather,
    webhooks,
)

# A request tries them in turn, so keep `ingest` early: trackers call it all the time.
ROUTERS = (
    uploads.router,
    jobs.router,
    ingest.router,
    networks.router,
    road_speeds.router,
    map_tiles.router,
    trajectories.router,
    changes.router,
    vehicles.router,
    settings.router,
    scorecards.router,
    events.router,
    review.router,
    coaching.router,
    hours.router,
    reports.router,
    slices.router,
    features.router,
    behaviour_models.router,
    weather.router,
    predictions.router,
    driver_states.router,
    topics.router,
    live.router,
    webhooks.router,
    people.router,
    keys.router,
    privacy.router,
    health.router,
)
