from collections.abc import Mapping
from typing import Any

from jtree.native.queries import QuerySpec

class PreparedBase[Tree, Result]:
    @property
    def _tree(self) -> Tree: ...
    def __init__(self, tree: Tree, spec: QuerySpec) -> None: ...
    def query(
        self, evidence: Mapping[str, Any] | None = None, *, likelihood: Mapping[str, Any] | None = None
    ) -> Result: ...
