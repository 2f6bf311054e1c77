"""`where` filters a table before anything is inferred, and the ledger shows whom that costs."""

import pyarrow as pa
import pytest
from click.testing import CliRunner

import fairsql
from fairsql.cli import main
from tests.support.replay import assert_replays, rows

ACCOUNTS = pa.table({"account_id": range(100, 140), "balance": [n * 7 % 11 for n in range(40)]})
CLIENTS = pa.table({"client_id": range(500, 560), "sex": ["M", "M", "F"] * 20})
# The last four accounts have no owner, and twenty have a second member.
MEMBER = pa.table(
    {
        "account_id": [*range(100, 140), *range(100, 120)],
        "client_id": range(500, 560),
        "role": ["owner"] * 36 + ["guest"] * 24,
    }
)
BANK = {"accounts": ACCOUNTS, "member": MEMBER, "clients": CLIENTS}
OWNERS = {"member": "role = 'owner'"}


def step(result, name):
    return next(each for each in result.to_dict()["steps"] if each["name"] == name)


def test_a_table_that_it_makes_unique_is_joined_like_a_lookup(tmp_path):
    target, options = ["account_id", "balance", "sex"], {"grain": "accounts", "sensitive": "sex"}
    with pytest.raises(fairsql.JoinError):
        fairsql.integrate(BANK, target, **options)
    result = fairsql.integrate(BANK, target, where=OWNERS, **options)
    assert result.to_arrow()["sex"].to_pylist() == ["M", "M", "F"] * 12 + [None] * 4
    cost = step(result, "where member")
    assert cost["left_without"] == {"F": 1, "M": 3}
    assert cost["groups"] == {"F": 12, "M": 24, "(unknown)": 4}
    assert "keeps 36 of its 60 rows" in cost["note"]
    assert_replays(result, tmp_path)
    assert rows(fairsql.load_plan(tmp_path).transform(BANK)) == rows(result)
    again = fairsql.run(tmp_path / "job.toml")
    assert rows(again) == rows(result)
    assert step(again, "where member") == cost


def test_the_ledger_counts_the_entities_that_each_condition_drops():
    result = fairsql.integrate(
        BANK,
        ["role", "sex", "balance"],
        grain="member",
        sensitive="sex",
        where={"MEMBER": "member.Role = 'owner'", "accounts": "account_id >= 103"},
    )
    assert step(result, "member")["groups"] == {"F": 20, "M": 40}
    assert step(result, "where member")["retention"] == {"F": 12 / 20, "M": 24 / 40}
    last = step(result, "where accounts")
    assert (last["rows"], last["left_without"]) == (36, {"F": 1, "M": 2})
    assert result.to_arrow()["balance"].null_count == 3


def test_it_narrows_an_aggregate_and_names_those_left_with_nothing():
    payments = pa.table({"client_id": [500, 500, 501, 502, 502], "amount": [5, -1, -2, -3, None]})
    result = fairsql.integrate(
        {"clients": CLIENTS, "payments": payments},
        {"sex": None, "paid": "sum(amount)"},
        joins=[("payments", "client_id", "clients", "client_id", "lookup")],
        sensitive="sex",
        where={"payments": "amount > 0"},
    )
    assert result.to_arrow()["paid"].to_pylist() == [5] + [None] * 59
    assert step(result, "where payments")["left_without"] == {"F": 1, "M": 1}


def test_values_that_it_hides_do_not_decide_a_type():
    people = pa.table({"sex": ["F", "M", "F"], "age": ["30", "41", "refused"]})
    target = {"sex": None, "age": fairsql.Attribute(type="INTEGER")}
    result = fairsql.integrate(people, target, sensitive="sex", where={"data": "age != 'refused'"})
    assert rows(result) == [("F", 30), ("M", 41)]
    assert step(result, "where data")["retention"] == {"F": 0.5, "M": 1}


@pytest.mark.slow
@pytest.mark.parametrize("method", ["default", "published"])
def test_wrangle_balances_the_rows_that_it_keeps(method, tmp_path):
    result = fairsql.wrangle(
        BANK,
        ["role", "sex"],
        sensitive="sex",
        grain="member",
        shares={"F": 0.5},
        method=method,
        where=OWNERS,
    )
    assert {role for role, _ in rows(result)} == {"owner"}
    assert step(result, "where member")["rows"] == 36
    assert_replays(result, tmp_path)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("role = 'Owner'", "keeps no row"),
        ("role = owner", "No column 'owner'"),
        ("role", "Write a condition"),
        ("clients.sex = 'F'", "only one row of that table"),
        ("count(*) > 1", "only one row of that table"),
        ("client_id IN (SELECT 1)", "holds a query"),
        ("random() < 0.5", "other values each time"),
        ("true; SELECT 1", "one SQL expression"),
        ("CAST(role AS INTEGER) > 1", "failed on the data"),
        (True, "maps a table"),
    ],
)
def test_a_mistake_is_named(condition, message):
    with pytest.raises(fairsql.FairSQLError, match=message):
        fairsql.integrate(BANK, ["role"], where={"member": condition})


def test_the_flags_give_a_job_file_that_repeats_them(tmp_path):
    (tmp_path / "loans.csv").write_text("loan_id,sex,decided\n1,F,5\n2,M,5\n3,M,9\n")
    (tmp_path / "visits.csv").write_text("loan_id,day,kind\n1,1,a\n1,2,b\n1,3,c\n1,5,a\n2,7,a\n")
    (tmp_path / "kids.csv").write_text("loan_id,birth_year\n1,2020\n1,2022\n")
    out = tmp_path / "out"
    flags = [
        *("--target", "sex,visited=count(day),kids=count(birth_year)", "--as-of", "decided"),
        *("--where", "visits=kind IN ('a', 'b')", "--where", "loans=decided <= 5"),
        *("--joins", "visits.loan_id=loans.loan_id:lookup,kids.loan_id=loans.loan_id:lookup"),
        *("--event-time", "visits=day,kids=none", "-o", str(out)),
    ]
    ran = CliRunner().invoke(main, ["integrate", *map(str, tmp_path.glob("*.csv")), *flags])
    assert ran.exit_code == 0, ran.output
    assert rows(fairsql.run(out / "job.toml")) == [("F", 2, 2), ("M", 0, 0)]
