"""Which of a plan's tables, columns and attributes a batch of new sources has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from fairsql.core.names import find_name
from fairsql.core.text import listing, suggestion
from fairsql.errors import SourceError
from fairsql.fitted.saved_plan import Needs, SavedPlan
from fairsql.sources.catalog import Table
from fairsql.sql.columns import Column


@dataclass(frozen=True)
class Batch:
    """How a plan reads some sources.

    Attributes:
        columns: For each table that is read, the column that each of the plan's is read from.
            Any other table is taken to be empty, and any other column to be NULL.
        absent: The attributes that are left out.
    """

    columns: Mapping[str, Mapping[str, Column]]
    absent: tuple[str, ...] = ()


def plan_names(plan: SavedPlan, names: Sequence[str]) -> dict[str, str]:
    """The plan's name for each of these tables that it reads."""
    found = {own: table.name for table in plan.tables if (own := find_name(table.name, names))}
    required = [table.name for table in plan.tables if table.required]
    if not found and len(required) == len(names) == 1:
        return {names[0]: required[0]}
    if lacking := [name for name in required if name not in found.values()]:
        raise SourceError(
            f"The plan needs the table{'s' * bool(lacking[1:])} {listing(lacking)}, and the "
            f"sources have {listing(names)}. Add what is missing, or name a source as the plan "
            f"does, as in {{{lacking[0]!r}: 'its file'}} or, in a shell, {lacking[0]}=FILE."
        )
    return found


def batch_of(plan: SavedPlan, tables: Mapping[str, Table]) -> Batch:
    found: dict[str, dict[str, Column]] = {}
    for saved in (each for each in plan.tables if each.name in tables):
        table, found[saved.name] = tables[saved.name], {}
        own = {column.name: column for column in table.columns}
        for column in saved.columns:
            written = column.written_as or column.name
            if name := find_name(table.renamed.get(written, written), own):
                found[saved.name][column.name] = own[name]
            elif column.name not in saved.optional:
                unused = [name for name in own if all(name != c.name for c in saved.columns)]
                origin = f" ({table.origin})" if table.origin else ""
                raise SourceError(
                    f"The plan needs the column {written!r} of {saved.name!r}{origin}, which the "
                    f"sources lack. {suggestion(written, unused) if unused else 'Add it.'}"
                )
    return narrowed(plan, found)


def narrowed(plan: SavedPlan, found: Mapping[str, Mapping[str, Column]]) -> Batch:
    """Less the attributes that these columns cannot give, and the tables that only those need."""
    read = {t.name: {column.name for column in t.columns} for t in plan.tables if t.required}
    absent = []
    for attribute in plan.attributes:
        if (needs := attribute.needs) and not _is_met(needs, found):
            absent.append(attribute.name)
        elif needs:
            for table in needs.columns.keys() & found.keys():
                read.setdefault(table, set()).update(needs.columns[table])
    columns = {
        table: {name: column for name, column in own.items() if name in read[table]}
        for table, own in found.items()
        if table in read
    }
    return Batch(columns, tuple(absent))


def _is_met(needs: Needs, found: Mapping[str, Mapping[str, Column]]) -> bool:
    there = ((table, names) for table, names in needs.columns.items() if table in found)
    is_whole = all(name in found[table] for table, names in there for name in names)
    return is_whole and any(all(table in found for table in way) for way in needs.any_of)
