"""Jobs that cross a linking table, against sums made in Python."""

from collections import Counter

import pyarrow as pa
import pytest

import fairsql
from fairsql import Attribute
from tests.support.jobs.exports.drawing import table
from tests.support.replay import assert_replays, bag, rows

CLIENTS = [(1, "F", 7), (2, "M", 7), (3, "F", 8), (4, "M", 8)]
ACCOUNTS = [(11, 7), (12, 8), (13, 8)]
# One client has two accounts and one has none; one account has two holders.
HOLDERS = [(1, 11, "owner"), (1, 12, "user"), (2, 12, "owner"), (3, 13, "owner")]
PAYMENTS = [(11, 1), (11, 2), (12, 4), (12, 4), (13, 16), (None, 32)]
JOINS = [
    ("clients", "town_id", "towns", "town_id"),
    ("accounts", "town_id", "towns", "town_id"),
    ("holders", "client_id", "clients", "client_id", "lookup"),
    ("holders", "account_id", "accounts", "account_id", "lookup"),
    ("payments", "account_id", "accounts", "account_id"),
    ("loans", "account_id", "accounts", "account_id", "lookup"),
]
GIVEN = {"joins": JOINS, "infer_joins": False}
TARGET = {"client_id": None, "sex": None, "paid": "sum(amount)"}


def bank(holders=HOLDERS):
    return {
        "towns": table("town_id region", [(7, "east"), (8, "west")]),
        "clients": table("client_id sex town_id", CLIENTS),
        "accounts": table("account_id town_id", ACCOUNTS),
        "holders": table("client_id account_id role", holders),
        "payments": table("account_id amount", PAYMENTS),
        "loans": table("loan_id account_id term", [(91, 12, 24), (92, 13, 36)]),
    }


def paid(holders):
    def total(client):
        return sum(n for who, own, _ in holders for a, n in PAYMENTS if (who, own) == (client, a))

    return Counter((client, sex, total(client) or None) for client, sex, _ in CLIENTS)


def in_town():
    def total(town):
        return sum(n for account, n in PAYMENTS if (account, town) in ACCOUNTS)

    return Counter((client, sex, total(town)) for client, sex, town in CLIENTS)


def test_a_clients_payments_are_their_accounts_and_not_their_towns(tmp_path):
    result = fairsql.integrate(bank(), TARGET, **GIVEN)
    assert bag(result) == paid(HOLDERS)
    assert_replays(result, tmp_path)
    assert rows(fairsql.run(tmp_path / "job.toml")) == rows(result)


def test_new_rows_may_add_links_but_not_repeat_one():
    result = fairsql.integrate(bank(), TARGET, **GIVEN)
    more = [*HOLDERS, (4, 12, "user")]
    assert bag(result.transform(bank(more))) == paid(more)
    with pytest.raises(fairsql.FairSQLError, match="several rows for one value"):
        result.transform(bank([*HOLDERS, (1, 11, "user")]))


def test_a_link_that_repeats_counts_twice_only_on_request(ways_out):
    twice = [*HOLDERS, (1, 11, "user")]
    found = ways_out(bank(twice), TARGET, "several times", **GIVEN)
    assert (found[0], found[-1]) == (paid(twice), in_town())


def test_a_link_and_an_unrelated_shared_parent_need_a_choice(ways_out):
    towns = [dict(ACCOUNTS).get(account) for account, _ in PAYMENTS]
    sources = bank()
    sources["payments"] = sources["payments"].append_column("branch_id", pa.array(towns))
    joins = [JOINS[0], *JOINS[2:], ("payments", "branch_id", "towns", "town_id")]
    found = ways_out(sources, TARGET, "linked to those", joins=joins, infer_joins=False)
    assert (found[0], found[-1]) == (paid(HOLDERS), in_town())


def test_via_asks_for_the_shared_parent():
    target = TARGET | {"paid": Attribute("sum(amount)", via="town_id")}
    assert bag(fairsql.integrate(bank(), target, **GIVEN)) == in_town()


def test_a_loan_has_the_one_holder_that_where_leaves():
    owners = [(1, 11, "owner"), (4, 12, "user"), *HOLDERS[2:]]
    options = {"where": {"holders": "role = 'owner'"}, **GIVEN}
    result = fairsql.integrate(bank(owners), ["term", "sex"], grain="loans", **options)
    assert bag(result) == Counter([(24, "M"), (36, "F")])


def test_a_loan_with_several_holders_is_offered_their_rows(ways_out):
    (found,) = ways_out(bank(), ["term", "sex"], "can have every attribute", grain="loans", **GIVEN)
    assert found == Counter([(None, "F"), (24, "F"), (24, "M"), (36, "F")])
