"""The same rows of codes as each type of data frame."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd
import polars as pl
import pyarrow as pa

MAX_CATEGORICAL_RATIO = 1.5
MAX_STRING_RATIO = 3


class FrameType(NamedTuple):
    build: Callable  # takes a network and an array of codes
    max_time_ratio: float  # the target for a batch, relative to one on the array of codes


def build_arrow_table(network, codes, dtype=None):
    """Return a table whose columns have type `dtype`, or by default are dictionary-encoded."""
    columns = {}
    for (name, labels), column in zip(network.states.items(), codes.T, strict=True):
        encoded = pa.DictionaryArray.from_arrays(pa.array(column, mask=column < 0), list(map(str, labels)))
        columns[name] = encoded.cast(dtype) if dtype else encoded
    return pa.table(columns)


def build_pandas_frame(network, codes, dtype):
    return pd.DataFrame(build_arrow_table(network, codes).to_pandas(), dtype=dtype)


def build_polars_frame(network, codes, dtype):
    return pl.from_arrow(build_arrow_table(network, codes, pa.string())).cast(dtype)


FRAME_TYPES = {
    "pandas categorical": FrameType(partial(build_pandas_frame, dtype="category"), MAX_CATEGORICAL_RATIO),
    "Polars categorical": FrameType(partial(build_polars_frame, dtype=pl.Categorical), MAX_CATEGORICAL_RATIO),
    "Arrow dictionary": FrameType(build_arrow_table, MAX_CATEGORICAL_RATIO),
    "pandas strings": FrameType(partial(build_pandas_frame, dtype="str"), MAX_STRING_RATIO),
    "pandas objects": FrameType(partial(build_pandas_frame, dtype=object), MAX_STRING_RATIO),
    "Polars strings": FrameType(partial(build_polars_frame, dtype=pl.String), MAX_STRING_RATIO),
    "Arrow strings": FrameType(partial(build_arrow_table, dtype=pa.string()), MAX_STRING_RATIO),
}
