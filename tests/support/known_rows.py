"""Rows of `integrate` scored against the truth of Mazilu's two Dynamap scenarios."""

import csv
import json
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

import fairsql
from tests.support.data import data_folder


@dataclass(frozen=True)
class Score:
    rows: int
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        both = self.precision + self.recall
        return 2 * self.precision * self.recall / both if both else 0.0


def _cell(value: object) -> object:
    """Numbers compare by value, since the truth spells them as each source did."""
    text = "" if value is None else str(value).strip()
    try:
        return Decimal(text) if text[:1].isdigit() else text or None
    except InvalidOperation:
        return text


def _scenario(name: str) -> tuple[list[str], set[tuple[object, ...]], list[list[str]]]:
    folder = data_folder() / "mapping" / name
    with (folder / "truth.csv").open(newline="", encoding="utf-8") as file:
        header, *truth = csv.reader(file)
    matches = json.loads((folder / "matches.json").read_text())
    return header, {tuple(map(_cell, row)) for row in truth}, matches


def _score(name: str, target: list[str], truth: set[tuple[object, ...]], **hints: object) -> Score:
    result = fairsql.integrate(data_folder() / "mapping" / name / "sources", target, **hints)
    rows = result.to_arrow().to_pylist()
    found = {tuple(map(_cell, row.values())) for row in rows}
    right = len(found & truth)
    return Score(len(rows), right / len(found), right / len(truth))


def realestate(hints: bool) -> Score:
    """Against the truth's listings: its other rows are addresses that no listing refers to."""
    target, truth, matches = _scenario("realestate")
    priced = {row for row in truth if row[target.index("price")] is not None}
    return _score("realestate", target, priced, matches=matches if hints else None)


def schools(hints: bool) -> Score:
    target, truth, matches = _scenario("schools")
    if not hints:
        return _score("schools", target, truth)
    first, *others = [(table, column) for table, column, name in matches if name == "school_name"]
    joins = [(*other, *first) for other in others]
    return _score("schools", target, truth, matches=matches, joins=joins, conflicts="keep")
