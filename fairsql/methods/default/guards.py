"""What the default method may touch. The rest of the plan is out of the search's reach."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from fairsql.discovery.relations import Join, with_key_joins
from fairsql.options.goals import Goals
from fairsql.plan.interventions import ExcludeJoin
from fairsql.plan.model import Plan


@dataclass(frozen=True, eq=False)
class Guards:
    plan: Plan
    goals: Goals

    @cached_property
    def protected(self) -> frozenset[str]:
        """The attributes that have a role, and those that decide which rows there are."""
        return frozenset([*self.goals.exempt, *self.plan.deciding_rows])

    def joins(self, attributes: Iterable[str]) -> list[ExcludeJoin]:
        """The joins behind these attributes that may be excluded.

        Only a lookup's path is searched, never the joins that merge entities, which would split
        without them. Under `conflicts="keep"` every value makes a version, so no join may go.
        """
        if self.plan.conflicts == "keep":
            return []
        wanted = set(attributes)
        behind = (j for s in self.plan.column_sources if s.attribute in wanted for j in s.path)
        return [ExcludeJoin(join) for join in dict.fromkeys(behind) if join not in self._needed]

    @cached_property
    def _needed(self) -> frozenset[Join]:
        """The joins behind protected attributes, and behind whatever an expression reads."""
        free = {output.name for output in self.plan.outputs} - self.protected
        fixed = (source for source in self.plan.used_column_sources if source.attribute not in free)
        return frozenset(join for source in fixed for join in with_key_joins(source.path))
