"""The summaries of `profile` and `match`."""

from collections.abc import Sequence
from dataclasses import asdict

from fairsql.core.summary import Summary
from fairsql.discovery.matching import Matching
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.discovery.relations import Join, Relations
from fairsql.profiling.dependencies import Dependency
from fairsql.profiling.keys import Inclusion, Key
from fairsql.sources.catalog import Catalog, passed_over

# Hundreds of tables that all count from 1 have more inclusions than anyone can read.
_INCLUSIONS_IN_SUMMARY = 5000


def profile_outline(index: ProfileIndex, relations: Relations, joins: Sequence[Join]) -> Summary:
    identifiers = {t: key for each in relations.entity_sets for t, key in each.keys.items()}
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
                    for n, c in index.statistics[table.name].items()
                ],
            }
            for table in index.catalog.tables.values()
        ],
        "passed_over": passed_over(index.catalog.tables.values()),
        "joins": [
            j.ends()
            | {"overlap": j.overlap, "kind": j.kind, "score": j.score, "evidence": j.evidence}
            | {"in_doubt": j.in_doubt}
            for j in joins
        ],
        "doubts": [
            {"tables": list(doubt.tables), "message": doubt.message.replace(doubt.example, "")}
            for doubt in relations.doubts
        ],
    }


def profile_summary(
    outline: Summary,
    keys: Sequence[Key],
    inclusions: Sequence[Inclusion],
    dependencies: Sequence[Dependency],
) -> Summary:
    return {
        **outline,
        "keys": [{"table": key.table, "columns": list(key.columns)} for key in keys],
        "inclusions": [
            each.ends() | {"overlap": each.overlap} for each in inclusions[:_INCLUSIONS_IN_SUMMARY]
        ],
        "inclusions_found": len(inclusions),
        "afd": [asdict(dependency) for dependency in dependencies],
    }


def match_summary(catalog: Catalog, matching: Matching, attributes: Sequence[str]) -> Summary:
    tables = catalog.tables.values()
    found = {match.attribute for match in matching.accepted}
    return {
        "attributes": list(attributes),
        "matches": [match.to_dict() for match in matching.accepted],
        "runners_up": [match.to_dict() for match in matching.runners_up],
        "doubtful": [match.to_dict() for match in matching.doubtful],
        "unmatched": [name for name in attributes if name not in found],
        "sources": [{"name": t.name, "rows": t.rows, "origin": t.origin} for t in tables],
        "passed_over": passed_over(tables),
    }
