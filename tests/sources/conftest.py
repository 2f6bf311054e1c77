from dataclasses import dataclass

import duckdb
import pytest

from fairsql import Source
from fairsql.sources.catalog import Table
from fairsql.sources.loading import load
from fairsql.sql import syntax


@dataclass
class Loaded:
    table: Table
    rows: list

    @property
    def types(self):
        return {column.name: column.type for column in self.table.columns}

    def __getitem__(self, name):
        position = self.table.column_names.index(name)
        return [row[position] for row in self.rows]


def _replay(table, connection):
    for statement in table.setup:
        connection.execute(statement.sql("duckdb", pretty=True)).fetchall()
    relation = connection.sql(table.reader.sql("duckdb", pretty=True))
    return list(zip(relation.columns, map(str, relation.types), strict=True)), relation.fetchall()


@pytest.fixture(scope="session")
def loaded():
    """Load sources, and hold each table's description and reader to what the engine has."""
    plain = duckdb.connect()

    def run(sources, *, replay=True):
        catalog = load(sources)
        tables = {}
        for name, table in catalog.tables.items():
            everything = syntax.fill_query("SELECT * FROM $t", t=syntax.table(name))
            rows = catalog.engine.fetch(everything.copy())
            assert (table.columns, table.rows) == (catalog.engine.describe(everything), len(rows))
            if replay and table.reader is not None:
                columns = [(column.name, column.type) for column in table.columns]
                assert _replay(table, duckdb.connect() if table.setup else plain) == (columns, rows)
            tables[name] = Loaded(table, rows)
        catalog.engine.close()
        return tables

    return run


@pytest.fixture(scope="session")
def read(loaded, tmp_path_factory):
    """Save text or bytes as a file, and load it."""
    folder = tmp_path_factory.mktemp("files")

    def run(content, name="people.csv", **options):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        (table,) = loaded(Source(path, **options)).values()
        return table

    return run


@pytest.fixture(scope="session")
def server():
    from tests.support.sources.local_postgres import local_server

    with local_server() as running:
        yield running
