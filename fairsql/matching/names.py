"""Names as words."""

import re


def is_identifier(name: str) -> bool:
    return bool(re.search(r"(?i:(^|[\W_])(id|key))$|[a-z]I[dD]$", name))
