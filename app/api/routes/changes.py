"""Keeping a copy in step."""

from typing import Annotated, Literal
from uuid import UUID

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from app.api.paging import Limit, Number, decoded, encoded
from app.api.parameters import Reader
from app.services.trips import changes

router = APIRouter(prefix="/v1", tags=["Trajectories"])


class Change(BaseModel):
    type: Literal["trajectory"] = Field(description="Skip any type that you do not know.")
    id: int
    deleted: bool


class Changes(BaseModel):
    items: list[Change]
    cursor: str = Field(description="To pass next time, also when there are no items.")
    more: bool = Field(description="Whether to ask again at once.")


@router.get("/changes")
def list_changes(
    fleet_id: Reader,
    cursor: Annotated[str | None, Query(description="Without one, from the start.")] = None,
    limit: Limit = 100,
) -> Changes:
    """List what has changed.

    Gives each trajectory that was added, deleted or changed since the cursor, with any change to
    its route, slices, labels or events. Fetch those afresh. A cursor that has missed a deletion,
    after 90 days or a restore, gets 410.
    """
    after = changes.Cursor(*decoded(cursor, UUID, Number, Number)) if cursor else None
    batch = changes.since(fleet_id, after, limit)
    items = [Change(type="trajectory", id=id, deleted=deleted) for id, deleted in batch.changes]
    return Changes(items=items, cursor=encoded(batch.cursor), more=batch.more)
