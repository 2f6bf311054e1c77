import numpy as np
import pyarrow as pa
import pytest

import fairsql
from tests.support.people import people

SEX = ["F"] * 500 + ["M"] * 500
NUMBERS = list(range(1000))
PUBLISHED = {"method": "published", "strategy": "proxy"}


def wrangled(columns, **options):
    return fairsql.wrangle(pa.table(columns), list(columns), sensitive="sex", **options)


@pytest.mark.parametrize("method", [{}, PUBLISHED])
@pytest.mark.parametrize(("name", "options"), [("person_id", {}), ("badge", {"ids": "Badge"})])
def test_an_identifier_that_is_sorted_by_sex_passes_through(name, options, method):
    result = wrangled({name: NUMBERS, "sex": SEX}, **options, **method)
    summary = result.to_dict()
    assert result.to_arrow()[name].to_pylist() == NUMBERS
    assert (summary["ids"], summary["best"]["proxies"], summary["unmet"]) == ([name], {}, [])


@pytest.mark.parametrize("name", ["salary", "postal_code"])
def test_a_column_is_no_identifier_just_for_being_unique(name):
    result = wrangled({"person_id": NUMBERS, name: [3 * n for n in NUMBERS], "sex": SEX})
    assert result.to_dict()["baseline"]["proxies"][name] > 0.9
    assert result.to_dict()["best"]["proxies"][name] <= 0.25


def test_an_id_of_something_else_is_a_proxy_like_any_other():
    result = wrangled({"team_id": [n // 100 for n in NUMBERS], "sex": SEX})
    assert result.to_dict()["ids"] == []
    assert result.to_dict()["baseline"]["proxies"]["team_id"] > 0.9


def test_of_a_longer_key_only_the_id_passes_through():
    key = {
        "id_student": [n // 2 for n in NUMBERS],
        "course": [s + "AB"[n % 2] for n, s in enumerate(SEX)],
    }
    sources = {
        "students": pa.table({**key, "sex": SEX}),
        "marks": pa.table({**key, "mark": [1] * 1000}),
    }
    keys = {name: list(key) for name in sources}
    result = fairsql.wrangle(sources, [*key, "sex", "mark"], sensitive="sex", keys=keys)
    assert result.to_dict()["ids"] == ["id_student"]
    assert result.to_dict()["baseline"]["proxies"]["course"] > 0.9


@pytest.mark.slow
def test_no_model_sees_an_identifier_or_the_weight():
    noise = np.random.default_rng(0).integers(5, size=1000)
    columns = {"badge": NUMBERS, "sex": SEX, "w": [1] * 500 + [2] * 500, "noise": noise}
    options = {"ids": "badge", "weight": "w", "model_check": True}
    for result in (
        wrangled(columns, **options),
        fairsql.audit(pa.table(columns), sensitive="sex", **options),
    ):
        assert result.to_dict()["model_check"]["before"]["adversary_auc"] < 0.6


def test_an_audit_counts_an_identifier_as_no_proxy():
    table = pa.table({"badge": NUMBERS, "sex": SEX})
    assert fairsql.audit(table, sensitive="sex").unmet
    named = fairsql.audit(table, sensitive="sex", ids="badge")
    assert (named.unmet, named.to_dict()["proxies"]) == ((), {})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ids": "jbo"}, "Did you mean 'job'"),
        ({"ids": "sex"}, "both in ids and sensitive"),
        ({"ids": "INCOME", "label": "income"}, "both in ids and the label"),
        ({"ids": "height", "weight": "height"}, "the weight and in ids"),
    ],
)
def test_a_wrong_identifier_is_refused(options, message):
    with pytest.raises(fairsql.OptionError, match=message):
        wrangled(people(100).to_pydict(), **options)
