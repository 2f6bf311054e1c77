"""A column's name and type. Types are spelled as DuckDB spells them, on every engine."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["integer", "real", "text", "date", "boolean", "other"]

ZONED = "TIMESTAMP WITH TIME ZONE"
ZONED_NS = "TIMESTAMPTZ_NS"

# The last is a duration on Spark.
_TIMES = ("TIME", "INTERVAL", "INTERVAL DAY TO SECOND")
_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys([*_INTEGERS, *(f"U{name}" for name in _INTEGERS)], "integer"),
    **dict.fromkeys(["FLOAT", "DOUBLE", "DECIMAL"], "real"),
    **dict.fromkeys(["VARCHAR", "ENUM", "UUID"], "text"),
    **dict.fromkeys(["DATE", "TIMESTAMP", ZONED, "TIMESTAMPTZ"], "date"),
    **dict.fromkeys(["TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], "date"),
    "BOOLEAN": "boolean",
}


@dataclass(frozen=True)
class Column:
    name: str
    type: str

    @property
    def kind(self) -> Kind:
        if self.type.endswith("]"):
            return "other"
        return _KINDS.get(self.type.partition("(")[0], "other")

    @property
    def is_number(self) -> bool:
        return self.kind in ("integer", "real")

    @property
    def is_number_or_date(self) -> bool:
        return self.is_number or self.kind == "date"

    @property
    def is_ordered(self) -> bool:
        """Numbers, dates, times and durations, which can be put into quantile bins."""
        return self.is_number_or_date or self.type in _TIMES
