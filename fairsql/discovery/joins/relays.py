"""A column that seems to refer to another foreign key refers to that key's own parent.

In a short table a foreign key may not repeat, and it then passes for a key under the same name.
"""

import math
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import replace

from fairsql.discovery.joins.composites import LUCK_RULED_OUT, expected_repeats
from fairsql.discovery.joins.identifiers import Keys
from fairsql.discovery.joins.reference_evidence import (
    ALL_FOUND,
    ONLY_BY_VALUES,
    OUTRIGHT,
    Reference,
)
from fairsql.discovery.joins.verdicts import CERTAIN, LIKELY
from fairsql.discovery.names.key_names import mention
from fairsql.discovery.profile_index import ProfileIndex
from fairsql.profiling.keys import Key

_NAMED_AFTER = ("with a role", "among other words")


def past_relays(
    index: ProfileIndex,
    keys: Keys,
    columns: Sequence[Sequence[Reference]],
    children: Collection[Reference],
    merged: Collection[str],
) -> list[list[Reference]]:
    """Each column's rivals, the likeliest first. `children` are known to be only foreign keys."""

    def is_relay(onward: Reference) -> bool:
        key, size, room = onward.key, *map(index.distinct, (onward.key, onward.target))
        is_own = key in keys.stated or (keys.identifies(key) and key.table in merged)
        lucky = size < room and expected_repeats(size, room) < LUCK_RULED_OUT
        return lucky and not is_own and not index.names_its_table(key)

    likely = [r[0] for r in columns if r[0].probability([*r]) >= LIKELY]
    parents = {each.key: each for each in likely}
    relays = {each.key for each in (*filter(is_relay, likely), *children)}
    return [_redirected(index, rivals, parents, relays) for rivals in columns]


def _redirected(
    index: ProfileIndex,
    rivals: Sequence[Reference],
    parents: Mapping[Key, Reference],
    relays: Set[Key],
) -> list[Reference]:
    moves: dict[Key, Key] = {}
    for each in (each for each in rivals if each.target in parents and each.log_odds != CERTAIN):
        key, target, parent = each.key, each.target, parents[each.target].target
        subject = index.subjects[target.table]
        keeps_to_it = _keeps_to(index, each, parent)
        is_named = mention(index.key_name(key).stem, subject) == "whole"
        # A key of the very name, with every value, is not passed over for a guess about that key.
        is_named |= all(map(each.evidence.get, (OUTRIGHT, ALL_FOUND))) and bool(
            parents[target].evidence.get(ONLY_BY_VALUES)
        )
        if keeps_to_it and mention(index.subjects[key.table], subject) in _NAMED_AFTER:
            # As a history of pay refers to employees, who are some of a table of persons.
            moves[parent] = target
        elif target in relays and not (keeps_to_it or is_named or parent.table == key.table):
            moves[target] = parent
    best: dict[Key, Reference] = {}
    for each in rivals:
        target = moves.get(each.target, each.target)
        best.setdefault(target, replace(each, target=target) if target != each.target else each)
    return list(best.values())


def _keeps_to(index: ProfileIndex, reference: Reference, parent: Key) -> bool:
    """Whether its values are all among those few of the parent's, as chance would not have it."""
    share = index.distinct(reference.target) / index.distinct(parent)
    surprise = -index.distinct(reference.key) * math.log(share)
    return bool(reference.evidence.get(ALL_FOUND)) and surprise >= LUCK_RULED_OUT
