"""Tables laid out alike, in which a longer or kindred name means what the plain one does.

Beside `sex`, `age` and `income`, a second site's `gender`, `age` and `annual_income` leave little
room for doubt. The values must still agree.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from fairsql.discovery.matches.candidates import Candidate
from fairsql.discovery.names import vocabulary as lexicon
from fairsql.discovery.names.name_similarity import LIKELY, SURE, Wording
from fairsql.discovery.names.words import concepts, is_identifier, words
from fairsql.sources.catalog import Catalog

_ECHOED_SHARE = 2 / 3
# Tables with identifiers may be about the same people, and then fewer like names are no accident.
_FEWEST_ECHOES, _FEWEST_WITH_IDENTIFIERS = 2, 3
# A word that this many columns of a table add to their attributes' names says what its rows are.
_PREFIXED = 3
_VAGUE = lexicon.NAMING | lexicon.IDENTIFYING | lexicon.CLASSIFYING | lexicon.GRAMMAR
# These make another thing of a name: education_num, age_group, mother_age.
_CHANGING = (
    (lexicon.IDENTIFYING | lexicon.CLASSIFYING)
    .union(*lexicon.CONTRASTS)
    .difference(lexicon.UNITS, ("flag", "amount"))
)


def with_counterparts(
    candidates: Sequence[Candidate], holders: Mapping[str, Collection[str]], catalog: Catalog
) -> Iterator[Candidate]:
    """The candidates, made likely where their table mirrors one that `holders` has for them."""

    @cache
    def mirrors(table: str, other: str) -> bool:
        return are_alike(*(catalog.tables[name].column_names for name in (table, other)))

    extras = {found: extra for found in candidates if (extra := _extra_words(found)) is not None}
    added = Counter((found.table, extra) for found, extra in extras.items())
    for found in candidates:
        extra = extras.get(found)
        score = SURE if extra and added[found.table, extra] >= _PREFIXED else LIKELY
        is_gain = extra is not None and score > found.wording.score
        if is_gain and any(mirrors(found.table, other) for other in holders[found.attribute]):
            yield replace(found, wording=Wording(score, "a like name in a table of like columns"))
        else:
            yield found


def _extra_words(found: Candidate) -> frozenset[str] | None:
    """The words that one name adds to the other. None unless they may leave it the same thing."""
    own, wanted = _meaning(found.column), _meaning(found.attribute)
    nested = (own <= wanted or wanted <= own) and own & wanted - _VAGUE
    if found.wording.conflicts or not nested or not _CHANGING.isdisjoint(own ^ wanted):
        return None
    return own ^ wanted


def are_alike(columns: Sequence[str], others: Sequence[str]) -> bool:
    """Whether most of each table's column names are echoed in the other."""
    own, theirs = ([c for c in each if not is_identifier(c)] for each in (columns, others))
    spoken = frozenset().union(*map(_meaning, own)) - _VAGUE
    echoes = sum(not spoken.isdisjoint(_meaning(column)) for column in theirs)
    keyed = len(own) < len(columns) and len(theirs) < len(others)
    fewest = _FEWEST_WITH_IDENTIFIERS if keyed else _FEWEST_ECHOES
    return echoes >= max(fewest, _ECHOED_SHARE * max(len(own), len(theirs)))


def _meaning(name: str) -> frozenset[str]:
    return frozenset(lexicon.KINDRED.get(word, word) for word in concepts(words(name)))
