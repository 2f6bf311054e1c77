"""Inferred joins scored against the foreign keys that a database declares."""

Link = tuple[str, str, str, str]


def links(joins) -> set[Link]:
    return {
        (join.table, column, join.ref_table, ref_column)
        for join in joins
        for column, ref_column in zip(join.columns, join.ref_columns, strict=True)
    }


def scores(found: set[Link], truth: set[Link]) -> tuple[float, float, float]:
    """Precision, recall and F1. A join counts only in the declared direction."""
    right = len(found & truth)
    return right / max(len(found), 1), right / len(truth), 2 * right / (len(found) + len(truth))
