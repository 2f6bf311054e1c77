"""The model check, for a person."""

from collections.abc import Iterator

from fairsql.core.summary import Summary
from fairsql.core.text import in_words
from fairsql.report.terminal import table_lines

_FIGURES = {
    "adversary_auc": "adversary's AUC",
    "accuracy": "accuracy",
    "statistical_parity_difference": "statistical parity difference",
    "equalised_odds_difference": "equalised odds difference",
}


def model_lines(check: Summary, titles: tuple[str, str], change: str) -> Iterator[str]:
    """`titles` head the figures before and after. `change` says what came between them."""
    runs = {t: check[run] for t, run in zip(titles, ("before", "after"), strict=True) if check[run]}
    rows = [
        [title, *("none" if run[key] is None else f"{run[key]:.3f}" for run in runs.values())]
        for key, title in _FIGURES.items()
    ]
    yield from table_lines(["held-out models", *runs], rows, len(rows))
    if check["less_fair"]:
        gaps = in_words(_FIGURES[gap] for gap in check["less_fair"])
        yield f"{change} makes the model less fair in {gaps}."
