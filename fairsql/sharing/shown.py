"""A plan's changes and a script, as a report may show them. They are not meant to run."""

import glob
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TypeVar
from urllib.parse import unquote

from sqlglot import exp

from fairsql.core.masking import MIN_PEOPLE, RARE, Mask
from fairsql.plan.interventions import Bin, Intervention, Merge, Ranges, Tilt
from fairsql.plan.scorecard import Scorecard
from fairsql.sources.data_sets.partitions import is_partition
from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.dialects.dialect import Dialect
from fairsql.sql.script import Script

_Tree = TypeVar("_Tree", bound=exp.Expr)
_NOTICE = f"-- {RARE} hides a value that fewer than {MIN_PEOPLE} people have. plan.sql has them.\n"


@dataclass(frozen=True)
class _UnnamedRanges(Ranges):
    """An edge is a place in an order of texts, so nobody has counted who has it."""

    def sql(self, column: Column) -> exp.Expr:
        case = super().sql(column)
        for branch in case.args["ifs"]:
            branch.set("true", syntax.literal(RARE))
            if isinstance(branch.this, exp.LT):
                branch.this.set("expression", syntax.literal(RARE))
        return case


def attributes_named(change: Intervention) -> list[str]:
    """The attributes whose values the change lists."""
    if isinstance(change, Tilt):
        return [term.column.name for card in (change.lean, change.odds) for term in card.terms]
    return [change.attribute] if isinstance(change, Merge | Bin) else []


def shown_change(change: Intervention, mask: Mask) -> Intervention:
    match change:
        case Merge(attribute=name):
            return replace(change, sets=tuple(dict.fromkeys(mask.sets(name, change.sets))))
        case Bin(attribute=name):
            edges, medians = mask.values(name, change.edges), mask.values(name, change.medians)
            return replace(change, edges=edges, medians=medians)
        case Ranges():
            return _UnnamedRanges(change.attribute, change.order, change.edges)
        case Tilt():
            return replace(change, lean=_card(change.lean, mask), odds=_card(change.odds, mask))
    return change


def _card(card: Scorecard, mask: Mask) -> Scorecard:
    terms = (
        replace(t, edges=mask.values(t.column.name, t.edges), sets=mask.sets(t.column.name, t.sets))
        for t in card.terms
    )
    return replace(card, terms=tuple(terms))


def shown_sql(script: Script, dialect: Dialect, mask: Mask) -> str:
    """A report is shared, so it has none of the user's folders either."""
    readers = [table.reader for table in script.tables if table.reader]
    base = script.source_folder
    paths = (path for reader in readers for _, path in syntax.files_in(reader))
    folders = {name for path in paths for name in path.parent.parts if is_partition(name)}
    in_folders = frozenset(unquote(name.partition("=")[2]) for name in folders)

    def comments(sentences: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(mask.text, sentences))

    hidden = replace(
        script,
        heading=comments(script.heading),
        tables=tuple(
            replace(table, reader=table.reader and _without(table.reader, in_folders))
            for table in script.tables
        ),
        steps=tuple(
            replace(step, query=_without(step.query, mask.rare), comments=comments(step.comments))
            for step in script.steps
        ),
        final=_without(script.final, mask.rare),
        final_comments=comments(script.final_comments),
    )
    text = mask.text(dialect.write(hidden, relative_to=base))
    for name in folders:
        for written in (name, glob.escape(name)):
            text = text.replace(f"{written}/".replace("'", "''"), f"{name.partition('=')[0]}=*/")
    return _NOTICE + text if RARE in text else text


def _without(tree: _Tree, values: frozenset[str]) -> _Tree:
    """Each dialect has its own way to quote a text, so these go before they are written."""
    if not values:
        return tree
    tree = tree.copy()
    for node in tree.find_all(exp.Literal):
        if node.is_string and node.name in values:
            node.set("this", RARE)
    return tree
