"""Training data in parts that stay where they are: one in this process, or those of a Dask frame on its workers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from itertools import batched
from typing import Any

from jtree.errors import EvidenceError
from jtree.native.float_mode import use_standard_float_mode
from jtree.native.jobs import check_deadline
from jtree.support.optional import import_optional

FAN_IN = 8  # results that one task combines
_WEIGHT_COLUMN = "__jtree_weight__"

type Cases = tuple[Any, Any]  # a table of cases, and the weights of its rows or None


class Partitions[T](ABC):
    """A function that is passed here may run in another process, so it must be picklable."""

    @abstractmethod
    def transform[R](self, function: Callable[[T], R]) -> Partitions[R]:
        """Compute `function` of each part once, and keep the results."""

    @abstractmethod
    def aggregate[R](self, function: Callable[[T], R], combine: Callable[[R, R], R]) -> R:
        """Combine `function` of each part, in their order."""


@dataclass(frozen=True)
class LocalPartition[T](Partitions[T]):
    value: T

    def transform[R](self, function: Callable[[T], R]) -> Partitions[R]:
        return LocalPartition(function(self.value))

    def aggregate[R](self, function: Callable[[T], R], combine: Callable[[R, R], R]) -> R:
        return function(self.value)


@dataclass(frozen=True)
class DaskPartitions[T](Partitions[T]):
    parts: tuple[Any, ...]  # delayed objects

    def transform[R](self, function: Callable[[T], R]) -> Partitions[R]:
        return DaskPartitions(import_optional("dask", "dask").persist(*self._map(function)))

    def aggregate[R](self, function: Callable[[T], R], combine: Callable[[R, R], R]) -> R:
        check_deadline()
        results, combine_group = (
            self._map(function),
            import_optional("dask", "dask").delayed(partial(_combine_group, combine)),
        )
        while len(results) > 1:
            results = [combine_group(*group) for group in batched(results, FAN_IN, strict=False)]
        result: R = results[0].compute()
        return result

    def _map(self, function: Callable[[T], Any]) -> list[Any]:
        delayed = import_optional("dask", "dask").delayed
        # As a node of the task graph, the function is sent once to each worker instead of with every task.
        shared = delayed(_Task(function), traverse=False)
        return [delayed(_Task.run)(shared, part, index) for index, part in enumerate(self.parts)]


class _Task:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    @use_standard_float_mode
    def run(self, part: Any, index: int) -> Any:
        try:
            return self._function(part)
        except EvidenceError as error:
            raise EvidenceError(f"In partition {index}: {error}") from None


def partition_cases(data: Any, weights: Any) -> Partitions[Cases]:
    if isinstance(data, Partitions):
        return data
    if not type(data).__module__.startswith("dask"):
        return LocalPartition((data, weights))
    dataframe = import_optional("dask.dataframe", "dask")
    if not isinstance(data, dataframe.DataFrame):
        raise EvidenceError(f"A Dask collection of cases must be a DataFrame, got {type(data).__name__}.")
    if weights is not None:
        if not isinstance(weights, dataframe.Series):
            raise EvidenceError(f"With a Dask frame, weights must be a Dask series, got {type(weights).__name__}.")
        data = data.assign(**{_WEIGHT_COLUMN: weights})
    return DaskPartitions(tuple(map(import_optional("dask", "dask").delayed(_split_weights), data.to_delayed())))


def add_items(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    """Add two tuples item by item."""
    return tuple(left + right for left, right in zip(first, second, strict=True))


def _split_weights(frame: Any) -> Cases:
    if _WEIGHT_COLUMN not in frame.columns:
        return frame, None
    return frame.drop(columns=_WEIGHT_COLUMN), frame[_WEIGHT_COLUMN].to_numpy()


def _combine_group[R](combine: Callable[[R, R], R], *results: R) -> R:
    return reduce(combine, results)
