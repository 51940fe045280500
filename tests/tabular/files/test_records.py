"""The splitting of delimited text into cells."""

import csv

import numpy as np
import pytest

from jtree.tabular.files import records


def test_records_are_split_as_the_csv_module_splits_them():
    random = np.random.default_rng(0)
    compared_count = 0
    for _ in range(2000):
        lines = ("".join(random.choice(["a", " ", '"', '"', ",", "\n"], 8)) + "a\n").splitlines(keepends=True)
        try:
            cells = records.split_record(lines[0], iter(lines[1:]), ",")
        except records.QuoteError:
            with pytest.raises(csv.Error):
                next(csv.reader(lines, strict=True))
        else:
            assert cells == (next(csv.reader(lines)) or [""])
            compared_count += 1
    assert compared_count > 1000
