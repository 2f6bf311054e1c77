"""Text that reads as fractions but is codes, as 345.1 and 345.10 are, or lists, as 1,10 is."""

import re
from collections.abc import Collection

# Both the lists of two answers out of thirty and any column of codes that is worth a doubt fit.
MOST_SPELLINGS = 500
# With more values, two spellings of one number are likelier a slip than two codes.
_MOST_CODES = 100
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CODE_NAME = re.compile(
    r"id|\w*codes?|icd|dx|diag|diagnos[ei]s|version|release|sku|chapter|clause|isco|nace|dewey"
)
_QUANTITY_NAME = re.compile(
    r"(?:price|cost|amount|fee|fare|pay|wage|salary|income|total|balance|charge|tip|tax|spend"
    r"|weight|height|length|width|depth|size|area|volume|distance|dose|temp|temperature|age|bmi"
    r"|hour|year|duration|rate|ratio|share|percent|score|rating|gpa|mean|average|reading"
    r"|measurement|kg|cm|km|mm|mg|ml|usd|eur|gbp|pct)s?"
)
_PAIR = re.compile(r"([1-9]\d?)(?:,([1-9]\d?))?")
_WHOLE = r"(?:0|[1-9]\d{0,7})"
_CODE = re.compile(rf"{_WHOLE}(?:[.,]\d{{1,7}})?", re.ASCII)


def is_code_name(name: str) -> bool:
    """Judged by the last word: `icd9_code` and `DX2`, but not `code_coverage`."""
    words = _words(name)
    return bool(words and (_CODE_NAME.fullmatch(words[-1]) or words[0] == "icd"))


def is_quantity_name(name: str) -> bool:
    return any(map(_QUANTITY_NAME.fullmatch, _words(name)))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def are_quantities(name: str, numbers: Collection[str]) -> bool:
    """No code has a sign, an exponent or very many digits. No further value can undo this."""
    return is_quantity_name(name) or not all(map(_CODE.fullmatch, numbers))


def are_too_many_for_codes(numbers: Collection[str]) -> bool:
    return len(numbers) > _MOST_CODES


def even_spelling(numbers: Collection[str], point: str) -> str | None:
    """A pattern that they all fit, and under which no fraction can be written in two ways."""
    fractions = (re.search(r"[.,](\d*)$", number) for number in numbers)
    places = max((len(found[1]) for found in fractions if found), default=0)
    ends = (r"\d{0,6}[1-9]|0", rf"\d{{{places}}}")
    patterns = (rf"{_WHOLE}(?:[{point}](?:{end}))?" for end in ends)
    return next((p for p in patterns if all(map(re.compile(p).fullmatch, numbers))), None)


def twice_spelled(numbers: Collection[str]) -> str | None:
    """A fraction that differs from another only by the zeros at its end."""
    fractions = sorted(number for number in numbers if re.fullmatch(r"\d+[.,]\d+", number))
    first: dict[str, str] = {}
    return next((f for f in fractions if first.setdefault(f.rstrip("0"), f) != f), None)


def could_be_lists(numbers: Collection[str]) -> bool:
    """Whether each is one small number or two, as a question with several answers gives."""
    return len(numbers) < MOST_SPELLINGS and all(map(_PAIR.fullmatch, numbers))


def are_ascending(lists: Collection[str]) -> bool:
    pairs = (each.split(",") for each in lists if "," in each)
    return all(int(first) < int(second) for first, second in pairs)
