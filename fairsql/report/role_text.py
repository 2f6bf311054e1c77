"""What a wrangle's summary says of its identifiers, weights, bands and holdout."""

from collections.abc import Iterator

from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words


def role_lines(summary: Summary) -> Iterator[str]:
    if holdout := summary.get("holdout"):
        person = f" People are told apart by {holdout['person']}." if holdout["person"] else ""
        yield f"Held out: {counted(holdout['rows'], 'row')} of {holdout['description']}.{person}"
    for name, edges in summary.get("bands", {}).items():
        yield f"The groups of {name} are cut at {in_words(map(str, edges))}."
    if weight := summary.get("weight"):
        yield f"Shares are weighted by {weight}."
    if ids := summary.get("ids"):
        yield f"Left as identifiers, and not for a model to see: {in_words(ids)}."
