"""What the names of tables and columns say about keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeAlias

from fairsql.discovery.names.words import Words, singular, stems, tokens

# How a column's name speaks of a thing, from the plainest way to the faintest.
Mention: TypeAlias = Literal[
    "whole", "with a role", "among other words", "in part", "by its initial"
]


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that mark an identifier for sure, and words that as often mark a category or a count.
_SURE_MARKS = _vocabulary("id identifier key pk fk sk uuid guid")
_MARKS = _SURE_MARKS | _vocabulary("code cd cod codigo kod no nr nbr num number nummer numero ref")
_GLUED_MARK = re.compile(r"(.{3,}?|[^aiou](?=id$))(uuid|id|key|code|number|nummer|num|nbr|nr|no)")
_ONLY_LOOKS_MARKED = re.compile(r".*(paid|valid|acid|oid|luid|quid|ino)")
_TABLE_NOISE = _vocabulary("tbl table dim fact fct stg raw lkp lookup ref dbo public")
# Last words of a table's name that leave it a table of what comes before them.
_CONTAINERS = _vocabulary("master entity info information data dataset list export extract clean")
# Columns that count off the rows of one entity, and so can complete a composite key.
_ORDINALS = _vocabulary(
    "year yr month week day date quarter period time timestamp wave visit round term line seq "
    "sequence version"
)
_BOOKKEEPING = _vocabulary("modified updated update created inserted loaded exported")
_ROW_WORDS = _vocabulary("row record index idx level unnamed line sr sl")
_ANY_THING = _vocabulary("entity object internal unique system sys surrogate auto")
_MEASURES = _vocabulary(
    "n num number count total sum max min avg mean per has is qty quantity amount"
)
_SUPERIORS = _vocabulary("parent mother father manager mgr supervisor boss previous next")
_ROLES = _vocabulary(
    "manager supervisor author owner creator sender recipient buyer seller by assignee approver "
    "reviewer editor rep representative"
)
_PEOPLE = _vocabulary("employee staff user person member")
_SHORTEST_ABBREVIATION = 3
_SHORTEST_WORD = 4
# Plurals and cases add up to this many letters in most languages that add any.
_LONGEST_ENDING = 2


@dataclass(frozen=True)
class Name:
    """A column's name.

    Attributes:
        label: Equal for names that differ only in case, punctuation, plurals, where the mark is,
            or a final "name".
        stem: Its words without the marks of an identifier: `customer` for `CustomerID`.
        marked: It has such a mark.
        sure: The mark is one that only identifiers have.
        plural: Its last word is.
        is_referred_to: Some table repeats it, so it is no row number, whatever it is called.
    """

    label: str
    stem: Words
    marked: bool
    sure: bool
    plural: bool = False
    is_referred_to: bool = False

    @property
    def is_bare(self) -> bool:
        """Like `id` or `code`: it does not say of what."""
        return self.marked and not self.stem

    @property
    def is_telling(self) -> bool:
        """Like `customer_id`: it is a key, and says of what."""
        return self.marked and bool(self.stem) and not self.numbers_rows

    @property
    def fits_any_table(self) -> bool:
        """Like `entity_id`, which some systems call the key of every table."""
        return self.marked and _ANY_THING.issuperset(self.stem)

    @property
    def has_inner_mark(self) -> bool:
        """Like `team_id_winner`, where the role comes last."""
        return not _SURE_MARKS.isdisjoint(self.stem[1:-1])

    @property
    def is_ordinal(self) -> bool:
        return not _ORDINALS.isdisjoint(self.stem) and not self.is_bookkeeping

    @property
    def is_bookkeeping(self) -> bool:
        """It tells when a row was written, which says nothing of whom the row is about."""
        return not _BOOKKEEPING.isdisjoint(self.stem)

    @property
    def numbers_rows(self) -> bool:
        """Like `row_id`, or the names that an index gets when a data frame is saved."""
        words = without_numbers(self.stem) or [""]
        return _ROW_WORDS.issuperset(words) and not self.is_referred_to

    @property
    def is_blank(self) -> bool:
        return self.numbers_rows and not self.marked and self.stem[-1].isdigit()

    @property
    def is_measure(self) -> bool:
        """`total_orders` counts orders, and does not point at one."""
        return not _MEASURES.isdisjoint(self.stem) and not self.sure

    @property
    def is_superior(self) -> bool:
        """Like `manager_id` or `reports_to`, which point at another row of their own table."""
        said = self.stem if self.marked else self.stem[-1:]
        return not _SUPERIORS.isdisjoint(said) or self.stem[1:] == ("to",)

    @property
    def is_role(self) -> bool:
        """Like `author_id` or `approved_by`, which point at a table of people."""
        return not _ROLES.isdisjoint(self.stem[-1:])


@lru_cache(maxsize=4096)
def column_name(text: str) -> Name:
    parts = [part for part in stems(text) if part.isalnum()]
    glued = _GLUED_MARK.fullmatch(parts[-1]) if parts else None
    if glued and parts[-1] not in _MARKS and not _ONLY_LOOKS_MARKED.fullmatch(parts[-1]):
        parts[-1:] = [singular(glued[1]), glued[2]]
    # A mark ends a name, or starts it as in `id_student`. `number of rooms` is a count.
    marks = []
    while parts and parts[-1] in _MARKS:
        marks.append(parts.pop())
    if not marks and parts and parts[0] in _MARKS - _MEASURES - {"no"}:
        marks.append(parts.pop(0))
    plain = parts[:-1] if len(parts) > 1 and parts[-1] == "name" and not marks else parts
    label = "".join(plain + marks[::-1]) or text
    sure, plural = not _SURE_MARKS.isdisjoint(marks), stems(text)[-1:] != tokens(text)[-1:]
    return Name(label, tuple(parts), bool(marks), sure, plural)


def column_names(columns: Sequence[str]) -> dict[str, Name]:
    """A table's names, without a short prefix that they all have, as in `o_orderkey`."""
    heads = {column.partition("_")[0].lower() for column in columns}
    if len(heads) == 2 and column_name(columns[0]).numbers_rows:
        # A row number that an export put first does not have it.
        return {columns[0]: column_name(columns[0])} | column_names(columns[1:])
    tails = [column.partition("_")[2] for column in columns]
    head = min(heads, default="")
    prefixed = len(columns) > 1 and len(heads) == 1 and all(tails) and head not in _MARKS
    texts = tails if prefixed and len(head) <= _SHORTEST_WORD else columns
    names = dict(zip(columns, map(column_name, texts), strict=True))
    # The `dept` of `dept_id` and `dept_name` is no mere prefix: it says what the key is of.
    is_word = len(head) >= _SHORTEST_ABBREVIATION
    return {c: column_name(c) if is_word and name.is_bare else name for c, name in names.items()}


def table_words(table: str) -> Words:
    """What a table is a table of: `customer` for `dim_customers_2020`."""
    words = tuple(word for word in without_numbers(stems(table)) if word not in _TABLE_NOISE)
    # A column's stem lacks its mark too, so `zip` and `zip_code` both name `zip_codes`.
    return words[:-1] if words[1:] and words[-1] in _MARKS else words


def without_numbers(name: Words) -> Words:
    return tuple(word for word in name if not word.isdigit())


def names_head(stem: Words, subject: Words) -> bool:
    """Whether it names what the table is a table of, and leaves out only what qualifies that.

    >>> [names_head(("user",), name) for name in (("wp", "user"), ("user", "login"))]
    [True, False]
    """
    words = tuple(word for word in subject if word not in _CONTAINERS)
    return mention(stem, words[-len(stem) :]) == "whole"


def holds_people(subject: Words) -> bool:
    return not _PEOPLE.isdisjoint(subject[-1:])


@lru_cache(maxsize=1 << 15)
def mention(stem: Words, subject: Words) -> Mention | None:
    """
    >>> mention(("kunde",), ("kunden",)), mention(("home", "team"), ("team",))
    ('whole', 'with a role')
    >>> mention(("dept",), ("department",)), mention(("cart",), ("customer",))
    ('in part', None)
    """
    text, whole, said = "".join(stem), "".join(subject), without_numbers(stem)
    if not text or not whole:
        return None
    if _is_inflected(text, whole):
        return "whole"
    glued = len(whole) >= _SHORTEST_WORD and text.endswith(whole)
    if glued or any(_is_inflected("".join(said[at:]), whole) for at in range(len(said))):
        return "with a role"
    if any(_is_inflected("".join(said[at : at + len(subject)]), whole) for at in range(len(said))):
        return "among other words"
    if any(_is_part(one, two) for one in said for two in without_numbers(subject)):
        return "in part"
    return "by its initial" if text in (whole[0], "".join(word[0] for word in subject)) else None


def _is_inflected(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    ending = long.removeprefix(short)
    is_ending = len(ending) <= _LONGEST_ENDING and ending.isalpha()
    return one == other or (len(short) >= _SHORTEST_WORD and is_ending)


def _is_part(one: str, other: str) -> bool:
    """Whether one word is in the other, shortens it, or has the same root."""
    short, long = sorted((one, other), key=len)
    if len(short) < _SHORTEST_ABBREVIATION:
        return False
    root = short[: max(len(short) // 2 + 1, _SHORTEST_WORD)]
    if len(short) >= _SHORTEST_WORD and (short in long or long.startswith(root)):
        return True
    letters = iter(long)
    skeleton = short[:3] == long[:3] or (short[0] == long[0] and set(short[1:]).isdisjoint("aeiou"))
    return len(short) <= _SHORTEST_WORD and skeleton and all(letter in letters for letter in short)
