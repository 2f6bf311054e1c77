"""Write a job as a file that a person can read, edit and run again."""

import os
from collections.abc import Iterable, Mapping, Set
from dataclasses import MISSING, fields, is_dataclass
from datetime import date, time
from decimal import Decimal
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Item

from fairsql.core.paths import relative_path
from fairsql.options.job_file import JOB_FORMAT, PATHS, SWITCHABLE, Absent, Job, path_of, url_of
from fairsql.options.source import Source
from fairsql.options.target import Attribute, lists_attributes

_WIDTH = 100
_HEADING = """\
# Edit this job as you like, and run it again with: fairsql run job.toml --out FOLDER
# Paths are relative to this file."""
_NOTES = {
    "alternative": "A place on the front, from 0. Remove it to get the best plan.",
    "estimator": "No file can hold it. Give it again: fairsql.run(job, estimator=...).",
    "part": "Remove this to get the training table.",
    "matches": "[table, column, attribute]. Remove an attribute's lines to infer them again.",
    "joins": '[table, columns, ref_table, ref_columns], then "same" or "lookup" if it is known.',
    "grain": "The tables whose rows the result's rows stand for.",
    "sources": "Where sources disagree, the earlier one is preferred.",
    "target": "The result's columns, in order. If you remove one, remove its matches too.",
}


def job_text(job: Job, folder: Path) -> str:
    """The text of a job file that will stand in `folder`."""
    options = dict(job.with_tables(lambda _, table: _table(table, folder)).options)
    target = job.options.get("target")
    if target is not None and not lists_attributes(target):
        options["example"] = options.pop("target")
    for name in PATHS:
        if path := path_of(options.get(name)):
            options[name] = relative_path(path, folder)
    if options.get("estimator") is not None:
        options["estimator"] = type(options["estimator"]).__name__
    for name in SWITCHABLE:
        if name in options and options[name] is None:
            options[name] = "none"

    entries = {"format": JOB_FORMAT, "verb": job.verb, "alternative": job.alternative}
    entries |= {"part": job.part, **options}
    blocks = [_HEADING]
    for name, value in entries.items():
        if (plain := written_value(name, value)) != {}:
            lines = _lines(name, plain)
            blocks.append(f"\n# {_NOTES[name]}\n{lines}\n" if name in _NOTES and plain else lines)
    return "\n".join(blocks).replace("\n\n\n", "\n\n").rstrip() + "\n"


def written_value(name: str, value: object) -> Any:
    """An option's value in the lists, maps and scalars that a job file gives it."""
    if name == "target" and isinstance(value, Mapping):
        details = {attribute: _attribute(detail) for attribute, detail in value.items()}
        value = details if any(details.values()) else list(details)
    return _plain(value)


def _lines(name: str, value: object) -> str:
    """A map has dotted keys and no [section], which would swallow a line added below it."""
    if isinstance(value, dict) and (name in _NOTES or len(name) + len(str(value)) > _WIDTH):
        keyed = {f"{name}.{tomlkit.key(key).as_string()}": inner for key, inner in value.items()}
    else:
        keyed = {name: value}
    return "\n".join(f"{key} = {_item(inner, key).as_string()}" for key, inner in keyed.items())


def _table(table: object, folder: Path) -> object:
    path, url = path_of(table), url_of(table)
    if not (path or url):
        return {"absent": table.what if isinstance(table, Absent) else type(table).__name__}
    settings = _stated(table) if isinstance(table, Source) else {}
    place = relative_path(path, folder) if path else str(url)
    return {**settings, "path": place} if len(settings) > 1 else place


def _attribute(detail: object) -> object:
    if not isinstance(detail, Attribute):
        return detail
    stated = _stated(detail)
    return stated["expression"] if stated.keys() == {"expression"} else stated


def _stated(value: Any) -> dict[str, Any]:
    """The fields of a dataclass that differ from their defaults."""
    defaults = {
        field.name: field.default if field.default_factory is MISSING else field.default_factory()
        for field in fields(value)
    }
    found = {name: getattr(value, name) for name in defaults}
    return {name: given for name, given in found.items() if _differs(given, defaults[name])}


def _differs(given: object, default: object) -> bool:
    return default is MISSING or _plain(given) != _plain(default)


def _plain(value: Any) -> Any:
    """A value in TOML's types: the reverse of `job.plain_value`."""
    match value:
        case None:
            return {}
        case bool() | str() | date() | time():
            return value
        case Integral():
            return int(value)
        case Real():
            return float(value)
        case Decimal() | os.PathLike():
            return str(value)
        case Mapping() if all(isinstance(key, str) for key in value):
            return {key: _plain(inner) for key, inner in value.items()}
        case Mapping():
            return [{"key": _plain(key), "value": _plain(inner)} for key, inner in value.items()]
        case Set():
            return [_plain(inner) for inner in sorted(value, key=repr)]
        case _ if is_dataclass(value):
            return _plain(_stated(value))
        case _ if hasattr(value, "tolist"):  # numpy's arrays and scalars
            return _plain(value.tolist())
        case Iterable():
            return [_plain(inner) for inner in value]
    return str(value)


def _item(value: Any, key: str | None = None) -> Item:
    """A value on one line, except that a long list under a key has a line for each member."""
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        for name, inner in value.items():
            table.add(name, _item(inner))
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array.multiline(key is not None and len(array.as_string()) + len(key) > _WIDTH)
    item: Item = tomlkit.item(value)
    return item
