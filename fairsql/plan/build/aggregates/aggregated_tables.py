"""Choose the table whose rows an aggregate runs over, and the columns that it reads there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sqlglot
from sqlglot import exp

from fairsql.core.clusters import grouped
from fairsql.core.names import find_name
from fairsql.core.text import listing
from fairsql.discovery.paths.join_graph import passes, route
from fairsql.discovery.paths.routes import telling_words
from fairsql.discovery.relations import EntitySet, Path
from fairsql.discovery.target.formulas import Aggregate
from fairsql.errors import Advice
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.missed_joins import join_advice
from fairsql.plan.build.pooling import have_one_shape, named_apart, numbered_apart
from fairsql.plan.model import ColumnSource
from fairsql.sql import syntax

_OFFERED = 6


@dataclass(frozen=True, eq=False)
class AggregatedTables:
    """For one aggregate of one set of entities."""

    chooser: SourceChooser
    entities: EntitySet
    aggregate: Aggregate

    @cached_property
    def via_keys(self) -> list[str]:
        """The foreign keys in `via`."""
        known = {column for join in self.chooser.graph.lookups for column in join.columns}
        via = self.aggregate.via
        steps = [] if via is None else [via] if find_name(via, known) else via.split("+")
        tables = self.chooser.catalog.tables
        return [step for step in steps if find_name(step, known) or not find_name(step, tables)]

    @cached_property
    def via_tables(self) -> set[str]:
        steps = set((self.aggregate.via or "").split("+")).difference(self.via_keys)
        catalog, counted = self.chooser.catalog, self.aggregate.table
        named = {name for step in steps if (name := find_name(step, catalog.tables))}
        return named | {catalog.table(counted).name} if counted else named

    def candidates(self, table: str) -> dict[str, list[ColumnSource]]:
        """Every way to each field, short of the entities, which bring their own."""
        chooser, keys = self.chooser, self.entities.keys
        found = (
            ColumnSource(table, path, match)
            for other, paths in chooser.graph.paths(table, siblings=table not in keys).items()
            for match in chooser.by_table.get(other, ())
            if match.attribute in self.aggregate.fields
            for path in paths
            if not any(join.ref_table in keys for join in path)
        )
        return grouped(found, lambda source: source.attribute)

    def keys_left(self, table: str, paths: Sequence[Path]) -> list[str]:
        """The keys in `via` that neither these paths nor the table's way to a field follows."""
        lookups = [source.path for each in self.candidates(table).values() for source in each]
        return [k for k in self.via_keys if not any(passes(p, k) for p in (*paths, *lookups))]

    def sources(self, table: str, taken: Sequence[Path]) -> tuple[ColumnSource, ...]:
        """Keys in `via` that the paths `taken` to the entity do not follow say how to look up."""
        keys = [key for key in self.via_keys if not any(passes(path, key) for path in taken)]
        chosen = []
        for found in self.candidates(table).values():
            for key in keys:
                found = [source for source in found if passes(source.path, key)] or found
            chosen += self.chooser.one_meaning(found, self.aggregate.attribute)
        return tuple(chosen)

    def lacking(self, table: str) -> set[str]:
        """A column that neither the rows nor their entity has would be NULL in every row."""
        reached = self.chooser.graph.reached(self.entities)
        own = {m.attribute for other in reached for m in self.chooser.by_table.get(other, ())}
        return set(self.aggregate.fields) - own - self.candidates(table).keys()

    def nearest(self, routes: Mapping[str, Sequence[Path]]) -> list[str]:
        """Of the tables with such `routes`, those that have the aggregate's columns most nearly."""
        fields = self.aggregate.fields
        found = {table: self.candidates(table) for table in routes}
        tables = [table for table in routes if found[table] or not fields]
        if self.aggregate.table or (self.via_tables and not fields):
            tables = [table for table in routes if table in self.via_tables]

        def distance(table: str) -> tuple[int, ...]:
            hops = [min(len(s.path) for s in found[table][f]) for f in fields if f in found[table]]
            return len(self.lacking(table)), table not in self.via_tables, -len(hops), *hops

        by_distance = grouped(tables, distance)
        tied = by_distance[min(by_distance)] if tables else []
        # An order's lines lead to the customer through the order, which is therefore nearer.
        through = {t: {join.table for join in routes[t][0] if join.table != t} for t in tied}
        tied = [table for table in tied if through[table].isdisjoint(tied)] or tied

        def only_refers(table: str) -> bool:
            """`count(stay_id)` counts the stays, and not the tests that name theirs."""
            read = {s.match.column for ways in found[table].values() for s in ways if not s.path}
            joins = (j for j in self.chooser.graph.outgoing(table) if j.ref_table != table)
            return any(read == set(j.columns) and j.ref_table in tied for j in joins)

        return [table for table in tied if not only_refers(table)] or tied

    def pooled(self, tables: list[str]) -> list[str]:
        """Tables are unioned only where they are one table cut into files, or on request."""
        if len(tables) == 1 or self.via_tables.issuperset(tables):
            return tables
        statistics, set_of = self.chooser.statistics, self.chooser.graph.set_of
        links = (link for each in {set_of[table] for table in tables} for link in each.links)
        overlap = any(link.table in tables and link.ref_table in tables for link in links)
        alike = have_one_shape(statistics, tables) and not overlap
        if alike and not named_apart(tables) and not numbered_apart(statistics, tables):
            return tables
        name = self.aggregate.attribute
        # The attribute's name may choose, as `n_visits` does, but not among yearly files.
        words = {table: telling_words([table]) for table in tables}
        said = [table for table in tables if set() < words[table] <= telling_words([name])]
        named = [table for table in said if not any(words[table] < words[t] for t in said)]
        if len(named) == 1 and all(
            named_apart([*named, t]) or not words[t] & words[named[0]]
            for t in tables
            if t not in named
        ):
            return named
        largest = sorted(tables, key=lambda table: -self.chooser.catalog.tables[table].rows)
        # Where they all only look the columns up, the join that is meant may have been missed.
        firsts = [source for each in self.candidates(tables[0]).values() for source in each[:1]]
        looked_up = [s.match.table for s in firsts if all(route(s.path) for s in firsts)]
        raise stop(
            f"The aggregate for {name!r} could run over {listing(largest)}, or over them all.",
            [
                *map(self._over, largest[:_OFFERED]),
                self.chooser.with_via(name, "+".join(tables)),
                *join_advice(self.chooser, self.entities.keys, looked_up[:1]),
            ],
        )

    def _over(self, table: str) -> Advice:
        """The advice to write the table's name before its columns, if the aggregate reads any."""
        name, references = self.aggregate.attribute, self.chooser.schema.formulas.references
        own = {
            references[field].column: source.match.column
            for field, sources in self.candidates(table).items()
            for source in sources
            if source.match.table == table and not route(source.path)
            if references[field].table is None
        }
        if not own:
            return self.chooser.with_via(name, table)
        attribute = self.chooser.target[name]
        tree = sqlglot.parse_one(str(attribute.expression), dialect=syntax.DIALECT)
        for node in list(tree.find_all(exp.Column)):
            if (
                node.name in own
                and not node.table
                and node.find_ancestor(exp.AggFunc, exp.Filter, exp.Anonymous)
            ):
                node.replace(exp.column(own[node.name], table))
        return {"target": {name: replace(attribute, expression=tree.sql(syntax.DIALECT))}}
