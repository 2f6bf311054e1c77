import datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairsql import Attribute, MatchError, OptionError
from fairsql.discovery.matching import Match
from fairsql.discovery.values.alignment import align_all
from fairsql.profiling.statistics import column_statistics
from fairsql.sources.loading import load
from fairsql.sql import syntax


def align(*columns, name="x", strict=False, **attribute):
    """The type, and each column's values once recoded by the engine."""
    catalog = load({f"t{n}": pa.table({"v": column}) for n, column in enumerate(columns)})
    engine = catalog.engine
    statistics = column_statistics(engine, catalog.tables.values())
    matches = [Match(table, "v", name) for table in catalog.tables]
    target = {name: Attribute(**attribute)}
    alignment = align_all(catalog, statistics, target, {name: matches}, strict=[name] * strict)[
        name
    ]
    aligned = []
    for (table, column), recoding in alignment.recodings.items():
        query = syntax.select([recoding.apply(syntax.column(column))], table)
        assert engine.describe(query.copy())[0].type == alignment.type
        aligned.append(engine.fetch_arrow(query).column(0).to_pylist())
    return alignment.type, aligned


def values(*columns, **options):
    return align(*columns, **options)[1]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ([["F", "M"], ["female ", "male"], ["Female", "Male"]], ["Female", "Male"]),
        ([[">50K.", "<=50K."], [">50K", "<=50K"]], [">50K", "<=50K"]),
        ([["Y", "N"], ["yes", "no"], [True, False], [1, 0]], ["yes", "no"]),
        ([["Self-emp", "Private"], ["self_emp", "PRIVATE"]], ["Self-emp", "Private"]),
        ([["S", "M"] * 10, ["Single", "Married"] * 10], ["Single", "Married"] * 10),
        ([["A", "B"], ["a", "b"]], ["A", "B"]),
        ([["f", "m"], ["F", "M"]], ["f", "m"]),
        ([["10", "none"], ["10.0", "none"]], ["10", "none"]),
    ],
)
def test_sources_get_one_spelling(columns, expected):
    assert values(*columns) == [expected] * len(columns)


def test_case_and_padding_merge_within_a_category():
    assert values(["Leeds", "Leeds", "leeds ", "York", "York", None]) == [
        ["Leeds", "Leeds", "Leeds", "York", "York", None]
    ]


@pytest.mark.parametrize(
    "columns",
    [
        [["A+", "A"] * 20, ["A-", "A"] * 20],
        [["<5", "5"] * 20, ["5", ">5"] * 20],
        [["C", "Go"] * 20, ["C++", "C#"] * 20],
        [["-1", "x"] * 20, ["1", "x"] * 20],
        [["1.10", "x"] * 20, ["1.1", "x"] * 20],
        [["M", "S"] * 20, ["Male", "Female"] * 20],
        [["M", "Married", "Male", "Female"] * 20],
        [["AA", "Aa", "aa"] * 20],
        [["mW", "MW"] * 20],
        [["aBc", "AbC"] * 20],
        [["abc", "ABC", "xyz"], ["abc", "ABC", "xyz"]],
        [["Dr", "Dr."] * 20],
        [["Husband", "Wife"] * 20, ["Spouse"] * 40],
        [["Man", "Male", "Woman"] * 20],
        [["a"], ["A"]],
        [["T"], ["Y"]],
        [["A", "B"], ["Apple", "Banana"]],
        [["1", "2"], ["x", "y"]],
        [[0, 1], [1, 2]],
        [[-1, 1], [1, 1]],
        [[0, 1] * 20, [1, 2] * 20, [0, 1, 2] * 20],
        [["", " ", "x"] * 20],
    ],
)
def test_values_that_differ_stay_apart(columns):
    assert values(*columns) == columns


def test_a_sensitive_attribute_is_a_category_however_few_its_rows():
    assert values(["White", "white ", "Black"], strict=True) == [["White", "White", "Black"]]


def test_an_identifier_keeps_its_case():
    keys = ["abc", "ABC"] * 20
    assert values(keys, name="user_id") == [keys]


@given(
    st.lists(
        st.sampled_from(["A+", "A-", "A", "1", "2", "F", "T", "Y", "M", "x y", None]), max_size=30
    ),
    st.data(),
)
def test_pieces_of_a_clean_column_come_back_exactly(column, data):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(column)), max_size=3)))
    pieces = [column[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    pieces = [piece for piece in pieces if piece] or [["A"]]
    assert values(*(pa.array(piece, pa.string()) for piece in pieces)) == pieces


DAY, NOON = datetime.date(2020, 1, 2), datetime.datetime(2020, 1, 2, 12)


@pytest.mark.parametrize(
    ("columns", "kind", "expected"),
    [
        ([[1], [1.0]], "BIGINT", [[1], [1]]),
        ([[1.0], [2.0]], "DOUBLE", [[1.0], [2.0]]),
        ([[1], [1.6]], "DOUBLE", [[1.0], [1.6]]),
        ([[1], [float("inf")]], "DOUBLE", [[1.0], [float("inf")]]),
        ([[2**53 + 1], [0.5]], "VARCHAR", [[str(2**53 + 1)], ["0.5"]]),
        ([pa.array([0.1], pa.float32()), [0.1]], "DOUBLE", [[0.1], [0.1]]),
        ([[Decimal("1.25")], [3]], "DECIMAL(38,2)", [[Decimal("1.25")], [3]]),
        ([pa.array([2**64 - 1], pa.uint64()), [-1]], "HUGEINT", [[2**64 - 1], [-1]]),
        ([pa.array([None], pa.string()), [3]], "BIGINT", [[None], [3]]),
        ([[True], [0]], "BIGINT", [[1], [0]]),
        ([[123.0, 1.5], ["00123"]], "VARCHAR", [["123", "1.5"], ["00123"]]),
        ([[DAY], [NOON]], "TIMESTAMP", [[NOON.replace(hour=0)], [NOON]]),
        ([[DAY], ["soon"]], "VARCHAR", [["2020-01-02"], ["soon"]]),
    ],
)
def test_one_type_that_changes_no_value(columns, kind, expected):
    assert align(*columns) == (kind, expected)


@pytest.mark.parametrize(
    ("column", "kind", "culprit"),
    [
        ([1.0, 1.6], "INTEGER", "1.6"),
        (["1", "1.5"], "BIGINT", "1.5"),
        (["007"], "BIGINT", "007"),
        (["1", "n/a yet"], "DOUBLE", "n/a yet"),
        ([300], "TINYINT", "300"),
        ([0, 1, 2], "BOOLEAN", "2"),
        ([1.234], "DECIMAL(5,2)", "1.234"),
        ([NOON], "DATE", "2020-01-02 12:00:00"),
        (["2020-01-02 12:00:00"], "DATE", "2020-01-02 12:00:00"),
    ],
)
def test_a_type_that_would_change_a_value_names_it(column, kind, culprit):
    with pytest.raises(MatchError, match=f"would change the value '{culprit}'"):
        align(column, type=kind)


def test_a_type_that_fits_is_taken():
    assert align(["1.0", "2", "x"], [3.0], type="int", values={"x": None}) == (
        "INTEGER",
        [[1, 2, None], [3]],
    )


@pytest.mark.parametrize("kind", ["whole number", "INT); DROP TABLE t0; --", "nosuch", ""])
def test_an_unknown_type_is_refused(kind):
    with pytest.raises(OptionError, match="is not a SQL type"):
        align([1], type=kind)


@pytest.mark.parametrize(
    "columns",
    [
        [[1, 2], ["M", "F"]],
        [[0, 1] * 20, ["F"] * 40],
        [["Male", "Female"], [0.0, 1.0]],
        [[0, 1] * 20, [1, 2] * 20],
        [[0, 1] * 20, [-1, 1] * 20],
        [["yes", "no"] * 20, [1, 2] * 20],
        [[1, 2, 3] * 2, ["low", "mid", "high"] * 2],
    ],
)
def test_codes_that_cannot_be_related_ask_for_a_map(columns):
    with pytest.raises(MatchError, match=r"Attribute\(values=\{'t\d': \{-?\d: \.\.\., "):
        align(*columns)


def test_unrelated_vocabularies_are_an_error_only_where_strict():
    columns = [["Homme", "Femme"] * 5, ["Male", "Female"] * 5]
    assert values(*columns) == columns
    with pytest.raises(MatchError, match="'Femme', 'Homme'"):
        align(*columns, strict=True)
    assert values(*columns, strict=True, values={"Homme": "Homme", "Femme": "Femme"}) == columns
    assert values(["Male"] * 30, ["Female"] * 30, strict=True) == [["Male"] * 30, ["Female"] * 30]


def test_maps_take_text_keys_missing_values_and_tables():
    maps = {"1": "Male", 2: "Female", "9": None, "t1": {0: "Female"}}
    assert (
        values([1, 2, 9], [1.0, 0.0, 9.0], ["M", "f", None], values=maps)
        == [["Male", "Female", None]] * 3
    )


def test_a_map_may_make_numbers_of_words_or_touch_a_wide_column():
    assert align(["no", "Yes "], values={"no": 0, "yes": 1}) == ("BIGINT", [[0, 1]])
    assert align(list(range(-1, 2000)), values={"-1": None, "n/a": None}) == (
        "BIGINT",
        [[None, *range(2000)]],
    )


def test_a_map_leaves_a_value_that_differs_from_its_key_by_a_telling_case():
    assert values(["a", "A"], values={"a": "minor"}) == [["minor", "A"]]


def test_a_code_that_a_map_leaves_out_is_still_an_error():
    with pytest.raises(MatchError, match="holds 0"):
        align([0, 1] * 20, ["Male", "Female"] * 20, values={1: "Male", 2: "Female"})


def test_a_map_for_an_unknown_table_or_to_no_value_is_refused():
    with pytest.raises(OptionError, match="No table 'nowhere'"):
        align([1], values={"nowhere": {1: 2}})
    with pytest.raises(OptionError, match="map 1 to"):
        align([1], values={1: ...})


def test_hostile_values_stay_text():
    odd = "it's\n-- $value */"
    assert values([odd, "b"], values={odd: odd + "!"}) == [[odd + "!", "b"]]
