"""Train on a saved table and audit on its holdout: python examples/hiring_model.py OUT"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.pipeline import make_pipeline

import fairsql


def features(table: pa.Table) -> list[dict]:
    return table.drop_columns(["sex", "hired"]).to_pylist()


def audited(folder: Path):
    """The model never sees anyone's sex, and nothing was fitted to the people who judge it."""
    train, test = (parquet.read_table(folder / f"{name}.parquet") for name in ("data", "holdout"))
    trees = HistGradientBoostingClassifier(max_depth=3, random_state=0)
    model = make_pipeline(DictVectorizer(sparse=False), trees)
    model.fit(features(train), np.array(train["hired"]))
    decisions = test.append_column("predicted", pa.array(model.predict(features(test))))
    return fairsql.audit(
        decisions, sensitive="sex", label="hired", prediction="predicted", max_selection_gap=0.05
    )


if __name__ == "__main__":
    result = audited(Path(sys.argv[1]))
    print(result)
    sys.exit(bool(result.unmet))
