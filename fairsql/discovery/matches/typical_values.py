"""Values that say what they are, under any name and with no example to compare them with."""

from fairsql.discovery.matches.value_samples import ValueSample
from fairsql.discovery.names.name_similarity import VAGUE_WORDS, meaning
from fairsql.discovery.names.vocabulary import COMMON_VALUES, PEOPLE, TYPICAL
from fairsql.discovery.names.words import tokens
from fairsql.profiling.statistics import ColumnStatistics

_MOST_VALUES = 20
# The rest may be worded in ways that no list has.
_LEAST_SHARE = 2 / 3


def typical_values(attribute: str) -> frozenset[str]:
    """The words that such an attribute's values have, if it is a well-known category."""
    rest = [word for word in meaning(attribute) if word not in VAGUE_WORDS and word not in PEOPLE]
    return TYPICAL.get("_".join(rest), frozenset())


def may_be_typical(figures: ColumnStatistics) -> bool:
    return figures.column.kind == "text" and 1 < figures.distinct <= _MOST_VALUES


def is_mostly(sample: ValueSample, words: frozenset[str]) -> bool:
    """Whether several of its values have one of the words, and most rows that say anything."""
    told = {value: rows for value, rows in sample.counts.items() if value not in COMMON_VALUES}
    typical = [rows for value, rows in told.items() if not words.isdisjoint(tokens(value))]
    return len(typical) > 1 and sum(typical) >= _LEAST_SHARE * sum(told.values())
