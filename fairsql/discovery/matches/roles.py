"""Attributes that reach a lookup table through one of its several foreign keys."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from fairsql.core.names import find_name
from fairsql.core.text import suggestion
from fairsql.discovery.matching import Match
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.names.name_similarity import meaning
from fairsql.discovery.names.vocabulary import IDENTIFYING
from fairsql.discovery.names.words import Words
from fairsql.discovery.relations import Join
from fairsql.errors import OptionError
from fairsql.options.target import Target
from fairsql.profiling.statistics import Statistics


@dataclass(frozen=True)
class Role:
    """A foreign key, such as billing_address_id.

    Attributes:
        words: What its name says besides the table that it refers to: bill.
        tables: That table, and the lookups of that table in turn.
    """

    key: str
    words: frozenset[str]
    tables: tuple[str, ...]


def referring_columns(lookups: Iterable[Join]) -> dict[str, list[str]]:
    """For each lookup table, the foreign-key columns that refer to it."""
    columns: dict[str, dict[str, None]] = {}
    for join in lookups:
        if len(join.columns) == 1:
            columns.setdefault(join.ref_table, {})[join.columns[0]] = None
    return {table: list(names) for table, names in columns.items()}


class Roles:
    def __init__(
        self, tables: Statistics, target: Target, keys: Mapping[str, Sequence[str]]
    ) -> None:
        self._referred: dict[str, list[str]] = {}
        for table, names in keys.items():
            for key in names:
                self._referred.setdefault(key, []).append(table)
        self._tables, self._keys = tables, keys
        self._via = {name: self._column(name, a.via) for name, a in target.items() if a.via}
        self._roles = {
            key: Role(key, frozenset(spare), self._reach(key))
            for key, tables in self._referred.items()
            if (spare := set(meaning(key)).difference(IDENTIFYING, *map(meaning, tables)))
            or key in self._via.values()
        }

    def readings(self, attribute: str) -> Iterator[tuple[Role, Words]]:
        """Each role that an attribute names or is given, and the rest of the attribute's name."""
        spelled = meaning(attribute)
        if (via := self._via.get(attribute)) is not None:
            anywhere = Role(via, frozenset(meaning(via)) - IDENTIFYING, tuple(self._tables))
            roles = [self._roles.get(via, anywhere)]
        else:
            named = [r for r in self._roles.values() if r.words and r.words < set(spelled)]
            roles = [r for r in named if not any(r.words < other.words for other in named)]
        for role in roles:
            yield role, tuple(word for word in spelled if word not in role.words)

    def allows(self, table: str, attribute: str) -> bool:
        role = self._roles.get(self._via.get(attribute, ""))
        return role is None or table in role.tables

    def tells_apart(self, table: str, other: str) -> bool:
        """Whether other tables refer to the two under different names: patient_id, doctor_id."""
        own, others = (set(self._keys.get(name, ())) for name in (table, other))
        return bool(own and others) and own.isdisjoint(others)

    def placed(self, match: Match) -> Match:
        """The match with the role that `via` forces, or that a given match's attribute names."""
        if match.attribute in self._via:
            return replace(match, role=self._via[match.attribute])
        if match.role and self._is_the_key_itself(match, match.role):
            return replace(match, role=None)
        if match.given:
            keys = [
                role.key
                for role, _ in self.readings(match.attribute)
                if match.table in role.tables and not role.words <= set(meaning(match.column))
            ]
            if len(keys) == 1:
                return replace(match, role=keys[0])
        return match

    def _is_the_key_itself(self, match: Match, role: str) -> bool:
        """Where all that refers to `accounts.id` calls it `user_id`, it is the `user_id`."""
        name, keys = column_name(role), self._keys.get(match.table, ())
        is_only_name = {column_name(key).label for key in keys} == {name.label}
        is_within = role in self._tables[match.table] or name.is_role or name.is_superior
        is_asked = column_name(match.attribute).label == name.label
        return is_asked and is_only_name and column_name(match.column).is_bare and not is_within

    def _reach(self, key: str) -> tuple[str, ...]:
        reached = list(self._referred[key])
        for table in reached:
            for column in self._tables[table]:
                reached += [t for t in self._referred.get(column, ()) if t not in reached]
        return tuple(reached)

    def _column(self, attribute: str, via: str) -> str:
        known = [name for columns in self._tables.values() for name in columns]
        if (found := find_name(via, known)) is None and "+" in via:
            return "+".join(self._column(attribute, step) for step in via.split("+"))
        if found is None:
            raise OptionError(
                f"{attribute!r} has via={via!r}, but no table has such a column. "
                f"{suggestion(via, self._referred or known)}"
            )
        return found
