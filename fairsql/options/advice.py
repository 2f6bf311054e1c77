"""An error's ways out, as the user would type them."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from fairsql.errors import Advice, JoinError
from fairsql.options.target import Attribute


def as_typed(advice: Iterable[Advice]) -> str:
    """
    >>> as_typed([{"grain": "visits"}, {"target": {"town": Attribute(via="home_id")}}])
    "grain='visits', or target={'town': Attribute(via='home_id'), ...}"
    """
    ways = (" with ".join(f"{name}={_typed(v)}" for name, v in way.items()) for way in advice)
    return ", or ".join(ways)


def stop(cause: str, advice: Iterable[Advice], otherwise: str = "") -> JoinError:
    """An error whose message shows exactly the advice that it carries."""
    ways = {as_typed([way]): way for way in advice}
    sentences = [cause, ways and f"Pass {', or '.join(ways)}.", otherwise]
    message = " ".join(map(str, filter(None, sentences))).replace("\n ", "\n")
    return JoinError(message, advice=ways.values())


def followed(options: Mapping[str, Any], advice: Advice) -> dict[str, Any]:
    """A call's options, with one way out taken."""
    changed = dict(options)
    for name, value in advice.items():
        own = options.get(name) or ()
        if name in ("joins", "matches"):
            value = [*own, *value]
        elif name in ("target", "keys"):
            value = {**(own if isinstance(own, Mapping) else dict.fromkeys(own)), **value}
        elif name == "where":
            had = dict(own)
            value = had | {t: f"({had[t]}) AND {c}" if t in had else c for t, c in value.items()}
        changed[name] = value
    return changed


def _typed(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + "".join(f"{key!r}: {_typed(each)}, " for key, each in value.items()) + "...}"
    if not isinstance(value, Attribute):
        return repr(value)
    stated = [(f.name, each) for f in fields(value) if (each := getattr(value, f.name))]
    if [name for name, _ in stated] == ["expression"]:
        return repr(value.expression)
    parts = (repr(each) if name == "expression" else f"{name}={each!r}" for name, each in stated)
    return f"Attribute({', '.join(parts)})"
