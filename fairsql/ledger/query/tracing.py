"""Follow each group through the user's own query.

Every CTE and subquery is run once, from the inside out, with hidden columns beside its own for the
group and the label. A part that hidden columns would change is run as written, and is untraced.
"""

from dataclasses import dataclass, replace

from sqlglot import exp

from fairsql.core.text import in_words
from fairsql.errors import EngineError, OptionError
from fairsql.ledger.query.clauses import set_steps
from fairsql.ledger.query.clauses.join_steps import after_joins
from fairsql.ledger.query.clauses.reshaping_steps import shaped
from fairsql.ledger.query.clauses.where_steps import after_filters
from fairsql.ledger.query.computed_parts import Relation, UntraceableError, Workspace, everything
from fairsql.ledger.query.from_clause import Item
from fairsql.ledger.query.history import StepHistory
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.ledger.query.select_parts import is_random, own_sources
from fairsql.ledger.query.tracked_columns import PERSON, ROW_NUMBER, TrackedColumns
from fairsql.ledger.steps import LedgerStep
from fairsql.sources.catalog import Catalog, Table
from fairsql.sql import syntax

# Person numbers of different tables lie this far apart.
_PERSONS_PER_TABLE = 2**40
_TABLES_NAMED = 6
_BARE_SELECT = [exp.Select, exp.Star, exp.From, exp.Table, exp.Identifier]


@dataclass(frozen=True, eq=False)
class Trace:
    """A query's rows, with their hidden values, and the parts that led to them.

    Attributes:
        selects: Each SELECT that reads people, by its place. An inner one comes before its outer.
        unions: The branches of each union, by its place.
    """

    relation: Relation
    space: Workspace
    selects: dict[int, InstrumentedSelect]
    unions: dict[int, list[Relation]]

    @property
    def steps(self) -> tuple[LedgerStep, ...]:
        return self.relation.history.steps if self.relation.history else ()


def trace(
    catalog: Catalog, tracked: TrackedColumns, query: exp.Query, *, by_step: bool = True
) -> Trace:
    """Run a query from `read_query`. Without `by_step`, no join or condition is counted."""
    tracer = _Tracer(catalog, tracked, query, by_step)
    try:
        if table := _whole_table(query):
            rows = tracer.source(catalog.tables[table])
        else:
            tracer.space.columns(tracer.space.bound_query(query))
            rows = tracer.relation(query, "the query")
    except EngineError as error:
        tracer.space.drop()
        raise OptionError(f"The query does not run: {error}") from error
    return Trace(rows, tracer.space, tracer.selects, tracer.unions)


class _Tracer:
    def __init__(
        self, catalog: Catalog, tracked: TrackedColumns, query: exp.Query, by_step: bool
    ) -> None:
        taken = (name for table in catalog.tables.values() for name in table.column_names)
        self.space = Workspace(tracked, query, taken)
        self.selects: dict[int, InstrumentedSelect] = {}
        self.unions: dict[int, list[Relation]] = {}
        self._catalog, self._by_step = catalog, by_step
        self._sources: dict[str, Relation] = {}
        self._used = {table.meta.get("cte") for table in query.find_all(exp.Table)}
        # The loaded tables that each CTE reads, by its place.
        self._reads: dict[int, list[str]] = {}

    def relation(self, node: exp.Expr, name: str) -> Relation:
        """The rows of a query that stands by itself."""
        try:
            for cte in clause.expressions if (clause := node.args.get("with_")) else ():
                if cte.meta["place"] in self._used:
                    self._reads[cte.meta["place"]] = self._tables_behind(cte)
                    self.space.computed[cte.meta["place"]] = self._cte(cte)
            found = self._traced(node, name)
        except UntraceableError as error:
            found = self._untraced(node, self.space.bound_query(node), name, str(error))
        except EngineError:
            reason = "its parts cannot be run one at a time"
            found = self._untraced(node, self.space.bound_query(node), name, reason)
        return self._with_own_attributes(found, name)

    def _traced(self, node: exp.Expr, name: str) -> Relation:
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Query):
            found = self._bracketed(node, name)
        elif isinstance(node, exp.SetOperation):
            parts = [self.relation(part, name) for part in set_steps.branches(node)]
            found = set_steps.combined(self.space, node, parts)
            if isinstance(node, exp.Union) and "place" in node.meta:
                self.unions[node.meta["place"]] = parts
        elif isinstance(node, exp.Select):
            found = self._select(node)
        else:
            raise UntraceableError("it reshapes its table")
        if found.columns != self.space.columns(self.space.bound_query(node)):
            raise UntraceableError("a hidden column would change its columns")
        return found

    def _bracketed(self, node: exp.Subquery, name: str) -> Relation:
        if not any(map(node.args.get, set_steps.MODIFIERS)):
            return self.relation(node.this, name)
        outer = everything(syntax.subquery(node.this.copy(), self.space.name()))
        for clause in set_steps.MODIFIERS:
            if part := node.args.get(clause):
                outer.set(clause, part.copy())
        return self._select(outer)

    def _select(self, select: exp.Select) -> Relation:
        _open_brackets(select)
        joins = [None, *select.args.get("joins", ())]
        items = [
            self._item(node, join) for node, join in zip(own_sources(select), joins, strict=False)
        ]
        seen = [item.relation for item in items if item.relation and not item.is_filter]
        if not any(relation.history for relation in seen) and self._trail_behind(select):
            raise UntraceableError("its rows do not come from the sensitive table row by row")
        if not any(relation.values or relation.history for relation in seen):
            return self.space.store(self.space.bound_query(select))
        instrumented = InstrumentedSelect(self.space, select, items)
        history = instrumented.holder.relation.history if instrumented.holder.relation else None
        if history and not is_random(select):
            if "place" in select.meta:
                self.selects[select.meta["place"]] = instrumented
            if self._by_step:
                order = instrumented.stages
                history = after_joins(instrumented, order, history)
                history = after_filters(instrumented, order, history)
        return shaped(instrumented, history)

    def _item(self, node: exp.Expr, join: exp.Join | None) -> Item:
        alias = node.alias or (node.name if isinstance(node, exp.Table) else "")
        alias = alias or self.space.names.new("subquery")
        name = node.name if "loaded" in node.meta else self._described(node)
        relation = None
        if node.args.get("pivots") or node.args.get("joins"):
            pass
        elif "loaded" in node.meta:
            relation = self.source(self._catalog.tables[node.meta["loaded"]])
        elif "cte" in node.meta:
            relation = self.space.computed.get(node.meta["cte"])
        elif isinstance(node, exp.Subquery) and self._stands_alone(node.this):
            relation = self.relation(node.this, name)
        return Item(node, join, alias, name, relation)

    def _described(self, node: exp.Expr) -> str:
        """A CTE or subquery by its name and its tables, where the cause of a loss may lie."""
        name = node.name if isinstance(node, exp.Table) else node.alias
        tables = in_words(self._tables_behind(node), _TABLES_NAMED)
        return f"{name} (from {tables})" if name and tables else tables or name or node.key

    def _tables_behind(self, node: exp.Expr) -> list[str]:
        found: list[str] = []
        for table in node.find_all(exp.Table, bfs=False):
            loaded = table.meta.get("loaded")
            found += [loaded] if loaded else self._reads.get(table.meta["cte"], [])
        return list(dict.fromkeys(found))

    def _stands_alone(self, node: exp.Expr) -> bool:
        if isinstance(node, exp.Table):
            return False
        try:
            self.space.columns(self.space.bound_query(node))
        except EngineError:
            return False
        return True

    def source(self, table: Table) -> Relation:
        if table.name not in self._sources:
            values = dict(self.space.tracked.of_table(table))
            relation = Relation(table.name, table.columns, values)
            if any(name in values for name in self.space.tracked.sensitive):
                first = syntax.literal(len(self._sources) * _PERSONS_PER_TABLE)
                values[PERSON] = syntax.fill("$a + $b", a=first, b=syntax.fill(ROW_NUMBER))
                history = StepHistory.start(table.name, self.space.counts(relation))
                relation = replace(relation, history=history)
            self._sources[table.name] = relation
        return self._sources[table.name]

    def _cte(self, cte: exp.CTE) -> Relation:
        names = cte.alias_column_names
        if any(table.meta.get("cte") == cte.meta["place"] for table in cte.find_all(exp.Table)):
            itself = syntax.table(cte.alias)
            itself.meta["cte"] = cte.meta["place"]
            query = everything(itself)
            query.set("with_", exp.With(expressions=[cte.copy()], recursive=True))
            found = self._untraced(cte, self.space.bound_query(query), cte.alias, "it is recursive")
            return self._with_own_attributes(found, cte.alias)
        found = self.relation(cte.this, cte.alias)
        if not names:
            return found
        hidden = {self.space.hidden[name]: value for name, value in found.values.items()}
        renamed = syntax.subquery(found.select(hidden), cte.alias)
        renamed.args["alias"].set("columns", list(map(syntax.identifier, names)))
        found = replace(self.space.store(everything(renamed), found.values), history=found.history)
        return self._with_own_attributes(found, cte.alias)

    def _untraced(self, node: exp.Expr, query: exp.Query, name: str, reason: str) -> Relation:
        found = self.space.store(query)
        if (history := self._trail_behind(node)) is None:
            return found
        found = replace(found, values=self.space.tracked.of_output(found.table, found.columns, {}))
        counts = self.space.counts(found)
        note = f"This part cannot be traced, because {reason}."
        if counts.attributes:
            note += " The groups are read from its own columns."
        return replace(found, history=history.untraced(name, "query", counts, note))

    def _trail_behind(self, node: exp.Expr) -> StepHistory | None:
        """The history of the first sensitive table that is read anywhere in the node."""
        for table in node.find_all(exp.Table):
            found = self.space.computed.get(table.meta.get("cte", -1))
            if "loaded" in table.meta:
                found = self.source(self._catalog.tables[table.meta["loaded"]])
            if found and found.history:
                return found.history
        return None

    def _with_own_attributes(self, found: Relation, name: str) -> Relation:
        """Pick up the attributes that the query itself computes."""
        new = self.space.tracked.of_output(found.table, found.columns, found.values)
        found = replace(found, values={**found.values, **new})
        if not any(attribute in new for attribute in self.space.tracked.sensitive):
            return found
        note = "The sensitive attribute is computed here, so earlier steps are not split by it."
        start = StepHistory.start(name, self.space.counts(found), note)
        earlier = found.history.steps if found.history else ()
        return replace(found, history=replace(start, steps=(*earlier, *start.steps)))


def _open_brackets(select: exp.Select) -> None:
    """`FROM (a JOIN b) JOIN c` means `FROM a JOIN b JOIN c`."""
    first = next(iter(own_sources(select)), None)
    # In `(FROM a JOIN b)`, the parser hangs the joins on the table.
    if isinstance(first, exp.Table) and (joins := first.args.pop("joins", None)):
        select.set("joins", [*joins, *select.args.get("joins", ())])
    while (clause := select.args.get("from_")) and isinstance(outer := clause.this, exp.Subquery):
        inner = outer.this
        is_join = isinstance(inner, exp.Table | exp.Subquery) and inner.args.get("joins")
        if outer.alias or not is_join:
            return
        joins = [*inner.args.get("joins", ()), *select.args.get("joins", ())]
        inner.args.pop("joins", None)
        clause.set("this", inner)
        select.set("joins", joins)


def _whole_table(query: exp.Query) -> str | None:
    """The table of a bare `SELECT * FROM t`, which need not be copied."""
    table = query.find(exp.Table)
    is_bare = [type(node) for node in query.walk(bfs=False)] == _BARE_SELECT
    return table.meta["loaded"] if table and is_bare else None
