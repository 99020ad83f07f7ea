import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from geoalchemy2 import alembic_helpers
from sqlalchemy import select, text

from app.db import schema
from app.db.engine import transaction
from app.db.queries import among
from app.db.tables.all_tables import metadata, views
from app.db.tables.trajectories import trajectories
from odograph.errors import InputError


def test_the_migrations_make_what_the_tables_declare(service):
    with transaction() as db:
        options = {"include_object": alembic_helpers.include_object}
        assert compare_metadata(MigrationContext.configure(db, opts=options), metadata) == []
        for name, query in views.items():
            db.exec_driver_sql(
                f"CREATE TEMPORARY VIEW declared_{name} AS {query}".replace("%", "%%")
            )
            both = f"SELECT pg_get_viewdef('{name}'), pg_get_viewdef('declared_{name}')"
            migrated, declared = db.execute(text(both)).one()
            assert migrated == declared
        db.execute(text("DISCARD TEMP"))


def test_every_row_belongs_to_a_fleet():
    assert [t.name for t in metadata.sorted_tables if "fleet_id" not in t.c] == ["fleets"]


def test_a_database_from_a_newer_release_is_refused(service):
    change = text("UPDATE alembic_version SET version_num = :to")
    with transaction() as db:
        present = db.scalar(text("SELECT version_num FROM alembic_version"))
        db.execute(change, {"to": "9999"})
    try:
        with pytest.raises(InputError, match="newer"):
            schema.migrate()
    finally:
        with transaction() as db:
            db.execute(change, {"to": present})


def test_a_list_of_ids_reaches_the_planner_as_a_constant_array(service):
    query = select(trajectories.c.id).where(among(trajectories.c.fix_count, [3, 5]))
    with transaction() as db:
        compiled = query.compile(db)
        plan = db.exec_driver_sql(f"EXPLAIN {compiled}", compiled.params).scalars().all()
    assert "ANY ('{3,5}'::bigint[])" in " ".join(plan)
