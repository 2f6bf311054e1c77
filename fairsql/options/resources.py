"""How much of the machine a job may use."""

import os
from dataclasses import dataclass

from fairsql.errors import OptionError


@dataclass(frozen=True)
class Resources:
    memory_limit: str | None = None
    threads: int | None = None
    temp_dir: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.threads is not None and (type(self.threads) is not int or self.threads < 1):
            raise OptionError(f"threads must be a whole number from 1, not {self.threads!r}.")
        if self.memory_limit is not None and not isinstance(self.memory_limit, str):
            raise OptionError(
                f"memory_limit is a size with its unit, such as '2GB', not {self.memory_limit!r}."
            )
        if self.temp_dir is not None and not isinstance(self.temp_dir, str | os.PathLike):
            raise OptionError(f"temp_dir is a folder's path, not {self.temp_dir!r}.")
