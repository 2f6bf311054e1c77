"""Joins that anyone would see: by an equal name, by several columns, or by a declaration."""

import duckdb
import pyarrow as pa
import pytest

import fairsql
from tests.support.replay import assert_replays, rows

TOWNS = ["Ayr", "Ely", "Rye", "Wem"]


def ids(n, start=1):
    return list(range(start, start + n))


@pytest.mark.parametrize("name", ["Versichertennummer", "dossier", "顧客番号", "номер_клиента"])
def test_a_unique_column_of_one_name_joins_in_any_language(infer, draw, name):
    found = infer(
        {
            "a": {name: ids(50), "x": draw("ab", 50)},
            "b": {"y": draw("cd", 45), name: ids(45, 4)},
            "c": {name: draw(ids(50), 200), "z": draw(range(9), 200)},
        }
    )
    assert (found.sets, found.doubts) == ({"a b", "c"}, [])
    assert found.lookups == {f"c.{name} -> a.{name}", f"c.{name} -> b.{name}"}


@pytest.mark.parametrize("others", [0, 12])
def test_a_composite_key_is_found_among_any_number_of_tables(infer, draw, others):
    cells = [(town, year) for town in TOWNS for year in ids(6, 2015)]

    def table(pairs, **more):
        return {"ort": [town for town, _ in pairs], "jahr": [year for _, year in pairs], **more}

    tables = {
        "budget": table(cells, betrag=draw(range(5), 24), art=draw("ab", 24)),
        "antrag": table(draw(cells, 90), alter=draw(range(60), 90)),
    }
    for n in range(others):
        tables[f"liste{n}"] = {c: draw(range(3), 9) for c in ("betrag", "alter", f"wert{n}")}
    assert infer(tables).lookups == {"antrag.(jahr, ort) -> budget.(jahr, ort)"}


@pytest.mark.parametrize(
    "spell", [str.upper, " {} ".format, lambda town: town.replace("Rye", "Rye ")]
)
def test_keys_that_differ_in_padding_or_case_are_joined(spell, tmp_path):
    own = TOWNS * 5
    people = {"n": ids(20), "town_code": [*map(spell, own[:10]), *own[10:]]}
    towns = {"town_code": TOWNS, "size": [4, 3, 2, 1]}
    result = fairsql.integrate(
        {"people": pa.table(people), "towns": pa.table(towns)}, ["n", "size"]
    )
    assert rows(result) == list(zip(ids(20), towns["size"] * 5, strict=True))
    assert_replays(result, tmp_path)


def test_the_same_entities_are_merged_across_case():
    codes = [f"ab{n:03}" for n in range(30)]
    pay = pa.table({"person_id": [code.upper() for code in codes], "pay": ids(30)})
    people = pa.table({"person_id": codes, "age": ids(30, 21)})
    result = fairsql.integrate({"people": people, "pay": pay}, ["age", "pay"])
    assert sorted(rows(result)) == [(20 + n, n) for n in ids(30)]


def test_case_counts_where_it_tells_two_keys_apart():
    links = pa.table({"link_id": ["aB", "Ab", "cD"], "clicks": [1, 2, 3]})
    visits = pa.table({"n": ids(5), "link_id": ["aB", "Ab", "Ab", "cD", "CD"]})
    result = fairsql.integrate({"links": links, "visits": visits}, ["n", "clicks"])
    assert rows(result) == [(1, 1), (2, 2), (3, 2), (4, 3), (5, None)]


def test_a_key_that_repeats_often_is_named_as_the_cause(draw):
    shops = pa.table({"shop_id": [*ids(20), *ids(6)], "floor": ids(26)})
    sales = pa.table({"shop_id": draw(ids(20), 90), "amount": draw(range(9), 90)})
    with pytest.raises(fairsql.JoinError, match=r"shops.shop_id .* 6 of its 26 rows repeat"):
        fairsql.integrate({"shops": shops, "sales": sales}, ["amount", "floor"])


DECLARATIONS = """
CREATE TABLE a (k INTEGER PRIMARY KEY, colour TEXT);
CREATE TABLE b (k INTEGER PRIMARY KEY, shape TEXT);
CREATE TABLE c (p INTEGER, q INTEGER, size INTEGER, PRIMARY KEY (q, p));
CREATE TABLE d (
    n INTEGER, b_id INTEGER REFERENCES A (K), u INTEGER, v INTEGER,
    FOREIGN KEY (v, u) REFERENCES c (q, p)
);
INSERT INTO a VALUES (1, 'red'), (2, 'blue');
INSERT INTO b VALUES (1, 'round'), (2, 'flat');
INSERT INTO c VALUES (1, 1, 11), (1, 2, 12), (2, 1, 21);
INSERT INTO d VALUES (1, 2, 1, 2), (2, 1, 2, 1), (3, 2, 1, 2);
"""


@pytest.mark.parametrize("as_file", [False, True], ids=["connection", "file"])
def test_declared_keys_are_believed_over_names(tmp_path, as_file):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path if as_file else ":memory:") as connection:
        connection.execute(DECLARATIONS)
        if as_file:
            connection.close()
        source = path if as_file else connection
        result = fairsql.integrate(source, ["n", "colour", "size"])
        assert rows(result) == [(1, "blue", 12), (2, "red", 21), (3, "blue", 12)]
        joins = fairsql.profile(source).joins
        assert [(join.ref_table, join.evidence[:8]) for join in joins] == [
            ("a", "declared"),
            ("c", "declared"),
        ]
        assert fairsql.profile(source, infer_joins=False).joins == ()
