"""The sources named on the command line, and the options that say how to read them."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairsql.cli.flags import READING, flag_of, flag_value
from fairsql.core.text import suggestion
from fairsql.errors import OptionError
from fairsql.options.job_file import Job, path_of, url_of
from fairsql.options.source import Source


def named_sources(arguments: Sequence[str]) -> object:
    """Paths, of which any may be given as `NAME=PATH`."""
    entries = [_entry(argument) for argument in arguments]
    if not any(name for name, _ in entries):
        return list(arguments)
    named: dict[str, str] = {}
    for given, path in entries:
        name = given or _table_name(_place(path) or Path())
        if name in named:
            raise OptionError(f"Two sources are named {name!r}. Rename one, as other={path}.")
        named[name] = path
    return named


def _entry(argument: str) -> tuple[str | None, str]:
    name, _, path = argument.partition("=")
    if not (name and path) or "/" in name or os.path.lexists(argument):
        return None, argument
    return name, path


def _place(table: object) -> Path | None:
    """A database on a server goes by its name, as a file does."""
    return Path(url.database) if (url := url_of(table)) else path_of(table)


def _table_name(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() in (".gz", ".zst") else path.stem


def with_reading(job: Job, option: str, texts: Sequence[str]) -> Job:
    """The job with a `Source` setting on its files: on one for `TABLE:...`, and else on all."""
    known: list[str] = []

    def note(name: str | None, table: object) -> None:
        if path := _place(table):
            known.extend(_aliases(name, path))

    job.with_tables(note)
    scoped: dict[str | None, list[str]] = {}
    for text in texts:
        scope, _, rest = text.partition(":")
        if rest and scope in known:
            scoped.setdefault(scope, []).append(rest)
        elif rest and re.fullmatch(r"[\w. -]+", scope):
            raise OptionError(
                f"No source {scope!r} for {flag_of(option)}. {suggestion(scope, known)}"
            )
        else:
            scoped.setdefault(None, []).append(text)

    def set_on(name: str | None, table: object) -> object:
        if (path := _place(table)) is None:
            return table
        everywhere = [] if table is job.options.get("target") else [None]
        for scope in (*_aliases(name, path), *everywhere):
            if scope in scoped:
                setting: dict[str, Any] = {
                    option: flag_value(option, READING[option], scoped[scope])
                }
                return replace(table if isinstance(table, Source) else Source(table), **setting)
        return table

    return job.with_tables(set_on)


def _aliases(name: str | None, path: Path) -> list[str]:
    return [name] if name else [path.name, _table_name(path)]
