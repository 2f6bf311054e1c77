"""Prepare new rows in each of the ways that must agree."""

import tempfile

import duckdb

import fairsql
from tests.support.replay import rows


def by_script(plan, tables, **options):
    """The rows that `transform.sql` gives in a plain connection that has these tables."""
    with duckdb.connect() as connection:
        for name, table in tables.items():
            connection.register(name, table)
        return connection.sql(plan.to_sql(**options)).to_arrow_table()


def reopened(result):
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/plan.json", "w", encoding="utf-8") as file:  # noqa: PTH123
            file.write(result.fitted_plan.to_json())
        return fairsql.load_plan(folder)


def prepared(result, tables):
    """The rows for frames, on which the saved plan, its quick path and its script agree."""
    plan = reopened(result)
    table = plan.transform(tables).to_arrow()
    assert plan.prepare(tables).equals(table)
    absent = [name for name in plan.attributes if name not in table.column_names]
    assert rows(by_script(plan, tables, without=absent)) == rows(table)
    return rows(table)
