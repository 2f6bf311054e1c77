"""A saved plan as the text of `plan.json`, and back."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from types import UnionType
from typing import Any, Literal, get_args, get_origin

from fairsql.errors import OptionError
from fairsql.fitted.saved_plan import SavedPlan
from fairsql.options.job_file import check_format

PLAN_FORMAT = 1


def plan_text(plan: SavedPlan) -> str:
    entries = {"format": PLAN_FORMAT, **_plain(plan)}
    return json.dumps({**entries, "checksum": checksum(entries)}, indent=2) + "\n"


def parse_plan(text: str | bytes) -> SavedPlan:
    """The plan in a file's text. Its SQL is not yet vetted."""
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise OptionError(f"It is not whole JSON ({error}). Save the result again.") from error
    if not isinstance(entries, dict) or not {"format", "checksum"} <= entries.keys():
        raise OptionError("It is not a plan that fairsql saved.")
    check_format(entries["format"], PLAN_FORMAT)
    if entries.pop("checksum") != checksum(entries):
        raise OptionError(
            "It has been edited or damaged since it was saved: its checksum does not fit. Restore "
            "it, or change the job and run that again."
        )
    del entries["format"]
    plan: SavedPlan = _typed(entries, SavedPlan, "plan")
    return plan


def checksum(entries: Mapping[str, object]) -> str:
    """Blind to layout, so that a formatter or another system's line ends do no harm."""
    text = json.dumps(entries, sort_keys=True, separators=(",", ":"))
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def _default(field: Field[Any]) -> object:
    return field.default if field.default_factory is MISSING else field.default_factory()


def _plain(value: Any) -> Any:
    """Fields that have their default are left out."""
    if is_dataclass(value):
        own = ((field, getattr(value, field.name)) for field in fields(value))
        return {field.name: _plain(each) for field, each in own if each != _default(field)}
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    return list(map(_plain, value)) if isinstance(value, tuple) else value


def _typed(value: Any, kind: Any, place: str) -> Any:
    origin, parts = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None else _typed(value, parts[0], place)
    if origin is tuple and isinstance(value, list):
        return tuple(_typed(each, parts[0], f"{place}[{n}]") for n, each in enumerate(value))
    if origin is Mapping and isinstance(value, dict):
        return {key: _typed(each, parts[1], f"{place}.{key}") for key, each in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        types = {field.name: field.type for field in fields(kind)}
        needed = {field.name for field in fields(kind) if _default(field) is MISSING}
        if unknown := sorted(value.keys() - types.keys()):
            raise OptionError(f"{place} has the unknown key {unknown[0]!r}. Upgrade fairsql.")
        if lacking := sorted(needed - value.keys()):
            raise OptionError(f"{place} lacks the key {lacking[0]!r}.")
        return kind(**{k: _typed(each, types[k], f"{place}.{k}") for k, each in value.items()})
    if value in parts if origin is Literal else type(value) is kind:
        return value
    raise OptionError(f"{place} cannot be {json.dumps(value)[:40]}.")
