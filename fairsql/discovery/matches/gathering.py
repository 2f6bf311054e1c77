"""Gather the evidence for the columns that no name or given match has settled."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import product
from typing import TypeAlias

from fairsql.discovery.matches.candidates import (
    BUT_FOR_A_PREFIX,
    GIVEN_THE_TABLE,
    OTHER_PEOPLES_TABLE,
    Candidate,
    common_prefix,
    listed_by_name,
    listed_by_values,
    name_part,
    named_candidate,
    with_label,
)
from fairsql.discovery.matches.roles import Roles
from fairsql.discovery.matches.table_evidence import are_alike
from fairsql.discovery.matches.typical_values import is_mostly, may_be_typical, typical_values
from fairsql.discovery.matches.value_samples import ValueSample
from fairsql.discovery.matches.value_similarity import CODES_AGAINST_WORDS, compare_values, disagree
from fairsql.discovery.matching import Match
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.names.name_similarity import NameRelation, meaning
from fairsql.discovery.names.words import Words
from fairsql.discovery.values.variants import ANSWERS
from fairsql.options.target import Target
from fairsql.profiling.domains import Place
from fairsql.profiling.statistics import Statistics

# Samples of some source columns, and of some of the example's. A column without values has none.
Samples: TypeAlias = tuple[Mapping[Place, ValueSample], Mapping[str, ValueSample]]

# A candidate is compared with this many of an attribute's columns, the fullest.
_YARDSTICKS = 3
_QUALIFIED = NameRelation.LONGER, NameRelation.SHORTER, NameRelation.KINDRED
SAME_RANGE = "the same range of values"
TYPICAL_VALUES = "values that are typical of the attribute"


@dataclass(frozen=True, eq=False)
class OpenColumns:
    """The `free` columns, and the attributes of `target` that their tables may still lack.

    Attributes:
        known: The matches that need no judging.
        example: The columns of the example table, if there is one.
        labels: The variable labels of the free columns that have one.
    """

    tables: Statistics
    target: Target
    roles: Roles
    known: Sequence[Match]
    free: Sequence[Place]
    example: Sequence[str]
    sample: Callable[[Collection[Place], Collection[str]], Samples]
    labels: Mapping[Place, str] = field(default_factory=dict)

    @cached_property
    def named(self) -> list[Candidate]:
        """With the evidence of their names, whether or not their tables need them."""
        lists = listed_by_name(self.free, self.target)
        labelled = {place: (place[0], label) for place, label in self.labels.items()}
        by_label = listed_by_name(list(labelled.values()), self.target) if labelled else {}
        for place, stand_in in labelled.items():
            lists[place] = list(dict.fromkeys([*lists[place], *by_label[stand_in]]))
        found = list(self._candidates(lists))
        # Labels speak only where no name of the table does.
        settled = {(each.table, each.attribute) for each in found if each.relation.is_equivalent}
        return [
            with_label(each, label, (each.attribute, *self.target[each.attribute].aliases))
            if (label := self.labels.get(each.place))
            and (each.table, each.attribute) not in settled
            else each
            for each in found
        ]

    def is_open(self, each: Candidate) -> bool:
        return each.table not in self._holders[each.attribute]

    def through_roles(self) -> Iterator[Candidate]:
        """Columns that bear the rest of a name that starts with a role: city for billing_city."""
        for name in self.target:
            for role, rest in self.roles.readings(name):
                for table in role.tables:
                    for column in self.tables[table]:
                        each = named_candidate((table, column), name, [" ".join(rest)])
                        if each.relation.is_equivalent and self.is_open(each):
                            yield replace(each, role=role.key)

    def without_example(self) -> list[Candidate]:
        """A name must carry the match. Columns of other tables speak for or against it."""
        near = [each for each in self._contenders(self.named) if each.relation.is_near]
        yardsticks = dict(self._yardsticks(near))
        compared = {each: own for each, own in yardsticks.items() if self._may_agree(each, own)}
        places = [place for each, own in compared.items() for place in (each.place, *own)]
        samples, _ = self.sample(places, ()) if places else ({}, {})

        @cache
        def mirrors(table: str, other: str) -> bool:
            return are_alike(self.tables[table], self.tables[other])

        def with_values(each: Candidate) -> Candidate:
            own, others = samples.get(each.place), [samples.get(p) for p in compared.get(each, ())]
            found = [_compared(each, own, other) for other in others]
            values = max(found, key=lambda values: sum(values.values()), default=None)
            is_like = any(mirrors(each.table, table) for table, _ in yardsticks[each])
            is_looser = not each.relation.is_equivalent or BUT_FOR_A_PREFIX in each.evidence
            if own and others and all(other and disagree(own, other) for other in others):
                each = replace(each, veto="other tables have other values")
            elif each.relation in _QUALIFIED and not is_like:
                # Any two ages are spread alike, whoever's they are.
                each = replace(each, veto="its table is unlike those that have the attribute")
            like = {"a table of like columns": float(is_like and is_looser)}
            return each.adding((values or {"values of another kind": -1.0}) | like)

        found = [with_values(each) if each in yardsticks else self._alone(each) for each in near]
        strangers = [e for e in self.named if e.veto == OTHER_PEOPLES_TABLE and self.is_open(e)]
        return [*found, *strangers, *self._lookalikes(near), *self._typical(near)]

    def with_example(self) -> list[Candidate]:
        """The example's values are the yardstick, and may carry a match alone."""
        lacking = {name for name, tables in self._holders.items() if not tables}

        def worthwhile(candidates: Iterable[Candidate]) -> dict[tuple[Place, str], Candidate]:
            return {
                (each.place, each.attribute): each
                for each in self._contenders(list(candidates))
                if each.relation.is_near or each.attribute in lacking or each.table in self._foreign
            }

        if not (found := worthwhile(self.named)):
            return []
        wanted = {*(self.target if self._foreign else lacking), *(name for _, name in found)}
        own, examples = self.sample(dict.fromkeys(place for place, _ in found), wanted)
        if len(self.named) < len(self.free) * len(self.target):
            found = worthwhile(self._candidates(listed_by_values(own, examples))) | found

        def with_values(each: Candidate) -> Candidate:
            values, shown = own.get(each.place), examples.get(each.attribute)
            if values and shown and _only_one_is_a_key(each, values, shown):
                each = replace(each, veto="one holds words and the other numbered keys")
            elsewhere = {"another table has the very name": -float(each.attribute not in lacking)}
            return each.adding(_compared(each, values, shown) | elsewhere)

        return [with_values(each) for each in found.values()]

    def _candidates(self, lists: Mapping[Place, Sequence[str]]) -> Iterator[Candidate]:
        for place, names in lists.items():
            prefixes = self._prefixes[place[0]], self._example_prefix
            part = name_part(place[1], self.tables[place[0]])
            for name in names:
                if self.roles.allows(place[0], name):
                    spellings = name, *self.target[name].aliases
                    each = named_candidate(place, name, spellings, *prefixes)
                    if part:
                        read = named_candidate((place[0], part), name, spellings)
                        each = replace(read, column=place[1]) if read.relation.is_plain else each
                    yield each

    def _contenders(self, candidates: Sequence[Candidate]) -> Iterator[Candidate]:
        """The candidates that their tables need, after some hard checks."""
        homes, spelled_out = defaultdict(set), set()
        for each in candidates:
            if each.relation.is_plain and GIVEN_THE_TABLE in each.evidence:
                spelled_out.add(each.place)
                homes[each.attribute, each.column].add(each.table)
            elif each.relation is NameRelation.SAME:
                homes[each.attribute, each.column].add(each.table)
        strangers = {each.place for each in candidates if each.veto == OTHER_PEOPLES_TABLE}
        for each in filter(self.is_open, candidates):
            if each.place in strangers and not (each.veto or each.relation.is_near):
                # Being no customer_city does not free suppliers.city to be something else.
                continue
            is_named = each.relation.is_plain
            if each.place in spelled_out and not is_named:
                # Where the target has an umpire_age, umpires.age is that and nothing else.
                continue
            if not self._tables_with[each.column].isdisjoint(self._holders[each.attribute]):
                # A column that stands beside the attribute in any table is something else in all.
                yield from [replace(each, veto="another table has both")] if is_named else ()
            elif is_named or not any(
                # Like values must not make doctors.sex the patient_sex that patients.sex is.
                self.roles.tells_apart(each.table, table)
                for table in homes.get((each.attribute, each.column), ())
            ):
                yield each

    def _alone(self, each: Candidate) -> Candidate:
        """With what its statistics say, where no other table has the attribute."""
        figures = self.tables[each.table][each.column]
        own, wanted = set(meaning(each.column)), set(meaning(each.attribute))
        if "name" in wanted - own and figures.column.is_number:
            return replace(each, veto="it holds numbers")
        # A tax_number is what people call it, where a tax_id may only stand in for it.
        if wanted < own <= wanted | {"number", "code"} and figures.distinct:
            share = (figures.distinct - 1) / figures.filled
            return each.adding({"a different value in each row": min(1, max(0, 5 * share - 3.5))})
        return each

    def _yardsticks(self, near: Sequence[Candidate]) -> Iterator[tuple[Candidate, list[Place]]]:
        """For each candidate, the columns of other tables that have a closer name."""
        best: dict[str, list[Place]] = defaultdict(list)
        for match in self.known:
            best[match.attribute].append((match.table, match.column))
        leading: dict[str, NameRelation] = {}
        for each in sorted(near, key=lambda each: each.relation.rank):
            may_lead = each.relation.is_equivalent and not self._holders[each.attribute]
            if may_lead and each.relation is leading.setdefault(each.attribute, each.relation):
                best[each.attribute].append(each.place)
        for places in best.values():
            places.sort(key=lambda place: -self.tables[place[0]][place[1]].filled)
        for each in near:
            is_plain = each.relation is NameRelation.SAME and len(each.evidence) == 1
            if not is_plain and not each.veto and each.relation is not leading.get(each.attribute):
                others = [p for p in best[each.attribute][: _YARDSTICKS + 1] if p[0] != each.table]
                yield from [(each, others[:_YARDSTICKS])] if others else ()

    def _may_agree(self, each: Candidate, others: Sequence[Place]) -> bool:
        """Whether a query could tell more than the statistics do."""
        own, *theirs = (self.tables[t][c].column.is_number for t, c in (each.place, *others))
        return each.relation.is_equivalent or own in theirs

    def _lookalikes(self, near: Sequence[Candidate]) -> Iterator[Candidate]:
        """Columns to report because their text runs over the same range as an attribute's."""
        attributes = defaultdict(set)
        for match in self.known:
            if match.attribute in self.target:
                attributes[self._range(match.table, match.column)].add(match.attribute)
        spoken_for = {each.place for each in near}
        for table, column in self.free:
            key = table in self._foreign and self._range(table, column)
            if key and len(names := attributes[key]) == 1 and (table, column) not in spoken_for:
                each = named_candidate((table, column), min(names), list(names))
                if not each.relation.is_opposed:
                    yield from self._contenders([replace(each, veto=SAME_RANGE)])

    def _typical(self, near: Sequence[Candidate]) -> Iterator[Candidate]:
        """Columns to report for an attribute that no name fits: Female and Male suggest a sex.

        Values do not say whose sex it is, so they never settle the match.
        """
        named = {each.attribute for each in near if each.relation.is_equivalent}
        wanted = {
            name: values
            for name, tables in self._holders.items()
            if not tables and name not in named and (values := typical_values(name))
        }
        places = [p for p in self.free if wanted and may_be_typical(self.tables[p[0]][p[1]])]
        samples, _ = self.sample(places, ()) if places else ({}, {})
        judged = {(each.place, each.attribute) for each in near}
        for (place, sample), (name, values) in product(samples.items(), wanted.items()):
            if (place, name) not in judged and is_mostly(sample, values):
                each = named_candidate(place, name, [name])
                if not each.relation.is_opposed:
                    yield replace(each, veto=TYPICAL_VALUES)

    def _range(self, table: str, column: str) -> tuple[object, ...]:
        figures = self.tables[table][column]
        if figures.column.kind != "text" or figures.distinct < 2:
            return ()
        ends = (str(figures.minimum).lower(), str(figures.maximum).lower())
        return () if ends[1] in ANSWERS[0] else (figures.distinct, *ends)

    @cached_property
    def _prefixes(self) -> dict[str, Words]:
        return {table: common_prefix(self.tables[table]) for table in dict(self.free)}

    @cached_property
    def _example_prefix(self) -> Words:
        return common_prefix(self.example)

    @cached_property
    def _holders(self) -> dict[str, set[str]]:
        holders: dict[str, set[str]] = {name: set() for name in self.target}
        for match in self.known:
            holders.get(match.attribute, set()).add(match.table)
        return holders

    @cached_property
    def _tables_with(self) -> dict[str, set[str]]:
        tables = defaultdict(set)
        for table, column in self.free:
            tables[column].add(table)
        return tables

    @cached_property
    def _foreign(self) -> set[str]:
        """Tables with names of their own. Any other would have used the attribute's name.

        A column that every table has, such as the key of partitions, is not counted.
        """
        held = Counter(table for holders in self._holders.values() for table in holders)
        most = max(2, len(self.tables))
        own = Counter(table for table, column in self.free if len(self._tables_with[column]) < most)
        return {table for table, columns in own.items() if columns > held[table]}


def _compared(
    each: Candidate, one: ValueSample | None, other: ValueSample | None
) -> dict[str, float]:
    evidence = compare_values(one, other)
    if each.relation.is_equivalent and CODES_AGAINST_WORDS in evidence:
        # Value alignment will ask what the codes mean, which is better than an empty attribute.
        evidence[CODES_AGAINST_WORDS] = 0.0
    return evidence


def _only_one_is_a_key(each: Candidate, values: ValueSample, shown: ValueSample) -> bool:
    """A country's name is no country_id, however well the two stand for each other."""
    if {values.kind, shown.kind} != {"number", "text"}:
        return False
    names = (each.column, each.attribute)
    numbers, text = names if values.kind == "number" else names[::-1]
    return column_name(numbers).sure and not column_name(text).marked and each.relation.is_near
