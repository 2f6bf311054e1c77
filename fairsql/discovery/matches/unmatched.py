"""The error for an attribute that no column holds, with what to write instead."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce

from rapidfuzz import fuzz, process

from fairsql.core.clusters import grouped
from fairsql.core.text import listing
from fairsql.discovery.matches.candidates import Candidate, named_candidate
from fairsql.discovery.matches.judging import NAMES
from fairsql.discovery.matches.roles import referring_columns
from fairsql.discovery.matches.table_evidence import are_alike
from fairsql.discovery.matching import Matching
from fairsql.discovery.names.name_similarity import VAGUE_WORDS, meaning
from fairsql.discovery.names.vocabulary import OTHERS
from fairsql.discovery.names.words import folded, is_identifier, tokens
from fairsql.discovery.relations import Relations
from fairsql.discovery.scoring import load_models
from fairsql.errors import Advice, MatchError
from fairsql.options.advice import as_typed, followed
from fairsql.options.target import Attribute
from fairsql.profiling.domains import Place
from fairsql.sources.catalog import Catalog

# How alike a column's name must be spelled, out of 100, to be offered for that alone.
_NEAR = 60
_OFFERED = 3
# Each takes a pass over every column.
_NAMES_EXPLAINED = 8


def unmatched_error(
    names: Sequence[str], catalog: Catalog, matching: Matching, relations: Relations
) -> MatchError:
    """It explains the first attribute, and has the likeliest columns of the others too."""
    first, *others = names
    message, advice = _explained(first, catalog, matching, relations)
    if others:
        message += f" Nor does any match {listing(others)}."
    if others and advice and len(names) <= _NAMES_EXPLAINED:
        every = [advice, *(_explained(name, catalog, matching, relations)[1] for name in others)]
        if all(every):
            together = reduce(followed, (ways[0] for ways in every))
            message += f" The likeliest for all: {as_typed([together])}."
            advice = [together, *advice]
    return MatchError(message, advice=advice)


def _explained(
    name: str, catalog: Catalog, matching: Matching, relations: Relations
) -> tuple[str, list[Advice]]:
    places = [(t.name, column) for t in catalog.tables.values() for column in t.column_names]
    doubts = [match for match in matching.doubtful if match.attribute == name]
    doubts = sorted(doubts, key=lambda match: -match.score)[:_OFFERED]
    nearest = _nearest(name, places)
    if not any(set(meaning(name)[:-1]) & set(meaning(column)) for _, column in nearest):
        nearest = [*_identifiers(name, relations), *nearest]
    offers = [*((match.table, match.column) for match in doubts), *nearest]
    sentences = [f"No source column matches the attribute {name!r}."]
    sentences += [
        f"Column {match.column!r} of {match.table!r} is doubtful: {match.evidence}."
        for match in doubts
    ]
    # The name may spell out a table and its column, as provider_gender does.
    spelled = [p for p in places if {*meaning(p[0]), *meaning(p[1])} == set(meaning(name))]
    keys = referring_columns(relations.lookups)
    fix, advice = _of_another_row(name, [] if spelled else offers, keys)
    offers = [*spelled, *offers]
    if not offers:
        fix = f"The sources have {listing(sorted({c for _, c in places}))}. Correct the target."
    elif not fix:
        others = list(dict.fromkeys(column for _, column in nearest))[:_OFFERED]
        sentences += [f"Did you mean {' or '.join(map(repr, others))}?"] if others else []
        by_column = grouped(offers, lambda place: place[1])
        for first, *_ in list(by_column.values())[:_OFFERED]:
            # A given match replaces inference, so it must list every table that has the column.
            entries = [(table, column, name) for table, column in places if column == first[1]]
            is_shared = len(entries) > 1 and _are_parts(entries, catalog)
            advice.append({"matches": entries if is_shared else [(*first, name)]})
        if spread := _in_like_tables(offers, catalog):
            advice.insert(0, {"matches": [(*place, name) for place in spread]})
        fix = f"Correct the target, or name the column: {as_typed(advice)}."
    return " ".join([*sentences, fix]), advice


def _in_like_tables(offers: Sequence[Place], catalog: Catalog) -> list[Place]:
    """The best of each table like the first offer's, where sites have their own names for it."""
    best = [own[0] for own in grouped(offers, lambda place: place[0]).values()]
    first, *rest = (catalog.tables[table].column_names for table, _ in best)
    alike = [place for place, own in zip(best[1:], rest, strict=True) if are_alike(own, first)]
    return [best[0], *alike] if any(column != best[0][1] for _, column in alike) else []


def _identifiers(name: str, relations: Relations) -> list[Place]:
    """For an attribute that is named as a key, the tables' own: those most referred to first."""
    referred = Counter(join.ref_table for join in relations.lookups)
    keys = (pair for each in relations.entity_sets for pair in each.keys.items())
    places = [(table, key[0]) for table, key in keys if len(key) == 1 and is_identifier(name)]
    return sorted(places, key=lambda place: -referred[place[0]])


def _are_parts(entries: list[tuple[str, str, str]], catalog: Catalog) -> bool:
    first, *rest = (catalog.tables[table].column_names for table, *_ in entries)
    return all(set(columns) == set(first) or are_alike(columns, first) for columns in rest)


def _nearest(name: str, places: list[Place]) -> list[Place]:
    """The columns with a like name, the likeliest first."""
    spelled = process.extract(
        name, [c for _, c in places], scorer=fuzz.ratio, processor=folded, score_cutoff=_NEAR
    )
    alike = {column: score for column, score, _ in spelled}

    model, asked = load_models("matches")[NAMES], set(meaning(name))

    def merit(each: Candidate) -> tuple[bool, bool, int, bool, float, float]:
        own = tokens(each.column)
        ends_the_name = len(own) > 1 and tokens(name)[-len(own) :] == own
        shared = len(asked.intersection(meaning(each.column)) - VAGUE_WORDS)
        odds = model.log_odds(each.evidence)
        # The last word says what it is: an `order_date` is sooner a `date_paid` than an `order_id`.
        has_head = bool(set(meaning(name)[-1:]).intersection(meaning(each.column)) - VAGUE_WORDS)
        is_near, spelling = each.relation.is_near, alike.get(each.column, 0)
        return ends_the_name, is_near, shared, has_head, spelling, odds

    merits = {place: merit(named_candidate(place, name, [name])) for place in places}
    found = (p for p in places if any(merits[p][:-1]) or set(meaning(p[1])) < asked)
    return sorted(found, key=merits.__getitem__, reverse=True)


def _of_another_row(
    name: str, offers: list[Place], keys: dict[str, list[str]]
) -> tuple[str, list[Advice]]:
    """A match alone would make the last_name of an employee their own manager_last_name."""
    asked = set(meaning(name))
    parts = [place for place in offers if set(meaning(place[1])) < asked]
    if not parts:
        return "", []
    table, column = max(parts, key=lambda place: (len(meaning(place[1])), place[0] in keys))
    spare = asked.difference(meaning(column), meaning(table))
    # A key that is only named for its table says nothing of whose row it leads to.
    telling = [k for k in keys.get(table, ()) if not set(meaning(k)) <= {*meaning(table), "id"}]
    own = f"Column {column!r} of {table!r} holds each row's own value."
    if telling and spare:
        ways = (Attribute(aliases=[column], via=key) for key in telling[:_OFFERED])
        advice: list[Advice] = [{"target": {name: way}} for way in ways]
        return f"{own} For that of a row which is referred to, pass {as_typed(advice)}.", advice
    if spare & OTHERS:
        return (
            f"{own} No column was found that leads to another person's row. If one does, give "
            f"it in joins=, and as the via= of Attribute(aliases=[{column!r}])."
        ), []
    return "", []
