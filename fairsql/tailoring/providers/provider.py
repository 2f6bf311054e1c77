"""The sources in the user's order, each with its price and what an earlier run bought from it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from fairsql.core.names import find_name, repeated_names
from fairsql.core.text import listing, suggestion
from fairsql.engines.duckdb_engine import DuckDBEngine
from fairsql.engines.engine import Engine
from fairsql.errors import LimitError, OptionError, SourceError
from fairsql.options.resources import Resources
from fairsql.options.tailoring import Terms
from fairsql.sources.catalog import Table
from fairsql.sources.formats.spark_frames import is_spark
from fairsql.sources.loading import load
from fairsql.tailoring.receipts import Receipt, fingerprint

# The rows of all sources are one union, and DuckDB nests an expression 1,000 deep at most.
MAX_SOURCES = 900


@dataclass(frozen=True, eq=False)
class Provider:
    """A table or a function. With neither, it is a function that only an earlier run was given."""

    name: str
    table: Table | None = None
    function: Callable[[int], Any] | None = None
    price: float = 1.0
    distribution: Mapping[object, float] | None = None
    earlier: Receipt | None = None


def load_providers(
    sources: object, terms: Terms, earlier: Sequence[Receipt], resources: Resources
) -> tuple[Engine, list[Provider]]:
    engine, providers = _loaded(sources, resources)
    if repeats := repeated_names([each.name for each in providers]):
        raise SourceError(
            f"Several sources are named {listing(repeats[:1])}. Pass a dict from name to source."
        )
    if len(providers) > MAX_SOURCES:
        raise LimitError(f"tailor takes {MAX_SOURCES} sources at most, not {len(providers):,}.")
    named = {provider.name: provider for provider in providers}
    for receipt in earlier:
        if receipt.taken:
            named[receipt.source] = _resumed(engine, named.get(receipt.source), receipt)
    for name, price in _by_source(terms.costs, named, "costs"):
        named[name] = replace(named[name], price=price)
    for name, distribution in _by_source(terms.distributions, named, "distributions"):
        if named[name].table is not None:
            raise OptionError(
                f"distributions is for callables, and {name!r} is a table. Leave it out: with "
                "known=True its groups are counted."
            )
        named[name] = replace(named[name], distribution=distribution)
    return engine, list(named.values())


def function_names(sources: object) -> list[str]:
    return [str(name) for name, source in _entries(sources) if callable(source)]


def _entries(sources: object) -> list[tuple[Any, Any]]:
    if isinstance(sources, Mapping):
        return list(sources.items())
    listed = sources if isinstance(sources, list | tuple) else [sources]
    return [(getattr(each, "__name__", "function"), each) for each in listed]


def _loaded(sources: object, resources: Resources) -> tuple[Engine, list[Provider]]:
    entries = _entries(sources)
    if any(is_spark(source) for _, source in entries):
        raise OptionError(
            "tailor does not run on Spark. Pass frame.toArrow() for a table that fits on this "
            "machine, or a function that fetches rows from the cluster."
        )
    functions = {n: entry for n, entry in enumerate(entries) if callable(entry[1])}
    if not functions:
        catalog = load(sources, resources)
        return catalog.engine, [Provider(name, table) for name, table in catalog.tables.items()]
    if not all(isinstance(name, str) and name and "\0" not in name for name, _ in entries):
        raise SourceError(f"A source's name is text. Got {listing(name for name, _ in entries)}.")
    placed = [(n, Provider(name, function=function)) for n, (name, function) in functions.items()]
    if not (places := [n for n in range(len(entries)) if n not in functions]):
        return DuckDBEngine(resources), [provider for _, provider in placed]
    others = [entries[n] for n in places]
    is_named = isinstance(sources, Mapping)
    catalog = load(dict(others) if is_named else [each for _, each in others], resources)
    placed += [(places[t.listed], Provider(t.name, t)) for t in catalog.tables.values()]
    return catalog.engine, [provider for _, provider in sorted(placed, key=lambda pair: pair[0])]


def _resumed(engine: Engine, provider: Provider | None, receipt: Receipt) -> Provider:
    name, table = receipt.source, provider.table if provider else None
    # A saved job names a function's copy as a source, and the receipt already has those rows.
    if receipt.rows is None and (table is None or table.rows == receipt.taken):
        return Provider(name, function=provider.function if provider else None, earlier=receipt)
    if provider is None or table is None:
        raise OptionError(
            f"The run to resume paid for rows of the table {name!r}. Pass it among the sources "
            "again, so that they are not lost."
        )
    known = receipt.fingerprint, receipt.copy_fingerprint
    if table.rows != receipt.rows or fingerprint(engine, table) not in known:
        raise SourceError(
            f"{name!r} has changed since the run to resume drew from it, so its paid rows cannot "
            "be found again. Pass it as it was, and any new rows under another name."
        )
    return replace(provider, earlier=receipt)


def _by_source(
    option: Mapping[str, Any], names: Collection[str], what: str
) -> Iterable[tuple[str, Any]]:
    for name, value in option.items():
        if (found := find_name(name, names)) is None:
            raise OptionError(
                f"{what} names {name!r}, which is no source. {suggestion(name, names)}"
            )
        yield found, value
