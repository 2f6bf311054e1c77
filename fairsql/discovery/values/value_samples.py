"""A bounded picture of a column's values, the same on every run and engine.

It holds the distinct values with the least MD5 digests. Two columns then keep the same part of the
values that they share, so that their overlap can be estimated.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from sqlglot import exp

from fairsql.discovery.values.casts import TEXT, converted
from fairsql.discovery.values.variants import SEXES, loose
from fairsql.engines.engine import Engine
from fairsql.profiling.domains import Place, place
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.sql import syntax

# All samples of a job share this many values, within the bounds for one column.
_BUDGET, _FEWEST, _MOST = 60_000, 64, 1000
_LONGEST_VALUE = 100
_ABOVE_ALL = "g"
# A column of text holds numbers or dates if this share of its values read so.
_MOSTLY = 0.9
_NUMBER = re.compile(r"[$€£]?(-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d{1,2})?)%?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4}")
_ONE_SPELLING = {"true": "yes", "false": "no"} | {
    form: max(side, key=lambda word: word.endswith("male")) for side in SEXES for form in side
}
_LETTERS = {"y": "yes", "n": "no"}

_SAMPLE = """
SELECT $number, value, copies, digest FROM (
    SELECT value, copies, md5(value) AS digest FROM (
        SELECT substr(lower(trim($text)), 1, $longest) AS value, count(*) AS copies
        FROM $table WHERE $column IS NOT NULL GROUP BY 1
    ) AS counted ORDER BY 3 LIMIT $size
) AS sampled
"""


@dataclass(frozen=True, eq=False)
class ValueSample:
    """The values kept of one column.

    Attributes:
        counts: How often each occurs, in one spelling.
        digests: The digest of each.
        cutoff: No value with a greater digest was kept. It is above all if every value was.
    """

    figures: ColumnStatistics
    counts: Mapping[str, int]
    digests: Mapping[str, str]
    cutoff: str

    @property
    def rows(self) -> int:
        return self.figures.filled

    @property
    def is_whole(self) -> bool:
        return self.cutoff == _ABOVE_ALL

    @cached_property
    def kind(self) -> Literal["number", "date", "text"]:
        enough = _MOSTLY * len(self.counts)
        if len(self.numbers) >= enough:
            return "number"
        return "date" if sum(bool(_DATE.match(v)) for v in self.counts) >= enough else "text"

    @cached_property
    def numbers(self) -> list[tuple[float, int]]:
        """The numbers in order, each with its weight. A sample's counts are too uneven to use."""
        found = ((_NUMBER.fullmatch(value), count) for value, count in self.counts.items())
        return sorted(
            (float(number[1].replace(",", "")), count if self.is_whole else 1)
            for number, count in found
            if number
        )

    @cached_property
    def shapes(self) -> Mapping[str, float]:
        """The share of each pattern of letters, digits and signs: 'ab-123' has the shape 'a-9'."""
        return _shares(
            re.sub(r"\d+", "9", re.sub(r"[^\W\d]+( [^\W\d]+)*", "a", value))[:8]
            for value in self.counts
        )

    @cached_property
    def terms(self) -> Mapping[str, float]:
        """The share of each word among the values' words."""
        return _shares(term for value in self.counts for term in re.findall(r"[^\W\d]{2,}", value))

    @cached_property
    def length(self) -> float:
        return sum(map(len, self.counts)) / len(self.counts)


def sample_values(engine: Engine, columns: Iterable[ColumnStatistics]) -> dict[Place, ValueSample]:
    """A sample of each column that has values."""
    listed = list({place(figures): figures for figures in columns if figures.distinct}.values())
    size = max(_FEWEST, min(_MOST, _BUDGET // max(1, len(listed))))
    queries = [_sample(number, figures, size) for number, figures in enumerate(listed)]
    samples: list[list[tuple[str, str, int]]] = [[] for _ in listed]
    for number, value, copies, digest in engine.fetch_many(queries):
        samples[number].append((digest, value, copies))
    return {
        place(figures): _value_sample(figures, sorted(sample), size)
        for figures, sample in zip(listed, samples, strict=True)
    }


def _sample(number: int, figures: ColumnStatistics, size: int) -> exp.Query:
    column = syntax.column(figures.column.name)
    return syntax.fill_query(
        _SAMPLE,
        number=syntax.literal(number),
        text=converted(column.copy(), figures.column.type, TEXT),
        column=column,
        table=syntax.table(figures.table),
        longest=syntax.literal(_LONGEST_VALUE),
        size=syntax.literal(size),
    )


def _value_sample(
    figures: ColumnStatistics, sample: list[tuple[str, str, int]], size: int
) -> ValueSample:
    counts: Counter[str] = Counter()
    digests: dict[str, str] = {}
    is_text = figures.column.kind in ("text", "boolean")
    spellings = _ONE_SPELLING | _LETTERS if len(sample) < _FEWEST else {}
    for digest, value, copies in sample:
        key = spellings.get(key := loose(value), key) if is_text else value
        counts[key] += copies
        digests.setdefault(key, digest)
    return ValueSample(
        figures, counts, digests, sample[-1][0] if len(sample) == size else _ABOVE_ALL
    )


def _shares(items: Iterable[str]) -> dict[str, float]:
    counts = Counter(items)
    total = counts.total()
    return {item: count / total for item, count in counts.items()}
