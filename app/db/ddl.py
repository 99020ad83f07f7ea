"""The declared schema as SQL, from which `make schema` writes the migration."""

from collections.abc import Iterator

from geoalchemy2 import Geometry
from sqlalchemy import LargeBinary, create_mock_engine
from sqlalchemy.schema import CreateIndex, CreateTable

from app.db.tables.whole import metadata, routines, views


def statements() -> Iterator[str]:
    dialect = create_mock_engine("postgresql+psycopg://", print).dialect
    yield "CREATE EXTENSION IF NOT EXISTS postgis"
    for table in metadata.sorted_tables:
        yield str(CreateTable(table).compile(dialect=dialect)).strip().replace(", \n", ",\n")
        yield from sorted(str(CreateIndex(ix).compile(dialect=dialect)) for ix in table.indexes)
        for column in table.columns:
            # The default method takes longer to compress packed arrays than to write them.
            if isinstance(column.type, LargeBinary | Geometry):
                yield f'ALTER TABLE {table.name} ALTER "{column.name}" SET COMPRESSION lz4'
    for name, query in views.items():
        yield f"CREATE VIEW {name} AS\n{query}"
    yield from routines


if __name__ == "__main__":
    print(*(f"{statement};" for statement in statements()), sep="\n\n")
