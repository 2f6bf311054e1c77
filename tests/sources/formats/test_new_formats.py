"""A format is one class and one entry in the registry."""

from pathlib import Path

import pytest
from pyarrow import table

from fairsql.sources import loading
from fairsql.sources.formats.frames import read_frame
from fairsql.sources.source_format import OneTableFormat


class WordList(OneTableFormat):
    suffixes = (".words",)

    def load(self, engine, name, path, source, origin):
        return read_frame(engine, name, table({"word": path.read_text().split()}), source, origin)


class LoggedFolder(WordList):
    """A folder that is one table, as Delta's is."""

    suffixes = ()

    def accepts(self, place):
        return isinstance(place, Path) and (place / "_log").is_dir()

    def load(self, engine, name, path, source, origin):
        return super().load(engine, name, path / "current.words", source, origin)


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        ("sites.words", {"sites": [("North",)]}),
        ("people", {"people": [("Ann",)]}),
        (".", {"people": [("Ann",)], "sites": [("North",)]}),
    ],
)
def test_a_listed_format_is_read_alone_and_in_folders(
    loaded, tmp_path, monkeypatch, place, expected
):
    monkeypatch.setattr(loading, "FORMATS", (*loading.FORMATS, WordList, LoggedFolder))
    (tmp_path / "people" / "_log").mkdir(parents=True)
    (tmp_path / "people" / "current.words").write_text("Ann")
    (tmp_path / "sites.words").write_text("North")
    assert {name: each.rows for name, each in loaded(tmp_path / place).items()} == expected
