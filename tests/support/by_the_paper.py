"""The paper's definitions by brute force on Python rows, and fairsql's side of the comparison."""

from collections import Counter
from fractions import Fraction

from fairsql.methods.published.remapping import remap
from fairsql.options.resources import Resources
from fairsql.plan.compile import compiler
from fairsql.plan.run.execution import execute
from fairsql.sources.loading import load
from tests.support.plans import plan_for
from tests.support.replay import rows


def subsumes(one, other):
    agree = all(b is None or a == b for a, b in zip(one, other, strict=True))
    return agree and other.count(None) > one.count(None)


def not_subsumed(table):
    return [row for row in table if not any(subsumes(other, row) for other in table)]


def coefficient(table, attribute, sensitive):
    """The largest share of the rows that can stay if a value may have just one group."""
    pairs = Counter((row[attribute], row[sensitive]) for row in table if row[sensitive] is not None)
    best = {}
    for (value, _), count in pairs.items():
        best[value] = max(count, best.get(value, 0))
    return Fraction(sum(best.values()), len(table))


def equations(table, sensitive, group, share, least=Fraction(1, 2)):
    """Equations 2 and 3, and the null ratio."""
    ratio = Fraction(sum(row[sensitive] == group for row in table), len(table))
    others = [place for place in range(len(table[0])) if place != sensitive]
    high = [c for place in others if (c := coefficient(table, place, sensitive)) > least]
    proxy = sum(c * c for c in high) / sum(high) if high else 0
    nulls = Fraction(sum(row.count(None) for row in table), len(table) * len(table[0]))
    return float(abs(share - ratio)), float(proxy), float(nulls)


def mapped(sources, target, sensitive="sex", **hints):
    catalog = load(sources, Resources(threads=1))
    return plan_for(catalog, target, [sensitive], **hints)


def remapped_rows(planned, *interventions):
    """The plan's rows as the script gives them. The full execution must have as many."""
    plan, engine = remap(*planned, interventions), planned.catalog.engine
    found = rows(engine.fetch_arrow(compiler.query(plan)))
    assert execute(engine, plan).rows == len(found)
    return found
