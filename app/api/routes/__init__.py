"""One module for each topic, with its `router` and the schemas of its requests and replies.

A route's function name is its operation id. The first line of its docstring is its summary in the
OpenAPI document, and the rest is its description.
"""

from app.api.routes import (
    behaviour_models,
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

# In the order that a user meets them, which is also their order at /docs. A request tries them in
# turn, so keep `ingest` early: trackers call it thousands of times a second.
ROUTERS = (
    uploads.router,
    jobs.router,
    ingest.router,
    networks.router,
    map_tiles.router,
    trajectories.router,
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
