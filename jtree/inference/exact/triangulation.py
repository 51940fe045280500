"""Results of the triangulation search, cached for all networks that share a layout."""

from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from jtree.inference.settings import HEURISTICS, Settings
from jtree.inference.structure import Structure
from jtree.model.layout import Layout
from jtree.native import graphs
from jtree.native.jobs import limit_time

SEARCH = -1  # the heuristic index that selects the full search


@dataclass(frozen=True)
class CachedOrder:
    """The best elimination order that `attempt_count` compilations of one query and evidence pattern found."""

    order: NDArray[np.int32] | None
    widest_clique_size: float
    attempt_count: int


@dataclass
class TriangulationCache:
    """For one layout and one choice of search settings. It must not refer to the layout, which is a weak key."""

    junction_tree: tuple[Any, ...] | None = None  # the order, the cliques and the edges of the whole graph
    orders: dict[tuple[Any, ...], CachedOrder] = field(default_factory=dict)


_caches: WeakKeyDictionary[Layout, dict[tuple[Any, ...], TriangulationCache]] = WeakKeyDictionary()


def get_triangulation_cache(layout: Layout, settings: Settings) -> TriangulationCache:
    key = settings.heuristic, settings.effort, settings.order
    return _caches.setdefault(layout, {}).setdefault(key, TriangulationCache())


def build_structure(layout: Layout, settings: Settings) -> Structure:
    """Return the whole junction tree that `settings` ask for."""
    cache = get_triangulation_cache(layout, settings)
    if cache.junction_tree is None:
        heuristic = get_heuristic_index(settings)
        with limit_time(settings.timeout):
            cache.junction_tree = graphs.triangulate(layout, heuristic, settings.effort, settings.order)
    return Structure(layout, *cache.junction_tree)


def get_heuristic_index(settings: Settings) -> int:
    return SEARCH if settings.heuristic is None else HEURISTICS.index(settings.heuristic)
