"""Zip archives, and Arrow's own files."""

from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pyarrow as pa
import pytest
from pyarrow import feather, orc

import fairsql
from fairsql import LimitError, Source, SourceError
from fairsql.sources import limits
from tests.support.replay import assert_replays, rows

SHOP = {
    "shop/people.csv": "person_id,sex\n1,F\n2,M\n",
    "shop\\orders\\year=2020\\part-0.csv": "order_id,person_id\n7,2\n8,1\n9,2\n",
    "__MACOSX/shop/._people.csv": "\0",
    "inner.zip": "",
}


def packed(path, files, method=ZIP_DEFLATED):
    with ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_an_archive_is_read_as_a_folder_and_replayed_from_copies(tmp_path):
    archive = packed(tmp_path / "shop.zip", SHOP)
    result = fairsql.integrate(archive, ["order_id", "year", "sex"], grain="orders")
    assert rows(result) == [(7, 2020, "M"), (8, 2020, "F"), (9, 2020, "M")]
    assert [each["name"] for each in result.to_dict()["passed_over"]] == [
        "shop.zip/__MACOSX/shop/._people.csv",
        "shop.zip/inner.zip",
    ]
    assert_replays(result, tmp_path / "out")
    assert rows(fairsql.run(tmp_path / "out" / "job.toml")) == rows(result)
    assert rows(result.transform(archive)) == rows(result)


def test_each_table_of_an_archive_can_be_read_by_itself(loaded, tmp_path):
    archive = packed(tmp_path / "shop.zip", SHOP)
    for name, table in loaded(archive).items():
        assert loaded(table.table.source)[name].rows == table.rows
    assert list(loaded(Source(archive, table="people"))) == ["people"]
    with pytest.raises(SourceError, match="Did you mean"):
        loaded(Source(archive, table="shop/peple.csv"))


def test_an_archive_beside_its_own_contents_is_passed_over(loaded, tmp_path):
    (tmp_path / "a.csv").write_text("id\n1\n")
    packed(tmp_path / "download.zip", {"a.csv": "id\n1\n", "README.txt": "Hello."})
    packed(tmp_path / "more.zip", {"b.csv": "id\n2\n"})
    packed(tmp_path / "code.zip", {"b.py": "pass"})
    assert list(loaded(tmp_path)) == ["a", "b"]


@pytest.mark.parametrize("name", ["../a.csv", "x/../../a.csv", "..\\a.csv", "C:/a.csv", "{}/a.csv"])
def test_no_file_is_unpacked_outside_the_temporary_folder(tmp_path, name):
    archive = packed(tmp_path / "a.zip", {name.format(tmp_path): "id\n1\n"})
    with pytest.raises(SourceError, match="outside"):
        fairsql.profile(archive, temp_dir=tmp_path)
    assert list(tmp_path.iterdir()) == [archive]


def test_a_bomb_is_refused_whatever_size_it_states(loaded, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "HARMLESS_BYTES", 10_000)
    content = {"a.csv": "n\n" + "0\n" * 500_000}
    with pytest.raises(LimitError, match="unpack it yourself"):
        loaded(archive := packed(tmp_path / "a.zip", content))
    true_size, stated = ((size).to_bytes(4, "little") for size in (1_000_002, 100))
    archive.write_bytes(archive.read_bytes().replace(true_size, stated))
    with pytest.raises(SourceError, match="whole"):
        loaded(archive)
    with pytest.raises(SourceError, match="Deflate"):
        loaded(packed(tmp_path / "b.zip", content, ZIP_BZIP2))


def write_stream(table, path):
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table)


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.feather", feather.write_feather), ("a.arrow", write_stream), ("a.orc", orc.write_table)],
)
def test_arrows_files_keep_their_types(loaded, tmp_path, name, write):
    write(pa.table({"zip": ["007", None], "pay": [1.5, float("nan")]}), path := tmp_path / name)
    assert loaded(path)["a"].rows == [("007", 1.5), (None, None)]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(SourceError, match=f"Cannot read.*{name}"):
        loaded(path)
