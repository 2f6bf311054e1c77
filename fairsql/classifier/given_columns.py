"""The frames that a classifier is given, whose columns may be labelled by anything."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
from sklearn.utils import check_array

from fairsql.core.text import listing
from fairsql.errors import SourceError
from fairsql.options.kinds import is_list
from fairsql.results.rows import library
from fairsql.sources.formats.frames import is_frame
from fairsql.sources.text.layout import distinct_names

if TYPE_CHECKING:
    import pandas as pd


class InputError(SourceError, ValueError):
    """X or y cannot be used. scikit-learn's tools expect a `ValueError` then."""


def as_frame(given: Any) -> pd.DataFrame:
    """Any frame or two-dimensional array in pandas. An array's columns are labelled 0, 1, ..."""
    pandas = library("pandas", "FairClassifier")
    if isinstance(given, pandas.DataFrame):
        frame = given
    elif is_frame(given) and not isinstance(given, pandas.Series):
        frame = pa.table(given).to_pandas()
    else:
        # In an array of NumPy's choosing, a list's numbers would become text beside any text.
        kind = object if isinstance(given, list) else None
        checked = check_array(given, dtype=kind, ensure_all_finite=False, input_name="X")
        frame = pandas.DataFrame(checked).infer_objects()
    if frame.empty:
        raise InputError(f"X has {len(frame)} rows and {frame.shape[1]} columns. It needs both.")
    if not frame.columns.is_unique:
        twice = frame.columns[frame.columns.duplicated()]
        raise InputError(f"X has several columns named {listing(twice)}. Rename all but one.")
    return frame


@dataclass(frozen=True)
class GivenColumns:
    """The label of each column in training, by its name in the plan."""

    labels: Mapping[str, Hashable]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        names = distinct_names([str(label).replace("\0", "") for label in frame.columns])
        return cls(dict(zip(names, frame.columns, strict=True)))

    def name(self, typed: object) -> object:
        """An option's labels as names. One that is no label is left for `wrangle` to refuse."""
        for name, label in self.labels.items():
            if isinstance(typed, Hashable) and label == typed:
                return name
        if isinstance(typed, Mapping):
            return {self.name(label): value for label, value in typed.items()}
        return list(map(self.name, typed)) if is_list(typed) else typed

    def table(self, given: Any, names: Iterable[str]) -> pd.DataFrame:
        """These columns under their names: a frame's by label, and an array's by position."""
        frame, labels = as_frame(given), list(self.labels.values())
        if not is_frame(given):
            if frame.shape[1] != len(labels):
                raise InputError(
                    f"X has {frame.shape[1]} features, but FairClassifier is expecting "
                    f"{len(labels)} features as input. Pass a frame, to have them found by name."
                )
            places = {label: place for place, label in enumerate(labels)}
        else:
            places = {label: place for place, label in enumerate(frame.columns)}
        wanted = {name: self.labels[name] for name in names}
        if lacking := [label for label in wanted.values() if label not in places]:
            raise InputError(f"X lacks {listing(lacking)}, which the model was trained on.")
        found = frame.take([places[label] for label in wanted.values()], axis=1)
        # A named index would be read as a column.
        return found.set_axis(list(wanted), axis=1).reset_index(drop=True)
