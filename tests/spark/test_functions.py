"""Every function and operator that Spark is allowed gives DuckDB's values on awkward ones."""

import datetime as dt
import math
import random
from decimal import Decimal

import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

import fairsql
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.errors import EngineError
from fairsql.sql.dialects import spark_dates, spark_functions
from fairsql.sql.dialects.spark_functions import AGREED, UNITS, check_agreed, kind_of

WHOLE = [None, 0, 1, -1, 2, -2, 3, -7, 15, -25, 40]
REALS = [None, 0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 0.125, 2.675, -1e-5, 1000.0, 8.0, 115.0]
TEXTS = [None, "", " ", "a", "Ab ab", " x\xa0", "Straße ﬁn", "İSTANBUL ΟΔΟΣ", "é😀漢", "a\\b"]
TEXTS += ["a,b,,c", "50%_$1", "ab\n", "a\rb\x0b", "007-12", "É", ","]
NUMERALS = [None, "", "1.5", "2.5", "-0.5", " 7 ", "1e2", "x", "true", "no", "2020-02-29"]
DAYS = ["1969-12-31", "2000-02-29", "2001-02-28", "2019-12-31", "2020-01-01", "2020-01-31"]
DAYS += ["2020-02-29", "2020-03-31", "2020-04-30", "2021-01-03", "2021-03-14"]
HOURS = ["00:00:00", "23:59:59.5", "02:30:00", "12:00:01"]
POOLS = {
    "i j": WHOLE,
    "x y": REALS,
    "s t": TEXTS,
    "w": NUMERALS,
    "p q": [None, True, False],
    "m": [None, *map(Decimal, ["0.00", "0.50", "-2.50", "1.25", "19.99"])],
    "d e": [None, *map(dt.date.fromisoformat, DAYS)],
    "u v": [None, *(dt.datetime.fromisoformat(f"{d} {h}") for d in DAYS for h in HOURS)],
}
_DRAW = random.Random(0)
_ROWS = 1500
ROWS = pa.table(
    {"n": range(_ROWS), "g": [_DRAW.randrange(500) for _ in range(_ROWS)]}
    | {
        name: _DRAW.choices(pool, k=_ROWS)
        for names, pool in POOLS.items()
        for name in names.split()
    }
)


def each(text, *fillings):
    """The expressions of a text, divided by semicolons and lines, with each filling for `#`."""
    listed = [part.strip() for line in text.splitlines() for part in line.split(";")]
    return [case.replace("#", filling) for case in listed if case for filling in fillings or ["#"]]


CASES = {
    "logic": [
        *each("i # j; x # i; s # t; d # e; d # u; m # x; d # '2020-01-31'", "=", "<"),
        *each("i # j; s # t", "<>", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"),
        *each("""
            p AND q; p OR NOT q; p IS TRUE; s IS NOT NULL; i IN (1, j); s NOT IN ('a', NULL)
            i BETWEEN j AND 3; CASE i WHEN 1 THEN s WHEN j THEN t END; if(p, i, x)
            coalesce(i, x, 0); nullif(i, j); greatest(i, j, x); least(s, t); least(d, e); false
        """),
    ],
    "numbers": [
        *each("i # j; x # y; m # i; x # m; i # 0.5", "+", "-", "*", "/"),
        *each("i # nullif(j, 0); x # 2; m # 2; i # 2.5; x # nullif(y, 0)", "//", "%"),
        *each("#(i); #(x); #(m)", "-", "abs", "sign", "floor", "ceil", "round", "sqrt", "ln"),
        *each("round(i, #); round(x, #); round(m, #)", "1", "2", "-1"),
        *each("round((n - 700) / 1000, #); round(n * 1e17 / 7, #)", "2", "11"),
        *each("x % y; pow(x, i); i ** 0.5; exp(x); log(x); log10(i); log2(x)"),
    ],
    "casts": [
        *each(
            "CAST(x AS #); CAST(m AS #); TRY_CAST(w AS #)",
            "INTEGER",
            "DOUBLE",
            "DECIMAL(9, 2)",
            "BOOLEAN",
        ),
        *each("TRY_CAST(i * 9 AS #); CAST(p AS #)", "TINYINT", "SMALLINT", "BIGINT", "FLOAT"),
        *each("CAST(# AS VARCHAR); # || s; concat(#, s)", *"ixmpdu"),
        *each("CAST(u AS #); CAST(d AS #); TRY_CAST(w AS #)", "DATE", "TIMESTAMP"),
    ],
    "text": [
        *each("#(s)", "lower", "upper", "length", "trim", "ltrim", "rtrim", "md5"),
        *each(
            "#(s, t)", "trim", "ltrim", "rtrim", "strpos", "starts_with", "ends_with", "contains"
        ),
        *each("#(s, i); #(s, 2)", "left", "right", "substring"),
        *each("s # t; s # 'a%'; s # '_'; s # '%\\%'; s # '%σ'", "LIKE", "ILIKE", "NOT LIKE"),  # noqa: RUF001
        *each("""
            substring(s, i, j); substring(s, 2, 3); split_part(s, t, i); split_part(s, ',', 2)
            replace(s, t, 'x'); concat_ws(t, s, i, x); lpad(s, i::INT, '0é'); rpad(s, 4, '.')
        """),
    ],
    "patterns": [
        *each(
            r"""
            regexp_matches(s, '#'); regexp_full_match(s, '#'); regexp_extract(s, '#')
            regexp_replace(s, '#', '<\0$1\\>'); regexp_replace(s, '#', '7', 'g')
            """,
            *("a", "b$", "^.+$", r"\s", r"[^\s\d]+?", r"\w{2,}", "a|,", r"\S\\?", "[é😀]", "."),
        ),
        *each(r"""
            regexp_matches(s, 'é|AB', 'i'); regexp_replace(s, 'a', '', 'gi')
            regexp_replace(s, '^0*', ''); regexp_replace(s, '(\d+)-(\d+)|(a)', '\21\1')
            regexp_extract(s, '(?:0+)(\d)|(a)', 1); s ~ 'a'; s SIMILAR TO 'a.*'
        """),
    ],
    "dates": [
        *each("#(d); #(u)", "year", "quarter", "month", "week", "day", "dayofyear", "dayofweek"),
        *each("#(d); #(u)", "isodow", "hour", "minute", "second", "last_day", "epoch"),
        *each("extract(# FROM u); date_part('#', u)", *spark_dates.PARTS),
        *each("date_diff('#', d, e); date_diff('#', u, v)", *spark_dates.BOUNDARIES),
        *each("date_sub('#', d, e); date_sub('#', u, v)", *spark_dates.WHOLE_PERIODS),
        *each("date_trunc('#', u); date_trunc('#', DATE '2021-01-03')", *spark_dates.STARTS),
        *each("d + INTERVAL 1 #; u - INTERVAL (i) #", *spark_dates.INTERVAL_UNITS),
        *each("""
            d - e; (d - e) / 365.25; (d - e) - (e - d); (d - e) // 7; d + 1; 2 + d
            d - CAST(i AS INTEGER); (d + 1) - e; INTERVAL '2 days' + d
            date_add(d, INTERVAL 1 MONTH)
            d + INTERVAL 86399999999 MICROSECOND; CAST(d - INTERVAL 1 DAY AS VARCHAR)
            make_date(2020 + i, 2, 28); strftime(u, '%Y-%m-%d %H:%M:%S'); strftime(d, '%d/%m')
            date_diff('days', DATE '2020-01-01', u); epoch(u - v); u - v > INTERVAL 1 DAY
        """),
    ],
    "windows": [
        *each("#() OVER (PARTITION BY p ORDER BY s DESC, i)", "rank", "dense_rank"),
        *each("# OVER (PARTITION BY g ORDER BY i, n)", "row_number()", "lag(s)", "lead(x, 2, 0)"),
        *each("sum(i) OVER (ORDER BY d); EXISTS (SELECT 1 WHERE i = j)"),
    ],
    "aggregates": [
        *each("#(i); #(x ORDER BY x); #(m)", "sum", "avg"),
        *each("#(i); #(x)", "median", "stddev", "stddev_samp", "stddev_pop"),
        *each("#(s); #(d); #(p)", "min", "max", "count"),
        *each(
            "#(s ORDER BY n); #(i ORDER BY d DESC, n DESC)", "first", "last", "any_value", "list"
        ),
        *each("#(p)", "bool_and", "bool_or", "sum"),
        *each("""
            count(*); count(DISTINCT s); sum(DISTINCT i); variance(x); var_pop(i)
            count_if(p); count(*) FILTER (WHERE p); sum(x ORDER BY x) FILTER (WHERE p)
            arg_min(s, n); arg_max(i, n); string_agg(s, '-' ORDER BY s); quantile_cont(x, 0.9)
            percentile_cont(0.25) WITHIN GROUP (ORDER BY i); list(i ORDER BY i) FILTER (WHERE p)
            percentile_disc(0.5) WITHIN GROUP (ORDER BY s); sum(i > 0 ORDER BY i > 0)
            string_agg(DISTINCT s, ',' ORDER BY s); sum(DISTINCT x ORDER BY x)
            avg(DISTINCT x ORDER BY x); stddev(DISTINCT x ORDER BY x); median(x) FILTER (WHERE p)
        """),
    ],
}
# The engines' libraries may round these differently in the last digit.
INEXACT = (exp.Ln, exp.Log, exp.Exp, exp.Pow, exp.Stddev, exp.StddevSamp, exp.StddevPop)
INEXACT += (exp.Variance, exp.VariancePop, exp.PercentileCont, exp.Median)


def parsed(text):
    return sqlglot.parse_one(text, dialect="duckdb")


def test_every_allowed_function_unit_and_type_has_a_case():
    trees = [parsed(case) for cases in CASES.values() for case in cases]
    for tree in trees:
        check_agreed(tree)
    nodes = [node for tree in trees for node in tree.walk()]
    assert AGREED.keys() - set(map(kind_of, nodes)) == set()
    units = {(kind_of(n), spark_dates.unit_of(n)) for n in nodes if kind_of(n) in UNITS}
    # sqlglot reads these two as the functions of the same names.
    units |= {(exp.Extract, "DOW"), (exp.Extract, "ISODOW")}
    assert {(kind, unit) for kind, own in UNITS.items() for unit in own} - units == set()
    types = {node.to.this for node in nodes if isinstance(node, exp.Cast)}
    assert types == set(spark_functions.CAST_TYPES)


@pytest.fixture(scope="module")
def engines(spark):
    from fairsql.engines.spark_engine import SparkEngine

    both = [DuckDBEngine(), SparkEngine(spark)]
    for engine in both:
        engine.store("T", ROWS)
    yield both
    for engine in both:
        engine.close()


def columns(engine, cases, key):
    listed = ", ".join(f"{case} AS c{number}" for number, case in enumerate(cases))
    query = parsed(f"SELECT {key}, {listed} FROM T {'GROUP BY g' if key == 'g' else ''}")
    return [column.to_pylist() for column in engine.fetch_arrow(query).sort_by(key).columns[1:]]


def agree(one, other, exactly):
    if isinstance(one, float) and isinstance(other, float):
        is_nan = math.isnan(one) and math.isnan(other)
        return (
            one == other
            or is_nan
            or (not exactly and math.isclose(one, other, rel_tol=1e-13, abs_tol=1e-15))
        )
    return one == other and isinstance(one, bool) == isinstance(other, bool)


@pytest.mark.spark
@pytest.mark.parametrize("family", CASES)
def test_the_engines_agree(engines, family):
    cases, key = CASES[family], "g" if family == "aggregates" else "n"
    differences = {}
    for case, *both in zip(cases, *(columns(e, cases, key) for e in engines), strict=True):
        exactly = not parsed(case).find(*INEXACT) and case != "avg(m)"
        if wrong := [pair for pair in zip(*both, strict=True) if not agree(*pair, exactly)]:
            differences[case] = wrong[:3]
    assert differences == {}


@pytest.mark.spark
@pytest.mark.parametrize(
    "case", ["i // j", "x // y", "i % j", "CAST(s AS INTEGER)", "make_date(2021, 2, i)"]
)
def test_what_fails_on_one_engine_fails_on_the_other(engines, case):
    for engine in engines:
        with pytest.raises(EngineError):
            columns(engine, [case], "n")


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ("hash(s)", r"hash\(s\)"),
        ("1 + levenshtein(s, t)", r"^levenshtein\(s, t\) is not"),
        ("i & j", "i & j"),
        ("date_part('epoch', d)", "date_part"),
        ("s[1]", r"s\[1\]"),
        ("s COLLATE nocase = t", "COLLATE"),
        ("CAST(u AS TIME)", "AS TIME.* with these arguments"),
        ("date_diff('century', d, e)", "(?i)date_diff.'century'"),
        ("strftime(d, '%U')", "strftime"),
        ("regexp_matches(s, t)", "regexp_matches"),
        ("regexp_matches(s, '[[:alpha:]]')", "regexp_matches"),
        (r"regexp_extract(s, '\bé')", "regexp_extract"),
        ("regexp_replace(s, 'a*', '-', 'g')", "regexp_replace"),
    ],
)
def test_any_other_runs_on_duckdb_and_is_named_when_spark_is_asked_for(expression, named):
    rows = ROWS.slice(0, 3).set_column(ROWS.column_names.index("t"), "t", pa.array(["a"] * 3))
    result = fairsql.integrate(rows, {"n": None, "value": expression})
    with pytest.raises(fairsql.OptionError, match=named):
        result.to_sql("spark")


def test_a_condition_is_checked_too_and_so_is_the_plan_for_new_rows():
    result = fairsql.integrate(ROWS, ["n"], where={"data": "hash(s) > 0"})
    for each in (result, result.fitted_plan, result.transform(ROWS)):
        with pytest.raises(fairsql.OptionError, match="hash"):
            each.to_sql("spark")


@pytest.mark.spark
def test_on_spark_it_is_refused_before_anything_runs(spark):
    frame = spark.createDataFrame(ROWS.select(["n", "s", "p"]))
    for job in (
        lambda: fairsql.integrate(frame, {"n": None, "back": "reverse(s)"}),
        lambda: fairsql.integrate(frame, ["n"], where={"data": "reverse(s) = s"}),
        lambda: fairsql.audit(frame, sensitive="p", query="SELECT p, reverse(s) AS r FROM data"),
    ):
        with pytest.raises(fairsql.OptionError, match=r"reverse\(s\)"):
            job()
