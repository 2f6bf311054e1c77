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
    from fairsql.classifier.fair_classifier import FairClassifier
    from fairsql.options.source import Source
    from fairsql.options.target import Attribute
    from fairsql.results.transformed import FittedPlan, load_plan
    from fairsql.verbs.audit import audit
    from fairsql.verbs.integrate import integrate
    from fairsql.verbs.jobs import open_summary, run
    from fairsql.verbs.match import match
    from fairsql.verbs.profile import profile
    from fairsql.verbs.tailor import tailor
    from fairsql.verbs.transform import transform
    from fairsql.verbs.wrangle import wrangle

__all__ = [
    "Attribute",
    "EngineError",
    "FairClassifier",
    "FairSQLError",
    "FittedPlan",
    "JoinError",
    "LimitError",
    "MatchError",
    "OptionError",
    "SaveError",
    "Source",
    "SourceError",
    "audit",
    "integrate",
    "load_plan",
    "match",
    "open_summary",
    "profile",
    "run",
    "tailor",
    "tailoring",
    "transform",
    "wrangle",
]

# Imported on first use, so that `fairsql --help` does not wait for DuckDB and sqlglot.
_HOMES = {
    "Attribute": "options.target",
    "FittedPlan": "results.transformed",
    "FairClassifier": "classifier.fair_classifier",
    "Source": "options.source",
    "audit": "verbs.audit",
    "integrate": "verbs.integrate",
    "load_plan": "results.transformed",
    "match": "verbs.match",
    "open_summary": "verbs.jobs",
    "profile": "verbs.profile",
    "run": "verbs.jobs",
    "tailor": "verbs.tailor",
    "transform": "verbs.transform",
    "wrangle": "verbs.wrangle",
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
