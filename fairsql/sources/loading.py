"""Load what the user passed as `sources` into a new engine."""

from collections.abc import Mapping
from pathlib import Path

from sqlglot import exp

from fairsql import syntax
from fairsql.engine.duck import DuckDBEngine
from fairsql.sources.catalog import Catalog, Table
from fairsql.spec.resources import Resources
from fairsql.spec.source import Source

_READ_CSV = """
SELECT * FROM read_csv($path, sample_size=-1, hive_partitioning=false, header=$header,
    names=$names, nullstr=$nulls, auto_type_candidates=['BIGINT', 'DOUBLE', 'DATE', 'TIMESTAMP'])
"""


def load(sources: object, resources: Resources | None = None) -> Catalog:
    engine = DuckDBEngine(resources)
    tables = {}
    for listed, (name, source) in enumerate(_entries(sources)):
        for table in _tables(engine, name, source, listed):
            tables[table.name] = table
    return Catalog(engine, tables)


def load_example(catalog: Catalog, example: object) -> Table:
    """Load an example of the target under a scratch name, without adding it to the catalog."""
    assert isinstance(catalog.engine, DuckDBEngine)
    return _tables(catalog.engine, catalog.engine.scratch_name("example"), example, 0)[0]


def _entries(sources: object) -> list[tuple[str | None, object]]:
    if isinstance(sources, Mapping):
        return list(sources.items())
    return [(None, source) for source in (sources if isinstance(sources, list) else [sources])]


def _tables(engine: DuckDBEngine, name: str | None, given: object, listed: int) -> list[Table]:
    source = given if isinstance(given, Source) else Source(given)
    reader = None
    if isinstance(source.path, str | Path):
        path = Path(source.path).resolve()
        if path.is_dir():
            files = sorted(path.iterdir())
            return [table for file in files for table in _tables(engine, None, file, listed)]
        name = name or path.stem
        file = syntax.file_literal(path)
        if path.suffix == ".parquet":
            reader = syntax.fill_query("SELECT * FROM read_parquet($path)", path=file)
        else:
            reader = syntax.fill_query(
                _READ_CSV if source.columns else _READ_CSV.replace("names=$names,", ""),
                path=file,
                header=syntax.literal(not source.columns),
                names=exp.convert(list(source.columns or ())),
                nulls=exp.convert(list(source.nulls or ("", "?"))),
            )
        rows = engine.create(name, reader.copy())
    else:
        name = name or "data"
        with engine.registered(source.path) as view:
            rows = engine.create(name, syntax.select([exp.Star()], view))
    columns = engine.describe(syntax.select([exp.Star()], name))
    return [Table(name, columns, rows, listed, reader=reader, source=given if reader else None)]
