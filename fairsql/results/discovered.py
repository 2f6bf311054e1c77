"""What `profile` and `match` return."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

from fairsql.core.summary import Summary
from fairsql.discovery.matching import Match
from fairsql.discovery.relations import Doubt, Join
from fairsql.profiling.dependencies import Dependency
from fairsql.profiling.keys import Inclusion, Key
from fairsql.report.discovery_text import match_text, profile_text
from fairsql.results.deferred import MaybeDeferred, finished, value_of
from fairsql.results.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Profiled(Result):
    """Each of the three long lists can cost more than all the rest, so it waits to be read.

    Attributes:
        outline: The summary without those lists.
        joins: The joins that the evidence supports, as a schema would declare them.
        doubts: Joins that the evidence can neither accept nor rule out.
    """

    outline: Summary
    joins: tuple[Join, ...]
    doubts: tuple[Doubt, ...]
    key_list: MaybeDeferred[tuple[Key, ...]]
    inclusion_list: MaybeDeferred[tuple[Inclusion, ...]]
    dependency_list: MaybeDeferred[tuple[Dependency, ...]]

    @property
    def keys(self) -> tuple[Key, ...]:
        """The minimal sets of columns that are filled and unique in every row."""
        return value_of(self.key_list)

    @property
    def inclusions(self) -> tuple[Inclusion, ...]:
        """Columns whose values another column has too, and the composite joins, fullest first."""
        return value_of(self.inclusion_list)

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        """How nearly one column of a table determines another, strongest first."""
        return value_of(self.dependency_list)

    def _text(self) -> str:
        return profile_text(self._printed_summary())

    def _printed_summary(self) -> Summary:
        return {**self._stamp(), **value_of(self.mask).summary(self.outline)}

    def __getstate__(self) -> dict[str, object]:
        """With its lists in hand, it needs none of the sources' rows."""
        return finished(vars(self))


@dataclass(frozen=True, eq=False, repr=False)
class Matched(Result, Sequence[Match]):
    """The accepted matches. It can be passed as `matches` to another verb.

    Attributes:
        runners_up: Second choices, each good enough to stand in for an accepted match.
        doubtful: Matches too weak or too close to call, which nothing uses.
    """

    accepted: Sequence[Match]
    runners_up: Sequence[Match]
    doubtful: Sequence[Match]

    @property
    def unmatched(self) -> tuple[str, ...]:
        """The attributes that no column holds."""
        return tuple(self._summary()["unmatched"])

    @overload
    def __getitem__(self, index: int) -> Match: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Match]: ...

    def __getitem__(self, index: int | slice) -> Match | Sequence[Match]:
        return self.accepted[index]

    def __len__(self) -> int:
        return len(self.accepted)

    def _text(self) -> str:
        return match_text(self._summary())
