"""Give each attribute at most one column of a table, and each column at most one attribute."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from fairsql.discovery.matches.weighing import ACCEPTED, DOUBTFUL, Weighed
from fairsql.discovery.matching import Match, Matching

# Rivals whose strengths are closer than this are too close to call.
_MARGIN = 0.03
_DOUBTS_PER_ATTRIBUTE = 3


def assign(weighed: Iterable[Weighed]) -> Matching:
    """The strongest pair first, and so on down.

    A maximum-weight assignment would give up a sure match to fit in two weak ones.
    """
    ranked = sorted(
        (pair for pair in weighed if pair.match.score >= DOUBTFUL),
        key=lambda pair: (pair.match.score < ACCEPTED, -pair.strength),
    )
    rivals = defaultdict(list)
    for pair in ranked:
        if pair.match.score >= ACCEPTED:
            for slot in _slots(pair.match):
                rivals[slot].append(pair)

    accepted: list[Match] = []
    seconds: list[Match] = []
    doubtful: list[Match] = []
    taken: set[object] = set()
    disputed: set[object] = set()
    for pair in ranked:
        match = pair.match
        column, attribute = slots = _slots(match)
        if column in taken:
            continue
        if attribute in taken:
            seconds += [match] if match.score >= ACCEPTED else []
        elif match.score < ACCEPTED:
            doubtful.append(match)
        elif disputed.intersection(slots) or any(
            rival is not pair
            and rival.strength > pair.strength - _MARGIN
            and taken.isdisjoint(_slots(rival.match))
            for slot in slots
            for rival in rivals[slot]
        ):
            disputed.update(slots)
            doubtful.append(replace(match, evidence=f"{match.evidence}, but a rival is as good"))
        else:
            accepted.append(match)
            taken.update(slots)

    doubts: dict[tuple[str, str], dict[Match, None]] = defaultdict(dict)
    for match in doubtful:
        if taken.isdisjoint(_slots(match)):
            doubts[match.table, match.attribute].setdefault(match)
    return Matching(
        tuple(accepted),
        tuple(match for match in seconds if _slots(match)[0] not in taken),
        tuple(match for own in doubts.values() for match in [*own][:_DOUBTS_PER_ATTRIBUTE]),
    )


def _slots(match: Match) -> tuple[object, object]:
    return (match.table, match.column, match.role), (match.table, match.attribute)
