"""Parsers that hold for every row: guess from a sample, and add each counterexample to it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.sources.text.codes import MOST_SPELLINGS
from fairsql.sources.text.column_parsers import ColumnParser, check_settled, infer_parser, settled
from fairsql.sources.text.column_rules import ColumnRules
from fairsql.sql import syntax
from fairsql.sql.syntax import function

# Enough to make a second round rare. The result does not depend on it.
_SAMPLE_ROWS = 200


def cell(position: int) -> exp.Column:
    """A column of a table of raw text. It goes by position, so that no user's name can clash."""
    return syntax.column(f"c{position}")


def infer_parsers(
    engine: Engine, cells: exp.Expr, rules: Sequence[ColumnRules]
) -> list[ColumnParser]:
    """The parsers of a table or subquery of raw text."""
    first_rows = engine.fetch(syntax.select([exp.Star()], cells.copy()).limit(_SAMPLE_ROWS))
    samples = [{row[i] for row in first_rows} - {None} for i in range(len(rules))]
    parsers = list(map(infer_parser, rules, samples))
    rules = list(rules)
    complete = len(first_rows) < _SAMPLE_ROWS
    unsure = [i for i, parser in enumerate(parsers) if not complete or parser.needs_engine]
    listed = set(range(len(rules))) if complete else set()
    while unsure:
        for i in unsure:
            if parsers[i].needs_all_values and i not in listed:
                listed.add(i)
                samples[i] |= _spellings(engine, cells, i)
                parsers[i] = infer_parser(rules[i], samples[i])
        groups = list(counterexample_tests({i: parsers[i] for i in unsure}))
        least = (exp.Min(this=syntax.case([(test, _cells(group))])) for group, test in groups)
        (found,) = engine.fetch(syntax.select(least, cells.copy()))
        positions = (i for group, _ in groups for i in group)
        broken = {i: value for i, value in zip(positions, found, strict=True) if value is not None}
        for i, value in broken.items():
            if value in samples[i]:
                # Python accepts this format of the value and the engine does not.
                others = tuple(s for s in rules[i].candidates if s != parsers[i].format)
                rules[i] = replace(rules[i], candidates=others)
            samples[i].add(value)
            parsers[i] = infer_parser(rules[i], samples[i])
        unsure = sorted(broken)
    return parsers


def _spellings(engine: Engine, cells: exp.Expr, position: int) -> set[str]:
    """All of a column's values, or else more than codes or lists would have."""
    values = syntax.select([cell(position)], cells.copy()).distinct().limit(2 * MOST_SPELLINGS)
    return {value for (value,) in engine.fetch(values)} - {None}


def parsers_of(
    engine: Engine, rows: exp.Expr, rules: Sequence[ColumnRules], delimiter: str, origin: str
) -> dict[str, ColumnParser]:
    """The parsers of the text columns that the rules name. Raises where one is in doubt."""
    values = (syntax.named(syntax.column(each.name), cell(i).name) for i, each in enumerate(rules))
    cells = syntax.subquery(syntax.select(values, rows.copy()), "cells")
    parsers = settled(infer_parsers(engine, cells, rules), delimiter, origin) if rules else []
    check_settled(parsers)
    return {parser.rules.name: parser for parser in parsers}


def counterexample_tests(
    parsers: Mapping[int, ColumnParser],
) -> Iterator[tuple[list[int], exp.Expr]]:
    """Positions of columns that are read alike, with one test that the engine repeats for each."""
    groups = defaultdict(list)
    for i, r in parsers.items():
        groups[r.format, r.rival, r.padded, r.nulls, r.only, r.spelling, r.rules.marks].append(i)
    for group in groups.values():
        yield group, parsers[group[0]].is_counterexample(_cells(group))


def _cells(positions: Sequence[int]) -> exp.Expr:
    return function("columns", syntax.literal(f"^c(?:{'|'.join(map(str, positions))})$"))
