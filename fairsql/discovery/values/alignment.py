"""Bring the columns of each attribute to one type and one spelling."""

from collections.abc import Collection, Mapping, Sequence

from sqlglot import exp
from sqlglot.errors import SqlglotError

from fairsql.discovery.matching import Match, ValueAlignment
from fairsql.discovery.names.words import is_identifier
from fairsql.discovery.values.casts import (
    TEXT,
    common_types,
    is_always_safe,
    is_changed,
    value_type,
)
from fairsql.discovery.values.code_clashes import MOST_CODES, Coding, check_codes
from fairsql.discovery.values.recoding import ColumnRecoder, label, mapped_column, maps_by_table
from fairsql.discovery.values.variants import WELL_FILLED, respellings
from fairsql.engines.engine import Engine
from fairsql.errors import EngineError, MatchError, OptionError
from fairsql.options.target import Attribute, Target
from fairsql.profiling.domains import MOST_VALUES, fetch_domains, place
from fairsql.profiling.statistics import ColumnStatistics, Statistics
from fairsql.sources.catalog import Catalog
from fairsql.sql import syntax


def align_all(
    catalog: Catalog,
    statistics: Statistics,
    target: Target,
    matches_by_attribute: Mapping[str, Sequence[Match]],
    *,
    strict: Collection[str] = (),
) -> dict[str, ValueAlignment]:
    """Align each attribute's matches, which come in order of preference with runners-up last.

    Args:
        strict: Attributes for which unrelated small vocabularies are an error too.
    """
    attributes = {name: target.get(name, Attribute()) for name in matches_by_attribute}
    columns = {
        name: [*{(m.table, m.column): statistics[m.table][m.column] for m in matches}.values()]
        for name, matches in matches_by_attribute.items()
    }
    wanted = {
        name: _worth_reading(name, attribute, columns[name])
        for name, attribute in attributes.items()
    }
    domains = fetch_domains(catalog.engine, (c for listed in wanted.values() for c in listed))
    recoders = {}
    for name, attribute in attributes.items():
        maps = maps_by_table(catalog, name, attribute.values)
        read = {figures: domains[place(figures)] for figures in wanted[name]}
        recoders[name] = [mapped_column(each, read.get(each), maps) for each in columns[name]]
    types = _choose_types(catalog.engine, attributes, recoders)

    alignments = {}
    for name, own in recoders.items():
        if types[name] == TEXT and _may_be_category(name, columns[name]):
            own = _respelled(own, name in strict)
        used = {(m.table, m.column) for m in matches_by_attribute[name] if not m.fallback}
        codings = [_coding(d, types[name]) for d in own if d.domain and place(d.figures) in used]
        check_codes(name, codings, strict=name in strict)
        recodings = {place(recoder.figures): recoder.recoding(types[name]) for recoder in own}
        alignments[name] = ValueAlignment(types[name], recodings)
    return alignments


def _may_be_category(name: str, columns: Sequence[ColumnStatistics]) -> bool:
    return not is_identifier(name) and all(
        c.distinct <= MOST_VALUES and not c.distinct == c.filled > WELL_FILLED for c in columns
    )


def _worth_reading(
    name: str, attribute: Attribute, columns: Sequence[ColumnStatistics]
) -> list[ColumnStatistics]:
    """The columns whose values could change a decision."""
    narrow = [c for c in columns if 0 < c.distinct <= MOST_VALUES and c.column.kind != "other"]
    if attribute.values:
        return narrow
    if not _may_be_category(name, columns):
        return []
    if any(c.column.kind == "text" for c in narrow):
        return narrow
    ranges = {(c.minimum, c.maximum) for c in narrow}
    is_coded = all(c.distinct <= MOST_CODES and c.column.kind != "date" for c in narrow)
    return narrow if is_coded and len(ranges) > 1 else []


def _choose_types(
    engine: Engine, attributes: Target, recoders: Mapping[str, Sequence[ColumnRecoder]]
) -> dict[str, str]:
    """For each attribute, the first candidate type that changes none of its values."""
    candidates = {
        name: _candidates(engine, name, attributes[name], recoders[name]) for name in recoders
    }
    types: dict[str, str] = {}
    while trying := {name: left.pop(0) for name, left in candidates.items() if name not in types}:
        probes = [
            (name, recoder, query)
            for name, wanted in trying.items()
            for recoder in recoders[name]
            for query in _changed_values(recoder, wanted)
        ]
        queries = [
            query.select(syntax.literal(number), copy=False)
            for number, (_, _, query) in enumerate(probes)
        ]
        rows = sorted((n, value) for value, n in engine.fetch_many(queries) if value is not None)
        for number, value in rows:
            name, recoder, _ = probes[number]
            if attributes[name].type is not None:
                raise MatchError(
                    f"The type {attributes[name].type} would change the value {value!r} of "
                    f"{name!r}, from column {recoder.figures.column.name!r} of "
                    f"{recoder.figures.table!r}. Choose a wider type, or say what it becomes: "
                    f"Attribute(values={{{value!r}: None}})."
                )
            trying.pop(name, None)
        types |= trying
    return types


def _candidates(
    engine: Engine, name: str, attribute: Attribute, recoders: Sequence[ColumnRecoder]
) -> list[str]:
    if attribute.type is not None:
        try:
            wanted = exp.DataType.build(attribute.type, dialect=syntax.DIALECT)
            if not isinstance(wanted, exp.DataType):
                raise ValueError("several statements")
            nothing = exp.Cast(this=exp.Null(), to=wanted)
            return [engine.describe(exp.Select(expressions=[nothing]))[0].type]
        except (SqlglotError, EngineError, ValueError):
            raise OptionError(
                f"The type {attribute.type!r} of {name!r} is not a SQL type. "
                "Write one such as 'BIGINT', 'DOUBLE', 'VARCHAR', 'BOOLEAN' or 'DATE'."
            ) from None
    types = {recoder.figures.column.type for recoder in recoders if recoder.has_unmapped}
    written = {value_type(value) for recoder in recoders for value in recoder.written}
    if "DOUBLE" in types:
        written.discard("BIGINT")
    return common_types(
        types | written or [recoder.figures.column.type for recoder in recoders[:1]]
    )


def _changed_values(recoder: ColumnRecoder, wanted: str) -> list[exp.Select]:
    """Queries that each give a value which the wanted type would change, or else NULL."""

    def probe(value: exp.Expr, own: str, *conditions: exp.Expr) -> exp.Expr:
        changed = syntax.all_of([is_changed(value, own, wanted), *conditions])
        return syntax.fill(
            "min(CASE WHEN $changed THEN CAST($value AS VARCHAR) END)", changed=changed, value=value
        )

    queries = [
        exp.Select(expressions=[probe(syntax.cast(syntax.literal(new), own), own)])
        for new in dict.fromkeys(recoder.written)
        if not is_always_safe(own := value_type(new), wanted)
    ]
    column = recoder.figures.column
    if recoder.has_unmapped and not is_always_safe(column.type, wanted):
        value = syntax.column(column.name)
        unmapped = syntax.fill("NOT $mapped", mapped=recoder.holds(value.copy(), recoder.mapped))
        queries.append(syntax.select([probe(value, column.type, unmapped)], recoder.figures.table))
    return queries


def _respelled(recoders: Sequence[ColumnRecoder], is_category: bool) -> list[ColumnRecoder]:
    chosen = {
        label(new) for recoder in recoders for new in recoder.mapped.values() if new is not None
    }
    domains = [recoder.labels() for recoder in recoders if recoder.domain]
    changes = respellings(domains, chosen, is_category=is_category)
    return [recoder.respelled(changes) for recoder in recoders]


def _coding(recoder: ColumnRecoder, wanted: str) -> Coding:
    column = recoder.figures.column
    if column.kind == "boolean" and wanted != TEXT and not recoder.mapped:
        bits = {str(int(value == "true")): rows for value, rows in recoder.labels().items()}
        return Coding(recoder.figures.table, column.name, True, bits, frozenset(bits))
    unmapped = frozenset(
        label(recoder.becomes(value))
        for value in recoder.domain or ()
        if value not in recoder.mapped
    )
    return Coding(recoder.figures.table, column.name, column.is_number, recoder.labels(), unmapped)
