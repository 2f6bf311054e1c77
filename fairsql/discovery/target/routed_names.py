"""Attributes whose name is a column's with the way to it, as `client_region` is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairsql.core.clusters import grouped
from fairsql.discovery.matching import Match, Matching
from fairsql.discovery.names.name_similarity import VAGUE_WORDS, meaning
from fairsql.discovery.names.words import stems
from fairsql.discovery.paths.possible_joins import PossibleJoins, giving
from fairsql.discovery.paths.routes import telling_words
from fairsql.discovery.relations import Join
from fairsql.errors import MatchError
from fairsql.options.advice import as_typed
from fairsql.options.target import Target
from fairsql.profiling.domains import Place
from fairsql.profiling.statistics import catalog_statistics
from fairsql.sources.catalog import Catalog

BY_ITS_ROUTE = "the same name, with the way that leads to it"
_SCORE = 0.95
# A table with such a column is about people, and `patient_age` is never the patient's doctor's.
_PERSONAL = {"sex", "age", "birth"}


def with_routed_names(
    catalog: Catalog, target: Target, matching: Matching, lookups: Sequence[Join]
) -> Matching:
    """With a match for each attribute that lacked one, if its name has just one such reading."""
    accepted, doubtful = list(matching.accepted), list(matching.doubtful)
    for name in (name for name in target if lookups and not target[name].via):
        own = [match for match in accepted if match.attribute == name]
        if any(match.score >= 1 or match.role for match in own):
            continue
        parts = dict(_parts(catalog, name))
        named = list(_in_named_tables(name, parts, lookups))
        if own and not (named and all(_is_of_another_role(m, named[0], lookups) for m in own)):
            continue
        readings = named or list(_looked_up(catalog, name, parts, lookups))
        columns = {m.column.lower() for m in (*readings, *doubtful) if m.attribute == name}
        if len({match.role for match in readings}) == 1 == len(columns):
            accepted = [*(m for m in accepted if m not in own), *dict.fromkeys(readings)]
            doubtful = [match for match in doubtful if match.attribute != name]
    return replace(matching, accepted=tuple(accepted), doubtful=tuple(doubtful))


def _is_of_another_role(match: Match, named: Match, lookups: Sequence[Join]) -> bool:
    """Whether it is the doctors' `sex`, where `patient_sex` spells out that of the patients."""
    own, theirs = (
        {(join.table, join.columns) for join in lookups if join.ref_table == each.table}
        for each in (match, named)
    )
    in_two_roles = own.isdisjoint(theirs) and not dict(own).keys().isdisjoint(dict(theirs))
    return in_two_roles and stems(match.column) == stems(named.column)


def _parts(catalog: Catalog, name: str) -> Iterator[tuple[Place, set[str]]]:
    """The columns whose name is part of the attribute's, each with the rest of that."""
    asked = set(stems(name))
    for table in catalog.tables.values():
        for column in table.column_names:
            own = set(stems(column))
            if own and own < asked and (rest := telling_words(asked - own)):
                yield (table.name, column), rest


def _in_named_tables(
    name: str, parts: dict[Place, set[str]], lookups: Sequence[Join]
) -> Iterator[Match]:
    referred = {join.ref_table for join in lookups}
    for (table, column), rest in parts.items():
        if table in referred and rest == telling_words([table]):
            yield Match(table, column, name, _SCORE, "the same name, with that of its table")


def _looked_up(
    catalog: Catalog, name: str, parts: dict[Place, set[str]], lookups: Sequence[Join]
) -> Iterator[Match]:
    """Only a table that is referred to in several ways gives a user cause to name one."""
    leading = grouped((j for j in lookups if len(j.columns) == 1), lambda join: join.ref_table)
    for (table, column), rest in parts.items():
        ways = leading[table]
        held = {word for each in catalog.tables[table].column_names for word in meaning(each)}
        if len(ways) < 2 or held & _PERSONAL or set(stems(column)) <= VAGUE_WORDS:
            continue
        by_key = [join for join in ways if rest <= telling_words(join.columns)]
        by_table = [join for join in ways if rest == telling_words([join.table])]
        for join in by_table or by_key:
            yield Match(table, column, name, _SCORE, BY_ITS_ROUTE, role=join.columns[0])


def check_unjoined_role(catalog: Catalog, name: str, lookups: Sequence[Join]) -> None:
    """Raise for `head_sex` where there is a `head_id`, and no join from it was found."""
    joined = {(join.table, column) for join in lookups for column in join.columns}
    statistics, found = catalog_statistics(catalog), []
    for (holder, _), rest in _parts(catalog, name):
        keys = [
            (table.name, column)
            for table in catalog.tables.values()
            for column in table.column_names
            if (table.name, column) not in joined and telling_words([column]) == rest
        ]
        for table, columns in grouped(keys, lambda place: place[0]).items():
            possible = PossibleJoins(catalog, statistics, [table], [holder])
            found += [
                join
                for join in possible.best_first()
                if join.ref_table == holder and (join.table, *join.columns) in columns
            ][:1]
    # The files of one table are joined together. A given join displaces those inferred beside it.
    advice = []
    for joins in grouped(found, lambda join: (join.columns, join.ref)).values():
        ends = [{join.table, join.ref_table} for join in joins]
        advice.append(giving(*joins, *(j for j in lookups if {j.table, j.ref_table} in ends)))
    if advice:
        raise MatchError(
            f"No source column matches the attribute {name!r}. Its name suggests following "
            f"{found[0].key}, from which no join was found. Pass {as_typed(advice)}.",
            advice=advice,
        )
