"""Stop where tables would be paired by numbers that may only count their rows."""

from collections.abc import Sequence

from fairsql.core.names import find_name
from fairsql.discovery.joins.verdicts import POSSIBLE
from fairsql.discovery.names.key_names import column_name
from fairsql.discovery.paths.possible_joins import giving
from fairsql.discovery.relations import IndirectJoin, Join
from fairsql.options.advice import stop
from fairsql.plan.build.column_sources import SourceChooser
from fairsql.plan.build.missed_joins import join_advice
from fairsql.plan.build.pooling import is_counter
from fairsql.plan.model import Branch, joins_of


def check_row_numbers(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Two tables that each count their rows are not paired by that if a key joins them too."""
    for join in joins_of(branches):
        if join.given or join.kind != "lookup" or not _pairs_counters(chooser, join):
            continue
        ends = {join.table, join.ref_table}
        between = (j for j in chooser.graph.lookups if {j.table, j.ref_table} == ends)
        if keys := [each for each in between if not _pairs_counters(chooser, each)]:
            # Other tables' row numbers may have been joined too, and lead the same way round.
            others = (j for j in joins_of(branches) if not _pairs_counters(chooser, j))
            stated = [j for j in others if not (j.given or isinstance(j, IndirectJoin))]
            only_keys = {**giving(*dict.fromkeys([*keys, *stated])), "infer_joins": False}
            raise stop(
                f"{join.key} and {join.ref} may each only number their table's rows, and "
                f"{keys[0].key} joins those tables too.",
                [only_keys, giving(join)],
            )


def check_chains(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Tables keyed `id` are not paired just because each was merged with a third."""
    for join in joins_of(branches):
        if join.kind == "same" and join.score < POSSIBLE and column_name(join.columns[0]).is_bare:
            others = join_advice(chooser, [join.table], [join.ref_table])
            raise stop(
                f"{join.key} and {join.ref} are unlikely to identify the same entities, though "
                "each fits a third table.",
                [*others, giving(join)],
            )


def check_own_counts(chooser: SourceChooser, branches: Sequence[Branch]) -> None:
    """Tables are not merged on `id` alone where one's numbers stop before half of the other's.

    Some of the other's entities would be spread over its range. A table's own count is not.
    """
    for join in joins_of(branches):
        is_bare = len(join.columns) == 1 and column_name(join.columns[0]).is_bare
        if join.kind == "same" and is_bare and not join.given and _ends_early(chooser, join):
            others = join_advice(chooser, [join.table], [join.ref_table])
            raise stop(
                f"{join.key} and {join.ref} may each only count their table's rows: both start "
                "at the bottom, one ends far sooner, and no other column confirms the pairs.",
                [giving(join), *others],
            )


def _ends_early(chooser: SourceChooser, join: Join) -> bool:
    statistics, keys = chooser.statistics, chooser.graph.set_of[join.table].keys
    ids = {table: statistics[table][key[0]] for table, key in keys.items() if len(key) == 1}
    spans = {table: column.span for table, column in ids.items() if column.span}
    ends = join.table, join.ref_table
    if not set(ends) <= set(spans):
        return False
    short, long = sorted(ends, key=lambda table: spans[table][1])
    (start, end), (other_start, other_end) = spans[short], spans[long]
    if 2 * end >= other_end or max(start, other_start) > end / 4:
        return False

    def shares_columns(table: str) -> bool:
        names = (name for name in statistics[short] if name not in keys[short])
        return any(find_name(name, statistics[table]) for name in names)

    # A further part of the short table goes on with its count.
    return not any(shares_columns(t) for t, span in spans.items() if span[1] > end)


def _pairs_counters(chooser: SourceChooser, join: Join) -> bool:
    if join.columns != join.ref_columns or column_name(name := join.columns[0]).is_telling:
        return False
    columns = (chooser.statistics[table].get(name) for table in (join.table, join.ref_table))
    return all(column and is_counter(column) for column in columns)
