"""The formatting of doubles, compared with `repr`."""

import numpy as np
import pytest

from jtree.tabular.files.decimals import format_number_lines


def format_numbers(values):
    values = np.asarray(values, float)
    return format_number_lines(np.empty((len(values), 0)), values, ord(","))[0].tobytes().decode().split()


def test_probabilities_and_logarithms_match_repr():
    random = np.random.default_rng(1)
    rounded = random.integers(1, 1000, 5000) / 10.0 ** random.integers(0, 20, 5000)
    values = [*random.random(20_000), *10 ** random.uniform(-307, 0, 20_000), *-random.exponential(99, 5000), *rounded]
    assert format_numbers(values) == [repr(float(value)) for value in values]


def test_boundaries_of_each_notation():
    values = [0.0, 1.0, -1.0, 0.1, 1e-4, 1e-5, 1.5e-5, 1e-100, 100.0, 1e15, 1e16, np.nan, np.inf, -np.inf]
    assert format_numbers(values) == list(map(repr, values))


def test_every_double_round_trips():
    random_doubles = np.random.default_rng(2).integers(0, 2**64, 100_000, np.uint64).view(float)
    powers = np.concatenate([np.ldexp(1.0, np.arange(-1074, 1024)), 10.0 ** np.arange(-323, 309)])
    adjacent_doubles = [np.nextafter(powers, 0), np.nextafter(powers, np.inf)]
    values = np.concatenate(
        [random_doubles[np.isfinite(random_doubles)], powers, *adjacent_doubles, [np.finfo(float).max]]
    )
    assert list(map(float, format_numbers(values))) == values.tolist()


@pytest.mark.parametrize("order", "CF")
def test_lines_and_their_offsets(order):
    text, offsets = format_number_lines(np.array([[0.25, 0.75], [1, 0]], order=order), np.array([-2.5, 0]), ord("\t"))
    assert text.tobytes() == b"0.25\t0.75\t-2.5\n1.0\t0.0\t0.0\n"
    assert offsets.tolist() == [0, 15, 27]
