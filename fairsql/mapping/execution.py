"""Run a plan in full, and count what happened to its rows on the way."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlglot import exp

from fairsql import syntax
from fairsql.engine import Engine
from fairsql.errors import EngineError, OptionError
from fairsql.mapping.emit import Emission
from fairsql.mapping.gathering import Extras
from fairsql.mapping.groups import UNKNOWN
from fairsql.mapping.plan import Branch, Piece, Plan

# The one group of a plan that has no sensitive attribute.
EVERYONE = "all"


@dataclass(frozen=True)
class Arrival:
    """Gathered rows of one group.

    Attributes:
        piece: The first of `Execution.pieces` that has them.
        lacks: The first required attribute that they lack, if any.
    """

    piece: int
    group: str
    lacks: str | None
    rows: int


@dataclass(frozen=True, eq=False)
class Execution:
    """`table` holds the result in order, with every output, hidden ones too, under its own name.

    Attributes:
        conflicts: For each field, the entities for which its sources disagree.
    """

    table: str
    person: str | None
    groups: Mapping[str, int]
    pieces: tuple[tuple[Branch, Piece], ...]
    arrivals: tuple[Arrival, ...]
    conflicts: Mapping[str, int]

    @property
    def rows(self) -> int:
        return sum(self.groups.values())


def execute(engine: Engine, plan: Plan) -> Execution:
    emission = Emission(plan, Extras(identity=plan.cap is not None, person=True, trace=True))
    gathering = emission.gathering
    try:
        gathered = engine.materialise(emission.whole(emission.everything()), "entities")
    except EngineError as error:
        computes = any(o.expression for o in plan.outputs) or any(b.rollups for b in plan.branches)
        if not computes:
            raise
        raise OptionError(f"An expression in the target failed on the data. {error}") from error
    emission.source = gathered
    arrivals, conflicts = _arrivals(engine, emission)
    emission.require()
    emission.subsume()
    emission.cap()
    final = emission.final(plan.outputs, also=filter(None, [gathering.person]))
    table = engine.materialise(emission.whole(emission.in_order(final)), "result")
    engine.drop(gathered)
    counting = syntax.select([_group(emission), syntax.count_rows()], table).group_by("1")
    groups = {row[0]: row[1] for row in sorted(engine.fetch(counting))}
    return Execution(table, gathering.person, groups, tuple(gathering.pieces), arrivals, conflicts)


def _group(emission: Emission) -> exp.Expr:
    if not emission.plan.sensitive:
        return syntax.literal(EVERYONE)
    return syntax.coalesce([emission.group(), syntax.literal(UNKNOWN)])


def _arrivals(engine: Engine, emission: Emission) -> tuple[tuple[Arrival, ...], dict[str, int]]:
    gathering = emission.gathering
    assert gathering.piece is not None
    lacks = syntax.case(
        (syntax.is_null(syntax.column(name)), syntax.literal(name))
        for name in emission.plan.require
    )
    flags = gathering.conflicts.values()
    counts = [
        syntax.fill("count(CASE WHEN $flag THEN 1 END)", flag=syntax.column(f)) for f in flags
    ]
    values = [syntax.column(gathering.piece), _group(emission), lacks, syntax.count_rows(), *counts]
    rows = engine.fetch(syntax.select(values, emission.source).group_by("1", "2", "3"))
    totals = {
        field: sum(row[index] for row in rows) for index, field in enumerate(gathering.conflicts, 4)
    }
    arrivals = tuple(Arrival(*row[:4]) for row in rows)
    return arrivals, {field: total for field, total in totals.items() if total}
