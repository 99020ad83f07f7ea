"""Run migrations on the given connection or, under `alembic`, on ODOGRAPH_DATABASE_URL."""

from alembic import context

if given := context.config.attributes.get("connection"):
    context.configure(given)
    context.run_migrations()
else:
    from geoalchemy2.alembic_helpers import include_object

    from app.db.engine import transaction
    from app.db.tables.all_tables import metadata

    with transaction() as db:
        context.configure(db, target_metadata=metadata, include_object=include_object)
        context.run_migrations()
