from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypedDict, Unpack, overload, type_check_only

import numpy as np
from numpy.typing import NDArray

from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.plan_cache import PlanCache
from jtree.native.protocols import VariablesLike
from jtree.native.queries import QueryCache, QuerySpec

type _Evidence = Mapping[str, Any] | None
type _Names = str | Iterable[str]

@type_check_only
class DaskCollection(Protocol):
    def __dask_graph__(self) -> Any: ...

@type_check_only
class BatchKeywords(TypedDict, total=False):
    columns: Iterable[str] | None
    codes: bool
    likelihood: _Evidence
    on_impossible: str
    on_unknown: str
    on_suspect_missing: str
    missing: str | Iterable[str]
    encoding: str | None
    separator: str | None
    names: Iterable[str] | None

class Dispatcher[Posterior, Factor, Explanation, Posteriors, Explanations]:
    def __init__(
        self,
        variables: VariablesLike,
        queries: QueryCache,
        plan_cache: PlanCache | None,
        result_types: tuple[type[Posterior], type[Explanation], type[Posteriors], type[Explanations]],
        default_origin: object,
    ) -> None: ...
    def query(
        self, evidence: _Evidence = None, targets: _Names | None = None, *, likelihood: _Evidence = None
    ) -> Posterior: ...
    def log_evidence(self, evidence: _Evidence = None, *, likelihood: _Evidence = None) -> float: ...
    def joint(self, variables: _Names, evidence: _Evidence = None, *, likelihood: _Evidence = None) -> Factor: ...
    def mpe(self, evidence: _Evidence = None, *, likelihood: _Evidence = None) -> Explanation: ...
    def marginal_map(
        self, variables: _Names, evidence: _Evidence = None, *, likelihood: _Evidence = None
    ) -> Explanation: ...
    @overload
    def query_batch(
        self, data: DaskCollection, targets: _Names | None = None, **options: Unpack[BatchKeywords]
    ) -> Any: ...
    @overload
    def query_batch(
        self, data: object, targets: _Names | None = None, **options: Unpack[BatchKeywords]
    ) -> Posteriors: ...
    @overload
    def mpe_batch(self, data: DaskCollection, **options: Unpack[BatchKeywords]) -> Any: ...
    @overload
    def mpe_batch(self, data: object, **options: Unpack[BatchKeywords]) -> Explanations: ...
    def _encode(self, evidence: _Evidence, likelihood: _Evidence) -> EvidenceBatch: ...
    @abstractmethod
    def _encode_fallback(self, evidence: _Evidence, likelihood: _Evidence) -> EvidenceBatch: ...
    @abstractmethod
    def _query_fallback(
        self, query: QuerySpec, batch: EvidenceBatch, out: tuple[Any, Any] | None = None
    ) -> tuple[Any, Any]: ...
    @abstractmethod
    def _batch_fallback(self, query: QuerySpec, data: Any, **keywords: Unpack[BatchKeywords]) -> Any: ...
    @staticmethod
    @abstractmethod
    def _export_table(data: Any, columns: Any) -> object: ...
    @abstractmethod
    def _reject_lost_labels(self, frame: Any, batch: EvidenceBatch) -> None: ...
    @abstractmethod
    def _build_impossible_error(self, evidence: _Evidence, likelihood: _Evidence) -> Exception: ...
    @abstractmethod
    def _build_impossible_rows_error(self, log_weights: NDArray[np.float64]) -> Exception: ...
