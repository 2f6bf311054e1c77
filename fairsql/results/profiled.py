"""What `profile` returns."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from fairsql.discovery.discover import discover_relations
from fairsql.discovery.joins.foreign_keys import foreign_keys
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import Doubt, Join, Relations
from fairsql.engines.spark_scope import releasing
from fairsql.options.hints import Hints
from fairsql.profiling.dependencies import Dependency, dependencies
from fairsql.profiling.inclusions import inclusions
from fairsql.profiling.keys import Inclusion, Key
from fairsql.report.discovery_text import profile_text
from fairsql.results.result import Result
from fairsql.sources.catalog import Catalog

# Hundreds of tables that all count from 1 have more inclusions than anyone can read.
_INCLUSIONS_IN_SUMMARY = 5000


class Profiled(Result):
    verb = "profile"

    def __init__(
        self,
        sources: object,
        catalog: Catalog,
        hints: Hints,
        min_overlap: float,
        dependents: Sequence[str],
    ) -> None:
        self._sources = sources
        self._catalog = catalog
        self._hints = hints
        self._min_overlap = min_overlap
        self._dependents = dependents

    @cached_property
    def _discovered(self) -> tuple[ProfileIndex, Relations]:
        return discover_relations(self._catalog, self._hints)

    @property
    def _index(self) -> ProfileIndex:
        return self._discovered[0]

    @property
    def _relations(self) -> Relations:
        return self._discovered[1]

    @cached_property
    @releasing()
    def keys(self) -> tuple[Key, ...]:
        """The minimal sets of columns that are filled and unique in every row."""
        return self._index.candidate_keys(self._relations)

    @cached_property
    @releasing()
    def joins(self) -> tuple[Join, ...]:
        """The joins that the evidence supports, as a schema would declare them."""
        return foreign_keys(self._index, self._relations)

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        """Joins that the evidence can neither accept nor rule out."""
        return self._relations.doubts

    @cached_property
    @releasing()
    def inclusions(self) -> tuple[Inclusion, ...]:
        """Columns whose values another column has too, and the composite joins, fullest first."""
        found = inclusions(self._index, self._min_overlap)
        found += [
            Inclusion(join.table, join.columns, join.ref_table, join.ref_columns, join.overlap)
            for join in self.joins
            if len(join.columns) > 1 and join.overlap >= self._min_overlap
        ]
        return tuple(sorted(found, key=lambda i: (-i.overlap, -self._index.distinct(i.key))))

    @cached_property
    @releasing()
    def dependencies(self) -> tuple[Dependency, ...]:
        """How nearly one column of a table determines another, strongest first."""
        found = dependencies(self._index, self._dependents)
        return tuple(sorted(found, key=lambda dependency: -dependency.coefficient))

    def __str__(self) -> str:
        return profile_text(self._outline())

    def _outline(self) -> dict[str, Any]:
        identifiers = {
            t: key for each in self._relations.entity_sets for t, key in each.keys.items()
        }
        return {
            "tables": [
                {
                    "name": table.name,
                    "rows": table.rows,
                    "origin": table.origin,
                    "notes": list(table.notes),
                    "identifier": list(identifiers[table.name]),
                    "columns": [
                        {"name": n, "type": c.column.type, "nulls": c.nulls, "distinct": c.distinct}
                        for n, c in self._index.statistics[table.name].items()
                    ],
                }
                for table in self._catalog.tables.values()
            ],
            "joins": [
                _inclusion(j) | {"kind": j.kind, "score": j.score, "evidence": j.evidence}
                for j in self.joins
            ],
            "doubts": [
                {"tables": list(doubt.tables), "message": doubt.message.replace(doubt.example, "")}
                for doubt in self.doubts
            ],
        }

    @releasing()
    def _summary(self) -> dict[str, Any]:
        return self._outline() | {
            "keys": [{"table": key.table, "columns": list(key.columns)} for key in self.keys],
            "inclusions": [_inclusion(i) for i in self.inclusions[:_INCLUSIONS_IN_SUMMARY]],
            "inclusions_found": len(self.inclusions),
            "afd": [asdict(dependency) for dependency in self.dependencies],
        }

    def _options(self) -> dict[str, Any]:
        return {
            "sources": self._sources,
            "keys": {table: list(columns) for table, columns in self._hints.keys.items()},
            "joins": [
                (j.table, list(j.columns), j.ref_table, list(j.ref_columns), j.kind)
                for j in self.joins
            ],
            "infer_joins": False,
            "min_overlap": self._min_overlap,
            "dependents": list(self._dependents),
        }


def _inclusion(inclusion: Inclusion) -> dict[str, Any]:
    return {
        "table": inclusion.table,
        "columns": list(inclusion.columns),
        "ref_table": inclusion.ref_table,
        "ref_columns": list(inclusion.ref_columns),
        "overlap": inclusion.overlap,
    }
