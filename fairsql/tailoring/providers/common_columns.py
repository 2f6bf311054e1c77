"""Bring every source to the same columns, through matching and value alignment where needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from fairsql.core.names import find_name
from fairsql.core.text import listing, suggestion
from fairsql.discovery.matches.match_columns import match_columns
from fairsql.discovery.matching import Match, Recoding
from fairsql.discovery.target.formulas import Formulas, parse_formulas
from fairsql.discovery.values.alignment import align_all
from fairsql.discovery.values.variants import WELL_FILLED, respellings
from fairsql.engines.engine import Engine
from fairsql.errors import MatchError, OptionError
from fairsql.options.hints import GivenMatch
from fairsql.options.target import Attribute, Target
from fairsql.plan.build.outputs import settle_formulas
from fairsql.plan.describe import source_notes
from fairsql.plan.model import ColumnSource
from fairsql.profiling.domains import MOST_VALUES, Domain, fetch_domains
from fairsql.profiling.statistics import ColumnStatistics, Statistics, column_statistics
from fairsql.sources.catalog import Catalog, Table
from fairsql.sql import syntax


@dataclass(frozen=True, eq=False)
class CommonColumns:
    """How each table gives the attributes.

    Attributes:
        outputs: The result's columns. Those that give a row's group or key may be left out.
        column_sources: For each table, where it has each field. A field that it lacks is NULL.
        types: Each field's type.
        expressions: The attributes that are computed from fields. Any other is a field.
        is_matched: False where the tables were taken as they are, being alike.
    """

    outputs: tuple[str, ...]
    column_sources: Mapping[str, Mapping[str, ColumnSource]]
    types: Mapping[str, str]
    expressions: Mapping[str, exp.Expr] = field(default_factory=dict)
    is_matched: bool = False

    def fields_of(self, attributes: Sequence[str]) -> list[str]:
        read = (node.name for name in attributes for node in self.value(name).find_all(exp.Column))
        return list(dict.fromkeys(read))

    def value(self, attribute: str) -> exp.Expr:
        """An attribute, as SQL over fields."""
        found = self.expressions.get(attribute)
        return syntax.column(attribute) if found is None else found.copy()

    def fields(self, table: str, names: Sequence[str]) -> list[exp.Expr]:
        """These fields, as SQL over a table's columns."""
        own = self.column_sources[table]
        return [
            syntax.named(
                own[name].recoding.apply(syntax.column(own[name].match.column))
                if name in own
                else syntax.cast(exp.Null(), self.types[name]),
                name,
            )
            for name in names
        ]

    def notes(self, table: str) -> list[str]:
        own = self.column_sources[table]
        lacking = (f"- {table} has no {name}." for name in self.types if name not in own)
        return [*source_notes(list(own.values())), *lacking]


@dataclass(frozen=True, eq=False)
class ColumnMatcher:
    """What the user said of the columns.

    Attributes:
        target: None stands for the columns that all tables share.
        needed: The attributes that give a row's group and key, which every table must have.
        named_values: The values that the demand names, which win over other spellings.
        sources: Every source's name, since a callable has no table until it has given rows.
    """

    engine: Engine
    target: Target | None
    needed: tuple[str, ...]
    named_values: Mapping[str, Sequence[str]]
    sources: Sequence[str]
    given: Sequence[GivenMatch] = ()
    example: Table | None = None

    def is_literal(self, attribute: str) -> bool:
        """Whether a column of this very name needs nothing done to it but aligning its values."""
        is_plain = (self.target or {}).get(attribute, Attribute()) == Attribute()
        return is_plain and all(match.attribute != attribute for match in self.given)

    def common(self, tables: Sequence[Table]) -> CommonColumns:
        """Tables with the same columns and types stay as they are, unless the user says more."""
        layouts = {frozenset(table.columns) for table in tables}
        has_all = all(set(self.needed) <= set(table.column_names) for table in tables)
        is_alike = len(layouts) == 1 and has_all and self.target is None and not self.given
        return self.by_name(tables) if is_alike or not tables else self.matched(tables)

    def by_name(self, tables: Sequence[Table]) -> CommonColumns:
        """Same-named columns as they are, or as text where their types differ. It cannot fail."""
        target = self._target(tables)
        attributes = self._with_needed(target)
        columns = {
            table.name: {column.name: column for column in table.columns} for table in tables
        }
        column_sources: dict[str, dict[str, ColumnSource]] = {table: {} for table in columns}
        types = {}
        for name in attributes:
            found = {t: own[at] for t, own in columns.items() if (at := find_name(name, own))}
            kinds = {column.type for column in found.values()}
            types[name] = kinds.pop() if len(kinds) == 1 else "VARCHAR"
            for table, column in found.items():
                recoding = Recoding() if column.type == types[name] else _AS_TEXT
                match = Match(table, column.name, name, evidence="same name")
                column_sources[table][name] = ColumnSource(table, (), match, recoding)
        return CommonColumns(tuple(target), column_sources, types)

    def matched(self, tables: Sequence[Table]) -> CommonColumns:
        catalog = Catalog(self.engine, {table.name: table for table in tables})
        target = self._target(tables)
        attributes = self._for_tables(self._with_needed(target), catalog)
        formulas = parse_formulas(attributes, self.engine)
        if formulas.aggregates:
            raise OptionError(
                "tailor collects rows and cannot aggregate them. Run integrate first, and pass "
                "its result as a source."
            )
        statistics = column_statistics(self.engine, [*tables, *filter(None, [self.example])])
        fields = {name: attributes.get(name, Attribute()) for name in formulas.plain}
        matches = self._matches(catalog, statistics, formulas, fields)
        self._require(tables, formulas, matches)
        for name in self.named_values.keys() & fields.keys():
            figures = [statistics[match.table][match.column] for match in matches[name]]
            fields[name] = self._spelled_as_named(name, fields[name], figures)
        alignments = align_all(catalog, statistics, fields, matches)
        formulas, columns = settle_formulas(self.engine, formulas, attributes, alignments)
        column_sources: dict[str, dict[str, ColumnSource]] = {table.name: {} for table in tables}
        for name, found in matches.items():
            for match in found:
                recoding = alignments[name].recodings[match.table, match.column]
                column_sources[match.table].setdefault(
                    name, ColumnSource(match.table, (), match, recoding)
                )
        types = {name: columns[name].type for name in fields}
        return CommonColumns(
            tuple(target), column_sources, types, formulas.expressions, is_matched=True
        )

    def variants(self, attribute: str, domains: Sequence[Domain]) -> dict[str, str]:
        """The values that are another spelling of one in these sources or in the demand."""
        named = self.named_values[attribute]
        return respellings([*domains, dict.fromkeys(named, WELL_FILLED)], named)

    def _target(self, tables: Sequence[Table]) -> Target:
        if self.target is not None:
            return self.target
        shared = [
            find_name(name, self.needed) or name
            for name in (tables[0].column_names if tables else ())
            if all(find_name(name, table.column_names) for table in tables[1:])
        ]
        given = [match.attribute for match in self.given]
        return dict.fromkeys([*shared, *given, *self.needed], Attribute())

    def _with_needed(self, target: Target) -> Target:
        return {**target, **{name: Attribute() for name in self.needed if name not in target}}

    def _for_tables(self, target: Target, catalog: Catalog) -> Target:
        """Without the value maps for callables that have given no rows yet."""
        absent = set(self.sources) - catalog.tables.keys()

        def present(attribute: Attribute) -> dict[object, object]:
            entries = attribute.values.items()
            return {k: v for k, v in entries if not (k in absent and isinstance(v, Mapping))}

        return {name: replace(each, values=present(each)) for name, each in target.items()}

    def _matches(
        self, catalog: Catalog, statistics: Statistics, formulas: Formulas, fields: Target
    ) -> dict[str, list[Match]]:
        absent = set(self.sources) - catalog.tables.keys()
        given = [match for match in self.given if match.table not in absent]
        wanted = {name: fields[name] for name in formulas.matched}
        accepted = match_columns(catalog, statistics, wanted, given=given, example=self.example)
        found = list(accepted.accepted)
        if given:
            # A source that the user gave no match for must still say which group a row is in.
            found += match_columns(catalog, statistics, wanted, example=self.example).accepted
        for name, reference in formulas.references.items():
            for table in catalog.tables.values():
                column = find_name(reference.column, table.column_names)
                if column and find_name(reference.table or table.name, [table.name]):
                    found.append(Match(table.name, column, name, evidence="named"))
        matches: dict[str, dict[str, Match]] = {name: {} for name in fields}
        used = {(match.table, match.column): match.attribute for match in accepted.accepted}
        for match in found:
            is_free = used.get((match.table, match.column), match.attribute) == match.attribute
            if is_free or match.given or match.attribute in formulas.references:
                matches[match.attribute].setdefault(match.table, match)
        return {
            name: [by_table[table] for table in catalog.tables if table in by_table]
            for name, by_table in matches.items()
        }

    def _require(
        self, tables: Sequence[Table], formulas: Formulas, matches: Mapping[str, Sequence[Match]]
    ) -> None:
        everywhere = {name for each in self.needed for name in formulas.fields_of(each)}
        is_complete = len(tables) == len(self.sources)
        for name, found in matches.items():
            having = {match.table for match in found}
            lacking = [table for table in tables if table.name not in having]
            if (lacking and name in everywhere) or (is_complete and not found):
                raise MatchError(
                    f"No column of {listing(table.name for table in lacking)} matches {name!r}. "
                    f"{suggestion(name, lacking[0].column_names)} To name the column, pass "
                    f"matches=[({lacking[0].name!r}, COLUMN, {name!r})]."
                )

    def _spelled_as_named(
        self, name: str, attribute: Attribute, columns: Sequence[ColumnStatistics]
    ) -> Attribute:
        texts = [c for c in columns if c.column.kind == "text" and c.distinct <= MOST_VALUES]
        domains = list(fetch_domains(self.engine, texts).values())
        changes = self.variants(name, domains).items()
        named: dict[object, object]
        named = {old: new for old, new in changes if new in self.named_values[name]}
        return replace(attribute, values={**named, **attribute.values})


_AS_TEXT = Recoding(syntax.cast(exp.Placeholder(this="value"), "VARCHAR"), ("Read as text.",))
