"""The ledger's steps for the joins of one SELECT: who is lost, and whose rows are repeated."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlglot import exp

from fairsql.core.text import listing
from fairsql.errors import EngineError
from fairsql.ledger.query.from_clause import Item, Link, Stage, owner, same
from fairsql.ledger.query.history import GroupCounts, StepHistory, count
from fairsql.ledger.query.instrumented_select import InstrumentedSelect
from fairsql.sql import syntax

# Each step runs the joins before it again. Past this many, the rest are counted as one.
MAX_STEPS = 40
# The rest of a key finds a partner for nearly every row that the part did.
_KEY_COVERAGE = 0.9
_MAX_KEY_CANDIDATES = 30


@dataclass(frozen=True, eq=False)
class _Joined:
    """The rows after a stage. `identity` is the items whose row numbers tell its inputs apart."""

    stage: Stage
    items: Sequence[Item]
    rows: exp.Select
    identity: tuple[Item, ...]


def after_joins(
    traced: InstrumentedSelect, stages: Sequence[Stage], history: StepHistory
) -> StepHistory:
    identity: tuple[Item, ...] = (traced.holder,)
    names: list[str] = []
    repeating: list[tuple[int, _Joined]] = []
    joined = None
    for number, stage in enumerate(stages, 1):
        names += [item.name for item in stage.added]
        if MAX_STEPS <= number < len(stages):
            continue
        joined = _Joined(stage, *_rows(traced, stages[:number]), identity)
        try:
            counts = _count(traced, joined)
        except EngineError:
            # Part of a query may fail where the whole does not. The next step covers both.
            if number == len(stages):
                raise
            continue
        place = len(history.steps)
        history = history.then(f"{_verb(stage)} {', '.join(names)}", "join", counts)
        history = history.amended(place, place=stage.place)
        names = []
        if history.steps[place].fan_out > 1:
            history = history.amended(place, **_fan_out(traced, joined, counts))
            repeating.append((place, joined))
        if counts.rows > counts.kept:
            identity += stage.added
    for place, earlier in repeating:
        if (
            joined
            and not history.steps[place].multiplies
            and _is_many_to_many(traced, earlier, joined)
        ):
            warning = "It repeats rows of both sides, as a join on part of a key does."
            history = history.amended(place, warning=warning, multiplies=True)
    return history


def _rows(traced: InstrumentedSelect, stages: Sequence[Stage]) -> tuple[Sequence[Item], exp.Select]:
    links = [link for stage in stages for link in stage.links]
    added = [traced.holder, *(item for stage in stages for item in stage.added)]
    if as_written := stages[-1].as_written or len(added) == len(traced.items):
        added, links = (
            list(traced.items[: len(added)]),
            [link for link in links if link.in_where],
        )
    conditions = (link.condition for link in links)
    return added, traced.rows(added, conditions, as_written=as_written, numbered=True)


def _distinct(
    traced: InstrumentedSelect, items: Sequence[Item], when: exp.Expr | None = None
) -> exp.Expr | None:
    """Counts the different combinations of the items' rows. None if some have no row numbers."""
    ids = [found for item in items if (found := traced.row_id(item)) is not None]
    if len(ids) < len(items):
        return None
    present = syntax.not_null(syntax.coalesce([found.copy() for found in ids]))
    key = ids[0] if len(ids) == 1 else exp.Tuple(expressions=ids)
    test = present if when is None else syntax.all_of([present, when.copy()])
    return syntax.fill("count(DISTINCT CASE WHEN $test THEN $key END)", test=test, key=key)


def _count(traced: InstrumentedSelect, joined: _Joined) -> GroupCounts:
    kept = _distinct(traced, joined.identity)
    return count(traced.space.tracked, joined.rows, traced.values(joined.items), kept)


def _figures(
    traced: InstrumentedSelect, rows: exp.Select, figures: Sequence[exp.Expr | None]
) -> Sequence[int]:
    query = rows.copy()
    query.set("expressions", [figure or syntax.count_rows() for figure in figures])
    return traced.space.engine.fetch(query)[0]


def _verb(stage: Stage) -> str:
    join = stage.added[-1].join if stage.as_written else None
    words = [join.method, join.side, join.kind] if join else []
    return " ".join([*(w.lower() for w in words if w not in ("", "INNER", "OUTER")), "join"])


def _fan_out(traced: InstrumentedSelect, joined: _Joined, counts: GroupCounts) -> dict[str, object]:
    name = joined.stage.added[-1].name
    note = f"It turns {counts.kept:,} rows into {counts.rows:,}, so some count more than once."
    if missing := _rest_of_key(traced, joined, counts):
        traced.rest_of_key[joined.stage.place] = missing
        columns = listing(link.shared for link in missing)
        return {
            "note": note,
            "warning": f"It joins on part of a key: rows are paired that differ in {columns}.",
            "advice": f"Join on {columns} as well.",
            "multiplies": True,
        }
    if counts.kept and joined.stage.added[-1].relation:
        note += f" To count each once, aggregate {name} before the join."
    return {"note": note}


def _rest_of_key(traced: InstrumentedSelect, joined: _Joined, counts: GroupCounts) -> list[Link]:
    """Same-named columns on which nearly every row has a partner, though not all its partners."""
    item = joined.stage.added[-1]
    others = [other for other in joined.items if other is not item]
    if not joined.stage.links or _distinct(traced, joined.identity) is None:
        return []
    # A join of one to many is on a whole key, whatever other column names the tables share.
    if not _is_many_to_many(traced, joined, joined):
        return []
    candidates = [
        Link(same(name, other, item), frozenset([other, item]), name)
        for name in item.columns.values()
        # A table joined to itself agrees with itself on every column.
        if (other := owner(name, others))
        and other.relation is not item.relation
        and _kind(other, name) == _kind(item, name)
    ][:_MAX_KEY_CANDIDATES]

    def narrowing(keys: list[list[Link]]) -> list[Link]:
        tests = [syntax.all_of(link.condition.copy() for link in key) for key in keys]
        rows = [syntax.fill("count(CASE WHEN $test THEN 1 END)", test=test) for test in tests]
        kept = [_distinct(traced, joined.identity, test) for test in tests]
        total = syntax.fill("count($id)", id=traced.row_id(item) or exp.Null())
        *found, pairs = _figures(traced, joined.rows, [*rows, *kept, total])
        unmatched = counts.rows - pairs
        return [
            link
            for key, left, matched in zip(keys, found, found[len(keys) :], strict=False)
            if matched >= _KEY_COVERAGE * (counts.kept - unmatched)
            and (left - matched) < (counts.rows - counts.kept) * _KEY_COVERAGE
            for link in key
        ]

    useful = narrowing([[link] for link in candidates]) if candidates else []
    return narrowing([useful]) if len(useful) > 1 else useful


def _kind(item: Item, name: str) -> str | None:
    kind = item.kind_of(name)
    return "number" if kind in ("integer", "real") else kind


def _is_many_to_many(traced: InstrumentedSelect, joined: _Joined, last: _Joined) -> bool:
    """Whether both sides are still repeated after the last join, which may complete the key."""
    item = joined.stage.added[-1]
    if (row := traced.row_id(item)) is None:
        return False
    both = syntax.not_null(row)
    sides = (joined.identity, (item,), (*joined.identity, item))
    left, right, pairs = _figures(traced, last.rows, [_distinct(traced, x, both) for x in sides])
    return pairs > max(left, right)
