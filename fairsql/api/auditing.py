"""Measure one table, or the user's own SQL over many."""

import os
from collections.abc import Mapping, Sequence

from fairsql.result.base import Result
from fairsql.spec.names import OneOrMore


def audit(
    sources: object,
    *,
    sensitive: OneOrMore,
    query: str | None = None,
    label: str | None = None,
    prediction: str | None = None,
    positive: object = None,
    weight: str | None = None,
    bands: Mapping[str, Sequence[float]] | Sequence[float] | None = None,
    shares: str | Mapping[str, float] | None = None,
    tolerance: float = 0.02,
    proxy_threshold: float | None = 0.25,
    keep: OneOrMore | None = None,
    min_impact_ratio: float | None = None,
    max_odds_gap: float | None = None,
    reweigh: bool = False,
    model_check: bool = False,
    seed: int = 0,
    memory_limit: str | None = None,
    threads: int | None = None,
    temp_dir: str | os.PathLike[str] | None = None,
) -> Result:
    raise NotImplementedError
