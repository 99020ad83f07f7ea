"""How a result says that some trips lack roads, or anything else that a user can supply."""

from pydantic import BaseModel, Field


class Missing(BaseModel):
    what: str
    trajectories: int = Field(description="How many lack it.")
    remedy: str


def missing_roads(count: int) -> list[Missing]:
    remedy = (
        "No loaded road covers them, so they have no speed limits. POST an OpenStreetMap extract "
        'to /v1/networks, or POST {"missing": true} there to have one fetched, which tells the '
        "map's server the area. They are then matched again."
    )
    return [Missing(what="roads", trajectories=count, remedy=remedy)] if count else []
