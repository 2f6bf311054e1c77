"""What a field near the top of a file looks like, before any column has a type."""

import re
from collections.abc import Sequence
from typing import TypeAlias

from fairsql.sources.text.column_rules import MARKS, TYPED_MARKS

Row: TypeAlias = Sequence[str]
# Numbers and dates in any format. Names are neither.
VALUE = re.compile(r"[-+]?[.,]?\d[-+\d.,/: TZ]*(?:[eE][-+]?\d+)?")
MISSING = MARKS | TYPED_MARKS | {""}


def is_name(field: str) -> bool:
    return field not in MISSING and not VALUE.fullmatch(field)


def value_columns(rows: Sequence[Row]) -> list[int]:
    columns = (set(column) - MISSING for column in zip(*rows, strict=True))
    return [i for i, values in enumerate(columns) if values and all(map(VALUE.fullmatch, values))]
