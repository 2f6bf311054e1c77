"""A summary: what a result says about itself, as JSON. It holds counts, never individual rows.

`fairsql.summaries` builds them, and `fairsql.report` reads them.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

Summary: TypeAlias = Mapping[str, Any]

SUMMARY_FORMAT = 1
# The evidence of the match by which a column gives its table's rows their time.
AS_EVENT_TIME = "its event_time"
