"""Prepared rows as the frame that an estimator gets: of one shape, in training and after it."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairsql.results.rows import library

if TYPE_CHECKING:
    import pandas as pd

# Few estimators take a column with no value, so it holds a constant.
_NO_TEXT, _NO_NUMBER = "(empty)", 0.0


@dataclass(frozen=True, eq=False)
class ModelColumn:
    """A feature as it was in training.

    Attributes:
        categories: A categorical's pandas type.
        is_empty: Training had no value.
    """

    label: Hashable
    categories: Any
    is_empty: bool
    type: pa.DataType

    @classmethod
    def of(cls, label: Hashable, values: pa.ChunkedArray[Any], is_categorical: bool) -> Self:
        is_empty, categories = values.null_count == len(values), None
        if is_categorical or pa.types.is_string(values.type):
            seen = pc.unique(values).drop_null().sort().to_pylist() or [_NO_TEXT]
            categories = library("pandas", "FairClassifier").CategoricalDtype(seen)
        return cls(label, categories, is_empty, values.type)

    @property
    def is_whole(self) -> bool:
        """Whether it is a quantity that had no fraction."""
        return self.categories is None and pa.types.is_integer(self.type)

    def column(self, values: pa.ChunkedArray[Any], pandas: Any) -> Any:
        if self.is_whole:
            with suppress(pa.ArrowInvalid):  # A fraction, or a number too large, stays a float.
                values = values.cast(self.type)
        if self.categories is None:
            return np.full(len(values), _NO_NUMBER) if self.is_empty else _plain(values)
        if self.is_empty:
            codes = np.zeros(len(values), np.int8)
        else:
            codes = self.categories.categories.get_indexer(values.to_numpy())
        return pandas.Categorical.from_codes(codes, dtype=self.categories, validate=False)


def _plain(values: pa.ChunkedArray[Any]) -> Any:
    """In NumPy's types, so that a missing number is NaN."""
    if pa.types.is_decimal(values.type) or (pa.types.is_boolean(values.type) and values.null_count):
        values = values.cast(pa.float64())
    return values.to_numpy()


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """Each feature by its name in the plan."""

    features: Mapping[str, ModelColumn]

    @classmethod
    def of(
        cls, rows: pa.Table, labels: Mapping[str, Hashable], categorical: Collection[str]
    ) -> Self:
        """Text is categorical whether or not it is listed."""
        return cls(
            {n: ModelColumn.of(label, rows[n], n in categorical) for n, label in labels.items()}
        )

    def frame(self, rows: pa.Table) -> pd.DataFrame:
        pandas = library("pandas", "FairClassifier")
        features = self.features.items()
        frame = pandas.DataFrame({name: each.column(rows[name], pandas) for name, each in features})
        labels = [each.label for _, each in features]
        # scikit-learn refuses labels of which only some are text, so those keep the plan's names.
        if len({isinstance(label, str) for label in labels}) == 1:
            frame.columns = labels
        return frame
