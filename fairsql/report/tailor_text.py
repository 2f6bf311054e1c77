"""The result of `tailor`, for a person."""

from collections.abc import Sequence

from fairsql.core.groups import group_name
from fairsql.core.summary import Summary
from fairsql.core.text import in_words, money, printable
from fairsql.report.terminal import paragraphs, passed_over_lines, table_lines, topic_lines

_LINES_SHOWN, _NOTES_SHOWN = 25, 6
_WHY = {
    "met": "Some rows changed their group or key when all sources were aligned.",
    "budget": "The budget is spent.",
    "dry": "The sources have no more of these rows.",
    "barren": "The remaining callables gave none of these rows for a long time. Check their names.",
    "interrupted": "The run was interrupted.",
}


def tailor_text(summary: Summary) -> str:
    if summary["forecast"]:
        return "\n\n".join(
            [_forecast_text(summary), *unmet_sentences(summary), *passed_over_lines(summary)]
        )
    groups = [
        (count_name(summary, name), f"{wanted:,}", f"{summary['groups'][name]:,}")
        for name, wanted in summary["counts"].items()
    ]
    bill = [
        (s["name"], money(s["price"]), f"{s['draws']:,}", f"{s['kept']:,}", money(s["cost"]))
        for s in sorted(summary["sources"], key=lambda source: -source["cost"])
    ]
    blocks = [
        "\n".join([_verdict(summary), *unmet_sentences(summary)]),
        _table(("group", "wanted", "kept"), groups),
        _table(("source", "price", "draws", "kept", "cost"), bill),
    ]
    notes = [
        f"{source['name']}: {note.removeprefix('- ')}"
        for source in summary["sources"]
        for note in source["notes"]
    ]
    if notes:
        blocks.append(paragraphs([topic_lines({"Aligned": notes}, _NOTES_SHOWN)]))
    if summary["surplus"]:
        blocks.append(
            f"Paid rows not needed: {summary['surplus']:,}. See surplus() or surplus.parquet."
        )
    return "\n\n".join([*blocks, *passed_over_lines(summary)])


def tailor_heading(summary: Summary) -> tuple[str, ...]:
    """The script's opening comment."""
    wanted = in_words(
        f"{rows:,} of {count_name(summary, name)}" for name, rows in summary["counts"].items()
    )
    return (
        "The rows that fairsql tailor collected. This script replays the bill and pays nothing.",
        f"Wanted, by {in_words(summary['by'])}: {wanted}.",
        _verdict(summary),
        *unmet_sentences(summary),
    )


def unmet_sentences(summary: Summary) -> tuple[str, ...]:
    if forecast := summary["forecast"]:
        missed = 1 - forecast["chance_met"]
        return (f"{missed:.0%} of the rehearsals ended short of the counts.",) if missed else ()
    sentences = []
    if summary["shortfall"]:
        short = in_words(
            f"{count_name(summary, name)} by {rows:,}"
            for name, rows in summary["shortfall"].items()
        )
        sentences.append(
            f"The counts are short: {short}. {_why(summary)} Every paid row is kept: pass this "
            "result or its folder as resume to go on."
        )
    if summary["mismatch"]:
        sentences.append(f"The columns stand as they came, unaligned. {summary['mismatch']}")
    return tuple(map(printable, sentences))


def count_name(summary: Summary, name: str) -> str:
    """A margin's count is named `attribute=value` in the summary."""
    if not summary["margins"]:
        return group_name(name, summary["by"])
    attribute = max((each for each in summary["by"] if name.startswith(f"{each}=")), key=len)
    return group_name(name.removeprefix(f"{attribute}="), [attribute])


def _why(summary: Summary) -> str:
    if summary["ending"] != "failed":
        return _WHY[summary["ending"]]
    source = summary["failed_source"]
    what = "The run" if source is None else f"The source {source!r}"
    return f"{what} failed (the result's error has the details): {summary['error'].rstrip('.')}."


def _verdict(summary: Summary) -> str:
    return (
        f"Collected {summary['rows']:,} rows in {sum(summary['draws'].values()):,} draws, at a "
        f"cost of {money(summary['cost'])} (policy {summary['policy']}, seed {summary['seed']})."
    )


def _forecast_text(summary: Summary) -> str:
    forecast = summary["forecast"]
    plan = [
        (name, f"{forecast['draws'][name]:,.0f}", money(round(cost, 2)))
        for name, cost in sorted(forecast["costs"].items(), key=lambda entry: -entry[1])
    ]
    mean, spread, low, high = (
        money(float(f"{forecast[name]:.4g}"))
        for name in ("expected_cost", "standard_deviation", "low", "high")
    )
    earlier = f", on top of {money(summary['cost'])} paid earlier" if summary["cost"] else ""
    return (
        f"Dry run: nothing was bought. Policy {summary['policy']} is expected to cost "
        f"{mean}{earlier}.\nIts standard deviation is {spread}, and 90% of "
        f"{forecast['rehearsals']} rehearsals cost from {low} to {high}.\n\n"
        + _table(("source", "expected draws", "expected cost"), plan)
    )


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(table_lines(header, rows, _LINES_SHOWN))
