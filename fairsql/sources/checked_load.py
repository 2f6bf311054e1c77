"""Load a text file as its head suggests, and hold every value to that guess.

Most values are checked as they are read. In a long file, a column of categories is checked
afterwards, on its distinct values, by the query that discovery would run on it anyway.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.sources.read_calls import projection
from fairsql.sources.text.column_parsers import ColumnParser
from fairsql.sources.text.column_types import cell, counterexample_tests
from fairsql.sql import syntax
from fairsql.sql.column_figures import BY_VALUE, each_value, figures


def checked_rows(
    cells: exp.Expr,
    kept: Mapping[int, ColumnParser],
    checked: Mapping[int, ColumnParser],
    stray: exp.Expr,
    *,
    is_long: bool,
) -> exp.Select:
    """The typed rows, in a query that stops at the first counterexample or stray row."""
    values = {i: parser.value(cell(i)) for i, parser in kept.items()}
    shared = {i: parser for i, parser in checked.items() if _is_worth_sharing(parser, is_long)}
    others = {i: parser for i, parser in checked.items() if i not in shared}
    signs = [stray, *(test for _, test in counterexample_tests(others))]
    casts = []
    for i, parser in shared.items():
        cast, values[i] = parser.value(cell(i), or_null=True), syntax.column(f"v{i}")
        casts.append(syntax.named(cast, f"v{i}"))
        signs.append(_with(parser.is_counterexample(cell(i)), cast, values[i]))
    if casts:
        cells = syntax.subquery(syntax.select([exp.Star(), *casts], cells), "cells")
    stop = syntax.function("error", syntax.literal("unforeseen"))
    checks = (syntax.case([(sign, stop.copy())], exp.true()) for sign in signs)
    named = [syntax.named(values[i], parser.rules.name) for i, parser in kept.items()]
    return syntax.select(named, cells).where(*checks, copy=False)


def _is_worth_sharing(parser: ColumnParser, is_long: bool) -> bool:
    """To compute a value just once takes a test for its column alone, which is slower to plan."""
    return is_long and parser.format.is_tried if parser.format else parser.padded


def _with(tree: exp.Expr, old: exp.Expr, new: exp.Expr) -> exp.Expr:
    return tree.transform(lambda node: new.copy() if node == old else node)


def categories(
    parsers: Mapping[int, ColumnParser], samples: Sequence[Collection[str]], rows: int
) -> list[int]:
    """The text columns whose values repeat. The first is left out, since it shows stray rows."""
    return [i for i, p in parsers.items() if i and _is_text(p) and 2 * len(samples[i]) <= rows]


def _is_text(parser: ColumnParser) -> bool:
    """Whether it is text whatever the other values are."""
    return not (parser.format or parser.doubt or parser.needs_all_values) and parser.only is None


@dataclass(frozen=True)
class LoadedText:
    """A table with columns that are yet to be checked. `guess` gives the parsers for `samples`."""

    engine: DuckDBEngine
    name: str
    samples: Sequence[set[str]]
    guess: Callable[[], list[ColumnParser]]

    def confirmed(
        self, parsers: list[ColumnParser], unsure: Sequence[int]
    ) -> list[ColumnParser] | None:
        """The parsers that hold for every row. None if the file must be read again for them.

        A late mark such as `?`, or late padding, is mended in the table.
        """
        counted = {}
        while unsure:
            broken = []
            for i, *counts, value in self.engine.fetch_many(self._queries(parsers, unsure)):
                counted[parsers[i].rules.name] = tuple(counts)
                if value is not None:
                    broken.append(i)
                    self.samples[i].add(value)
            if unsure := sorted(broken):
                before, parsers = parsers, self.guess()
                changed = [i for i, parser in enumerate(parsers) if parser != before[i]]
                if changed != unsure or not all(_is_text(parsers[i]) for i in changed):
                    return None
                self._mend([parsers[i] for i in changed])
        self.engine.counted[self.name] = counted
        return parsers

    def _queries(
        self, parsers: Sequence[ColumnParser], unsure: Sequence[int]
    ) -> Iterator[exp.Query]:
        for i in unsure:
            unforeseen = syntax.case([(parsers[i].is_counterexample(each_value()), each_value())])
            query = figures(BY_VALUE, i, self.name, parsers[i].rules.name)
            yield query.select(exp.Min(this=unforeseen), copy=False)

    def _mend(self, parsers: Sequence[ColumnParser]) -> None:
        values = {p.rules.name: p.value(syntax.column(p.rules.name)) for p in parsers}
        self.engine.create(self.name, projection(syntax.table(self.name), values), replacing=True)
