"""How a column was read in training, so that a new file is read alike, however few its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fairsql.core.names import find_name
from fairsql.options.source import Source
from fairsql.sources.text import value_formats
from fairsql.sources.text.value_formats import DAY_FIRST, MONTH_FIRST, ValueFormat
from fairsql.sql.columns import Column

# A file's text is read straight into these. For any other type it stays text, and SQL casts it.
_READ_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DATE", "TIMESTAMP")


@dataclass(frozen=True)
class ExpectedColumn:
    """Part of `plan.json`, in which each field's name is a key.

    Attributes:
        written_as: Its name in the source, where that differed from another's only in case.
        missing: The marks of a missing value.
        kept: The usual marks that were values here.
        decimal: The decimal mark, where the training file showed one.
    """

    name: str
    type: str
    written_as: str | None = None
    trimmed: bool = False
    missing: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    decimal: str | None = None
    date_formats: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        return Column(self.name, self.type).kind if self.type in _READ_TYPES else "text"

    def formats(self, usual: Sequence[ValueFormat], source: Source) -> tuple[ValueFormat, ...]:
        """Those of its kind that give no text another value than training's did."""
        allowed = [form for form in (*usual, *value_formats.DECLARED) if form.kind == self.kind]
        if self.kind == "date" and self.date_formats and source.date_format is None:
            own = [f for f in allowed if f.date_formats[:1] == self.date_formats[:1]]
            others = [f for f in allowed if f.convention not in (DAY_FIRST, MONTH_FIRST)]
            return (*(own or map(value_formats.dates_written, self.date_formats)), *others)
        if self.kind != "date" and source.decimal is None and (self.decimal or self.kind != "real"):
            return tuple(form for form in allowed if form.convention in (None, self.decimal))
        return tuple(allowed)


@dataclass(frozen=True, kw_only=True)
class ExpectingSource(Source):
    """A source whose tables' columns are known, by the name that each table is loaded under."""

    expected: Mapping[str, Sequence[ExpectedColumn]] = field(default_factory=dict)

    @property
    def plain(self) -> Source:
        own = {name: value for name, value in vars(self).items() if name != "expected"}
        return Source(**own)

    @property
    def options(self) -> dict[str, object]:
        return self.plain.options

    def columns_of(self, table: str, names: Sequence[str]) -> dict[str | None, ExpectedColumn]:
        known = set(names)
        return {find_name(each.name, known): each for each in self.expected.get(table, ())}
