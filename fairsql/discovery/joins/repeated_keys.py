"""Identifiers that a few rows repeat: a line exported twice, a history, or a question to ask."""

from collections.abc import Sequence

from fairsql.discovery.joins.given_joins import Given
from fairsql.discovery.joins.reference_evidence import OUTRIGHT, Reference
from fairsql.discovery.joins.verdicts import CERTAIN
from fairsql.discovery.profile_index import FEW_REPEATS, ProfileIndex
from fairsql.discovery.relations import Doubt, choices, written
from fairsql.profiling.keys import Key
from fairsql.profiling.overlap import Shared

# A table that has under half of another's keys, with repeats, is a list of events about them.
_MOST = 0.5


def settle_repeats(
    index: ProfileIndex, keys: Sequence[Key], shared: Shared, given: Given
) -> tuple[list[Key], list[Reference], list[Doubt]]:
    """The keys that can be merged; and for the others, their lookups and what is in doubt."""
    if len(keys) == 1:
        return list(keys), [], []
    stated = {key for pair in given.same for key in pair}
    loose = [
        key
        for key in keys
        if index.repeats(key) and key not in stated and not index.repeats_are_copies(key)
    ]
    kept = [key for key in keys if key not in loose]
    strays, doubts = [], []
    for key in loose:
        found = {other: shared[key, other] for other in keys if (key, other) in shared}
        clean = {other: count for other, count in found.items() if not index.repeats(other)}
        parent = max(clean, key=clean.__getitem__, default=None)
        if parent:
            strays.append(Reference(key, parent, CERTAIN, {OUTRIGHT: 1}))
        if parent is None or _looks_like_entities(index, key, parent):
            doubts += [repeat_doubt(index, key, other, same=True) for other in clean or found]
    return kept, strays, doubts


def _looks_like_entities(index: ProfileIndex, key: Key, parent: Key) -> bool:
    if index.same_shape(key.table, parent.table):
        return True
    rare = index.repeats(key) <= FEW_REPEATS * index.filled(key)
    if not rare or index.distinct(key) < _MOST * index.distinct(parent):
        return False
    names = index.names[key.table]
    ordinals = [c for c, name in names.items() if name.is_ordinal and c not in key.columns]
    histories = [Key(key.table, (*key.columns, column)) for column in ordinals]
    index.count(histories)
    return not any(index.distinct(history) == index.filled(key) for history in histories)


def repeat_doubt(index: ProfileIndex, key: Key, other: Key, *, same: bool) -> Doubt:
    example = f", such as {index.repeated_value(key)}"
    problem = (
        f"{key} looks like an identifier, but {index.repeats(key):,} of its "
        f"{index.filled(key):,} rows repeat a value{example}"
    )
    if not same:
        return Doubt(
            (other.table, key.table),
            f"{problem}, so looking up {other} in it would multiply rows. Remove the repeats, or "
            f"pass joins=[{written(other, key, 'same')}] and conflicts='keep' to keep them all.",
            example,
            choices=({**choices((other, key, "same"))[0], "conflicts": "keep"},),
        )
    both = bool(index.repeats(other))
    merge, look_up, none = choices((key, other, "same"), (key, other, "lookup"))
    events = f" If they are events, pass joins=[{written(key, other, 'lookup')}]."
    return Doubt(
        (key.table, other.table),
        f"{problem}. Remove the repeats, or pass joins=[{written(key, other, 'same')}]"
        + (" and conflicts='keep'" if both else "")
        + f" to treat them as versions of one entity.{'' if both else events} To union the tables, "
        "pass infer_joins=False.",
        example,
        choices=({**merge, "conflicts": "keep"}, none) if both else (merge, look_up, none),
    )
