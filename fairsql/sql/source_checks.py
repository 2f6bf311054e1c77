"""The SQL by which a script refuses a source that is no longer the one that the job read."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap

from sqlglot import exp

from fairsql.sql import syntax
from fairsql.sql.columns import Column
from fairsql.sql.script import Script, SourceTable, Step
from fairsql.sql.syntax import function

# DuckDB's hash() differs between versions, and SHA-1 is the quickest that does not. The sum lets
# the rows arrive in pieces, and the outer md5 hides what two sums would tell of their difference.
_CHECKSUM = """
SELECT $name AS source, count(*) AS row_count,
    md5(CAST(coalesce(sum(CAST('0x' || left(sha1(line), 15) AS BIGINT)), 0) AS VARCHAR)) AS checksum
FROM (SELECT $line AS line FROM $table)
"""
_VERDICT = """
SELECT count(CASE
    WHEN row_count <> expected_rows
    THEN error(concat(changed, 'it has ', row_count, ' rows, not ', expected_rows, '.'))
    WHEN checksum <> expected_checksum
    THEN error(concat(changed, 'its values, or the order of its rows or columns, differ.'))
END) = 0 AS passed
FROM $found JOIN $expected USING (source)
"""
# A type's parameters are left out, since an enum's are values.
_OTHER_COLUMNS = """
SELECT 1 FROM $described
HAVING count(*) <> $count
    OR NOT list_has_all(list(concat(column_name, ' ', split_part(column_type, '(', 1))), $columns)
"""


def checked_columns(script: Script) -> dict[str, tuple[str, ...]]:
    """A source's checksum covers every column that the script names."""
    trees = (script.final, *(step.query for step in script.steps))
    named = {name.name.lower() for tree in trees for name in tree.find_all(exp.Identifier)}
    return {
        table.name: tuple(
            c.name for c in table.columns if c.name.lower() in named and c.name not in table.skipped
        )
        for table in script.tables
    }


def checksum_query(table: str, columns: Iterable[str]) -> exp.Query:
    """The source's name, rows and checksum."""
    # ASCII's separators stand between values and for a missing one, so a value cannot shift unseen.
    values = (
        syntax.fill("coalesce(CAST($x AS VARCHAR), chr(30))", x=syntax.column(name))
        for name in columns
    )
    line = function("concat_ws", *map(syntax.fill, ("chr(31)", "row_number() OVER ()")), *values)
    name = syntax.literal(table)
    return syntax.fill_query(_CHECKSUM, name=name, line=line, table=syntax.table(table))


def checking_steps(script: Script, checksums: Mapping[str, str]) -> list[Step]:
    """Steps over the script's tables. The last has the one value `passed`, or raises."""
    names = syntax.Names([*(t.name for t in script.tables), *(s.name for s in script.steps)])
    expected, found, verdict = map(names.new, ("expected sources", "found sources", "source check"))
    rows = [(t.name, t.rows, checksums[t.name], _changed(t)) for t in script.tables]
    columns = ("source", "expected_rows", "expected_checksum", "changed")
    listed = exp.Values(
        expressions=[exp.Tuple(expressions=list(map(syntax.literal, row))) for row in rows],
        alias=exp.TableAlias(
            this=syntax.identifier("job"), columns=list(map(exp.to_identifier, columns))
        ),
    )
    return [
        Step(expected, syntax.select([exp.Star()], listed), ("The sources as the job read them.",)),
        Step(
            found,
            syntax.union_all(starmap(checksum_query, checked_columns(script).items())),
            ("The sources now. A checksum covers each row's position and the values in use.",),
        ),
        Step(
            verdict,
            syntax.fill_query(_VERDICT, found=syntax.table(found), expected=syntax.table(expected)),
            ("Stop if they differ.",),
            materialised=True,  # So it runs even where the sources have no rows to filter.
        ),
    ]


def column_check(table: SourceTable) -> exp.Query:
    """A statement of its own, since a query over a missing column would never start."""
    assert table.other_columns is not None
    message = syntax.literal(f"{_changed(table)}its columns differ.")
    check = table.other_columns.copy()
    check.set("expressions", [syntax.named(function("error", message), "changed columns")])
    return check


def other_typed_columns(relation: exp.Expr, columns: Sequence[Column]) -> exp.Query:
    """Gives a row unless the relation has these columns, in any order."""
    # Versions of DuckDB disagree about rare types.
    known = (f"{c.name} {c.type.partition('(')[0]}" for c in columns if c.kind != "other")
    return syntax.fill_query(
        _OTHER_COLUMNS,
        described=exp.Subquery(this=exp.Describe(this=syntax.select([exp.Star()], relation))),
        count=syntax.literal(len(columns)),
        columns=exp.Array(expressions=list(map(syntax.literal, known))),
    )


def _changed(table: SourceTable) -> str:
    origin = table.origin if table.reader else "the copy beside this script"
    return f"Source {table.name} ({origin}) is not what the job read: "
