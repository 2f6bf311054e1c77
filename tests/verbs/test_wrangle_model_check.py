import numpy as np
import pyarrow as pa
import pytest

import fairsql

pytest.importorskip("sklearn")


def test_wrangle_shows_what_models_make_of_the_table_before_and_after():
    random = np.random.default_rng(0)
    woman, married, skill = random.random((3, 1200))
    role = np.where(married < 0.8, np.where(woman < 0.5, "wife", "husband"), "single")
    people = pa.table(
        {
            "sex": np.where(woman < 0.5, "F", "M"),
            "role": role,
            "skill": (skill * 10).astype(int),
            "hired": skill > 0.5,
        }
    )
    options = {"sensitive": "sex", "label": "hired", "model_check": True}
    result = fairsql.wrangle({"people": people}, people.column_names, **options)
    check = result.to_dict()["model_check"]
    # The role settles four people in five, and the rest are a coin's toss: an AUC of 0.98.
    assert check["before"]["adversary_auc"] == pytest.approx(0.98, abs=0.02)
    assert check["after"]["adversary_auc"] == pytest.approx(0.5, abs=0.07)
    assert check["after"]["accuracy"] > 0.95
    assert "Adversary's AUC" in str(result)
    assert "A model trained on this table" in result.to_html()
