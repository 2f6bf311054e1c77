"""How to read one source, where the file does not say."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Source:
    path: object
    _: KW_ONLY
    columns: Sequence[str] | None = None
    nulls: Sequence[str] | None = None
