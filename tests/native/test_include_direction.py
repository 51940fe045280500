"""The layers of the C core include each other in one direction."""

import re

from tests.helpers.shared_data import REPOSITORY_ROOT

SOURCE_DIRECTORY = REPOSITORY_ROOT / "csrc"
DIRECT_DEPENDENCIES = {
    "support": [],
    "graph": ["support"],
    "ir": ["support"],
    "kernels": ["ir"],
    "runtime": ["kernels"],
    "compiler/request.h": ["graph", "ir"],
    "compiler/frontend": ["compiler/request.h"],
    "compiler/tree": ["compiler/frontend"],
    "compiler/backend": ["compiler/tree", "kernels"],
    "compiler": ["compiler/backend"],
    "approximate": ["compiler/frontend", "kernels"],
    "driver": ["compiler", "runtime"],
}


def get_layer(path):
    return max((layer for layer in DIRECT_DEPENDENCIES if f"{path}/".startswith(f"{layer}/")), key=len)


def list_reachable_layers(layer):
    return {layer}.union(*map(list_reachable_layers, DIRECT_DEPENDENCIES[layer]))


def test_includes_point_to_lower_layers():
    includes = [
        (path.relative_to(SOURCE_DIRECTORY).as_posix(), header)
        for path in SOURCE_DIRECTORY.rglob("*.[ch]")
        for header in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    ]
    assert includes
    for source, header in includes:
        assert get_layer(header) in list_reachable_layers(get_layer(source)), f"{source} includes {header}"
        if get_layer(header) == "graph":
            assert source.startswith(("graph/", "compiler/", "approximate/")), f"{source} includes {header}"
