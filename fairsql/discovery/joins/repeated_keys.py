"""Identifiers that a few rows repeat: a line exported twice, a history, or a question to ask."""

from collections.abc import Sequence

from fairsql.discovery.joins.given_joins import Given
from fairsql.discovery.joins.join_evidence import SAME_NAME
from fairsql.discovery.joins.references import Reference
from fairsql.discovery.profile_index import FEW_REPEATS, SAME_SHAPE, Survey
from fairsql.discovery.relations import Doubt, Key, written
from fairsql.profiling.overlap import Shared

# A table that has under half of another's keys, with repeats, is a list of events about them.
_MOST = 0.5


def settle_repeats(
    survey: Survey, keys: Sequence[Key], shared: Shared, given: Given
) -> tuple[list[Key], list[Reference], list[Doubt]]:
    """The keys that can be merged; and for the others, their lookups and what is in doubt."""
    if len(keys) == 1:
        return list(keys), [], []
    stated = {key for pair in given.same for key in pair}
    loose = [
        key
        for key in keys
        if survey.repeats(key) and key not in stated and not survey.repeats_are_copies(key)
    ]
    kept = [key for key in keys if key not in loose]
    strays, doubts = [], []
    for key in loose:
        found = {other: shared[key, other] for other in keys if (key, other) in shared}
        clean = {other: count for other, count in found.items() if not survey.repeats(other)}
        if clean:
            strays.append(Reference(key, clean, SAME_NAME))
        parent = max(clean, key=clean.__getitem__, default=None)
        if parent is None or _looks_like_entities(survey, key, parent):
            doubts += [repeat_doubt(survey, key, other, same=True) for other in clean or found]
    return kept, strays, doubts


def _looks_like_entities(survey: Survey, key: Key, parent: Key) -> bool:
    if survey.likeness(key.table, parent.table) >= SAME_SHAPE:
        return True
    rare = survey.repeats(key) <= FEW_REPEATS * survey.filled(key)
    if not rare or survey.distinct(key) < _MOST * survey.distinct(parent):
        return False
    names = survey.names[key.table]
    ordinals = [c for c, name in names.items() if name.is_ordinal and c not in key.columns]
    histories = [Key(key.table, (*key.columns, column)) for column in ordinals]
    survey.count(histories)
    return not any(survey.distinct(history) == survey.filled(key) for history in histories)


def repeat_doubt(survey: Survey, key: Key, other: Key, *, same: bool) -> Doubt:
    example = f", such as {survey.repeated_value(key)}"
    problem = (
        f"{key} looks like an identifier, but {survey.repeats(key):,} of its "
        f"{survey.filled(key):,} rows repeat a value{example}"
    )
    if not same:
        return Doubt(
            (other.table, key.table),
            f"{problem}, so looking up {other} in it would multiply rows. Remove the repeats, or "
            "pass infer_joins=False with the joins that hold.",
            example,
        )
    both = bool(survey.repeats(other))
    events = f" If they are events, pass joins=[{written(key, other, 'lookup')}]."
    return Doubt(
        (key.table, other.table),
        f"{problem}. Remove the repeats, or pass joins=[{written(key, other, 'same')}]"
        + (" and conflicts='keep'" if both else "")
        + f" to treat them as versions of one entity.{'' if both else events} To union the tables, "
        "pass infer_joins=False.",
        example,
    )
