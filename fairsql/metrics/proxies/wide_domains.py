"""Reduce a wide domain's cells to a bounded summary, without their leaving the engine."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc
from sqlglot import exp

from fairsql.engines.engine import Engine
from fairsql.metrics.coding import NULL, sortable
from fairsql.metrics.proxies.counts import Counts, bins_for
from fairsql.metrics.strata import Strata
from fairsql.sql import syntax
from fairsql.sql.text_orders import TextOrder

if TYPE_CHECKING:
    import pyarrow as pa

# A list holds a value's cells, each as one number, in the order of their strata.
_PROFILES = """
WITH profiles AS (
    SELECT v0 IS NULL AS missing, list_sort(array_agg(stratum * $bound + n)) AS n, $people AS people
    FROM $cells GROUP BY v0)
SELECT missing, n, people, count(*) AS repeats FROM profiles
GROUP BY missing, n, people ORDER BY missing DESC, n, people
"""
_PEOPLE = "list_sort(array_agg(stratum * $bound + people))"
# Summing from the top takes in a value's ties, and so leaves the people strictly below it.
_BINS = """
WITH ranked AS (
    SELECT v0, stratum, n, people,
        $total - sum(CASE WHEN known THEN people ELSE 0 END) OVER (ORDER BY v0 DESC NULLS LAST)
        AS below
    FROM $cells),
binned AS (
    SELECT CASE WHEN v0 IS NOT NULL THEN least($bins - 1, floor(below * $bins / $total)) END AS bin,
        v0, stratum, n, people
    FROM ranked),
summed AS (
    SELECT bin, stratum, min(v0) AS lowest, sum(n) AS n, sum(people) AS people
    FROM binned GROUP BY bin, stratum)
SELECT min(lowest) OVER (PARTITION BY bin) AS v0, stratum, CAST(n AS BIGINT) AS n,
    CAST(people AS BIGINT) AS people
FROM summed
"""
_KEYED = "SELECT $key AS v0, stratum, known, n, people FROM $cells"
_MEASURED = "SELECT coalesce(sum(people), 0) FROM $cells WHERE known AND v0 IS NOT NULL"
_MEDIANS = """
WITH binned AS (SELECT v0, $place AS bin FROM $rows WHERE v0 IS NOT NULL)
SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY v0) AS middle FROM binned
GROUP BY bin ORDER BY bin
"""


def profiles(engine: Engine, cells: str, strata: Strata, *, by_person: bool) -> Counts:
    """Counts in which the values that have the same counts in every stratum share a code."""
    bound = int(strata.rows.sum()) + 1
    big = syntax.cast(syntax.literal(bound), "BIGINT")
    people = syntax.fill(_PEOPLE, bound=big) if by_person else syntax.literal(0)
    query = syntax.fill_query(_PROFILES, cells=syntax.table(cells), bound=big, people=people)
    found = engine.fetch_arrow(query)

    profile = pc.list_parent_indices(found["n"]).to_numpy()
    stratum, rows = np.divmod(pc.list_flatten(found["n"]).to_numpy(), bound)
    heads = pc.list_flatten(found["people"]).to_numpy() % bound if by_person else rows
    value = np.where(found["missing"].to_numpy()[profile], NULL, profile + 1)
    repeats = np.concatenate([[1.0], found["repeats"].to_numpy()])
    return Counts(strata, value, stratum, rows.astype(float), heads.astype(float), repeats)


def bins(engine: Engine, cells: str, measured: int) -> pa.Table:
    """The cells of the quantile bins, each under its lowest value: `Counts.bin_codes`, in SQL."""
    total = max(1, measured)
    numbers = {"total": syntax.literal(total), "bins": syntax.literal(bins_for(total))}
    return engine.fetch_arrow(syntax.fill_query(_BINS, cells=syntax.table(cells), **numbers))


def keyed(engine: Engine, cells: str, order: TextOrder) -> tuple[str, int]:
    """A table of the cells with each text's key in its place, and the people who have a key."""
    key = order.sql(syntax.column("v0"))
    query = syntax.fill_query(_KEYED, key=key, cells=syntax.table(cells))
    table = engine.materialise(query, "keyed", in_order=False)
    ((measured,),) = engine.fetch(syntax.fill_query(_MEASURED, cells=syntax.table(table)))
    return table, int(measured)


def medians(engine: Engine, rows: exp.Subquery, edges: Sequence[object]) -> list[object]:
    below = [exp.LT(this=syntax.column("v0"), expression=syntax.literal(edge)) for edge in edges]
    places = list(map(syntax.literal, range(len(edges) + 1)))
    place = syntax.case(zip(below, places, strict=False), places[-1])
    found = engine.fetch_arrow(syntax.fill_query(_MEDIANS, rows=rows, place=place))
    middles = sortable(found["middle"]).to_pylist()
    return [each + 0 if isinstance(each, float) else each for each in middles]  # Never -0.0.
