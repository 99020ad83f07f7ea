"""The change feed: the trajectories that were added, changed or deleted since a cursor."""

from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import Connection, delete, func, insert, select, text, update

from app.db.engine import transaction
from app.db.tables.changes import change_feeds, change_notes, changes
from app.db.tables.trajectories import analyses
from app.services.errors import Gone
from odograph.weather.observations import MAX_AGE_S

DELETIONS_KEPT = timedelta(days=90)
_c, _f = changes.c, change_feeds.c

# An update that changes nothing still locks the row, and returns it.
_HOLD_FEED = text("""
    INSERT INTO change_feeds (fleet_id) VALUES (:fleet_id)
    ON CONFLICT (fleet_id) DO UPDATE SET fleet_id = excluded.fleet_id RETURNING id, forgotten
""")
_NUMBER_NOTES = text("""
    WITH notes AS (DELETE FROM change_notes WHERE fleet_id = :fleet_id RETURNING *),
    changed AS (
        SELECT unnest(trajectory_ids) AS id FROM notes
        UNION SELECT t.id FROM notes, trajectories t
        WHERE first_s IS NOT NULL AND t.fleet_id = :fleet_id
          AND t.start <= to_timestamp(last_s + :weather_s)
          AND t."end" >= to_timestamp(first_s - :weather_s)
    ),
    numbered AS (
        INSERT INTO changes (fleet_id, trajectory_id, number, deleted_on)
        SELECT fleet_id, c.id, latest + row_number() OVER (ORDER BY c.id),
               CASE WHEN (SELECT t.id FROM trajectories t WHERE t.id = c.id) IS NULL
                    THEN current_date END
        FROM changed c, change_feeds WHERE fleet_id = :fleet_id
        ON CONFLICT (fleet_id, trajectory_id)
        DO UPDATE SET number = excluded.number, deleted_on = excluded.deleted_on
        RETURNING number
    )
    UPDATE change_feeds SET latest = coalesce((SELECT max(number) FROM numbered), latest)
    WHERE fleet_id = :fleet_id RETURNING latest
""")


class Cursor(NamedTuple):
    feed: UUID
    after: int  # the number of the last change read
    # The latest number when the reader began. It never saw what had been deleted by then.
    began: int


class Change(NamedTuple):
    id: int
    deleted: bool


class Batch(NamedTuple):
    changes: list[Change]
    cursor: Cursor
    more: bool


def since(fleet_id: int, cursor: Cursor | None, limit: int) -> Batch:
    with transaction() as db:
        feed, forgotten, latest = _bring_up_to_date(db, fleet_id)
        cursor = cursor or Cursor(feed, 0, latest)
        if cursor.feed != feed or not forgotten <= max(cursor.after, cursor.began) <= latest:
            raise Gone(
                "cursor_expired",
                f"This cursor is over {DELETIONS_KEPT.days} days behind, from before a restore, or "
                "of another fleet. Empty your copy, and start again without a cursor.",
            )
        query = select(_c.number, _c.trajectory_id, _c.deleted_on.is_not(None))
        query = query.where(_c.fleet_id == fleet_id, _c.number > cursor.after)
        rows = db.execute(query.order_by(_c.number).limit(limit + 1)).all()
    more, rows = len(rows) > limit, rows[:limit]
    found = [Change(id, deleted) for _, id, deleted in rows]
    return Batch(found, cursor._replace(after=rows[-1].number if more else latest), more)


def note_matched_to(db: Connection, network_id: UUID) -> None:
    """Their events take their roads' names from its ways, which are stored after it."""
    a = analyses.c
    matched = select(a.fleet_id, func.array_agg(a.trajectory_id)).where(a.network_id == network_id)
    noted = ["fleet_id", "trajectory_ids"]
    db.execute(insert(change_notes).from_select(noted, matched.group_by(a.fleet_id)))


def number_changes(db: Connection) -> None:
    """So that notes do not pile up where nobody reads the feed."""
    noted = select(change_notes.c.fleet_id).distinct().order_by(change_notes.c.fleet_id)
    for fleet_id in db.scalars(noted).all():
        _bring_up_to_date(db, fleet_id)


def forget_old_deletions(db: Connection) -> None:
    old = _c.deleted_on < func.current_date() - DELETIONS_KEPT.days
    lasts = select(_c.fleet_id, func.max(_c.number)).where(old).group_by(_c.fleet_id)
    for fleet_id, last in db.execute(lasts.order_by(_c.fleet_id)).all():
        feed = update(change_feeds).filter_by(fleet_id=fleet_id)
        db.execute(feed.values(forgotten=func.greatest(_f.forgotten, last)))
        db.execute(delete(changes).where(old, _c.fleet_id == fleet_id, _c.number <= last))


def _bring_up_to_date(db: Connection, fleet_id: int) -> tuple[UUID, int, int]:
    """Hold the feed until the transaction ends. Gives its id, `forgotten` and `latest`."""
    feed, forgotten = db.execute(_HOLD_FEED, {"fleet_id": fleet_id}).one()
    given = {"fleet_id": fleet_id, "weather_s": int(MAX_AGE_S)}
    return feed, forgotten, db.execute(_NUMBER_NOTES, given).scalar_one()
