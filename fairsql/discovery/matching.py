"""Which columns hold which attributes, and how their values are brought to one form."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlglot import exp

from fairsql.sql import syntax


@dataclass(frozen=True)
class Match:
    """A source column that holds an attribute.

    Attributes:
        score: From 0 to 1. It is 1 only for a given match, or the same name or an alias.
        role: The foreign-key column through which the attribute reaches this table, where its name
            or `via` picks one: `billing_city` is `address.city` through `billing_address_id`.
        fallback: Whether it is a runner-up, which may serve only once a better match is excluded.
    """

    table: str
    column: str
    attribute: str
    score: float = field(default=1.0, compare=False)
    evidence: str = field(default="", compare=False)
    given: bool = field(default=False, compare=False)
    role: str | None = None
    fallback: bool = field(default=False, compare=False)

    def to_dict(self) -> dict[str, object]:
        names = ("table", "column", "attribute", "score", "evidence", "given", "role")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True)
class Matching:
    """For each table and role, `accepted` is one-to-one unless the user gave more.

    Attributes:
        runners_up: Second choices, best first. Each is acceptable on its own evidence, and its
            column serves no other attribute.
        doubtful: Too weak or too close to call. Reported, and never used.
    """

    accepted: tuple[Match, ...]
    runners_up: tuple[Match, ...] = ()
    doubtful: tuple[Match, ...] = ()


@dataclass(frozen=True)
class Recoding:
    """Brings one source column to its attribute's spelling and type.

    Attributes:
        pattern: SQL with `$value` where the column goes. None leaves the column as it is.
        notes: What it changes, one sentence each, for the script's comments and the summary.
    """

    pattern: exp.Expr | None = None
    notes: tuple[str, ...] = ()

    def apply(self, value: exp.Expr) -> exp.Expr:
        return value if self.pattern is None else syntax.substitute(self.pattern, value=value)


@dataclass(frozen=True, eq=False)
class ValueAlignment:
    """An attribute's type, and the recoding that gives each (table, column) exactly that type."""

    type: str
    recodings: Mapping[tuple[str, str], Recoding]
