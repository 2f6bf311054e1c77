"""The summary of `tailor`."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from fairsql.core.arrays import Ints
from fairsql.core.groups import Group
from fairsql.core.masking import with_names_only
from fairsql.core.summary import Summary
from fairsql.errors import EngineError, FairSQLError
from fairsql.sources.catalog import passed_over
from fairsql.sql.script import Script
from fairsql.tailoring.cells import Cells
from fairsql.tailoring.purchase import Purchase


def tailor_bill(purchase: Purchase) -> dict[str, Any]:
    """What is known with no query."""
    draws = {receipt.source: receipt.draws for receipt in purchase.receipts}
    return {
        "cost": float(sum(receipt.spent for receipt in purchase.receipts)),
        "draws": draws,
        "forecast": purchase.forecast and purchase.forecast.to_dict(list(draws)),
        "error": purchase.failure and purchase.failure.__cause__,
    }


def tailor_outcome(purchase: Purchase) -> Summary:
    """The summary without its columns and sources."""
    cells, terms, kept = purchase.cells, purchase.terms, purchase.selection.kept_cells
    rows, served, bill = int(kept.sum()), cells.goal.served(kept), tailor_bill(purchase)
    groups, lacking = _by_name(cells, served), _by_name(cells, cells.goal.counts - served)
    shortfall, error = {name: n for name, n in lacking.items() if n > 0}, bill["error"]
    return {
        "by": list(cells.attributes),
        "margins": cells.has_margins,
        "counts": _by_name(cells, cells.goal.counts),
        "rows": rows,
        "groups": groups,
        "shares": {name: count / rows if rows else 0.0 for name, count in groups.items()},
        "met": not shortfall,
        "shortfall": shortfall,
        "surplus": sum(receipt.taken for receipt in purchase.receipts) - rows,
        "cost": bill["cost"],
        "draws": bill["draws"],
        "ending": purchase.ending,
        "failed_source": purchase.failure and purchase.failure.source,
        "error": error and _shared_message(purchase, error),
        "mismatch": purchase.mismatch and _shared_message(purchase, purchase.mismatch),
        "policy": purchase.policy,
        **{name: getattr(terms, name) for name in ("known", "replace", "batch", "budget", "seed")},
        "key": list(terms.key),
        "forecast": bill["forecast"],
    }


def tailor_summary(purchase: Purchase, outcome: Summary, script: Script) -> Summary:
    selection, cells = purchase.selection, purchase.cells
    copies = {table.name: file for file, table in script.copied_tables.items()}
    sources = [
        {
            **receipt.to_dict(),
            "kept": selection.kept.get(source, Counter()).total(),
            "paid_groups": _served(cells, selection.paid.get(source, {})),
            "kept_groups": _served(cells, selection.kept.get(source, {})),
            "copy": copies.get(receipt.source),
            "notes": selection.common.notes(receipt.source) if source in selection.tables else [],
        }
        for source, receipt in enumerate(purchase.fingerprinted)
    ]
    return {
        **outcome,
        "columns": list(selection.common.outputs),
        "sources": sources,
        "passed_over": passed_over(purchase.counted.tables.values()),
    }


def _shared_message(purchase: Purchase, error: BaseException) -> str:
    """A callable's or the engine's own words may hold a row or a secret anywhere."""
    if not isinstance(error, FairSQLError) or isinstance(error, EngineError):
        return type(error).__name__
    tables, matcher = purchase.selection.tables.values(), purchase.matcher
    names = [*matcher.sources, *matcher.needed, *(matcher.target or ()), *purchase.cells.names]
    return with_names_only(str(error), {*names, *(n for t in tables for n in t.column_names)})


def _by_name(cells: Cells, rows: Ints) -> dict[str, int]:
    return dict(zip(cells.names, rows.tolist(), strict=True))


def _served(cells: Cells, groups: Mapping[Group, int]) -> dict[str, int]:
    rows = np.zeros(cells.useless + 1, np.int64)
    for group, count in groups.items():
        rows[cells.of(group)] += count
    return {name: n for name, n in _by_name(cells, cells.goal.served(rows[:-1])).items() if n}
