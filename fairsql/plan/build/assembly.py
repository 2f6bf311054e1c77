"""Turn chosen branches into a plan: align the values that they use, and type every column."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fairsql.core.names import find_name
from fairsql.discovery.matching import Match
from fairsql.discovery.paths.join_graph import JoinGraph
from fairsql.discovery.target.formulas import Formulas
from fairsql.discovery.target.wanted import Wanted
from fairsql.discovery.values.alignment import align_all
from fairsql.options.target import Attribute, Target
from fairsql.plan.build.grain.chosen_entities import lists_the_groups
from fairsql.plan.build.outputs import settle_formulas
from fairsql.plan.model import Branch, ColumnSource, Output, Plan
from fairsql.profiling.statistics import catalog_statistics
from fairsql.sources.catalog import Catalog


def assemble(
    catalog: Catalog,
    graph: JoinGraph,
    formulas: Formulas,
    target: Wanted,
    branches: Sequence[Branch],
) -> Plan:
    statistics, attributes = catalog_statistics(catalog), target.attributes
    sources = (s for b in branches for s in (*b.column_sources, *b.aggregated_sources))
    matches: dict[str, dict[Match, None]] = defaultdict(dict)
    for source in sorted(sources, key=lambda source: source.fallback_for is not None):
        matches[source.attribute][source.match] = None
    alignments = align_all(
        catalog,
        statistics,
        {field: _specification(field, attributes, formulas) for field in matches},
        {field: list(found) for field, found in matches.items()},
        strict=target.sensitive,
    )
    formulas, columns = settle_formulas(catalog.engine, formulas, attributes, alignments)
    gathered = {source.attribute for branch in branches for source in branch.column_sources}
    fields = [*formulas.plain, *sorted(gathered), *formulas.aggregates]

    def recoded(source: ColumnSource) -> ColumnSource:
        match = source.match
        return replace(
            source,
            recoding=alignments[match.attribute].recodings[match.table, match.column],
            fallback_for=source.fallback_for and recoded(source.fallback_for),
            decodes=bool(source.path) and lists_the_groups(match, statistics, graph),
        )

    calls = {name: aggregate.call for name, aggregate in formulas.aggregates.items()}
    return Plan(
        outputs=tuple(
            Output(columns[name], formulas.expressions.get(name), name not in target.visible)
            for name in attributes
        ),
        fields=tuple(columns[name] for name in dict.fromkeys(fields)),
        branches=tuple(branch.with_sources(recoded, calls) for branch in branches),
        sensitive=target.sensitive,
        require=target.require,
    )


def _specification(field: str, attributes: Target, formulas: Formulas) -> Attribute:
    """A column that an expression reads is aligned as the attribute of its name is."""
    if field in attributes:
        return replace(attributes[field], expression=None)
    reference = formulas.references[field]
    name = find_name(reference.column, formulas.matched)
    return attributes[name] if name and reference.table is None else Attribute()
