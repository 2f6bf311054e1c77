from itertools import accumulate

from hypothesis import given
from hypothesis import strategies as st

from fairsql.report.drawing.layers import Box, Diagram, layers

PAIRS = st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=25)


def middles(layer):
    rights = accumulate(cell.space + cell.width for cell in layer.cells)
    return [(right - cell.width / 2, cell) for right, cell in zip(rights, layer.cells, strict=True)]


def followed(drawn, depth, x):
    """The boxes at which the lines from this place end, as an eye would follow them."""
    for start, end in drawn[depth].links:
        if abs(start - x) < 0.2:
            (cell,) = (
                cell for middle, cell in middles(drawn[depth + 1]) if abs(middle - end) < 0.2
            )
            yield from [cell.box] if cell.box else followed(drawn, depth + 1, end)


@given(PAIRS, st.sampled_from([2, 4]))
def test_the_lines_join_exactly_the_linked_boxes_and_nothing_overlaps(pairs, across):
    boxes = [Box(str(number)) for number in range(12)]
    drawn = layers(Diagram(boxes, [(boxes[a], boxes[b]) for a, b in pairs]), across)
    placed = [
        (depth, x, c.box) for depth, row in enumerate(drawn) for x, c in middles(row) if c.box
    ]
    assert sorted(int(box.name) for *_, box in placed) == list(range(12))
    lines = {
        frozenset([int(box.name), int(other.name)])
        for depth, x, box in placed
        for other in followed(drawn, depth, x)
    }
    assert lines == {frozenset(pair) for pair in pairs if pair[0] != pair[1]}
    for layer in drawn:
        assert min(cell.space for cell in layer.cells) > 0
        assert sum(cell.space + cell.width for cell in layer.cells) <= 100
