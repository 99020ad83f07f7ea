"""Bring a database to this release's schema."""

from pathlib import Path

from sqlalchemy import Connection, text

from app.db.engine import lock, transaction
from odograph.errors import InputError

# A wheel carries the migrations beside this file; a checkout has them at its top.
_PACKAGED = Path(__file__).with_name("migrations")
MIGRATIONS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "migrations"


def migrate() -> None:
    """Safe to call from many processes at once."""
    with transaction() as db:
        upgrade(db)


def describe() -> str:
    """The versions in use. Raises if this release cannot use the database."""
    with transaction() as db:
        if (present := revision(db)) is None:
            raise InputError("no_schema", "The database is empty. Run `odograph migrate`.")
        upgrade(db, present)
        versions = text("SELECT current_setting('server_version'), postgis_lib_version()")
        return "PostgreSQL {}, PostGIS {}, schema {}".format(*db.execute(versions).one(), present)


def revision(db: Connection) -> str | None:
    from alembic.runtime.migration import MigrationContext

    return MigrationContext.configure(db).get_current_revision()


def upgrade(db: Connection, target: str = "head") -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    lock(db, 0, "migration")
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    if not {revision(db), target} <= {None, "head", *known}:
        raise InputError("newer_database", "A newer odograph stored this data. Upgrade odograph.")
    command.upgrade(config, target)
