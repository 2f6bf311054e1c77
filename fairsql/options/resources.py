"""How much of the machine a job may use."""

import os
from dataclasses import dataclass

from fairsql.options.declaration import Options, option
from fairsql.options.kinds import FOLDER, is_text, valid_if, whole_from

_SIZE = valid_if(is_text, "is a size with its unit, such as '2GB'")


@dataclass(frozen=True)
class Resources(Options):
    memory_limit: str | None = option(None, _SIZE, "Spill to disk beyond this much memory.", "2GB")
    threads: int | None = option(None, whole_from(1), "How many threads to use.", "4")
    temp_dir: str | os.PathLike[str] | None = option(None, FOLDER, "Where to spill.")
