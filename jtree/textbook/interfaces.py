"""What the algorithms read from a compiled network. `inference` provides it, and lies in a higher layer."""

from typing import Protocol

from jtree.model.layout import Scope
from jtree.model.network import Network
from jtree.support.resources import Limits


class CliqueTree(Protocol):
    @property
    def order_indices(self) -> tuple[int, ...]: ...
    @property
    def clique_scopes(self) -> tuple[Scope, ...]: ...
    @property
    def separator_scopes(self) -> tuple[Scope, ...]: ...
    @property
    def edges(self) -> tuple[tuple[int, int], ...]: ...


class TimeoutSettings(Protocol):
    @property
    def timeout(self) -> float | None: ...


class CompiledNetwork(Protocol):
    @property
    def settings(self) -> TimeoutSettings: ...
    @property
    def network(self) -> Network: ...
    @property
    def structure(self) -> CliqueTree: ...
    @property
    def limits(self) -> Limits: ...
