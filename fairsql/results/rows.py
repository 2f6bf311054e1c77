"""A result's rows as a frame of the user's library."""

from __future__ import annotations

from abc import ABC, abstractmethod
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairsql.errors import OptionError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa


class HasRows(ABC):
    @abstractmethod
    def to_arrow(self) -> pa.Table:
        """The rows, in order."""

    def to_pandas(self) -> pd.DataFrame:
        """The rows. Integers and booleans with missing values take pandas' nullable types."""
        pandas = library("pandas", "to_pandas()")
        import pyarrow as pa

        rows = self.to_arrow()
        frame = rows.to_pandas(date_as_object=False)
        for name, values in zip(rows.column_names, rows.columns, strict=True):
            # As floats, large identifiers would be rounded.
            kind = values.type
            if values.null_count and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
                nullable = pandas.array(pa.array([], kind).to_numpy(zero_copy_only=False)).dtype
                frame[name] = nullable.__from_arrow__(values)
        return frame

    def to_polars(self) -> pl.DataFrame:
        frame: pl.DataFrame = library("polars", "to_polars()").from_arrow(self.to_arrow())
        return frame


def with_durations(rows: pa.Table) -> pa.Table:
    """Intervals as the durations that pandas and Polars know, unless one counts months."""
    import pyarrow as pa

    from fairsql.metrics.coding import counts_months, sortable

    for position, (name, values) in enumerate(zip(rows.column_names, rows.columns, strict=True)):
        if pa.types.is_interval(values.type) and not counts_months(values):
            rows = rows.set_column(position, name, sortable(values))
    return rows


def library(name: str, needed_by: str) -> Any:
    try:
        return import_module(name)
    except ImportError as error:
        raise OptionError(
            f"{needed_by} needs {name}. Install it with: pip install {name}"
        ) from error
