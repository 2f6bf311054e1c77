"""What the names of tables and columns say about keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

Words: TypeAlias = tuple[str, ...]


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that mark an identifier for sure, and words that as often mark a category or a count.
_SURE_MARKS = _vocabulary("id identifier key pk fk sk uuid guid seqn mrn ssn")
_LOOSE_MARKS = _vocabulary("code cd no nr nbr num number ref sku isbn")
_MARKS = _SURE_MARKS | _LOOSE_MARKS
_GLUED_MARK = re.compile(r"(.{3,}?|[cdefgjnpqstuvw](?=id$))(uuid|id|key|code|number|num|nbr|no)")
_ONLY_LOOKS_MARKED = re.compile(
    r"did|.*(paid|valid|acid|roid|void|lipid|fluid|liquid|solid|rapid|humid|hybrid|grid|covid|medicaid|"
    r"morbid|madrid|turkey|hockey|monkey|whiskey|latino|casino|amino|piano|filipino)"
)
_TABLE_NOISE = _vocabulary("tbl table dim fact fct stg raw lkp lookup dbo public master header hdr")
# Columns that count off the rows of one entity, and so can complete a composite key.
_ORDINALS = _vocabulary(
    "year yr month week day date quarter period time timestamp wave visit round season term "
    "semester session cycle line seq sequence version position site"
)
_BOOKKEEPING = _vocabulary("modified updated update created inserted loaded exported")
_ROW_WORDS = _vocabulary("row record index idx unnamed line")
_SUPERIORS = _vocabulary(
    "parent mother father manager mgr supervisor boss report mentor referrer referred reply"
)
_ROLES = _vocabulary(
    "manager mgr supervisor rep representative agent author owner creator assignee approver "
    "reviewer sender recipient receiver buyer seller salesperson clerk by follower followee"
)
_PEOPLE = _vocabulary("employee emp staff user person people member account")
_WORD = re.compile(r"[A-Z]+s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+|[^\W_A-Za-z0-9]+")
_SHORTEST_ABBREVIATION = 3
_LONGEST_PREFIX = 4


@dataclass(frozen=True)
class Name:
    """A column's name.

    Attributes:
        label: Equal for names that differ only in case, punctuation, plurals, where the mark is,
            or a final "name".
        stem: Its words without the marks of an identifier: `customer` for `CustomerID`.
        marked: It has such a mark.
        sure: The mark is one that only identifiers have.
    """

    label: str
    stem: Words
    marked: bool
    sure: bool

    @property
    def is_bare(self) -> bool:
        """Like `id` or `code`: it does not say of what."""
        return self.marked and not self.stem and self.label not in ("seqn", "mrn", "ssn", "isbn")

    @property
    def is_ordinal(self) -> bool:
        return not _ORDINALS.isdisjoint(self.stem) and not self.is_bookkeeping

    @property
    def is_bookkeeping(self) -> bool:
        """It tells when a row was written, which says nothing of whom the row is about."""
        return not _BOOKKEEPING.isdisjoint(self.stem)

    @property
    def numbers_rows(self) -> bool:
        return _ROW_WORDS.issuperset(self.stem)

    @property
    def is_superior(self) -> bool:
        """Like `manager_id` or `reports_to`, which point at another row of their own table."""
        return not _SUPERIORS.isdisjoint(self.stem)

    @property
    def ends_as_link(self) -> bool:
        """Like `reports_to` or `manager`, and unlike `report_date` or `parent_age`."""
        return bool(self.stem) and (self.stem[-1] in _SUPERIORS or self.stem[-1] in ("to", "by"))

    @property
    def is_role(self) -> bool:
        """Like `author_id` or `approved_by`, which point at a table of people."""
        return (
            bool(self.stem) and self.stem[-1] in _ROLES and (self.marked or self.stem != ("rep",))
        )


@lru_cache(maxsize=4096)
def words(text: str) -> Words:
    """
    >>> words("HTTPStatusCodes"), words("order_categories")
    (('http', 'status', 'code'), ('order', 'category'))
    """
    return tuple(_singular(word.lower()) for word in _WORD.findall(text))


def _singular(word: str) -> str:
    if word in ("people", "children"):
        return "person" if word == "people" else "child"
    if len(word) > 4 and word.endswith("ies") and word != "movies":
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "tuses")):
        return word[:-2]
    plural = len(word) > 2 and word.endswith("s") and not word.endswith(("ss", "us", "is"))
    return word[:-1] if plural else word


@lru_cache(maxsize=4096)
def column_name(text: str) -> Name:
    parts = list(words(text))
    glued = _GLUED_MARK.fullmatch(parts[-1]) if parts else None
    if glued and parts[-1] not in _MARKS and not _ONLY_LOOKS_MARKED.fullmatch(parts[-1]):
        parts[-1:] = [_singular(glued[1]), glued[2]]
    # A mark ends a name, or starts it as in `id_student`. `number of rooms` is a count.
    marks = []
    while parts and parts[-1] in _MARKS:
        marks.append(parts.pop())
    if not marks and parts and parts[0] in ("id", "fk", "pk", "code", "cd", "key"):
        marks.append(parts.pop(0))
    plain = parts[:-1] if len(parts) > 1 and parts[-1] == "name" and not marks else parts
    label = "".join(plain + marks[::-1]) or text
    return Name(label, tuple(parts), bool(marks), not _SURE_MARKS.isdisjoint(marks))


def column_names(columns: Sequence[str]) -> dict[str, Name]:
    """A table's names, without a short prefix that they all have, as in `o_orderkey`."""
    heads = {column.partition("_")[0].lower() for column in columns}
    tails = [column.partition("_")[2] for column in columns]
    head = min(heads, default="")
    prefixed = len(columns) > 1 and len(heads) == 1 and all(tails) and head not in _MARKS
    texts = tails if prefixed and len(head) <= _LONGEST_PREFIX else columns
    names = dict(zip(columns, map(column_name, texts), strict=True))
    # The `dept` of `dept_id` and `dept_name` is no mere prefix: it says what the key is of.
    is_word = len(head) >= _SHORTEST_ABBREVIATION
    return {c: column_name(c) if is_word and name.is_bare else name for c, name in names.items()}


def table_words(table: str) -> Words:
    """What a table is a table of: `customer` for `dim_customers_2020`."""
    return tuple(word for word in words(table) if word not in _TABLE_NOISE and not word.isdigit())


def holds_people(table: Words) -> bool:
    return bool(table) and table[-1] in _PEOPLE


def abbreviates(short: str, long: str) -> bool:
    """
    >>> abbreviates("cust", "customer"), abbreviates("dept", "department")
    (True, True)
    >>> abbreviates("cart", "customer")
    False
    """
    if not _SHORTEST_ABBREVIATION <= len(short) < len(long) or short[0] != long[0]:
        return False
    letters = iter(long)
    skeleton = short[:3] == long[:3] or set(short[1:]).isdisjoint("aeiou")
    return long.startswith(short) or (
        len(short) <= 4 and skeleton and all(letter in letters for letter in short)
    )
