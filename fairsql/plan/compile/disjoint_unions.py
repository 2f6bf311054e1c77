"""Arrange a branch's pieces so that few joins merge many tables.

Pieces that share no key can be stacked into one layer, and only the layers are joined. Likewise,
supplies whose pieces share no key can use one column, a slot.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from fairsql.plan.model import Branch, Piece, Supply


def overlapping(branch: Branch) -> Mapping[str, set[str]]:
    """For each piece, those that have some of its entities, itself among them."""
    others = {piece.table: {piece.table} for piece in branch.pieces}
    for link in branch.links:
        others[link.table].add(link.ref_table)
        others[link.ref_table].add(link.table)
    return others


def stack_pieces(branch: Branch) -> list[list[Piece]]:
    """Layers of disjoint pieces that have fields in common. Those that add rows come first."""
    overlaps = overlapping(branch)
    layers: list[tuple[list[Piece], set[str], set[str]]] = []
    for piece in sorted(branch.pieces, key=lambda piece: not piece.adds_rows):
        own = {supply.attribute for supply in piece.supplies}
        fitting = [
            (pieces, tables, fields)
            for pieces, tables, fields in layers
            if pieces[0].adds_rows == piece.adds_rows and tables.isdisjoint(overlaps[piece.table])
            if own & fields
        ]
        if not fitting:
            layers.append(([], set(), set()))
        pieces, tables, fields = max(fitting or layers[-1:], key=lambda layer: len(own & layer[2]))
        pieces.append(piece)
        tables.add(piece.table)
        fields |= own
    return [pieces for pieces, _, _ in layers]


def assign_slots(branch: Branch, supplies: Iterable[Supply]) -> dict[Supply, int]:
    """Number each field's supplies so that, for any entity, the preferred one has the lowest."""
    overlaps = overlapping(branch)
    last: dict[str, dict[str, int]] = defaultdict(dict)
    slots = {}
    for supply in sorted(supplies, key=lambda supply: supply.rank):
        taken = last[supply.attribute]
        ahead = overlaps[supply.table] & taken.keys()
        slots[supply] = taken[supply.table] = 1 + max((taken[t] for t in ahead), default=-1)
    return slots
