"""What `match` returns."""

from collections.abc import Mapping, Sequence
from typing import Any, overload

from fairsql.discovery.matching import Match, Matching
from fairsql.report.discovery_text import match_text
from fairsql.results.result import Result


class Matched(Result, Sequence[Match]):
    """The accepted matches. It can be passed as `matches` to another verb.

    Attributes:
        runners_up: Second choices, each good enough to stand in for an accepted match.
        doubtful: Matches too weak or too close to call, which nothing uses.
        unmatched: The attributes that no column holds.
    """

    verb = "match"

    def __init__(
        self, matching: Matching, attributes: Sequence[str], arguments: Mapping[str, Any]
    ) -> None:
        self._accepted = matching.accepted
        self._attributes = attributes
        self._arguments = arguments
        self.runners_up = matching.runners_up
        self.doubtful = matching.doubtful
        found = {match.attribute for match in matching.accepted}
        self.unmatched = tuple(name for name in attributes if name not in found)

    @overload
    def __getitem__(self, index: int) -> Match: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Match]: ...

    def __getitem__(self, index: int | slice) -> Match | Sequence[Match]:
        return self._accepted[index]

    def __len__(self) -> int:
        return len(self._accepted)

    def __str__(self) -> str:
        return match_text(self._summary())

    def _summary(self) -> dict[str, Any]:
        return {
            "attributes": list(self._attributes),
            "matches": [match.to_dict() for match in self._accepted],
            "runners_up": [match.to_dict() for match in self.runners_up],
            "doubtful": [match.to_dict() for match in self.doubtful],
            "unmatched": list(self.unmatched),
        }

    def _options(self) -> dict[str, Any]:
        return {**self._arguments, "matches": [(m.table, m.column, m.attribute) for m in self]}
