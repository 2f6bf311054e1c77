"""The mask of `tailor`."""

from fairsql.core.masking import Mask
from fairsql.metrics.proxies.people_counts import PersonKeys
from fairsql.sharing.constants import constants_in, fields_of, mask_of
from fairsql.tailoring.purchase import Purchase


def tailor_mask(purchase: Purchase) -> Mask:
    selection = purchase.selection
    common = selection.common
    columns = {table.name: table.columns for table in selection.tables.values()}
    sources = [source for own in common.column_sources.values() for source in own.values()]
    fields = fields_of(sources, columns)
    constants = (
        pair for tree in common.expressions.values() for pair in constants_in(tree, fields)
    )

    def person_keys(table: str) -> PersonKeys:
        own = common.column_sources[table]
        key = [own[name].match.column for name in selection.key if name in own]
        return [key] if key else []

    paid = (value for groups in selection.paid.values() for g in groups for value in g if value)
    return mask_of(
        selection.engine, constants, sources, person_keys, [*purchase.cells.names, *paid]
    )
