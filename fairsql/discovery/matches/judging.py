"""Turn the candidates' evidence into probabilities, and those into matches."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from fairsql.discovery.matches.assignment import ends, probabilities
from fairsql.discovery.matches.candidates import OMISSIONS, OTHER_PEOPLES_TABLE, Candidate
from fairsql.discovery.matches.gathering import SAME_RANGE, TYPICAL_VALUES, OpenColumns
from fairsql.discovery.matches.table_evidence import in_their_tables
from fairsql.discovery.matching import Match, Matching
from fairsql.discovery.scoring import Model

# The models: without an example table, with one, and with one after a first look at every pair.
NAMES, FIRST_LOOK, EXAMPLE = "names", "example, first look", "example"
# The least probability of an accepted match. A wrong match silently gives a wrong table, and
# without an example the user has shown nothing to check it by.
_ACCEPTED = {NAMES: 0.75, EXAMPLE: 0.6}
# The least log-odds, rivals aside, of a match that is reported as doubtful: about one in three.
_WORTH_REPORTING = -0.7
_DOUBTS_PER_ATTRIBUTE = 3
# Evidence that moves the log-odds by less is not worth a mention.
_WORTH_MENTIONING = 0.75
# The vetoes that are always reported, and how the names then stand.
_DESPITE = {
    SAME_RANGE: "another name",
    TYPICAL_VALUES: "another name",
    OTHER_PEOPLES_TABLE: "a fitting name",
}


def infer_matches(columns: OpenColumns, models: Mapping[str, Model]) -> Matching:
    names = models[NAMES]
    if columns.example:
        judged_by, found = EXAMPLE, second_look(columns, columns.with_example(), models[FIRST_LOOK])
    else:
        judged_by, found = NAMES, columns.without_example()
    judges = dict.fromkeys(columns.through_roles(), NAMES)
    by_role = {(each.place, each.attribute) for each in judges}
    judges |= {each: judged_by for each in found if (each.place, each.attribute) not in by_role}
    odds = [models[judge].log_odds(each.evidence) for each, judge in judges.items()]
    likely = dict(zip(judges, probabilities(list(judges), odds), strict=True))

    accepted = [
        each for each in judges if likely[each] >= _ACCEPTED[judges[each]] and not each.veto
    ]
    taken = {end for each in accepted for end in ends(each)}
    seconds = [
        _match(each, names, alone)
        for each in columns.named
        if each.relation.is_equivalent and not columns.is_open(each)
        if (alone := names.probability(each.evidence)) >= _ACCEPTED[NAMES]
    ]
    doubts: dict[object, list[Match]] = defaultdict(list)
    for each, own in sorted(zip(judges, odds, strict=True), key=lambda pair: -likely[pair[0]]):
        (column, attribute), model = ends(each), models[judges[each]]
        is_notable = each.relation.is_equivalent or each.veto in _DESPITE
        if column in taken or not (is_notable or own > _WORTH_REPORTING):
            continue
        alone = model.probability(each.evidence)
        would_do = alone >= _ACCEPTED[judges[each]] and not each.veto
        if attribute in taken:
            seconds += [_match(each, model, alone)] if would_do else []
        elif len(doubts[attribute]) < _DOUBTS_PER_ATTRIBUTE:
            caveat = "a rival is as good" if would_do else each.veto or _objection(each, model)
            doubts[attribute].append(_match(each, model, likely[each], caveat))
    return Matching(
        tuple(_match(each, models[judges[each]], likely[each]) for each in accepted),
        tuple(seconds),
        tuple(doubt for each in doubts.values() for doubt in each),
    )


def second_look(columns: OpenColumns, found: Sequence[Candidate], first: Model) -> list[Candidate]:
    likely = probabilities(found, [first.log_odds(each.evidence) for each in found])
    known = dict(zip(found, likely, strict=True))
    return list(in_their_tables(known, columns.known, columns.tables, columns.example))


def _match(each: Candidate, model: Model, score: float, caveat: str = "") -> Match:
    """A score of 1 is kept for the matches that need no judging."""
    evidence = _in_words(each, model, caveat)
    return Match(*each.place, each.attribute, round(min(score, 0.99), 3), evidence, role=each.role)


def _in_words(each: Candidate, model: Model, caveat: str) -> str:
    """How the names stand, and what else counts most."""
    if caveat in _DESPITE:
        return f"{_DESPITE[caveat]}, but {caveat}"
    names = " ".join([each.relation, *(words for words in OMISSIONS if words in each.evidence)])
    names += ", in its label" * each.by_label
    through = f", through {each.role!r}" if each.role else ""
    reasons = [
        reason
        for reason in model.reasons(each.evidence)
        if reason != each.relation
        and model.weights[reason] * each.evidence[reason] >= _WORTH_MENTIONING
    ]
    return "; ".join([names + through, *reasons[:2]]) + (f", but {caveat}" if caveat else "")


def _objection(each: Candidate, model: Model) -> str:
    against = {
        name: -value * model.weights[name]
        for name, value in each.evidence.items()
        if name not in OMISSIONS and name != each.relation and value < -0.5
    }
    worst = max(against, key=against.__getitem__, default="")
    return worst if against.get(worst, 0) >= _WORTH_MENTIONING else "that is too little"
