"""`tailor`: collect given counts of each group from sources with prices."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from fairsql.spec.hints import MatchesOption
from fairsql.spec.names import OneOrMore
from fairsql.spec.tailoring import CountsOption, PolicyName, SharesOption


def tailor(
    sources: object,
    *,
    by: OneOrMore | None = None,
    counts: CountsOption = None,
    size: int | None = None,
    shares: SharesOption = None,
    margins: Mapping[str, Mapping[Any, int]] | None = None,
    costs: Mapping[str, float] | None = None,
    known: bool = True,
    distributions: Mapping[str, Mapping[Any, float]] | None = None,
    replace: bool = False,
    key: OneOrMore | None = None,
    batch: int | None = None,
    target: object = None,
    matches: MatchesOption = None,
    policy: PolicyName = "auto",
    budget: float | None = None,
    dry_run: bool = False,
    resume: Any | str | os.PathLike[str] | None = None,
    seed: int = 0,
    memory_limit: str | None = None,
    threads: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
) -> Any:
    """Collect the wanted rows of each group at the least expected cost."""
    raise NotImplementedError
