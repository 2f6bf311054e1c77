"""Read `F`, `female` and `Female ` as one group, by the rules that `wrangle` follows."""

from collections.abc import Collection, Mapping

from sqlglot import exp

from fairsql.discovery.values.variants import respellings
from fairsql.engines.engine import Engine
from fairsql.profiling.domains import MOST_VALUES, Domain
from fairsql.sql import syntax

_COUNTS = "SELECT v, count(*) FROM $rows WHERE v IS NOT NULL GROUP BY v LIMIT $most"


def group_spellings(
    engine: Engine, values: Mapping[str, exp.Expr], chosen: Collection[str]
) -> dict[str, str]:
    """Each spelling that stands for another. `values` has the attribute, as text, by table."""
    domains: list[Domain] = []
    for table, value in values.items():
        rows = syntax.subquery(syntax.select([syntax.named(value.copy(), "v")], table), "given")
        query = syntax.fill_query(_COUNTS, rows=rows, most=syntax.literal(MOST_VALUES + 1))
        domains.append(dict(sorted(engine.fetch(query))))
    if any(len(domain) > MOST_VALUES for domain in domains):
        return {}
    return respellings(domains, chosen, is_category=True)


def respelled(value: exp.Expr, spellings: Mapping[str, str]) -> exp.Expr:
    return syntax.switch(value, spellings.items(), value.copy()) if spellings else value
