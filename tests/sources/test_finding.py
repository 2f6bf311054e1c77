import gzip

import pyarrow as pa
import pytest
from pyarrow import parquet

from fairsql.errors import LimitError, OptionError, SourceError
from fairsql.options.resources import Resources
from fairsql.sources import limits
from fairsql.sources.formats import delimited
from fairsql.sources.loading import load, load_example
from fairsql.sql import syntax

TABLE = "id,sex\n1,F\n"


def save(folder, *names, content=TABLE):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return [folder / name for name in names]


def test_a_folder_gives_only_its_data(tmp_path):
    save(tmp_path, "a.csv", "more/b.tsv", "c.txt", ".hidden.csv", "~$open.xlsx", "README.txt")
    save(tmp_path, "out/summary.json", "out/plan.sql", "out/data.parquet", "__MACOSX/a.csv")
    save(tmp_path, "notes.txt", "meta.json", "a.py", content="Made in May, by us.\nAsk first.\n")
    origins = {name: table.origin for name, table in load(tmp_path).tables.items()}
    assert origins == {"a": "a.csv", "b": "more/b.tsv", "c": "c.txt"}


def test_a_result_folder_gives_its_rows(tmp_path):
    save(tmp_path, "summary.json", "plan.sql", "frame.source.parquet")
    for name in ("data", "holdout", "surplus"):
        parquet.write_table(pa.table({"a": [1]}), tmp_path / f"{name}.parquet")
    assert list(load(tmp_path).tables) == ["data"]


def test_tables_keep_the_users_order(tmp_path):
    (last,) = save(tmp_path, "z.csv")
    save(tmp_path, "folder/a.csv", "folder/b.csv")
    tables = load([last, str(tmp_path / "folder"), pa.table({"a": [1]})]).tables
    assert [(n, t.listed) for n, t in tables.items()] == [("z", 0), ("a", 1), ("b", 1), ("data", 2)]
    assert tables["z"].source == str(last)


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["2019/people.csv", "2020/People.csv"], ["2019_people", "2020_People"]),
        (["adult.data", "adult.test"], ["adult_data", "adult_test"]),
    ],
)
def test_clashing_names_are_told_apart(tmp_path, files, names):
    assert list(load(save(tmp_path, *files)).tables) == names


def test_a_paths_spelling_does_not_change_what_is_read(loaded, tmp_path):
    save(tmp_path, "sex=M/g1.csv", content="id,sex\n2,X\n")
    (path,) = save(tmp_path, "sex=M/g[1].csv")
    assert loaded(path)["g[1]"].rows == [(1, "F")]


def test_a_column_that_is_text_in_one_file_keeps_its_spelling_in_its_like(loaded, tmp_path):
    save(tmp_path, "a.csv", content='street,price\nHigh,"1,275"\nLow,POA\nMill,900\n')
    save(tmp_path, "b.csv", content='street,price\nPark,"1,275"\nHill,785.00\n')
    save(tmp_path, "c.csv", content="product,price\nTea,1.50\n")
    tables = loaded(tmp_path)
    assert (tables["b"]["price"], tables["c"]["price"]) == (["1,275", "785.00"], [1.5])


def test_files_load_alike_at_any_thread_count(tmp_path):
    for n in range(6):
        save(tmp_path, f"t{n}.csv", content=f"id,x\r\n{n},a\n\nA closing note\n")
    for threads in (1, 4):
        catalog = load(tmp_path, Resources(threads=threads))
        queries = (syntax.select([syntax.column("id")], name) for name in catalog.tables)
        assert list(map(catalog.engine.fetch, queries)) == [[(n,)] for n in range(6)]


def test_an_example_is_loaded_beside_the_catalog(tmp_path):
    catalog = load(pa.table({"a": [1]}))
    example = load_example(catalog, *save(tmp_path, "wanted.csv", content="id,sex\n"))
    assert (example.column_names, list(catalog.tables)) == (("id", "sex"), ["data"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n ,\n", "is empty"),
        ("a.csv", b"id,sex\n", "is empty"),
        ("a.csv", TABLE.encode("utf-16-le"), "encoding="),
        ("a.csv", b"a\n" + b"x" * (limits.MAX_LINE_BYTES + 1), "limit"),
        ("a.csv.gz", gzip.compress(TABLE.encode() * 9)[:-12], "whole"),
        ("a.csv.gz", gzip.compress(b"id,sex\n" + b"1,F\n" * 50_000)[:-12], "whole"),
        ("a.parquet", b"PAR1 and no more", "whole"),
        ("a.xlsx", b"PK and no more", "Save it again"),
        ("a.db", b"SQLite format 3\0", "whole"),
        ("a.db", b"Berkeley", "not a database"),
    ],
    ids=range(11),
)
def test_an_empty_or_corrupt_file_is_named(read, name, content, message):
    with pytest.raises(SourceError, match=f"{name}.*{message}"):
        read(content, name)


def test_what_is_no_source_is_refused(tmp_path):
    with pytest.raises(SourceError, match="no data files"):
        load(tmp_path)
    (path,) = save(tmp_path, "people.csv")
    with pytest.raises(SourceError, match=r"Did you mean 'people\.csv'"):
        load(tmp_path / "peple.csv")
    with pytest.raises(SourceError, match="twice"):
        load([path, tmp_path])
    with pytest.raises(SourceError, match="URL"):
        load(path.as_uri())
    for sources in ([], None, {"age": [1, 2]}, {1: path}):
        with pytest.raises(OptionError):
            load(sources)


def test_a_file_that_changes_while_it_is_read_is_refused(tmp_path, monkeypatch):
    (path,) = save(tmp_path, "people.csv")
    infer_layout = delimited.infer_layout

    def infer_and_append(*arguments):
        path.write_text(TABLE + "2,M\n")
        return infer_layout(*arguments)

    monkeypatch.setattr(delimited, "infer_layout", infer_and_append)
    with pytest.raises(SourceError, match="changed while"):
        load(path)


def test_limits_are_stated(read):
    names = [f"c{n}" for n in range(limits.MAX_COLUMNS + 1)]
    with pytest.raises(LimitError, match="5,000"):
        read(",".join(names) + "\n" + ",".join("1" * len(names)) + "\n")
    with pytest.raises(LimitError, match="2,000"):
        load([pa.table({"a": [1]})] * (limits.MAX_TABLES + 1))
