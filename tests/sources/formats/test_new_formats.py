"""A format is one class and one entry in the registry."""

from pathlib import Path

import pytest
from pyarrow import feather, table

from fairsql.sources import loading
from fairsql.sources.catalog import Table
from fairsql.sources.source_format import OneTableFormat
from fairsql.sql import syntax


class Feather(OneTableFormat):
    suffixes = (".feather",)

    def load(self, engine, name, path, source, origin):
        rows = feather.read_table(path)
        engine.store(name, rows)
        columns = engine.describe(syntax.fill_query("SELECT * FROM $t", t=syntax.table(name)))
        return Table(name, columns, len(rows))


class LoggedFolder(Feather):
    """A folder that is one table, as Delta's is."""

    suffixes = ()

    def accepts(self, place):
        return isinstance(place, Path) and (place / "_log").is_dir()

    def load(self, engine, name, path, source, origin):
        return super().load(engine, name, path / "current.feather", source, origin)


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("sites.feather", {"sites": [("North",)]}),
        ("people", {"people": [(31,)]}),
        (".", {"people": [(31,)], "sites": [("North",)]}),
    ],
)
def test_a_listed_format_is_read_alone_and_in_folders(
    loaded, tmp_path, monkeypatch, place, expected
):
    monkeypatch.setattr(loading, "FORMATS", (*loading.FORMATS, Feather, LoggedFolder))
    (tmp_path / "people" / "_log").mkdir(parents=True)
    feather.write_feather(table({"age": [31]}), tmp_path / "people" / "current.feather")
    feather.write_feather(table({"site": ["North"]}), tmp_path / "sites.feather")
    assert {name: each.rows for name, each in loaded(tmp_path / place).items()} == expected
