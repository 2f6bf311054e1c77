"""A result's rows as pandas and Polars frames."""

import sys

import pyarrow as pa
import pytest

import fairsql

PEOPLE = pa.table(
    {
        "sex": ["F", "M", "M", "F"],
        "account": [2**53 + 1, None, 7, 8],
        "member": [True, None, False, True],
        "age": [30, 41, 52, 63],
    }
)
VERBS = {
    "integrate": {"target": PEOPLE.column_names},
    "wrangle": {"target": PEOPLE.column_names, "sensitive": "sex", "proxy_threshold": None},
    "audit": {"sensitive": "sex"},
    "tailor": {"by": "sex", "counts": {"F": 2, "M": 2}},
}


@pytest.mark.parametrize("verb", VERBS)
def test_a_frame_has_the_exact_values(verb):
    result = getattr(fairsql, verb)({"people": PEOPLE}, **VERBS[verb])
    frame = result.to_pandas().sort_values("age")
    assert frame.to_dict("records") == PEOPLE.to_pylist()
    assert list(map(str, frame.dtypes))[1:] == ["Int64", "boolean", "int64"]
    assert result.to_polars().sort("age").to_dicts() == PEOPLE.to_pylist()


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_missing_library_is_named(library, monkeypatch):
    result = fairsql.integrate(PEOPLE, ["age"])
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(fairsql.OptionError, match=f"pip install {library}"):
        getattr(result, f"to_{library}")()
