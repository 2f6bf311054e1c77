"""Turn messy tables into a fair training table, with a SQL script that an auditor can run."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairsql.errors import (
    EngineError,
    FairSQLError,
    JoinError,
    LimitError,
    MatchError,
    OptionError,
    SaveError,
    SourceError,
)

if TYPE_CHECKING:
    from fairsql import tailoring
    from fairsql.api.auditing import audit
    from fairsql.api.integration import integrate
    from fairsql.api.jobs import open_summary, run
    from fairsql.api.matching import match
    from fairsql.api.profiling import profile
    from fairsql.api.tailoring import tailor
    from fairsql.api.wrangling import wrangle
    from fairsql.spec.source import Source
    from fairsql.spec.target import Attribute

__all__ = [
    "Attribute",
    "EngineError",
    "FairSQLError",
    "JoinError",
    "LimitError",
    "MatchError",
    "OptionError",
    "SaveError",
    "Source",
    "SourceError",
    "audit",
    "integrate",
    "match",
    "open_summary",
    "profile",
    "run",
    "tailor",
    "tailoring",
    "wrangle",
]

# Imported on first use, so that `fairsql --help` does not wait for DuckDB and sqlglot.
_HOMES = {
    "Attribute": "spec.target",
    "Source": "spec.source",
    "audit": "api.auditing",
    "integrate": "api.integration",
    "match": "api.matching",
    "open_summary": "api.jobs",
    "profile": "api.profiling",
    "run": "api.jobs",
    "tailor": "api.tailoring",
    "wrangle": "api.wrangling",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "tailoring":
            return import_module("fairsql.tailoring")
        if name not in _HOMES:
            raise AttributeError(f"module 'fairsql' has no attribute {name!r}")
        return getattr(import_module(f"fairsql.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
