"""One small network in every format, and edits that turn its files into variants or invalid files."""

import io
from pathlib import Path

import numpy as np
import pytest

import jtree

SAMPLES = Path(__file__).with_name("samples")
LABELLED_SAMPLES = [f"farm.{suffix}" for suffix in ("bif", "dsc", "net", "dne", "xmlbif", "xdsl", "json")]
STATES = {"season": ("dry", "wet"), "soil": ("sand", "loam", "clay"), "crop": ("good", "poor")}
GOOD_CROP_PROBABILITIES = np.array([[0.1, 0.25, 0.4], [0.55, 0.7, 0.85]])
TABLES = [[0.3, 0.7], [0.2, 0.5, 0.3], np.stack([GOOD_CROP_PROBABILITIES, 1 - GOOD_CROP_PROBABILITIES], axis=-1)]


def edit_sample(sample, edits=None):
    """Return the sample's text, with every occurrence of each key of `edits` replaced."""
    text = (SAMPLES / sample).read_text(encoding="utf-8")
    for old, new in (edits or {}).items():
        assert old in text, old
        text = text.replace(old, new)
    return text


def read_content(name, content):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = name
    return jtree.read(file)


def read_sample(sample, edits=None):
    return read_content(sample, edit_sample(sample, edits))


def round_trip(network, format):
    """Write the network and read it back."""
    file = io.BytesIO()
    network.write(file, format)
    return jtree.read(io.BytesIO(file.getvalue()), format)


def assert_farm(network, renames=None):
    """Assert that `network` is the farm, with the names and labels in `renames` replaced."""
    rename = (renames or {}).get
    names = [rename(name, name) for name in STATES]
    assert list(network.states) == names
    assert list(network.states.values()) == [tuple(rename(label, label) for label in old) for old in STATES.values()]
    assert list(network.parents.values()) == [(), (), tuple(names[:2])]
    for name, table in zip(names, TABLES, strict=True):
        np.testing.assert_allclose(network.tables[name], table, rtol=1e-14)


def compute_prior(sample, variable):
    return read_sample(sample).compile().query()[variable].values


def assert_rejected(sample, edits, line, *fragments):
    """Assert that reading fails with a message that has the file, the line and `fragments`."""
    with pytest.raises(jtree.ModelError) as error_info:
        read_sample(sample, edits)
    assert str(error_info.value).startswith(f"{sample}, line {line}: " if line else f"{sample}: ")
    for fragment in fragments:
        assert fragment in str(error_info.value)


def parametrize_by_key(arguments, table):
    """Parametrize a test with the values of `table`, using its keys as ids."""
    return pytest.mark.parametrize(arguments, table.values(), ids=table)
