"""The order in which a table's rows are drawn, as SQL that needs no list of rows to replay it.

A row's rank is its position, scrambled by a seeded one-to-one function on 32 bits. No two rows tie,
so the rows paid for are those up to one rank. The rank owes nothing to what the row holds.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from fairsql.sql import syntax
from fairsql.tailoring.providers.common_columns import CommonColumns

RANK_BITS = 32
# A position times a multiplier must fit a BIGINT.
MAX_ROWS = 2**31 - 1

_SEEDED = "($position * $multiplier + $increment) & 4294967295"
# Twice through this, and a change to any bit of the position changes about half of the rank's.
_MIXED = "(xor($value, $value >> 16) * 73244475) & 4294967295"


def scrambler(seed: int, source: str) -> tuple[int, int]:
    """The odd multiplier and the increment that rank a table's rows."""
    digest = hashlib.sha256(f"{seed}/{source}".encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:4]) | 1, int.from_bytes(digest[4:8])


@dataclass(frozen=True)
class WorkingColumns:
    """Names for the working columns that no attribute has."""

    source: str
    position: str
    last_rank: str
    seeded: str
    mixed: str
    rank: str
    turn: str
    number: str
    last_turn: str

    @classmethod
    def beside(cls, common: CommonColumns) -> "WorkingColumns":
        names = syntax.Names([*common.types, *common.expressions])
        return cls(*map(names.new, cls.__annotations__))


def offered(
    common: CommonColumns,
    tables: Iterable[tuple[int, str]],
    attributes: Sequence[str],
    helpers: WorkingColumns,
    *,
    numbered: bool = True,
) -> exp.Query:
    """The rows of these tables, each with its source's number and its position there."""
    fields = common.fields_of(attributes)
    position = syntax.named(syntax.fill("row_number() OVER ()"), helpers.position)

    def branch(source: int, table: str) -> exp.Select:
        number = syntax.named(syntax.literal(source), helpers.source)
        positions = [position.copy()] if numbered else []
        return syntax.select([number, *positions, *common.fields(table, fields)], table)

    rows = syntax.union_all([branch(source, table) for source, table in tables])
    if not common.expressions.keys() & set(attributes):
        return rows
    kept = map(syntax.column, [helpers.source, helpers.position][: 1 + numbered])
    computed = (syntax.named(common.value(name), name) for name in attributes)
    return syntax.select([*kept, *computed], syntax.subquery(rows, "fields"))


def ranked(rows: exp.Expr, bill: exp.Expr, helpers: WorkingColumns) -> exp.Select:
    """`rows` with their ranks. A source with no multiplier in `bill` keeps the order it has."""
    seeded = syntax.fill(
        _SEEDED,
        position=syntax.column(helpers.position),
        multiplier=syntax.column("multiplier", bill.alias_or_name),
        increment=syntax.column("increment", bill.alias_or_name),
    )
    mixed = syntax.fill(_MIXED, value=syntax.column(helpers.seeded))
    rank = syntax.fill(_MIXED, value=syntax.column(helpers.mixed))
    columns = [
        exp.Column(this=exp.Star(), table=syntax.identifier(rows.alias_or_name)),
        syntax.named(syntax.column("last_rank", bill.alias_or_name), helpers.last_rank),
        syntax.named(seeded, helpers.seeded),
        syntax.named(mixed, helpers.mixed),
        syntax.named(syntax.coalesce([rank, syntax.column(helpers.position)]), helpers.rank),
    ]
    own = syntax.column(helpers.source, rows.alias_or_name)
    same_source = syntax.equal(own, syntax.column("source", bill.alias_or_name))
    return syntax.select(columns, rows).join(bill, on=same_source, copy=False)


def values(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> exp.Query:
    """A small table, written out."""
    listed = [exp.Tuple(expressions=list(map(syntax.literal, row))) for row in rows]
    names = list(map(syntax.identifier, columns))
    alias = exp.TableAlias(this=syntax.identifier("entries"), columns=names)
    return syntax.select([exp.Star()], exp.Values(expressions=listed, alias=alias))
