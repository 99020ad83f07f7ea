"""Keep what is stale in the data, and give each month its standard.

Facts are migrated. Derived results are dropped, and rebuilt in the background.
"""

from pathlib import Path

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    script = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")
    op.get_bind().connection.cursor().execute(script)
