"""The only code that talks to a database."""

from fairsql.engine.base import Engine, Row
from fairsql.engine.columns import Column, Kind

__all__ = ["Column", "Engine", "Kind", "Row"]
