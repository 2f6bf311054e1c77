from collections import Counter
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import csv

import fairsql
from fairsql import Attribute, Source
from tests.support.data import adult, heart_sources


def sexes(result):
    return Counter(result.to_arrow()["sex"].to_pylist())


def split(table, column):
    table = table.append_column("row", pa.array(range(len(table))))
    values = sorted(pc.unique(table[column].drop_null()).to_pylist())
    return {value: table.filter(pc.field(column) == value) for value in values}


def test_the_script_replays_the_rows_from_files_frames_and_callables(
    people, api, replayed, tmp_path
):
    csv.write_csv(people(F=50, M=150), tmp_path / "file.csv")
    sources = {
        "file": tmp_path / "file.csv",
        "frame": people(F=40),
        "api": api({"F": 0.5, "M": 0.5}),
    }
    result = fairsql.tailor(sources, by="sex", counts={"F": 150, "M": 150}, costs={"api": 2.5})
    assert all(result.draws.values())
    assert result.cost == sum(result.draws.values()) + 1.5 * result.draws["api"]
    assert sexes(result) == {"F": 150, "M": 150}
    assert replayed(result) == result.to_arrow()
    sources = result.to_dict()["sources"]
    assert sum((Counter(source["kept_groups"]) for source in sources), Counter()) == sexes(result)


@pytest.mark.slow
def test_the_script_does_not_grow_with_the_rows(people, replayed):
    source = {
        "a": people(F=150_000, M=150_000),
        "b": people(F=150_000, M=50_000),
        "c": people(X=300_000),
    }
    small, large = (
        fairsql.tailor(source, by="sex", size=n, shares={"F": 0.5, "M": 0.5}) for n in (10, 350_000)
    )
    assert len(large.sql) < len(small.sql) + 400
    assert replayed(large) == large.to_arrow()


def test_the_seed_alone_decides_the_rows(people):
    sources = {"a": people(F=100, M=300), "b": people(F=200, M=100)}
    job = {"by": "sex", "counts": {"F": 50, "M": 50}, "replace": True, "known": False}
    first, same, other = (
        fairsql.tailor(sources, **job, **o) for o in ({}, {"threads": 1}, {"seed": 1})
    )
    assert (first.to_arrow(), first.sql) == (same.to_arrow(), same.sql)
    assert first.to_arrow() != other.to_arrow()


@pytest.mark.slow
def test_every_row_and_every_pair_of_neighbours_is_equally_likely(people):
    source, runs = people(F=10, M=10), 60
    chosen = np.zeros((runs, 20))
    for seed in range(runs):
        result = fairsql.tailor(source, by="sex", counts={"F": 5, "M": 2}, seed=seed, threads=1)
        chosen[seed, result.to_arrow()["id"].to_numpy()] = 1
    for rows, share in ((chosen[:, :10], 0.5), (chosen[:, 10:], 0.2)):
        squares = ((rows.sum(axis=0) - runs * share) ** 2).sum() / (runs * share * (1 - share))
        assert squares * 0.9 < 27.9  # Chi-square with 9 degrees of freedom, at 0.001.
    assert (chosen[:, :9] * chosen[:, 1:10]).mean() == pytest.approx(5 * 4 / 90, abs=0.05)


def test_drawing_with_replacement_pays_for_repeats(people):
    result = fairsql.tailor(people(F=2000), by="sex", counts={"F": 1500}, replace=True)
    assert result.cost == pytest.approx(2000 * sum(1 / n for n in range(501, 2001)), rel=0.06)
    assert len(set(result.to_arrow()["id"].to_pylist())) == 1500


def test_the_heart_hospitals(data, replayed):
    costs = {"cleveland": 3, "hungarian": 2, "switzerland": 1, "va": 0.5}
    result = fairsql.tailor(heart_sources(), by="sex", counts={0: 194, 1: 726}, costs=costs)
    assert sexes(result) == {0: 194, 1: 726}
    assert result.draws == {"cleveland": 303, "hungarian": 294, "switzerland": 123, "va": 200}
    files = [file.read_text().split() for file in (data / "heart").iterdir()]
    ages = Counter(float(line.partition(",")[0]) for lines in files for line in lines)
    assert Counter(result.to_arrow()["age"].to_pylist()) == ages
    balanced = fairsql.tailor(heart_sources(), by="sex", size=300, shares="equal", costs=costs)
    assert sexes(balanced) == {0: 150, 1: 150}
    assert replayed(balanced) == balanced.to_arrow()


@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize("name", ["adult", "oulad"])
def test_real_groups_are_exact_and_a_uniform_sample_of_each_source(data, name, known):
    if name == "adult":
        table, origin, by = adult(), "workclass", ["sex", "race"]
        counts = {(sex, race): 1500 for sex in ("Female", "Male") for race in ("White", "Black")}
    else:
        table = csv.read_csv(data / "oulad" / "studentInfo.csv")
        origin, by = "region", ["gender", "disability"]
        counts = {(gender, disabled): 800 for gender in "FM" for disabled in "NY"}
    sources = split(table, origin)
    costs = {source: 1 + n / 4 for n, source in enumerate(sources)}
    rows = fairsql.tailor(sources, by=by, counts=counts, costs=costs, known=known).to_arrow()
    rows, everyone = rows.to_pandas(), pa.concat_tables(sources.values()).to_pandas()
    assert rows.groupby(by).size().to_dict() == counts
    assert rows["row"].is_unique
    for (source, *group), own in everyone.groupby([origin, *by]):
        taken = own["row"].isin(rows["row"]).to_numpy()
        if 20 < (count := taken.sum()) < len(own) - 20:
            # Kolmogorov's statistic for a sample without replacement, at about 0.00002.
            gap = np.abs(taken.cumsum() / count - np.arange(1, len(own) + 1) / len(own)).max()
            assert gap / np.sqrt(1 / count - 1 / len(own)) < 2.4, (source, group)


def test_sources_of_different_shapes_are_matched_and_aligned(replayed):
    sources = {
        "clinic": pa.table({"Sex": ["Female", "Male"] * 15, "age": range(30), "ward": [1] * 30}),
        "vendor": pa.table({"AGE": [50.0] * 30, "gender": ["F", "F", "M"] * 10}),
        "panel": pa.table({"q1": [1, 2] * 15, "years": [70] * 30}),
    }
    target = {
        "sex": Attribute(aliases=["gender"], values={"panel": {1: "Male", 2: "Female"}}),
        "age": None,
    }
    matches = [("panel", "q1", "sex"), ("panel", "years", "age")]
    result = fairsql.tailor(
        sources, by="sex", counts={"Female": 50, "Male": 40}, target=target, matches=matches
    )
    assert sexes(result) == {"Female": 50, "Male": 40}
    assert sorted(result.to_arrow()["age"].to_pylist()) == [*range(30), *[50] * 30, *[70] * 30]
    assert replayed(result) == result.to_arrow()


def test_like_tables_that_spell_a_group_differently_take_the_demands_spelling(people):
    sources = {"a": people(Female=20, Male=20), "b": people(F=20, M=20)}
    assert sexes(fairsql.tailor(sources, by="sex", counts={"F": 40, "M": 30})) == {"F": 40, "M": 30}


def test_a_group_may_be_computed_and_need_not_be_output(replayed):
    source = pa.table({"id": range(100), "age": range(100)})
    target = {"id": None, "old": "age >= 90"}
    result = fairsql.tailor(source, by="old", counts={True: 10, False: 5}, target=target)
    assert sorted(result.to_arrow()["id"].to_pylist())[5:] == list(range(90, 100))
    assert replayed(result) == result.to_arrow()
    hidden = fairsql.tailor(source, by="age", counts={7: 1}, target=["id"])
    assert hidden.to_arrow().to_pylist() == [{"id": 7}]


def test_names_and_values_stay_text_and_may_be_those_of_the_scripts_own(replayed):
    odd = 'x\'; DROP\n-- "y" & z'
    names = ["source", "position", "rank", "turn", "number", "last_rank", "multiplier", "cell", "0"]
    table = pa.table({odd: [odd, "b", None] * 9, **{name: range(27) for name in names}})
    sources = dict.fromkeys(["bill", "paid", "kept", "rows", "quota", odd], table)
    result = fairsql.tailor(sources, by=odd, counts={odd: 9, "b": 3}, key="rank")
    rows = result.to_arrow()
    assert rows.column_names == table.column_names
    assert sorted(row["turn"] for row in rows.to_pylist() if row[odd] == odd) == list(
        range(0, 27, 3)
    )
    assert replayed(result) == rows
    assert result.surplus().column_names[1:] == table.column_names


def test_a_result_is_a_source_for_the_other_verbs(people):
    result = fairsql.tailor(people(F=50, M=200), by="sex", counts={"F": 40, "M": 40})
    wrangled = fairsql.wrangle({"bought": result}, ["id", "sex"], sensitive="sex", shares="equal")
    assert sexes(wrangled) == {"F": 40, "M": 40}


def test_a_saved_job_gives_the_same_rows(people, tmp_path):
    csv.write_csv(people(F=50, M=80), tmp_path / "a.csv")
    sources = {"a": Source(tmp_path / "a.csv"), "b": people(F=30, M=10)}
    result = fairsql.tailor(sources, by=["sex"], counts={("F",): 60, ("M",): 20}, costs={"b": 2})
    result.save(tmp_path / "out")
    assert fairsql.run(tmp_path / "out" / "job.toml").to_arrow() == result.to_arrow()


@pytest.mark.parametrize(
    ("values", "group"),
    [
        ([True, False], "True"),
        ([True, False], 1),
        ([1, 0], True),
        ([datetime(2020, 1, 1), datetime(2020, 1, 1, 9)], "2020-01-01"),
    ],
)
def test_a_group_is_found_however_its_type_spells_it(values, group, replayed):
    result = fairsql.tailor(pa.table({"g": values * 20}), by="g", counts={group: 7})
    assert result.to_arrow()["g"].to_pylist() == replayed(result)["g"].to_pylist() == values[:1] * 7
