"""What a summary says of its identifiers, weights, bands, spellings, codes and holdout."""

from collections.abc import Iterable, Iterator

from fairsql.core.summary import Summary
from fairsql.core.text import counted, in_words


def role_lines(summary: Summary) -> Iterator[str]:
    if holdout := summary.get("holdout"):
        person = f" People are told apart by {holdout['person']}." if holdout["person"] else ""
        rows = f"{counted(holdout['rows'], 'row')} of {holdout['description']}"
        yield f"Held out: {rows}.{person} Nothing was tuned or judged on them."
    for name, edges in summary.get("bands", {}).items():
        codes = " If it holds codes, name it in codes." * _are_whole(edges)
        yield f"The groups of {name} are cut at {in_words(map(str, edges))}.{codes}"
    for name, spellings in summary.get("respelled", {}).items():
        yield f"The groups of {name} take in {counted(spellings, 'other spelling')} of their names."
    changes = summary.get("interventions", ())
    if binned := [c["attribute"] for c in changes if c["kind"] == "bin" and _are_whole(c["edges"])]:
        yield f"Read as quantities: {in_words(binned)}. If one holds codes, name it in codes."
    if named := summary.get("codes"):
        yield f"Read as codes: {in_words(named)}. If one is a quantity, name it in quantities."
    if weight := summary.get("weight"):
        yield f"Shares are weighted by {weight}."
    if ids := summary.get("ids"):
        yield f"Left as identifiers, and not for a model to see: {in_words(ids)}."


def _are_whole(edges: Iterable[object]) -> bool:
    return all(str(edge).removesuffix(".0").isdigit() for edge in edges)
