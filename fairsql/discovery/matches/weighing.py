"""Weigh a candidate's name and values together.

With an example, its values are the yardstick and may carry a match alone. Without one, a name must
nearly carry it, and the columns already matched in other tables speak for or against.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fairsql.discovery.matches.candidates import Candidate
from fairsql.discovery.matches.value_similarity import LOOKS, Likeness, likeness
from fairsql.discovery.matching import Match
from fairsql.discovery.names.name_similarity import LIKELY, POSSIBLE, RELATED, SAME, SURE
from fairsql.discovery.names.vocabulary import IDENTIFYING, NAMING
from fairsql.discovery.names.words import concepts, words
from fairsql.discovery.values.code_clashes import MOST_CODES
from fairsql.discovery.values.value_samples import ValueSample, sample_values
from fairsql.engines.engine import Engine
from fairsql.profiling.domains import Place
from fairsql.profiling.statistics import ColumnStatistics, Statistics

# The least score of an accepted match, and of one that is worth reporting as doubtful.
ACCEPTED, DOUBTFUL = 0.75, 0.45
# A candidate is compared with this many of an attribute's columns, the fullest.
_YARDSTICKS = 3
# What the values of other tables must raise a likely name to. A sure name is there already.
_CONFIRMED = 0.875
# Above this, one name is the other with a word that narrows it.
_QUALIFIED = 0.4
# A column whose values are this distinct can identify the thing that it is named for.
_IDENTIFYING_SHARE = 0.9


@dataclass(frozen=True)
class Weighed:
    """A possible match.

    Attributes:
        strength: Ranks rivals. Unlike the match's score, it does not level off near 1.
        is_plausible: Whether the names have something in common, and the values do not object.
    """

    match: Match
    strength: float
    is_plausible: bool


def weigh_by_example(
    candidate: Candidate, column: ValueSample | None, example: ValueSample | None, is_settled: bool
) -> Weighed:
    """`is_settled` says that another table has a column with the attribute's very name."""
    name = candidate.wording.score
    if column is None or example is None:
        return _weighed(candidate, name if name >= SURE or not is_settled else min(name, RELATED))
    values = likeness(column, example)
    if values.contradicts and name < SAME:
        return _weighed(candidate, min(name, RELATED), values)
    support = values.support
    if is_settled and name < POSSIBLE and (column.kind == "number" or name > _QUALIFIED):
        # Other measurements are often spread alike, and ship_country holds countries too.
        support = min(support, DOUBTFUL)
    if name < POSSIBLE and support < LOOKS:
        # A faint likeness and a faint name do not add up.
        support *= support / LOOKS
    return _weighed(candidate, name + (1 - name) * support, values)


def weigh_by_names(
    engine: Engine, statistics: Statistics, candidates: Sequence[Candidate], known: Sequence[Match]
) -> Iterator[Weighed]:
    """`known` are the matches that need no weighing."""

    def figures(place: Place) -> ColumnStatistics:
        return statistics[place[0]][place[1]]

    rivals: dict[str, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        if candidate.wording.score >= POSSIBLE:
            rivals[candidate.attribute].append(candidate)
        else:
            yield _weighed(candidate, candidate.wording.score)
    settled: dict[str, list[Place]] = defaultdict(list)
    for match in known:
        if match.attribute in rivals:
            settled[match.attribute].append((match.table, match.column))

    comparisons: dict[Candidate, list[Place]] = {}
    for attribute, own in rivals.items():
        best = max(candidate.wording.score for candidate in own)
        leaders = [] if settled[attribute] else [c for c in own if c.wording.score == best]
        places = settled[attribute] or [leader.place for leader in leaders]
        places = sorted(places, key=lambda place: -figures(place).filled)
        # Names that are merely likely must agree with each other, unless they are one name.
        agreed = best >= SURE or len({_stem(leader.column) for leader in leaders}) == 1
        for c in own:
            name = c.wording.score
            if name >= SAME or (c in leaders and agreed and _stands_alone(c, figures(c.place))):
                yield _weighed(c, max(name, ACCEPTED))
            elif c in leaders and name < LIKELY:
                yield _weighed(c, name)
            else:
                others = [place for place in places[: _YARDSTICKS + 1] if place[0] != c.table]
                comparisons[c] = others[:_YARDSTICKS]
    yield from _compared(engine, statistics, comparisons)


def _compared(
    engine: Engine, statistics: Statistics, comparisons: Mapping[Candidate, Sequence[Place]]
) -> Iterator[Weighed]:
    wanted = {
        candidate: [candidate.place, *others]
        for candidate, others in comparisons.items()
        if any(_may_agree(candidate, statistics, other) for other in others)
    }
    summaries = sample_values(engine, (statistics[t][c] for own in wanted.values() for t, c in own))
    for candidate in comparisons:
        name = candidate.wording.score
        own, *others = [summaries.get(place) for place in wanted.get(candidate, [candidate.place])]
        found = [likeness(own, other) for other in others if own and other]
        values = max(found, key=lambda v: (not v.contradicts, v.support), default=Likeness())
        score = name + (1 - name) * values.support
        if name >= LIKELY:
            is_match = score >= _CONFIRMED and not values.contradicts
        else:
            is_match = values.support >= ACCEPTED
        yield _weighed(candidate, score if is_match else min(name, RELATED), values)


def _may_agree(candidate: Candidate, statistics: Statistics, other: Place) -> bool:
    """Whether a query could tell more than the statistics do."""
    pair = statistics[candidate.table][candidate.column], statistics[other[0]][other[1]]
    is_mixed = pair[0].column.is_number != pair[1].column.is_number
    return candidate.wording.score >= LIKELY or not is_mixed


def _stands_alone(candidate: Candidate, figures: ColumnStatistics) -> bool:
    """Whether the best name that any table offers is good enough."""
    own, wanted = set(words(candidate.column)), set(words(candidate.attribute))
    if candidate.wording.score >= LIKELY:
        return not ("name" in wanted - own and figures.column.is_number)
    is_distinct = figures.distinct > max(MOST_CODES, _IDENTIFYING_SHARE * figures.filled)
    return is_distinct and wanted < own <= wanted | IDENTIFYING


def _stem(column: str) -> frozenset[str]:
    return frozenset(concepts(words(column))) - IDENTIFYING - NAMING


def _weighed(candidate: Candidate, score: float, values: Likeness | None = None) -> Weighed:
    values = values or Likeness()
    reasons = [candidate.wording.evidence, values.evidence]
    evidence = (", but " if values.contradicts else "; ").join(filter(None, reasons))
    rounded = round(min(score, 0.99), 3)
    match = Match(*candidate.place, candidate.attribute, rounded, evidence, role=candidate.role)
    is_plausible = candidate.wording.score > 0 and (values.support > 0 or not values.evidence)
    return Weighed(match, candidate.wording.score + values.support, is_plausible)
