import random
from dataclasses import dataclass

import pyarrow as pa
import pytest

from fairsql.discovery.joins.infer_relations import infer_relations
from fairsql.discovery.relations import Relations
from fairsql.options.hints import Hints
from fairsql.profiling.statistics import column_statistics
from fairsql.sources.loading import load


@dataclass
class Found:
    relations: Relations

    @property
    def sets(self):
        """Each entity set as its tables' names, sorted and joined by spaces."""
        return {" ".join(sorted(each.keys)) for each in self.relations.entity_sets}

    @property
    def keys(self):
        return {t: key for each in self.relations.entity_sets for t, key in each.keys.items()}

    @property
    def links(self):
        return [link for each in self.relations.entity_sets for link in each.links]

    @property
    def lookups(self):
        return {f"{join.key} -> {join.ref}" for join in self.relations.lookups}

    @property
    def doubts(self):
        return [doubt.message for doubt in self.relations.doubts]


@pytest.fixture
def infer():
    """Infer the relations of sources. A table may be a dict of lists."""

    def run(sources, **hints):
        if isinstance(sources, dict):
            sources = {n: pa.table(t) if isinstance(t, dict) else t for n, t in sources.items()}
        catalog = load(sources)
        statistics = column_statistics(catalog.engine, catalog.tables.values())
        found = Found(infer_relations(catalog, statistics, Hints.parse(**hints)))
        catalog.engine.close()
        return found

    return run


@pytest.fixture
def draw():
    """`draw(values, n)`: a seeded sample with replacement."""
    generator = random.Random(7)
    return lambda values, n: generator.choices(list(values), k=n)
