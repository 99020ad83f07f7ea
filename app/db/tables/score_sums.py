"""Each driver's `trip_scores`, summed by UTC day and month, so that a period reads few rows.

A trigger keeps them, since scores also go by cascade, when their trip is deleted.
"""

from textwrap import fill

from sqlalchemy import BigInteger, Column, Double, Index, Integer, Table, Text, text

from app.db.tables.base import Time, fleet_id, metadata, required, routines
from app.db.tables.scoring import SUMMED

score_sums = Table(
    "score_sums",
    metadata,
    fleet_id(primary_key=True),
    Column("span", Text, primary_key=True),  # day or month
    Column("start", Time, primary_key=True),
    Column("driver_id", Text, primary_key=True),
    # Drawn afresh at each change, so that a cache can tell whether it is current.
    required("stamp", BigInteger, server_default=text("random() * 1e15")),
    required("trips", Integer, server_default="0"),
    *(Column(name, Double) for name in SUMMED),
    Index(None, "trips", postgresql_where=text("trips = 0")),
    info={"derived": True, "rebuilt": True},  # the second: a backup leaves it out
)


def _each(form: str) -> str:
    listed = ", ".join(form.format(name) for name in SUMMED)
    return fill(listed, 100, initial_indent=" " * 8, subsequent_indent=" " * 8)


_KEY = "fleet_id, span, start, driver_id"
_CHANGED = """(
        SELECT DISTINCT fleet_id, span, date_trunc(span, start, 'UTC') AS start, driver_id
        FROM changed, unnest(ARRAY['day', 'month']) span
        WHERE EXISTS (SELECT FROM fleets WHERE id = fleet_id)
    ) k"""

# The first statement waits for other writers, so that the second sees their trips too. Comparing
# pairs keeps PostgreSQL to the index by driver, even before it has statistics on a new fleet.
routines.append(f"""\
CREATE OR REPLACE FUNCTION sum_scores() RETURNS trigger LANGUAGE plpgsql
SET timezone = 'UTC' AS $$
BEGIN
    INSERT INTO score_sums ({_KEY})
    SELECT * FROM {_CHANGED} ORDER BY {_KEY}
    ON CONFLICT ({_KEY}) DO UPDATE SET stamp = DEFAULT;

    INSERT INTO score_sums ({_KEY}, trips,
{_each("{}")})
    SELECT * FROM {_CHANGED}, LATERAL (
        SELECT count(*),
{_each("sum({})")}
        FROM trip_scores t WHERE t.fleet_id = k.fleet_id AND t.driver_id = k.driver_id
         AND (t.driver_id, t.start) >= (k.driver_id, k.start)
         AND (t.driver_id, t.start) < (k.driver_id, k.start + CAST('1 ' || k.span AS interval))
    ) sums
    ON CONFLICT ({_KEY}) DO UPDATE SET trips = excluded.trips,
{_each("{0} = excluded.{0}")};

    DELETE FROM score_sums WHERE trips = 0;
    RETURN NULL;
END $$""")
routines.extend(
    f"CREATE TRIGGER after_{event.lower()} AFTER {event} ON trip_scores\n"
    f"REFERENCING {rows} TABLE AS changed EXECUTE FUNCTION sum_scores()"
    for event, rows in (("INSERT", "NEW"), ("DELETE", "OLD"))
)
