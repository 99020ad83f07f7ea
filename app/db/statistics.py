"""Tell PostgreSQL's planner about bulk writes, which its own vacuum notices only a minute later."""

from sqlalchemy import Connection, text

_LEAST_PAGES = 64  # any plan is quick on a smaller table

_DOUBLED = text(f"""
    SELECT quote_ident(relname) FROM pg_class
    WHERE relname IN ('fix_batches', 'trajectories', 'analyses', 'trip_scores', 'trip_events')
      AND relnamespace = to_regnamespace(current_schema())
      AND pg_relation_size(oid) / current_setting('block_size')::int > 2 * relpages + {_LEAST_PAGES}
""")
# Packed arrays and shapes are never filtered by, and reading them would take most of the time.
_PLAIN_COLUMNS = text("""
    SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
    WHERE attrelid = CAST(:name AS regclass) AND attnum > 0 AND NOT attisdropped
      AND atttypid NOT IN (to_regtype('bytea'), to_regtype('geometry'))
""")


def refresh_statistics(db: Connection) -> None:
    """Analyse the large tables that have doubled since they were last looked at."""
    for name in db.scalars(_DOUBLED).all():
        columns = db.scalar(_PLAIN_COLUMNS, {"name": name})
        db.execute(text("SET LOCAL default_statistics_target = 10"))  # samples 3,000 rows
        db.execute(text(f"ANALYZE (SKIP_LOCKED) {name} ({columns})"))
