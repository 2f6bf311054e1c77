"""Part files and partitioned folders are one table, and nothing else is."""

import gzip
import json
import sys

import duckdb
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from pyarrow import feather, parquet

import fairsql
from fairsql import Source, SourceError
from fairsql.sources import limits
from tests.support.replay import assert_replays, bag, rows, run_saved

PANEL = pa.table(
    {
        "id": [1, 2, 3] * 2,
        "pay": [10, 20, 30, 11, 21, 31],
        "year": [2020] * 3 + [2021] * 3,
        "site": ["a/b", "Sør Ost", None] * 2,
    }
)
COLUMNS = PANEL.column_names


def save(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            write = feather.write_feather if name.endswith("feather") else parquet.write_table
            write(pa.table(content), path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def passed_over(result):
    return {each["name"]: each["reason"] for each in result.to_dict()["passed_over"]}


def by_arrow(folder):
    parquet.write_to_dataset(PANEL, folder, partition_cols=["year", "site"])


def by_duckdb(options):
    statement = f"COPY panel TO '{{}}' (PARTITION_BY (year, site), {options})"

    def write(folder):
        with duckdb.connect() as connection:
            connection.register("panel", PANEL).execute(statement.format(folder))

    return write


def by_delta(folder):
    write_deltalake(folder, PANEL, partition_by=["year", "site"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "write",
    [
        by_arrow,
        by_duckdb("FORMAT parquet, WRITE_PARTITION_COLUMNS"),
        by_duckdb("FORMAT csv"),
        by_delta,
    ],
    ids=["arrow", "columns kept in the files", "csv", "delta"],
)
def test_a_panel_keeps_its_rows_in_the_result_script_job_and_transform(tmp_path, write):
    folder = tmp_path / "year=1999" / "panel"
    folder.parent.mkdir()
    write(folder)
    result = fairsql.integrate(folder, COLUMNS)
    assert bag(result) == bag(PANEL)
    assert result.to_dict()["grain"] == ["panel"]
    assert_replays(result, tmp_path / "out")
    assert rows(fairsql.run(tmp_path / "out" / "job.toml")) == rows(result)
    assert rows(result.transform(folder)) == rows(result)


def test_the_script_reads_the_parts_themselves_and_notices_a_change(tmp_path):
    by_arrow(tmp_path / "panel")
    out = fairsql.integrate(tmp_path / "panel", COLUMNS).save(tmp_path / "out")
    assert not list(out.glob("*.source.parquet"))
    parquet.write_table(pa.table({"id": [1], "pay": [99]}), min(tmp_path.glob("panel/*/*/*")))
    with pytest.raises(duckdb.Error, match="not what the job read"):
        run_saved(out)


def test_only_folders_below_the_source_are_partitions(loaded, tmp_path):
    save(tmp_path, {"sex=all/n.csv": "id,pay\n1,5\n", "sex=all/year=2020/s.csv": "id,age\n2,30\n"})
    tables = loaded(tmp_path / "sex=all")
    assert [list(table.types) for table in tables.values()] == [
        ["id", "pay"],
        ["id", "age", "year"],
    ]
    assert list(loaded(tmp_path / "sex=all" / "n.csv")["n"].types) == ["id", "pay"]


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["007", "12"], ["007", "12"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["2", "10.5"], [2.0, 10.5]),
        (["2", "10", "NULL"], [2, 10, None]),
        (["NA", "a%2Bb+c"], ["NA", "a+b+c"]),
        (["false", "true"], [False, True]),
    ],
)
@pytest.mark.parametrize("file", ["part-0.parquet", "part-0.csv"])
def test_a_partition_has_one_type_that_keeps_its_values_apart(
    loaded, tmp_path, written, values, file
):
    content = {"id": [1]} if file.endswith("parquet") else "id\n1\n"
    (table,) = loaded(save(tmp_path, {f"k={text}/{file}": content for text in written})).values()
    assert list(map(repr, table["k"])) == list(map(repr, values))


def test_text_parts_get_types_that_fit_them_all(loaded, tmp_path):
    files = {
        "part-00000.csv": "zip,day,pay\n94025,01/02/2020,NA\n",
        "part-00001.csv": "zip,day,pay\n",
        "part-00002.csv": "",
        "part-00003.csv.gz": gzip.compress(b""),
        "part-00004.csv": "day,zip,pay,new\n31/01/2020,01234,7,x\n",
    }
    table = loaded(save(tmp_path / "pay.csv", files))["pay"]
    assert [(zip_code, str(day), *rest) for zip_code, day, *rest in table.rows] == [
        ("94025", "2020-02-01", None, None),
        ("01234", "2020-01-31", 7, "x"),
    ]


def test_a_part_with_no_rows_has_no_say_in_the_types(loaded, tmp_path):
    parts = [{"age": pa.array([], pa.string())}, {"age": [30]}, {}]
    files = {f"part-0000{n}.parquet": part for n, part in enumerate(parts)}
    assert loaded(save(tmp_path / "d", files))["d"].rows == [(30,)]


def test_parts_of_any_format_are_stacked_in_counting_order(loaded, tmp_path):
    files = {
        "_SUCCESS": "",
        "part-1.json": '{"id": 1, "age": null}\n',
        "part-2.feather": {"age": [30], "id": [2]},
        "part-10.parquet": {"id": [3], "age": [40]},
    }
    assert loaded(save(tmp_path / "d", files))["d"].rows == [(1, None), (2, 30), (3, 40)]


@pytest.mark.parametrize(
    ("files", "sizes"),
    [
        (["000000_0", "000001_0"], {"d": 2}),
        (["part.0.parquet", "part.1.parquet"], {"d": 2}),
        (["a/data_0.parquet", "a/data_1.parquet", "b/0.parquet"], {"a": 2, "b": 1}),
        (["part-00000-c000.snappy.parquet", "sites.parquet"], {"d": 1, "sites": 1}),
        (["fit-00000-of-00002.pq", "fit-00001-of-00002.pq", "test-00000-of-00001.pq"],
         {"fit": 2, "test": 1}),
        (["sex=F/women.parquet", "sex=M/men.parquet"], {"d": 2}),
        (["y=1/a/part-0.parquet", "y=2/a/part-0.parquet", "y=2/b/part-0.parquet"],
         {"a": 2, "b": 1}),
        (["2019.parquet", "2020.parquet"], {"2019": 1, "2020": 1}),
        (["data_1.parquet", "data_2.parquet"], {"data_1": 1, "data_2": 1}),
    ],
)  # fmt: skip
def test_files_are_parts_by_their_names(loaded, tmp_path, files, sizes):
    tables = loaded(save(tmp_path / "d", {name: {"id": [n]} for n, name in enumerate(files)}))
    assert {name: len(table.rows) for name, table in tables.items()} == sizes


def test_files_with_other_columns_are_other_tables(loaded, tmp_path):
    contents = {"people": "id,sex\n1,F\n", "visits": "id,day\n1,3\n"}
    files = {f"year={y}/{name}.csv": text for y in (1, 2) for name, text in contents.items()}
    files |= {"part1.csv": "id,q1\n1,5\n", "part2.csv": "id,q2\n1,6\n"}
    tables = loaded(save(tmp_path, files))
    sizes = {name: len(table.rows) for name, table in tables.items()}
    assert sizes == {"part1": 1, "part2": 1, "people": 2, "visits": 2}
    (again,) = loaded(tables["visits"].table.source).values()
    assert again.rows == [(1, 3, 1), (1, 3, 2)]


def test_parts_do_not_count_as_tables(loaded, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLES", 2)
    by_arrow(tmp_path / "panel")
    assert len(loaded(tmp_path)["panel"].rows) == 6


def test_what_a_writer_marks_as_unfinished_is_listed_and_not_read(tmp_path):
    unread = {
        "_temporary/0/part-00001.parquet": "hidden",
        "_tmp.part-00002.parquet": "hidden",
        ".part-00000.parquet.crc": "hidden",
        "part-00003.parquet.inprogress": "of another format",
        "part-00004-tid-7-a.parquet": "not committed",
        "part-00005-tid-5-a.parquet": "not committed",
    }
    files = {name: {"age": [99]} for name in unread} | {"part-00000-tid-6-a.parquet": {"age": [30]}}
    commit = json.dumps({"removed": ["part-00005-tid-5-a.parquet"]})
    marks = {"_started_6": "", "_committed_6": commit, "_started_7": ""}
    result = fairsql.integrate(save(tmp_path, files | marks), ["age"])
    assert rows(result) == [(30,)]
    assert passed_over(result) == unread | dict.fromkeys(marks, "hidden")


def test_a_stream_gives_only_its_committed_files(loaded, tmp_path):
    log = "v1\n" + json.dumps({"path": "file:///elsewhere/k=1/part-00000-a.parquet"})
    files = {f"k=1/part-00000-{name}.parquet": {"name": [name]} for name in "ab"}
    assert loaded(save(tmp_path / "d", files | {"_spark_metadata/0": log}))["d"].rows == [("a", 1)]


@pytest.mark.slow
def test_a_folder_gives_every_format_and_every_verb_lists_the_rest(tmp_path):
    files = {
        "a.csv": "pid,sex,age\n1,F,30\n2,M,40\n",
        "b.json": "\n".join(json.dumps({"pid": n, "sex": "F", "age": 50}) for n in (3, 4)),
        "c.feather": {"pid": [5, 6], "sex": ["M", "F"], "age": [60, 70]},
        "Thumbs.db": b"\xd0\xcf" + bytes(30),
        "more/fit.rds": "x",
        "settings.json": '{"seed": 1}',
    }
    save(tmp_path, files)
    integrated = fairsql.integrate(tmp_path, ["sex", "age"])
    assert sorted(integrated.to_arrow()["age"].to_pylist()) == [30, 40, 50, 50, 60, 70]
    for result in (
        integrated,
        integrated.transform(tmp_path),
        fairsql.wrangle(tmp_path, ["sex", "age"], sensitive="sex"),
        fairsql.profile(tmp_path),
        fairsql.match(tmp_path, ["age"]),
        fairsql.audit(tmp_path, query="SELECT * FROM a", sensitive="sex"),
        fairsql.tailor(tmp_path, by="sex", counts={"F": 1}),
    ):
        assert list(passed_over(result)) == ["Thumbs.db", "more/fit.rds", "settings.json"]
        assert "more/fit.rds" in str(result)
        assert "more/fit.rds" in result.to_html()


def test_a_delta_table_has_the_rows_of_its_last_version(loaded, tmp_path):
    folder = tmp_path / "panel"
    write_deltalake(folder, PANEL.slice(0, 1), partition_by=["year"])
    write_deltalake(folder, PANEL, mode="overwrite")
    DeltaTable(folder).delete("id = 2")
    assert sorted(loaded(tmp_path)["panel"]["pay"]) == [10, 11, 30, 31]
    with pytest.raises(SourceError, match="log says which rows"):
        loaded(folder / "year=2020")
    max(folder.glob("year=2021/*"), key=lambda file: file.stat().st_mtime_ns).unlink()
    with pytest.raises(SourceError, match="Cannot read"):
        loaded(folder)


def test_a_delta_log_leads_to_no_file_outside_its_folder(loaded, tmp_path):
    write_deltalake(tmp_path / "d", PANEL)
    (log,) = tmp_path.glob("d/_delta_log/*.json")
    log.write_text(log.read_text().replace('"path":"', '"path":"../'))
    with pytest.raises(SourceError, match="outside its folder"):
        loaded(tmp_path / "d")


def test_a_missing_extra_is_named(loaded, tmp_path, monkeypatch):
    write_deltalake(tmp_path, PANEL)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(SourceError, match=r"pip install 'fairsql\[delta\]'"):
        loaded(tmp_path)


@pytest.mark.parametrize("place", ["", "t", "t/data"])
@pytest.mark.parametrize(
    ("mark", "kind"),
    [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/hoodie.properties", "Hudi")],
)
def test_other_table_formats_are_refused_by_name(loaded, tmp_path, place, mark, kind):
    save(tmp_path / "t", {mark: "{}", "data/a.parquet": {"id": [1]}})
    with pytest.raises(SourceError, match=kind):
        loaded(tmp_path / place)


def test_options_apply_to_the_whole_data_set(loaded, tmp_path):
    save(tmp_path / "d", {"k=1/part-00000": "1,-9\n", "k=2/part-00000": "2,5\n"})
    source = Source(tmp_path / "d", columns=["id", "pay"], nulls=["-9"], types={"k": "text"})
    assert loaded(source)["d"].rows == [(1, None, "1"), (2, 5, "2")]
