"""Ways through a table that links two others, as the holders of accounts link them to clients."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, fields

from fairsql.discovery.paths.join_graph import JoinGraph
from fairsql.discovery.relations import Join, Path, turned
from fairsql.profiling.keys import Key, KeyForm


@dataclass(frozen=True)
class IntoLinks(Join):
    """A lookup followed backwards, which gives a row once for each row that refers to it.

    Only an aggregate's rows take such a step. They go on from the columns `onward` to an entity,
    and count once for it where `pair` never repeats. It is empty if they need not count once.
    """

    onward: tuple[str, ...] = ()
    onward_forms: tuple[KeyForm, ...] = field(default=(), compare=False)

    @property
    def pair(self) -> Key:
        return Key(self.ref_table, (*self.ref_columns, *self.onward))

    @property
    def pair_forms(self) -> tuple[KeyForm, ...]:
        return (*self.forms, *self.onward_forms)


def linked_paths(graph: JoinGraph, table: str, entities: Collection[str]) -> Iterator[Path]:
    """From a table up to a parent, down to a table that refers to it, and up to the entities."""
    upward = {
        parent: [p for p in paths if p and not any(join.ref_table in entities for join in p)]
        for parent, paths in graph.paths(table, siblings=True).items()
    }
    for down in graph.lookups:
        if down.table in entities or down.table in upward or not upward.get(down.ref_table):
            continue
        back = {each.name: getattr(turned(down), each.name) for each in fields(Join)}
        back["ref_copies"] = False
        for rest in (p for end in entities for p in graph.paths(down.table).get(end, ())):
            is_apart = set(down.columns).isdisjoint(rest[0].columns)
            if is_apart and not any(j.table in entities or j.table in upward for j in rest):
                step = IntoLinks(**back, onward=rest[0].columns, onward_forms=rest[0].forms)
                yield from ((*path, step, *rest) for path in upward[down.ref_table])


def link_of(path: Path) -> IntoLinks:
    return next(join for join in path if isinstance(join, IntoLinks))


def before_link(path: Path) -> Path:
    return path[: path.index(link_of(path))]
