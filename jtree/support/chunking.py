"""Splitting rows into chunks, so that working memory stays bounded."""

from collections.abc import Iterator


def iter_chunks(row_count: int, row_size: int, max_chunk_size: int, multiple: int = 1) -> Iterator[slice]:
    """Yield consecutive row ranges of at most `max_chunk_size`, in the unit of `row_size`.

    Each range but the last has a positive multiple of `multiple` rows, even if that exceeds `max_chunk_size`.
    """
    step = max(1, max_chunk_size // row_size // multiple) * multiple
    for start in range(0, row_count, step):
        yield slice(start, min(start + step, row_count))
