"""Match the columns that no name or given match has settled."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fairsql.discovery.matches.assignment import assign
from fairsql.discovery.matches.candidates import (
    Candidate,
    candidate,
    contexts,
    listed_by_name,
    listed_by_values,
    role_candidates,
)
from fairsql.discovery.matches.column_order import promoted_by_layout
from fairsql.discovery.matches.counterparts import with_counterparts
from fairsql.discovery.matches.roles import Roles
from fairsql.discovery.matches.weighing import DOUBTFUL, Weighed, weigh_by_example, weigh_by_names
from fairsql.discovery.matching import Match, Matching
from fairsql.discovery.names.name_similarity import RELATED, SAME, SURE, Wording
from fairsql.discovery.values.value_samples import sample_values
from fairsql.discovery.values.variants import ANSWERS
from fairsql.options.target import Target
from fairsql.profiling.domains import Place, place
from fairsql.profiling.statistics import Statistics, column_statistics
from fairsql.sources.catalog import Catalog, Table


class Inference:
    """Matches the `free` columns to the attributes of `target` that their tables still lack."""

    def __init__(
        self,
        catalog: Catalog,
        statistics: Statistics,
        target: Target,
        roles: Roles,
        known: Sequence[Match],
        free: Sequence[Place],
        example: Table | None,
    ) -> None:
        self._catalog, self._statistics, self._target = catalog, statistics, target
        self._roles, self._known, self._free = roles, known, free
        self._example, self._contexts = example, contexts(catalog, example)
        self._holders: dict[str, set[str]] = {name: set() for name in target}
        for match in known:
            self._holders.get(match.attribute, set()).add(match.table)
        self._tables_with = defaultdict(set)
        for table, column in free:
            self._tables_with[column].add(table)

    def run(self) -> Matching:
        example = self._example
        listed = list(self._candidates(listed_by_name(self._free, self._target, self._contexts)))
        named = list(self._not_outnamed(list(self._contenders(listed))))
        through = role_candidates(self._catalog, self._target, self._roles)
        by_names = [found for found in through if self._is_open(found)]
        if example is None:
            by_names += with_counterparts(named, self._holders, self._catalog)
            by_names += self._lookalikes()
        weighed = [*weigh_by_names(self._catalog.engine, self._statistics, by_names, self._known)]
        if example is not None:
            weighed += self._by_example(named, example)
            accepted = [*self._known, *assign(weighed).accepted]
            weighed = promoted_by_layout(weighed, accepted, self._catalog, example)
        matching = assign(weighed)
        seconds = [
            Match(*found.place, found.attribute, found.wording.score, found.wording.evidence)
            for found in listed
            if found.wording.score >= SURE and not self._is_open(found)
        ]
        return replace(matching, runners_up=(*seconds, *matching.runners_up))

    def _candidates(self, lists: Mapping[Place, Sequence[str]]) -> Iterator[Candidate]:
        for where, names in lists.items():
            for name in names:
                found = candidate(where, name, self._target, self._contexts[where[0]])
                if not found.wording.conflicts and self._roles.allows(found.table, name):
                    yield found

    def _is_open(self, found: Candidate) -> bool:
        return found.table not in self._holders[found.attribute]

    def _contenders(self, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
        """A column that stands beside the attribute in any table is something else in all."""
        for found in filter(self._is_open, candidates):
            if self._tables_with[found.column].isdisjoint(self._holders[found.attribute]):
                yield found
            elif found.wording.score >= SURE:
                evidence = f"{found.wording.evidence}, but another table has both"
                yield replace(found, wording=Wording(RELATED, evidence, conflicts=True))

    def _not_outnamed(self, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
        """Like values must not make doctors.sex the patient_sex that patients.sex is by name."""
        spoken_for, homes = set(), defaultdict(set)
        for found in candidates:
            if found.wording.score >= SAME:
                spoken_for.add(found.place)
                homes[found.attribute, found.column].add(found.table)
        for found in candidates:
            rivals = homes[found.attribute, found.column]
            is_other_kind = any(self._roles.tells_apart(found.table, table) for table in rivals)
            is_taken = self._example is None and found.place in spoken_for
            if found.wording.score >= SURE or not (is_taken or is_other_kind):
                yield found

    def _lookalikes(self) -> Iterator[Candidate]:
        """Columns to report because their text runs over the same range as an attribute's."""
        attributes = defaultdict(set)
        for match in self._known:
            if match.attribute in self._target:
                attributes[self._range(match.table, match.column)].add(match.attribute)
        foreign = self._foreign_tables()
        for table, column in self._free:
            key = self._range(table, column)
            if table in foreign and key and len(names := attributes.get(key, ())) == 1:
                wording = Wording(DOUBTFUL, "another name, but the same range of values")
                yield from self._contenders([Candidate(table, column, min(names), wording)])

    def _range(self, table: str, column: str) -> tuple[object, ...]:
        figures = self._statistics[table][column]
        if figures.column.kind != "text" or figures.distinct < 2:
            return ()
        ends = (str(figures.minimum).lower(), str(figures.maximum).lower())
        return () if ends[1] in ANSWERS[0] else (figures.distinct, *ends)

    def _by_example(self, named: Sequence[Candidate], example: Table) -> Iterator[Weighed]:
        foreign = self._foreign_tables()
        lacking = {name for name, tables in self._holders.items() if not tables}

        def is_worthwhile(found: Candidate) -> bool:
            is_near = found.wording.score >= RELATED
            return is_near or found.attribute in lacking or found.table in foreign

        named = list(filter(is_worthwhile, named))
        if not named:
            return
        engine = self._catalog.engine
        known = self._statistics.get(example.name)
        shown = known or column_statistics(engine, [example])[example.name]
        wanted = {*(self._target if foreign else lacking), *(found.attribute for found in named)}
        names = [name for name in shown if name in wanted and shown[name].distinct]
        columns = [self._statistics[t][c] for t, c in dict.fromkeys(c.place for c in named)]
        summaries = sample_values(engine, [*columns, *(shown[name] for name in names)])
        examples = {name: summaries[place(shown[name])] for name in names}
        own = {place(c): summaries[place(c)] for c in columns if c.distinct}
        more = self._contenders(list(self._candidates(listed_by_values(own, examples))))
        for found in dict.fromkeys([*named, *filter(is_worthwhile, more)]):
            shows = None if found.wording.conflicts else examples.get(found.attribute)
            is_settled = found.attribute not in lacking
            yield weigh_by_example(found, own.get(found.place), shows, is_settled)

    def _foreign_tables(self) -> set[str]:
        """Tables with names of their own. Any other would have used the attribute's name.

        A column that every table has, such as the key of partitions, is not counted.
        """
        tables = self._catalog.tables
        held = Counter(table for holders in self._holders.values() for table in holders)
        own = Counter(
            table
            for table, column in self._free
            if len(self._tables_with[column]) < max(2, len(tables))
        )
        return {table for table, columns in own.items() if columns > held[table]}
