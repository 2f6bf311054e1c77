"""Put a coded variable's labels in place of its codes, so that no two codes become one value."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pyarrow as pa
from pyarrow import compute as pc

from fairsql.core.values import loose, plain_number

# With more values that have no label, it is a quantity such as an age with a label for "90+".
_MOST_UNLABELLED = 20


def with_labels(
    values: "pa.Array[Any]", coded: Mapping[Any, str], kind: object, nulls: Sequence[str]
) -> tuple["pa.Array[Any]", str | None]:
    """The column, and the start of a note on it. `kind` is what it must hold, if that is known."""
    is_text = pa.types.is_string(values.type)
    if not (is_text or pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        return values, None
    # Among numbers, a code that is a letter is a kind of missing value.
    labels = {
        c: text for c, text in coded.items() if text.strip() and isinstance(c, str) == is_text
    }
    codes = pc.unique(values).drop_null()
    marks = set(map(loose, nulls))
    missing = {code for code, text in labels.items() if {loose(code), loose(text)} & marks}
    held: list[Any] = codes.to_pylist()
    unlabelled = [code for code in held if code not in labels]
    is_labelled = any(code in labels and code not in missing for code in held)
    if kind is None and not is_text and held:
        kind = "text" if is_labelled and len(unlabelled) <= _MOST_UNLABELLED else "real"
    places = pc.index_in(values, codes)
    if kind not in (None, "text"):
        kept = pa.array([None if code in missing else code for code in held], values.type)
        return kept.take(places), "Numbers are kept, labelled ones too, in" if is_labelled else None
    texts = _distinct(labels, [_text(code) for code in unlabelled])
    shown = [
        None if code in missing or loose(code) in marks else texts.get(code, _text(code))
        for code in held
    ]
    return pa.array(shown, pa.string()).take(places), "Value labels stand for the codes in"


def _distinct(labels: Mapping[Any, str], taken: Collection[str]) -> dict[Any, str]:
    """A label that is also another code's value gets its own code added, as in Other (9)."""
    texts = dict(labels)
    while True:
        uses = Counter([*texts.values(), *taken])
        if not (shared := [code for code, text in texts.items() if uses[text] > 1]):
            return texts
        texts |= {code: f"{texts[code]} ({_text(code)})" for code in shared}


def _text(code: object) -> str:
    return code if isinstance(code, str) else plain_number(str(code))
