"""Readings that hold for every row: guess from a sample, and add each value that misfits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.sources.text.column_parsers import Reading, infer_reading
from fairsql.sources.text.column_rules import Rules
from fairsql.sources.text.value_formats import function
from fairsql.sql import syntax

# Enough to make a second round rare. The result does not depend on it.
_SAMPLE_ROWS = 200


def cell(position: int) -> exp.Column:
    """A column of a table of raw text. It goes by position, so that no user's name can clash."""
    return syntax.column(f"c{position}")


def survey(engine: Engine, cells: exp.Expr, rules: Sequence[Rules]) -> list[Reading]:
    """The readings of a table or subquery of raw text."""
    first_rows = engine.fetch(syntax.select([exp.Star()], cells.copy()).limit(_SAMPLE_ROWS))
    samples = [{row[i] for row in first_rows} - {None} for i in range(len(rules))]
    readings = list(map(infer_reading, rules, samples))
    rules = list(rules)
    complete = len(first_rows) < _SAMPLE_ROWS
    unsure = [i for i, reading in enumerate(readings) if not complete or reading.needs_engine]
    while unsure:
        groups = list(misfits({i: readings[i] for i in unsure}))
        least = (exp.Min(this=syntax.case([(test, _cells(group))])) for group, test in groups)
        (found,) = engine.fetch(syntax.select(least, cells.copy()))
        positions = (i for group, _ in groups for i in group)
        broken = {i: value for i, value in zip(positions, found, strict=True) if value is not None}
        for i, value in broken.items():
            if value in samples[i]:
                # Python accepts this spelling of the value and the engine does not.
                others = tuple(s for s in rules[i].candidates if s != readings[i].spelling)
                rules[i] = replace(rules[i], candidates=others)
            samples[i].add(value)
            readings[i] = infer_reading(rules[i], samples[i])
        unsure = sorted(broken)
    return readings


def misfits(readings: Mapping[int, Reading]) -> Iterator[tuple[list[int], exp.Expr]]:
    """Positions of columns that are read alike, with one test that the engine repeats for each."""
    groups = defaultdict(list)
    for i, r in readings.items():
        groups[r.spelling, r.rival, r.padded, r.nulls, r.only, r.rules.marks].append(i)
    for group in groups.values():
        yield group, readings[group[0]].misfit(_cells(group))


def _cells(positions: Sequence[int]) -> exp.Expr:
    return function("columns", syntax.literal(f"^c(?:{'|'.join(map(str, positions))})$"))
