"""Turn chosen branches into a plan: align the values that they use, and type every column."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from fairsql.discovery.matching import Match, ValueAlignment
from fairsql.discovery.values.alignment import align_all
from fairsql.options.target import Attribute, Target
from fairsql.plan.build.formulas import Formulas
from fairsql.plan.build.grain import lists_the_groups
from fairsql.plan.build.join_graph import JoinGraph
from fairsql.plan.build.outputs import settle_formulas
from fairsql.plan.model import Branch, ColumnSource, Output, Plan
from fairsql.profiling.statistics import Statistics
from fairsql.sources.catalog import Catalog


@dataclass(frozen=True, eq=False)
class Assembly:
    catalog: Catalog
    statistics: Statistics
    graph: JoinGraph
    attributes: Target
    formulas: Formulas

    def plan(
        self, branches: Sequence[Branch], visible: Collection[str], sensitive: tuple[str, ...]
    ) -> Plan:
        matches: dict[str, dict[Match, None]] = defaultdict(dict)
        for source in sorted(
            _sources(branches), key=lambda source: source.fallback_for is not None
        ):
            matches[source.attribute][source.match] = None
        alignments = align_all(
            self.catalog,
            self.statistics,
            {field: self._specification(field) for field in matches},
            {field: list(found) for field, found in matches.items()},
            strict=sensitive,
        )
        engine = self.catalog.engine
        formulas, columns = settle_formulas(engine, self.formulas, self.attributes, alignments)
        gathered = {source.attribute for branch in branches for source in branch.column_sources}
        fields = [*formulas.plain, *sorted(gathered), *formulas.aggregates]

        def finished(source: ColumnSource) -> ColumnSource:
            return self._recoded(source, alignments[source.attribute])

        calls = {name: aggregate.call for name, aggregate in formulas.aggregates.items()}
        return Plan(
            outputs=tuple(
                Output(columns[name], formulas.expressions.get(name), name not in visible)
                for name in self.attributes
            ),
            fields=tuple(columns[name] for name in dict.fromkeys(fields)),
            branches=tuple(branch.with_sources(finished, calls) for branch in branches),
            sensitive=sensitive,
        )

    def _specification(self, field: str) -> Attribute:
        if field in self.attributes:
            return replace(self.attributes[field], expression=None)
        reference = self.formulas.references[field]
        matched = {name.lower(): name for name in self.formulas.matched}
        if reference.table is None and reference.column.lower() in matched:
            return self.attributes[matched[reference.column.lower()]]
        return Attribute()

    def _recoded(self, source: ColumnSource, alignment: ValueAlignment) -> ColumnSource:
        match = source.match
        return replace(
            source,
            recoding=alignment.recodings[match.table, match.column],
            fallback_for=source.fallback_for and self._recoded(source.fallback_for, alignment),
            decodes=bool(source.path) and lists_the_groups(match, self.statistics, self.graph),
        )


def _sources(branches: Iterable[Branch]) -> Iterator[ColumnSource]:
    for branch in branches:
        yield from branch.column_sources
        for aggregation in branch.aggregations:
            yield from (source for child in aggregation.inputs for source in child.column_sources)
