"""A real PostgreSQL server's tables, and the password that opens it."""

import pickle
import traceback
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest
from click.testing import CliRunner

import fairsql
from fairsql import FairSQLError, Source, SourceError
from fairsql.cli import main
from fairsql.sources.formats.adbc import postgresql
from tests.support.replay import assert_replays, rows
from tests.support.sources.local_postgres import PASSWORD, execute

pytestmark = pytest.mark.postgres

SHOP = (
    "CREATE SCHEMA till",
    "CREATE TABLE folk (n int PRIMARY KEY, sex text, diary text)",
    'CREATE TABLE till."Sale" (k int PRIMARY KEY, z int REFERENCES folk, paid numeric(6, 2))',
    "INSERT INTO folk VALUES (1, 'F', 'a'), (2, 'M', 'b'), (3, 'F', 'c')",
    'INSERT INTO till."Sale" VALUES (1, 2, 5.5), (2, 1, 7), (3, 2, 1), (4, 3, 2)',
)
TARGET = {"sex": None, "total": "sum(paid)"}
TOTALS = [("F", 7), ("M", 6.5), ("F", 2)]
# Parts of the password that no escaping changes.
SECRETS = ("op3n", "%23me", "s#me")
UUID = "123e4567-e89b-12d3-a456-426614174000"
TYPES = [
    ("numeric(20, 2)", ["123456789012345678.91", "NaN"], [Decimal("123456789012345678.91"), None]),
    ("numeric(9)", ["7", None], [7, None]),
    ("numeric", ["9007199254740993", "-1.00"], [9007199254740993, -1]),
    ("numeric", ["0.10", "1200"], [0.1, 1200.0]),
    ("numeric", ["1.00000000000000000001", None], [Decimal("1.00000000000000000001"), None]),
    ("numeric", ["9" * 40, "1"], ["9" * 40, "1"]),
    ("numeric", ["Infinity", "1"], [float("inf"), 1.0]),
    ("money", ["1234.5", None], [1234.5, None]),
    ("mood", ["low", None], ["low", None]),
    ("mood[]", ["{low,high}", None], [["low", "high"], None]),
    ("adult", ["18", None], [18, None]),
    ("uuid", [UUID, None], [UUID, None]),
    ("char(3)", ["a", "abc"], ["a", "abc"]),
    ("int[]", ["{1,NULL}", "{}"], [[1, None], []]),
    ("int[]", ["{{1,2},{3,4}}", "{5}"], ["{{1,2},{3,4}}", "{5}"]),
    ("jsonb", ['{"a": 1}', None], ['{"a": 1}', None]),
    ("inet", ["127.0.0.1", None], ["127.0.0.1", None]),
    ("float8", ["0.1", "NaN"], [0.1, None]),
    ("date", ["1931-02-03", "infinity"], [date(1931, 2, 3), date(9999, 12, 31)]),
    ("timestamp", ["2020-01-31 10:00", "-infinity"], [datetime(2020, 1, 31, 10), datetime.min]),
    ("timestamptz", ["2020-01-31 10:00+02", None], [datetime(2020, 1, 31, 8), None]),
    ("timetz", ["10:00+02", None], ["10:00:00+02", None]),
    ("time", ["10:00", None], [time(10), None]),
    ("interval", ["30 hours", None], [timedelta(hours=30), None]),
]


@pytest.fixture(scope="module")
def shop(server):
    return server.database(*SHOP)


def test_every_type_keeps_its_values(server, loaded):
    columns = ", ".join(f"c{n} {name}" for n, (name, _, _) in enumerate(TYPES))
    cells = (["NULL" if v is None else f"'{v}'" for v in stored] for _, stored, _ in TYPES)
    url = server.database(
        "CREATE TYPE mood AS ENUM ('low', 'high')",
        "CREATE DOMAIN adult AS numeric(3) CHECK (VALUE >= 18)",
        f"CREATE TABLE t ({columns})",
        *(f"INSERT INTO t VALUES ({', '.join(row)})" for row in zip(*cells, strict=True)),
    )
    table = loaded(f"{url}?options=-cTimeZone%3DAsia/Tokyo")["t"]
    assert [repr(table[name]) for name in table.types] == [repr(values) for *_, values in TYPES]


def test_declared_keys_join_across_schemas_and_the_result_replays(shop, tmp_path):
    result = fairsql.integrate(shop, TARGET)
    assert rows(result) == TOTALS
    assert_replays(result, tmp_path)
    assert rows(result.transform(shop)) == TOTALS


def test_each_row_is_read_once_and_the_rest_is_listed(server, loaded):
    url = server.database(
        'CREATE TABLE p (y int, "Y" text) PARTITION BY LIST (y)',
        "CREATE TABLE p1 PARTITION OF p DEFAULT",
        "INSERT INTO p VALUES (1, 'a')",
        "CREATE SCHEMA s",
        "CREATE VIEW s.p AS SELECT y + 1 AS z FROM p",
        "CREATE MATERIALIZED VIEW later AS SELECT 1 WITH NO DATA",
        "CREATE TABLE unfilled (n numeric)",
    )
    tables = loaded(url)
    assert {n: t.rows for n, t in tables.items()} == {
        "p": [(1, "a")],
        "unfilled": [],
        "s_p": [(2,)],
    }
    assert [each.name.split()[0] for each in tables["p"].table.passed_over] == ["later", "p1"]
    for table, expected in [("s.*", [(2,)]), ("s.p", [(2,)]), ("p1", [(1, "a")])]:
        assert [t.rows for t in loaded(Source(url, table=table)).values()] == [expected]


def test_a_user_gets_what_they_may_read(server, loaded):
    url = server.database(
        *SHOP, "CREATE ROLE guest LOGIN PASSWORD 'x'", "GRANT SELECT (n, sex) ON folk TO guest"
    )
    (folk,) = loaded(server.url(url.rpartition("/")[2], "guest", "x")).values()
    assert (list(folk.types), folk.table.notes) == (
        ["n", "sex"],
        ("No permission to read 'diary'.",),
    )
    assert [each.reason for each in folk.table.passed_over] == ["no permission to read it"]


def test_all_tables_are_of_one_moment(server, loaded, monkeypatch):
    url, read_table = server.database(*SHOP), postgresql.read_table

    def write_and_read(*arguments):
        execute(url, 'DELETE FROM till."Sale"')
        with pytest.raises(Exception, match="lock timeout"):
            execute(url, "SET lock_timeout = 20", 'TRUNCATE till."Sale"')
        return read_table(*arguments)

    monkeypatch.setattr(postgresql, "read_table", write_and_read)
    assert len(loaded(url)["Sale"].rows) == 4


def test_not_even_a_view_can_write_and_no_connection_is_left(server, loaded):
    url = server.database("CREATE SEQUENCE s", "CREATE VIEW v AS SELECT nextval('s')")
    with pytest.raises(SourceError, match=r"v in .*read-only"):
        loaded(url)
    assert execute(url, "SELECT is_called FROM s") == [(False,)]
    open_ones = (
        "SELECT 1 FROM pg_stat_activity WHERE application_name = 'fairsql' AND state <> 'idle'"
    )
    assert execute(url, open_ones) == []


def test_the_server_is_not_asked_for_a_column_that_is_not_needed(server):
    url = server.database(*SHOP, "CREATE VIEW v AS SELECT sex, 1 / (n - n) AS trap FROM folk")
    source, given = Source(url, table="v"), {"matches": [("v", "sex", "sex")], "infer_joins": False}
    with pytest.raises(SourceError, match="division by zero"):
        fairsql.integrate(source, ["sex"])
    result = fairsql.integrate(source, ["sex"], **given)
    assert rows(result) == rows(result.transform(source)) == [("F",), ("M",), ("F",)]
    assert len(rows(fairsql.wrangle(source, ["sex"], sensitive="sex", **given))) == 3


def assert_secret(*texts):
    assert not [secret for secret in SECRETS for text in texts if secret in str(text)]


def test_no_verb_shows_or_saves_the_password_and_each_job_runs_again(
    server, shop, tmp_path, monkeypatch
):
    bare = server.url(shop.rpartition("/")[2], password="")
    pasted = bare.replace("@", f":{PASSWORD}@").replace("postgresql", "postgresql+psycopg")
    folk = Source(f"{bare}?password={shop.split(':')[2].partition('@')[0]}", table="folk")
    integrated = fairsql.integrate(pasted, TARGET)
    results = [
        integrated,
        integrated.transform({"shop": shop}),
        fairsql.wrangle([shop], TARGET, sensitive="sex"),
        fairsql.profile({shop}),
        fairsql.match({"shop": shop}, folk),
        fairsql.audit(folk, sensitive="sex"),
        fairsql.tailor(folk, by="sex", counts={"F": 1}),
    ]
    assert_secret(folk, pickle.dumps(folk))
    for number, result in enumerate(results):
        saved = result.save(tmp_path / str(number))
        files = (file.read_bytes() for file in saved.rglob("*") if file.is_file())
        assert_secret(result, result.job, pickle.dumps(result), *files)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "none"))
    monkeypatch.delenv("PGPASSWORD", raising=False)
    with pytest.raises(SourceError, match="PGPASSWORD"):
        fairsql.run(tmp_path / "0" / "job.toml")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    for number, result in enumerate(results):
        again = fairsql.run(tmp_path / str(number) / "job.toml")
        assert again.to_dict().get("rows") == result.to_dict().get("rows")


def test_no_error_shows_the_password(server, shop, tmp_path):
    (tmp_path / "job.toml").write_text(f'verb = "profile"\nsources = "my{shop}"')
    wrong = [
        f"{shop}_absent",
        server.url("postgres", "nobody"),
        server.url("postgres", password="") + "?password=op3n%zz",
        f"{shop}?colour=red",
        f"{shop}/more",
        Source(shop, table="absent"),
        f"jdbc:{shop}",
        "host=127.0.0.1 password=op3n",
        tmp_path / shop,
    ]
    calls = [lambda source=source: fairsql.profile(source) for source in wrong]
    for call in (*calls, lambda: fairsql.run(tmp_path / "job.toml"), lambda: fairsql.run(shop)):
        with pytest.raises(FairSQLError) as caught:
            call()
        assert_secret(*traceback.format_exception(caught.value), repr(caught.value))


def test_the_command_takes_a_url(shop, tmp_path):
    (tmp_path / "a.csv").write_text("town\nAyr\n")
    arguments = ["integrate", f"{shop}?sslmode=disable", f"towns={tmp_path / 'a.csv'}"]
    arguments += ["--table", "folk", "--target", "sex", "--out", str(tmp_path / "out")]
    outcome = CliRunner().invoke(main, arguments)
    assert (outcome.exit_code, outcome.output[:6]) == (0, "3 rows")
    assert_secret(outcome.output, (tmp_path / "out" / "job.toml").read_text())
