"""Each driver's `trip_scores`, summed by UTC day and month, so that a period reads few rows.

The trigger `sum_scores`, which the migrations define, keeps them, since scores also go by cascade
when their trip is deleted.
"""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, Table, Text, text

from app.db.tables.base import Time, fleet_id, metadata, required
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
