"""Which table, column or attribute a name means, when a user typed it."""

from collections.abc import Collection

from fairsql.core.text import suggestion
from fairsql.errors import OptionError


def name_key(name: str) -> str:
    """What names have in common when they differ only in case and padding."""
    return name.strip().lower()


def find_name(name: str, known: Collection[str]) -> str | None:
    """The name itself if it is known, or else the only one that differs in case or padding.

    >>> find_name("AGE", ["age", "AGE"]), find_name("Sex", ["sex"]), find_name("Ab", ["ab", "AB"])
    ('AGE', 'sex', None)
    """
    if name in known:
        return name
    key = name_key(name)
    alike = {option for option in known if name_key(option) == key}
    return alike.pop() if len(alike) == 1 else None


def resolve_name(name: str, known: Collection[str], kind: str, place: str) -> str:
    """`find_name`, or the error "No `kind` 'name' in `place`", with a suggestion."""
    if (found := find_name(name, known)) is None:
        raise OptionError(f"No {kind} {name!r} in {place}. {suggestion(name, known)}")
    return found


def repeated_names(names: Collection[str]) -> list[str]:
    """The names that an engine, which ignores case, could not tell from another of them."""
    folded = [name.lower() for name in names]
    if len(set(folded)) == len(folded):
        return []
    return [name for name in names if folded.count(name.lower()) > 1]
