"""Stop at a key whose table is named in each row, as `subject_id`'s is in `subject_type`."""

from collections.abc import Collection, Iterator, Sequence

from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.names.words import stems
from fairsql.discovery.relations import Join, as_typed
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.profiling.keys import Key
from fairsql.sql import syntax

# A column with more values than this is no list of tables.
_MOST_KINDS = 50


def check_typed_keys(
    chooser: SourceChooser, followed: Sequence[Join], used: Collection[str], lost: Collection[str]
) -> None:
    """Post 7 and user 7 are both 7, so only the rows of one type may be joined to either.

    `used` are the tables of the job, and `lost` those of them that its plan did not reach.
    """
    for table in sorted(used):
        for key, kind in _typed_keys(chooser, table):
            values = syntax.select([syntax.column(kind)], table).distinct()
            kinds = sorted(value for (value,) in chooser.catalog.engine.fetch(values) if value)
            for value, other in ((v, t) for v in kinds for t in sorted(used) if t != table):
                ref, ends = Key(other, chooser.graph.set_of[other].keys[other]), {table, other}
                if stems(value) != stems(other) or len(ref.columns) != 1:
                    continue
                joins = [join for join in followed if {join.table, join.ref_table} == ends]
                is_needed = any(_is_unsafe(join, key, len(kinds)) for join in joins) or (
                    not joins and not ends.isdisjoint(lost)
                )
                if is_needed and chooser.overlap(key, ref):
                    condition = syntax.equal(syntax.column(kind), syntax.literal(value))
                    where = {table: condition.sql(syntax.DIALECT)}
                    raise stop(
                        f"{key} seems to refer to {ref} only where {kind!r} is {value!r}.",
                        [
                            {"where": where, "joins": [as_typed(key, ref, "lookup")]},
                            *({"joins": [join.as_option()]} for join in joins),
                        ],
                    )


def _is_unsafe(join: Join, key: Key, kinds: int) -> bool:
    """It follows the key for rows of any type, or pairs the tables by their own numbers instead."""
    is_by_own_ids = join.kind == "same" and column_name(join.columns[0]).is_bare
    return not join.given and (is_by_own_ids or (join.key == key and kinds > 1))


def _typed_keys(chooser: SourceChooser, table: str) -> Iterator[tuple[Key, str]]:
    """Each key, with a text column of few values that is named as it is but for the last word."""
    columns = chooser.statistics[table]
    keys = {column_name(name).stem: name for name in columns if column_name(name).is_telling}
    for name, column in columns.items():
        key = keys.get(stems(name)[:-1], name)
        if key != name and column.column.kind == "text" and column.distinct <= _MOST_KINDS:
            yield Key(table, (key,)), name
