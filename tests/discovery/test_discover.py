"""Every verb sees the schema that `discover` finds."""

import pyarrow as pa

import fairsql


def test_match_doubts_a_column_that_integrate_would_not_use():
    ids = range(1001, 1201)
    shared = {"person_id": ids, "town": ["Leeds"] * 200, "year": [2020] * 200}
    incomes = [1000 + n * 37 % 900 for n in range(209)]
    sources = {
        "people": pa.table({**shared, "income": incomes[:200]}),
        "homes": pa.table({**shared, "annual_income": incomes[9:]}),
    }
    target = ["income", "town", "year"]
    matched = fairsql.match(sources, target)
    assert {match.column for match in matched} == set(target)
    doubtful = fairsql.integrate(sources, target).to_dict()["doubtful"]
    assert [match["column"] for match in doubtful] == ["annual_income"]
    assert matched.to_dict()["doubtful"] == doubtful
