"""A job at a stated limit runs, and one just past it is refused.

A limit whose real size takes long is lowered. The limits of an audit's groups and brackets are
tested with its query.
"""

from functools import reduce

import pyarrow as pa
import pytest

import fairsql
from fairsql import LimitError
from fairsql.ledger.query import parsing
from fairsql.methods.published import equations
from fairsql.metrics import strata
from fairsql.options.verb_options import TailorOptions
from fairsql.sources import limits
from fairsql.sources.formats.spreadsheets.sheet_checks import SheetOutline
from fairsql.sources.limits import check_archive
from fairsql.tailoring.policies.optimum import refuse_large
from fairsql.tailoring.providers import draw_order, provider
from tests.support.replay import assert_replays, rows

PEOPLE = pa.table({"sex": ["F", "M", "M"], "x": [1, 2, -3]})
slow = pytest.mark.slow


def nested(pattern, depth):
    return reduce(lambda inner, _: pattern.format(inner), range(depth), "x")


@pytest.mark.parametrize(
    ("pattern", "limit", "expected"),
    [
        ("if(x > 0, {}, 0)", 100, [1, 2, 0]),
        pytest.param("CASE WHEN x < 0 THEN 0 ELSE 1 + {} END", 100, [101, 102, 0], marks=slow),
        pytest.param("abs({})", 100, [1, 2, 3], marks=slow),
        pytest.param("(1 + {})", 100, [101, 102, 97], marks=slow),
        pytest.param("{} - x", 300, [-299, -598, 897], marks=slow),
    ],
)
def test_the_depth_of_an_expression(tmp_path, pattern, limit, expected):
    result = fairsql.integrate(PEOPLE, {"y": nested(pattern, limit)})
    assert result.to_arrow()["y"].to_pylist() == expected
    assert_replays(result, tmp_path)
    assert rows(fairsql.load_plan(tmp_path).transform(PEOPLE)) == rows(result)
    with pytest.raises(LimitError, match="too deep"):
        fairsql.integrate(PEOPLE, {"y": nested(pattern, limit + 1)})


def test_the_tables_of_a_job(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLES", 3)
    assert len(fairsql.integrate([PEOPLE] * 3, ["sex"], infer_joins=False).to_arrow()) == 9
    with pytest.raises(LimitError, match="more than 3 tables"):
        fairsql.integrate([PEOPLE] * 4, ["sex"], infer_joins=False)


@pytest.mark.parametrize("kind", ["csv", "frame"])
def test_the_columns_of_a_table(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 5)

    def last_column(width):
        names = [f"c{n}" for n in range(width)]
        source = pa.table({name: [1, 2] for name in names})
        if kind == "csv":
            source = tmp_path / "wide.csv"
            source.write_text(
                "".join(",".join(r) + "\n" for r in (names, "1" * width, "2" * width))
            )
        given = {"matches": [("wide", names[-1], "last")], "infer_joins": False}
        return rows(fairsql.integrate({"wide": source}, ["last"], **given))

    assert last_column(5) == [(1,), (2,)]
    with pytest.raises(LimitError, match="6 columns"):
        last_column(6)


@slow
@pytest.mark.parametrize(("letter", "end", "before"), [("x", "\n", 1), ("é", "\r\n", 9000)])
def test_the_bytes_of_a_line(tmp_path, letter, end, before):
    def last_note(size):
        letters, rest = divmod(size - len(f"2,{end}"), len(letter.encode()))
        note = letter * letters + "x" * rest
        lines = ["n,note", *["1,short"] * before, f"2,{note}", ""]
        (tmp_path / "notes.csv").write_bytes(end.join(lines).encode())
        return rows(fairsql.integrate(tmp_path / "notes.csv", ["note"]))[-1] == (note,)

    assert last_note(2_000_000)
    with pytest.raises(fairsql.SourceError, match="over 2,000,000 bytes"):
        last_note(2_000_001)


@pytest.mark.parametrize(
    ("within", "past"),
    [
        ((100_000, 1, 1), (100_001, 1, 1)),
        ((1, 10**8, 1), (1, 10**8 + 1, 1)),
        ((1, 2 * 10**8, 10**6), (1, 2 * 10**8 + 1, 10**6)),
    ],
)
def test_the_files_and_growth_of_an_archive(within, past):
    check_archive(*within, "a.zip")
    with pytest.raises(LimitError, match="unpack it yourself"):
        check_archive(*past, "a.zip")


@pytest.mark.parametrize(("filled", "cells"), [(1, 2_000_000), (30_000, 3_000_000)])
def test_the_empty_cells_of_a_sheet(filled, cells):
    SheetOutline(cells, 1, filled).check_size("a.xlsx")
    with pytest.raises(LimitError, match="stray cell"):
        SheetOutline(cells + 1, 1, filled).check_size("a.xlsx")


@slow
@pytest.mark.parametrize("method", [{}, {"method": "published", "shares": {"g1": 0.1}}])
def test_the_groups_of_wrangle_leave_out_the_unknown(monkeypatch, method):
    monkeypatch.setattr(strata, "MAX_GROUPS", 10)
    monkeypatch.setattr(equations, "MAX_GROUPS", 10)

    def groups(count):
        table = pa.table({"team": [*(f"g{n}" for n in range(count)), None], "x": range(count + 1)})
        result = fairsql.wrangle(table, ["team", "x"], sensitive="team", max_plans=1, **method)
        return len(result.to_dict()["best"]["shares"])

    assert groups(10) == 10
    with pytest.raises(LimitError, match="10 groups"):
        groups(11)


@slow
def test_the_groups_of_tailor():
    table = pa.table({"team": [f"g{n}" for n in range(2001)]})
    counts = dict.fromkeys(table["team"].to_pylist(), 1)
    with pytest.raises(LimitError, match="2,001 groups"):
        fairsql.tailor(table, by="team", counts=counts)
    counts.popitem()
    assert len(fairsql.tailor(table, by="team", counts=counts).to_arrow()) == 2000


def test_the_combinations_of_margins():
    def margins(*sizes):
        counts = (dict.fromkeys(map(str, range(size)), 1) for size in sizes)
        return dict(zip("ab", counts, strict=True))

    # Each attribute also has a class of other values, and rows that have only those are no group.
    assert TailorOptions.parse({"sources": PEOPLE, "margins": margins(22, 86)})
    with pytest.raises(LimitError, match="2,001 combinations"):
        TailorOptions.parse({"sources": PEOPLE, "margins": margins(21, 90)})


@pytest.mark.parametrize(
    ("within", "past"),
    [
        (([10**6], 1), ([10**6 + 1], 1)),
        (([9_999, 9_999], 50), ([9_999, 10_000], 50)),
        (([23_150, 23_150], 1), ([23_152, 23_152], 1)),
    ],
    ids=["rows", "work", "memory"],
)
def test_the_size_of_a_dynamic_programme(within, past):
    refuse_large(*within)
    with pytest.raises(LimitError, match="policy='lp'"):
        refuse_large(*past)


def test_the_sources_of_tailor(monkeypatch):
    monkeypatch.setattr(provider, "MAX_SOURCES", 3)

    def bought(count):
        sources = {f"t{n}": pa.table({"sex": ["F"]}) for n in range(count)}
        return len(fairsql.tailor(sources, by="sex", counts={"F": 3}).to_arrow())

    assert bought(3) == 3
    with pytest.raises(LimitError, match="3 sources"):
        bought(4)


def test_the_rows_of_a_table_that_tailor_draws_from(monkeypatch):
    monkeypatch.setattr(draw_order, "MAX_ROWS", 3)
    assert len(fairsql.tailor(PEOPLE, by="sex", counts={"F": 1}).to_arrow()) == 1
    with pytest.raises(LimitError, match="may have 3 rows"):
        fairsql.tailor(pa.concat_tables([PEOPLE, PEOPLE[:1]]), by="sex", counts={"F": 1})


@pytest.mark.parametrize(
    ("query", "limit", "kept"),
    [
        (lambda size: "SELECT * FROM people".ljust(size), 200_000, 3),
        (lambda size: " UNION ALL ".join(["SELECT * FROM people"] * size), 4, 12),
    ],
    ids=["characters", "parts"],
)
def test_the_size_of_an_audited_query(monkeypatch, query, limit, kept):
    monkeypatch.setattr(parsing, "MAX_PARTS", 4)

    def audited(size):
        return fairsql.audit({"people": PEOPLE}, query=query(size), sensitive="sex").to_arrow()

    assert len(audited(limit)) == kept
    with pytest.raises(LimitError, match=f"the limit is {limit:,}"):
        audited(limit + 1)


@slow
@pytest.mark.parametrize(("conditions", "last"), [(39, 61), (40, 60), (41, 59)])
def test_the_conditions_that_get_a_step_of_their_own(conditions, last):
    table = pa.table({"sex": ["F", "M"] * 50, "x": range(100)})
    query = "FROM t WHERE " + " AND ".join(f"x <> {n}" for n in range(conditions))
    ledger = fairsql.audit({"t": table}, query=query, sensitive="sex").to_dict()["steps"]
    assert [step["rows"] for step in ledger] == [*range(100, 61, -1), *sorted({61, last})[::-1]]


@slow
def test_the_parts_that_a_plan_merges_once_they_share_keys():
    def transformed(count):
        people = pa.table({"person_id": range(100, 100 + 20 * count), "age": [30, 41] * 10 * count})
        parts = {f"part{n}": people.slice(20 * n, 20) for n in range(count)}
        parts["homes"] = pa.table(
            {"person_id": people["person_id"], "city": ["Oslo"] * len(people)}
        )
        result = fairsql.integrate(parts, ["person_id", "age", "city"])
        return result.transform({**parts, "part0": people.slice(0, 25)}).to_arrow()

    # The table of homes is one more.
    assert len(transformed(7)) == 140
    with pytest.raises(fairsql.JoinError, match="are stacked"):
        transformed(8)
