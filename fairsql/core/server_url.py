"""A PostgreSQL URL, which keeps its password out of whatever is printed, saved or pickled."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote, urlencode

from fairsql.errors import SourceError

_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.IGNORECASE)
_HOST = r"(?:\[[^\]]*\]|[^:/@,?\[]*)(?::\d*)?"
# People paste passwords with a bare @, / or #, which libpq would take for a host and print.
_PLACE = re.compile(
    r"(?:(?P<user>[^:/]*)(?::(?P<password>(?!\d+/)[^@]*(?:@[^/@]*)*))?@)?"
    rf"(?P<hosts>{_HOST}(?:,{_HOST})*)(?:/(?P<database>[^/@?]*))?"
)
_SECRET = re.compile(r"password|secret|_key$", re.IGNORECASE)


class ServerURL:
    """As text, it is the URL without its secrets."""

    def __init__(self, text: str) -> None:
        head, *query = re.split(r"\?(?=\w+=)", _SCHEME.sub("", text, count=1).strip(), maxsplit=1)
        pairs = [pair.split("=", 1) for pair in query[0].split("&") if pair] if query else []
        place = _PLACE.fullmatch(head)
        if place is None or any(len(pair) < 2 for pair in pairs):
            raise SourceError(
                "A PostgreSQL URL is not of the form postgresql://user@host:5432/database. In a "
                "name or a password, write / as %2F, @ as %40, ? as %3F and & as %26."
            )
        settings = {unquote(name): unquote(value) for name, value in pairs}
        self._secrets = {name: value for name, value in settings.items() if _SECRET.search(name)}
        if place["password"]:
            self._secrets.setdefault("password", unquote(place["password"]))
        self.settings = {name: v for name, v in settings.items() if name not in self._secrets}
        self.database = unquote(place["database"] or "") or settings.get("dbname") or "postgresql"
        user = f"{quote(unquote(place['user']), safe='')}@" if place["user"] else ""
        self._place = f"postgresql://{user}{place['hosts']}/{place['database'] or ''}"

    def for_connecting(self, **defaults: str) -> str:
        return self._written({**defaults, **self.settings, **self._secrets})

    def _written(self, settings: Mapping[str, str]) -> str:
        return f"{self._place}?{urlencode(settings, quote_via=quote)}".removesuffix("?")

    def __str__(self) -> str:
        return self._written(self.settings)

    def __repr__(self) -> str:
        return repr(str(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ServerURL) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return ServerURL, (str(self),)

    def __deepcopy__(self, _: object) -> "ServerURL":
        return self


def server_url(place: object) -> ServerURL | None:
    if isinstance(place, str) and _SCHEME.match(place):
        return ServerURL(place)
    return place if isinstance(place, ServerURL) else None


def guarded(given: object) -> object:
    """One source or several, with a `ServerURL` in place of each URL that is text."""
    if isinstance(given, Mapping) and any(map(server_url, given.values())):
        return {name: server_url(each) or each for name, each in given.items()}
    if isinstance(given, list | tuple | set | frozenset) and any(map(server_url, given)):
        listed = [server_url(each) or each for each in given]
        return listed if isinstance(given, list | tuple) else sorted(listed, key=str)
    return server_url(given) or given
