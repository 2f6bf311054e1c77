"""A verb and its arguments, and how a job file is read into them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from fairsql.core.portability import can_pickle
from fairsql.core.server_url import ServerURL, server_url
from fairsql.core.text import suggestion
from fairsql.errors import OptionError
from fairsql.options.declaration import stated
from fairsql.options.source import Source
from fairsql.options.target import Attribute, lists_attributes
from fairsql.options.verb_options import EVERY_OPTION, VERBS, VerbOptions

JOB_FORMAT = 2
# Options for which None is a choice and not the default. A job file writes it "none".
SWITCHABLE = tuple(name for name, each in EVERY_OPTION.items() if each.can_be_off)
PATHS = tuple(name for name, each in EVERY_OPTION.items() if each.kind.is_path)
# Options that name attributes to gather.
_ATTRIBUTES = ("target", "sensitive", "require", "weight", "by", "margins", "key")
_FUNCTION = "a function"
_MISPLACED = "An option of the job goes above the first [section]."


@dataclass(frozen=True)
class Absent:
    """A source that no file holds, such as a function. The user must give it again."""

    what: str

    @classmethod
    def of(cls, table: object) -> Self:
        if isinstance(table, cls):
            return table
        return cls(_FUNCTION if callable(table) else "a frame or a connection")

    @property
    def is_function(self) -> bool:
        return self.what == _FUNCTION


@dataclass(frozen=True)
class Job:
    """`alternative` picks a member of a wrangle's front, by its place, instead of the best plan.

    With `part="holdout"`, the job gives the people whom the wrangle sets aside.
    """

    verb: str | None
    options: Mapping[str, Any]
    file: Path | None = None
    alternative: int | None = None
    part: str | None = None

    @classmethod
    def of(cls, options: VerbOptions, **decided: object) -> Self:
        """The job that repeats a call, with what was `decided` in place of what it left open."""
        return cls(options.verb, stated(options) | decided)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        try:
            file = Path(path).resolve()
            text = file.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise OptionError(f"The job file {path} is not UTF-8. Save it as UTF-8.") from error
        except (OSError, TypeError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise OptionError(f"Cannot read the job file {path}: {cause}.") from None
        try:
            return replace(cls.parse(text, file.parent), file=file)
        except OptionError as error:
            raise OptionError(f"In the job file {path}: {error}") from error

    @classmethod
    def parse(cls, text: str, folder: Path) -> Self:
        """The job in a job file's text, whose paths are relative to `folder`."""
        import tomlkit  # Most jobs come from no file.
        from tomlkit.exceptions import TOMLKitError

        try:
            entries = tomlkit.parse(text).unwrap()
        except (TOMLKitError, RecursionError) as error:
            raise OptionError(
                f"{str(error).rstrip('.')}. In TOML, text goes in straight quotes, and a path "
                "with backslashes in single ones."
            ) from error
        check_format(written := entries.pop("format", JOB_FORMAT), JOB_FORMAT)
        if written == 1:
            entries = _upgraded(entries)
        verb = entries.pop("verb", None)
        if verb not in (None, *VERBS):
            raise OptionError(f"No verb {verb!r}. {suggestion(str(verb), VERBS)}")
        alternative, example = entries.pop("alternative", None), entries.pop("example", None)
        part = entries.pop("part", None)
        options = {name: option_value(name, value, folder) for name, value in entries.items()}
        if example is not None:
            if "target" in options:
                raise OptionError("Give either target or example, not both.")
            options["target"] = _source(example, folder, "example")
        return cls(verb, options, alternative=alternative, part=part)

    def overridden(self, overrides: Mapping[str, Any]) -> Self:
        """This job with other arguments. A new target drops the matches of what it leaves out.

        New sensitive attributes drop the others' bands in the same way.
        """
        options = {**self.options, **overrides}
        old, new, matches = (
            self.options.get("target"),
            options.get("target"),
            options.get("matches"),
        )
        if "matches" not in overrides and isinstance(matches, list) and lists_attributes(new):
            used = [name for key in _ATTRIBUTES for name in _members(options.get(key))]
            gone = [[name] for name in _members(old) if name not in used]
            options["matches"] = [match for match in matches if _members(match)[2:] not in gone]
        if "sensitive" in overrides and isinstance(bands := self.options.get("bands"), Mapping):
            kept = {n: edges for n, edges in bands.items() if n in _members(options["sensitive"])}
            options["bands"] = overrides.get("bands", kept or None)
        return replace(self, options=options)

    def with_tables(self, change: Callable[[str | None, object], object]) -> Self:
        """This job with `change(name, table)` in place of each source and of an example table."""
        options = dict(self.options)
        match options.get("sources"):
            case Mapping() as named:
                options["sources"] = {name: change(name, given) for name, given in named.items()}
            case list() | tuple() as listed:
                options["sources"] = [change(None, given) for given in listed]
            case single if single is not None:
                options["sources"] = [change(None, single)]
        if (target := options.get("target")) is not None and not lists_attributes(target):
            options["target"] = change(None, target)
        return replace(self, options=options)

    def __getstate__(self) -> dict[str, object]:
        """Sources in memory stay behind, as a result's engine has their rows."""
        example = self.options.get("target")

        def portable(_: str | None, table: object) -> object:
            if path := path_of(table):
                place = str(path.absolute())  # Another process may work in another folder.
                return replace(table, path=place) if isinstance(table, Source) else place
            if url := url_of(table):
                return table if isinstance(table, Source) else url
            is_example = example is not None and table is example
            return table if is_example and can_pickle(table) else Absent.of(table)

        options = self.with_tables(portable).options
        plain = {name: dict(v) if isinstance(v, Mapping) else v for name, v in options.items()}
        return vars(replace(self, options=plain))

    @property
    def tables(self) -> list[object]:
        """The sources and the example table, as given."""
        found: list[object] = []
        self.with_tables(lambda _, table: found.append(table))
        return found

    @property
    def reads(self) -> list[Path]:
        """The files and folders that the job reads."""
        return [path for table in self.tables if (path := path_of(table))]


def _upgraded(entries: dict[str, Any]) -> dict[str, Any]:
    """A job of format 1, with the defaults of that time spelled out where they decide its rows."""
    if entries.get("verb") != "wrangle":
        return entries
    # No model had a say in its rows, and none was fitted unless it asked.
    earlier: dict[str, Any] = {"max_harm": "none", "model_check": False, "draw_by": "all"}
    if entries.get("shares") or entries.get("method") == "published":
        # Its shares and equations are those of exact values.
        earlier["bands"] = {str(name): [] for name in _members(entries.get("sensitive"))}
    return earlier | entries


def _members(value: object) -> list[object]:
    return list(value) if isinstance(value, Mapping | list | tuple) else [value]


def path_of(table: object) -> Path | None:
    place = table.path if isinstance(table, Source) else table
    return expanded(place) if isinstance(place, str | os.PathLike) and not url_of(place) else None


def url_of(table: object) -> ServerURL | None:
    return server_url(table.path if isinstance(table, Source) else table)


def expanded(path: str | os.PathLike[str]) -> Path:
    """Unlike `Path.expanduser`, this leaves a file that is named `~notes` as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def check_format(found: object, newest: int) -> None:
    if type(found) is not int or found < 1:
        raise OptionError(f"format is a whole number such as {newest}, not {found!r}.")
    if found > newest:
        raise OptionError(
            f"It has format {found}, and this fairsql reads formats up to {newest}. "
            "Upgrade fairsql."
        )


def option_value(name: str, value: Any, folder: Path) -> object:
    """What the Python call gets for one key of a job file."""
    match name, value:
        case "sources", dict():
            return {key: _source(given, folder, f"sources.{key}") for key, given in value.items()}
        case "sources", list():
            return [_source(given, folder, "sources") for given in value]
        case "sources", _:
            return _source(value, folder, name)
        case _, str() if name == "target" or name in PATHS:
            return _path(value, folder, name)
        case "target", dict():
            return {key: _attribute(detail, f"target.{key}") for key, detail in value.items()}
        case _, str() if name in SWITCHABLE and value.lower() == "none":
            return None
    return plain_value(value)


def _path(text: object, folder: Path, where: str) -> str:
    if not isinstance(text, str) or not text or "\0" in text:
        hint = f" {_MISPLACED}" if where.count(".") == 1 else ""
        raise OptionError(f'{where} takes a path, such as "people.csv", not {text!r}.{hint}')
    return text if "://" in text else str(folder / expanded(text))


def _source(given: object, folder: Path, where: str) -> object:
    if not isinstance(given, dict):
        return _path(given, folder, where)
    if given.keys() == {"absent"}:
        return Absent(str(given["absent"]))
    settings = _settings(given, Source, where)
    return Source(_path(settings.pop("path", None), folder, f"{where}.path"), **settings)


def _attribute(detail: object, where: str) -> object:
    if isinstance(detail, str):
        return detail
    if detail is not None and not isinstance(detail, dict):
        raise OptionError(
            f"{where} takes {{}}, SQL in quotes or a table, not {detail!r}. {_MISPLACED}"
        )
    return Attribute(**_settings(detail, Attribute, where)) if detail else None


def _settings(given: dict[str, Any], kind: type[Source | Attribute], where: str) -> dict[str, Any]:
    known = [field.name for field in fields(kind)]
    for key in given:
        if key not in known:
            raise OptionError(f"No key {key!r} in {where}. {suggestion(key, known)}")
    return {key: plain_value(value) for key, value in given.items() if value != {}}


def plain_value(value: object) -> Any:
    """TOML has no None, and only text as keys: `{}` and `[{key = 1, value = 2}]` stand for them."""
    if isinstance(value, dict):
        return {key: plain_value(inner) for key, inner in value.items()} or None
    if not isinstance(value, list):
        return value
    if value and all(isinstance(pair, dict) and pair.keys() == {"key", "value"} for pair in value):
        return {_key(pair["key"]): plain_value(pair["value"]) for pair in value}
    return [plain_value(inner) for inner in value]


def _key(key: object) -> object:
    if isinstance(key, list):
        return tuple(map(_key, key))
    if isinstance(key, dict) and key:
        raise OptionError(f"A key is one value or a list of values, not {key!r}.")
    return plain_value(key)
