"""Fit the weights of column matching: `python -m fitting.matches`."""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fairsql.discovery.matches.assignment import ends
from fairsql.discovery.matches.candidates import OMISSIONS, Candidate
from fairsql.discovery.matches.gathering import OpenColumns
from fairsql.discovery.matches.judging import EXAMPLE, FIRST_LOOK, NAMES, second_look
from fairsql.discovery.names.name_similarity import NameRelation
from fairsql.discovery.scoring import Model
from fitting import match_cases
from fitting.cut_tables import cut_tables
from fitting.match_cases import GENERATED, Case, cached
from fitting.regression import Choice, fit, save_models

CACHE = Path(tempfile.gettempdir()) / "fairsql-matches"
_VARIATIONS = 3000
# A labelled pair counts as this many generated ones.
_LABELLED_WEIGHT = 3


@dataclass(frozen=True, eq=False)
class Gathered:
    case: Case
    columns: OpenColumns
    candidates: Sequence[Candidate]


def gather(cache: Path = CACHE, variations: int = _VARIATIONS) -> list[Gathered]:
    """Every case with its evidence. `cache` keeps the samples of values, which take longest."""
    labelled = cached(cache, "labelled", lambda: list(match_cases.labelled_cases()))
    tables = cached(cache, "tables", lambda: list(cut_tables()))
    gathered = []
    for case in (*labelled, *match_cases.generated_cases(tables, variations)):
        columns = case.open_columns()
        found = columns.with_example() if case.has_example else columns.without_example()
        gathered.append(Gathered(case, columns, found))
    return gathered


def fit_models(gathered: Sequence[Gathered]) -> dict[str, Model]:
    plain = [(each.case, each.candidates) for each in gathered if not each.case.has_example]
    shown = [each for each in gathered if each.case.has_example]
    # Every model knows every feature, if only with a weight of 0.
    features = {name for each in gathered for found in each.candidates for name in found.evidence}
    features |= {*map(str, NameRelation), *OMISSIONS}
    first = _fit([(each.case, each.candidates) for each in shown], features)
    again = [(each.case, second_look(each.columns, each.candidates, first)) for each in shown]
    more = {name for _, found in again for each in found[:1] for name in each.evidence}
    return {NAMES: _fit(plain, features), FIRST_LOOK: first, EXAMPLE: _fit(again, features | more)}


def _fit(cases: Iterable[tuple[Case, Sequence[Candidate]]], features: set[str]) -> Model:
    choices = [choice for case, found in cases for choice in _choices(case, found)]
    return fit(choices, dict.fromkeys(sorted(features), 1), penalty=0.5)


def _choices(case: Case, found: Sequence[Candidate]) -> Iterator[Choice]:
    """For each column and each attribute, the partners that no other true match has taken."""
    found = [each for each in found if not each.veto]
    right = {each for each in found if (*each.place, each.attribute) in case.truth}
    taken = {end for t, c, a in case.truth for end in ((t, c, None), (t, a))}
    rivals = defaultdict(list)
    for each in found:
        column, attribute = ends(each)
        for end, other in ((column, attribute), (attribute, column)):
            if each in right or other not in taken:
                rivals[end].append(each)
    weight = 1 if case.family == GENERATED else _LABELLED_WEIGHT
    for own in rivals.values():
        evidence = [{name: v for name, v in each.evidence.items() if v} for each in own]
        yield Choice(evidence, [at for at, each in enumerate(own) if each in right], weight / 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, default=CACHE, help="empty it when samples change")
    save_models("matches", fit_models(gather(parser.parse_args().cache)))


if __name__ == "__main__":
    main()
