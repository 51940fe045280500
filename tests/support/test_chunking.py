"""`iter_chunks`."""

from itertools import product

import pytest

from jtree.support.chunking import iter_chunks


@pytest.mark.parametrize(
    ("row_count", "row_size", "max_chunk_size", "multiple", "expected"),
    [
        (0, 1, 4, 1, []),
        (3, 1, 100, 1, [(0, 3)]),
        (6, 10, 39, 1, [(0, 3), (3, 6)]),
        (7, 10, 30, 1, [(0, 3), (3, 6), (6, 7)]),
        (2, 10, 5, 1, [(0, 1), (1, 2)]),
        (20, 1, 11, 4, [(0, 8), (8, 16), (16, 20)]),
        (5, 10, 0, 4, [(0, 4), (4, 5)]),
    ],
)
def test_chunk_boundaries(row_count, row_size, max_chunk_size, multiple, expected):
    chunks = iter_chunks(row_count, row_size, max_chunk_size, multiple)
    assert [(chunk.start, chunk.stop) for chunk in chunks] == expected


def test_chunks_partition_the_rows_and_are_as_large_as_allowed():
    for row_count, row_size, max_chunk_size, multiple in product(range(1, 20), (1, 3), range(25), (1, 2, 5)):
        rows = range(row_count)
        chunks = [rows[chunk] for chunk in iter_chunks(row_count, row_size, max_chunk_size, multiple)]
        assert [row for chunk in chunks for row in chunk] == list(rows)
        for chunk in chunks:
            assert 0 < len(chunk) <= max(multiple, max_chunk_size / row_size)
        for chunk in chunks[:-1]:
            assert len(chunk) % multiple == 0
            assert (len(chunk) + multiple) * row_size > max_chunk_size
