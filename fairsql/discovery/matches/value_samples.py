"""A bounded picture of a column's values, the same on every run and engine.

It holds the distinct values with the least MD5 digests. Two columns then keep the same part of the
values that they share, so that their overlap can be estimated.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from fairsql.discovery.names.vocabulary import COMMON_VALUES
from fairsql.discovery.values.casts import TEXT, converted
from fairsql.discovery.values.variants import ANSWERS, SEXES, loose
from fairsql.engines.engine import Engine
from fairsql.profiling.domains import Place, place
from fairsql.profiling.statistics import ColumnStatistics
from fairsql.sql import syntax

Numbers: TypeAlias = NDArray[np.float64]

# All samples of a job share this many values, within the bounds for one column.
_BUDGET, _FEWEST, _MOST = 60_000, 64, 1000
_LONGEST_VALUE = 100
_TO_SHOW_SPELLING = 200
_ABOVE_ALL = "g"
# A column of text holds numbers or dates if this share of its values read so.
_MOSTLY = 0.9
_NUMBER = re.compile(r"[$€£]?(-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d{1,2})?)%?")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY_AND_MONTH = rf"\d\d?[-/.]\d\d?|\d\d?[- ]{_MONTH}|{_MONTH} \d\d?,?"
_DATE = re.compile(rf"(\d{{4}})[-/](\d\d)[-/](\d\d)|(?:{_DAY_AND_MONTH})[-/. ]((?:1[89]|20)\d\d)")
_DIGITS, _PHRASE = re.compile(r"\d+"), re.compile(r"[^\W\d]+( [^\W\d]+)*")
_OPPOSITES = [
    {form: word for side, word in zip(sides, words, strict=True) for form in side if form.isalpha()}
    for sides, words in ((SEXES, ("female", "male")), (ANSWERS, ("yes", "no")))
]
_FLAGS = {"yes": "1", "no": "0", "1": "1", "0": "0"}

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
        digests: The digest of each, in rising order.
        cutoff: No value with a greater digest was kept. It is above all if every value was.
    """

    figures: ColumnStatistics
    counts: Mapping[str, int]
    digests: Sequence[str]
    cutoff: str

    @property
    def rows(self) -> int:
        return self.figures.filled

    @property
    def is_whole(self) -> bool:
        return self.cutoff == _ABOVE_ALL

    @cached_property
    def counted(self) -> int:
        return sum(self.counts.values())

    @cached_property
    def repeats(self) -> Mapping[int, int]:
        """How many values occur once, twice and so on."""
        return dict(Counter(self.counts.values()))

    @cached_property
    def as_flag(self) -> "ValueSample | None":
        """With 1 for yes and 0 for no, if it holds nothing else."""
        flags = {_FLAGS.get(value, ""): count for value, count in islice(self.counts.items(), 3)}
        return None if "" in flags or len(flags) < len(self.counts) else replace(self, counts=flags)

    @cached_property
    def density(self) -> float:
        """The share of the possible numbers that the column holds, in the middle of its values."""
        if self.kind != "number" or len(self.counts) < 2:
            return 0.0
        decimals = max(len(value.partition(".")[2].rstrip("0")) for value in self._first)
        low, high = np.quantile(self.distribution[0], [0.25, 0.75])
        return min(1.0, self.figures.distinct / 2 / (float(high - low) * 10.0**decimals + 0.5))

    @cached_property
    def is_serial(self) -> bool:
        figures = self.figures
        span = figures.span if figures.column.kind == "integer" and figures.is_unique else None
        return span is not None and figures.distinct > _MOSTLY * (span[1] - span[0] + 1)

    @cached_property
    def is_list(self) -> bool:
        """Whether it has each word about once and is otherwise empty, as a data dictionary does."""
        figures = self.figures
        return self.kind == "text" and figures.repeats < figures.distinct / 2 < figures.nulls / 2

    @cached_property
    def share_of_numbers(self) -> float:
        return sum(bool(_NUMBER.fullmatch(value)) for value in self._first) / len(self._first)

    @cached_property
    def kind(self) -> Literal["number", "date", "text"]:
        if self.share_of_numbers >= _MOSTLY:
            return "number"
        enough = _MOSTLY * len(self._first)
        return "date" if sum(bool(_DATE.match(v)) for v in self._first) >= enough else "text"

    @cached_property
    def distribution(self) -> tuple[Numbers, Numbers]:
        """The numbers or dates in order, and the share of rows below each and in all."""
        read = _number if self.kind == "number" else _year
        # A sample's counts are too uneven to use.
        found = ((read(v), count if self.is_whole else 1) for v, count in self.counts.items())
        numbers, weights = np.array(sorted(pair for pair in found if pair[0] is not None)).T
        return numbers, np.append(0, weights.cumsum() / weights.sum())

    @cached_property
    def magnitude(self) -> float:
        numbers, shares = self.distribution
        return float(np.log1p(np.abs(numbers)) @ np.diff(shares))

    @cached_property
    def information(self) -> Mapping[str, float]:
        """How much it tells to share each value: a word about 1, and a small number nothing."""
        if self.kind == "number":
            return {
                v: min(1.0, 10.0 ** (len(v.strip("-0.").replace(".", "")) - 4)) for v in self.counts
            }
        return {v: min(1.5, len(v) / 5) * (v not in COMMON_VALUES) for v in self.counts}

    @cached_property
    def shapes(self) -> Mapping[str, float]:
        """The share of each pattern of letters, digits and signs: 'ab-123' has the shape 'a-9'."""
        plain = (value.removesuffix(".0") for value in self._first)
        return _shares(_DIGITS.sub("9", _PHRASE.sub("a", value))[:8] for value in plain)

    @cached_property
    def terms(self) -> Mapping[str, float]:
        """The share of each word among the values' words."""
        return _shares(re.findall(r"\b[^\W\d]{2,}\b", " ".join(self._first)))

    @cached_property
    def letter_triples(self) -> Numbers:
        codes = self._codes
        return _unit_vector((codes[:-2] * 7919 + codes[1:-1]) * 104_729 + codes[2:], 4093)

    @cached_property
    def characters(self) -> Numbers:
        return _unit_vector(self._codes, 251)

    @cached_property
    def length(self) -> float:
        return 1 + sum(map(len, self._first)) / len(self._first)

    def values_up_to(self, cutoff: str) -> int:
        return bisect_right(self.digests, cutoff)

    @cached_property
    def _first(self) -> list[str]:
        """Enough values to show how they are written. They come in the order of their digests."""
        return list(islice(self.counts, _TO_SHOW_SPELLING))

    @cached_property
    def _codes(self) -> NDArray[np.int64]:
        text = f"  {' '.join(self._first)} ".encode("utf-32-le")
        return np.frombuffer(text, np.uint32).astype(np.int64)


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
    keys = [loose(value) if is_text else value for _, value, _ in sample]
    spellings = _spellings(keys) if is_text and len(sample) < _FEWEST else {}
    for (digest, _, copies), written in zip(sample, keys, strict=True):
        key = spellings.get(written, written)
        counts[key] += copies
        digests.setdefault(key, digest)
    return ValueSample(
        figures,
        counts,
        list(digests.values()),
        sample[-1][0] if len(sample) == size else _ABOVE_ALL,
    )


def _spellings(values: Sequence[str]) -> dict[str, str]:
    """A letter stands for a word only beside its opposite: the W of W and B is no woman."""
    found: dict[str, str] = {}
    for forms in _OPPOSITES:
        has_both = len({forms[value] for value in values if value in forms}) > 1
        found |= {form: word for form, word in forms.items() if has_both or len(form) > 1}
    return found


def _shares(items: Iterable[str]) -> dict[str, float]:
    counts = Counter(items)
    total = counts.total()
    return {item: count / total for item, count in counts.items()}


def _number(value: str) -> float | None:
    found = _NUMBER.fullmatch(value)
    return float(found[1].replace(",", "")) if found else None


def _year(value: str) -> float | None:
    if not (date := _DATE.match(value)):
        return None
    return int(date[1]) + int(date[2]) / 12 + int(date[3]) / 372 if date[1] else float(date[4])


def _unit_vector(codes: NDArray[np.int64], size: int) -> Numbers:
    """The product of two is 1 where the codes are as frequent, and 0 where none is shared."""
    roots: Numbers = np.sqrt(np.bincount(codes % size, minlength=size) / len(codes))
    return roots
