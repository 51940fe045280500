"""Validation of the options of `compile`."""

import pytest

import jtree
from tests.helpers.networks import build_sprinkler


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"heuristic": "minfill"}, "Did you mean 'min-fill'"),
        ({"order": ["rain", "wet"]}, "omits 'sprinkler'"),
        ({"order": ["rain", "wet", "wet"]}, "twice"),
        ({"order": ["rain", "wet", "sprinkler"], "heuristic": "min-fill"}, "not both"),
        ({"effort": -1}, "effort"),
        ({"threads": 0}, "threads"),
        ({"memory_limit": "1 GB"}, "memory_limit"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(jtree.Error, match=message):
        build_sprinkler().compile(**options)
