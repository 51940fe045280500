"""Third-party networks and their expected results, in the optional directory ../shared."""

import gzip
import json
from functools import cache
from pathlib import Path

import pytest

import jtree

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
SHARED_DIRECTORY = REPOSITORY_ROOT.parent / "shared"

SHARED_NETWORK_NAMES = (
    *("alarm", "andes", "asia", "barley", "cancer", "child", "diabetes", "earthquake", "hailfinder", "hepar2"),
    *("insurance", "link", "mildew", "munin", "munin1", "munin2", "munin3", "munin4", "pathfinder", "pigs"),
    *("sachs", "survey", "water", "win95pts"),
)
UAI_PROBLEM_NAMES = (
    *("Alchemy_11", "CSP_12", "DBN_11", "Grids_11", "Grids_12", "ObjectDetection_51", "Pedigree_11", "Promedus_11"),
    *("Promedus_13", "Promedus_14", "Promedus_17", "Promedus_24", "Segmentation_11", "linkage_21", "linkage_24"),
    "relational_3",
)


def require_shared_path(relative_path):
    """Return the path of a shared file, or skip the test if it does not exist."""
    path = SHARED_DIRECTORY / relative_path
    if not path.exists():
        pytest.skip(f"../shared/{relative_path} does not exist")
    return path


@cache
def read_shared_network(name):
    return jtree.read(require_shared_path(f"networks/{name}.bif.gz"))


def read_shared_json(relative_path):
    return json.loads(gzip.decompress(require_shared_path(relative_path).read_bytes()))
