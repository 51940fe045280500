"""Files that pass between jtree, pyAgrum and pgmpy. Tables are compared by label, cell by cell."""

from itertools import product

import numpy as np
import pytest

import jtree
from tests.formats.farm import SAMPLES, assert_farm, read_sample

NETWORK = read_sample("farm.bif").with_tables({"season": [1e-12, 1 - 1e-12], "soil": [1 / 3] * 3})


def iter_cells(network):
    for name, table in network.tables.items():
        family = [*network.parents[name], name]
        for labels, value in zip(product(*map(network.states.get, family)), table.flat, strict=True):
            yield name, dict(zip(family, labels, strict=True)), value


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net"])
def test_pyagrum_reads_written_file(suffix, tmp_path):
    gum = pytest.importorskip("pyagrum")
    NETWORK.write(path := str(tmp_path / f"farm.{suffix}"))
    model = gum.loadBN(path)
    for name, cell, value in iter_cells(NETWORK):
        assert model.cpt(name)[cell] == pytest.approx(value, rel=1e-6)


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net", "xdsl"])
def test_file_from_pyagrum(suffix, tmp_path):
    gum = pytest.importorskip("pyagrum")
    gum.saveBN(gum.loadBN(str(SAMPLES / "farm.bif")), path := str(tmp_path / f"farm.{suffix}"))
    expected, actual = (
        {(name, frozenset(cell.items())): value for name, cell, value in iter_cells(network)}
        for network in (read_sample("farm.bif"), jtree.read(path))
    )
    assert actual == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("format", ["BIF", "XMLBIF", "XDSL"])
def test_pgmpy_reads_written_file(format, tmp_path):
    readwrite = pytest.importorskip("pgmpy.readwrite")
    NETWORK.write(path := str(tmp_path / "farm"), format)
    model = getattr(readwrite, f"{format}Reader")(path).get_model()
    for name, cell, value in iter_cells(NETWORK):
        np.testing.assert_allclose(model.get_cpds(name).get_value(**cell), value, rtol=1e-12)


@pytest.mark.parametrize("format", ["BIF", "XMLBIF", "NET", "XDSL"])
def test_file_from_pgmpy(format, tmp_path):
    readwrite = pytest.importorskip("pgmpy.readwrite")
    model = readwrite.BIFReader(str(SAMPLES / "farm.bif")).get_model()
    getattr(readwrite, f"{format}Writer")(model).write(path := str(tmp_path / "farm"))
    network = jtree.read(path, format)
    states = {name: network.states[name] for name in NETWORK.variables}
    assert_farm(jtree.BayesianNetwork(states, network.parents, network.tables))
