"""What the scikit-learn estimators share: validating and reading cases, and learning from them."""

from collections.abc import Container, Mapping, Sequence
from itertools import chain
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jtree.errors import EvidenceError, ModelError, OptionError
from jtree.inference.batches import BatchOptions, read_cases
from jtree.learning.building import DEFAULT_BIN_COUNT
from jtree.model.bayesian import BayesianNetwork
from jtree.model.gaussian import ConditionalGaussianNetwork
from jtree.model.network import Network
from jtree.support.messages import format_list
from jtree.support.optional import import_optional
from jtree.tabular.columns import PolarsColumn
from jtree.tabular.frames import split_frame
from jtree.tabular.reading import is_record_list, split_table
from jtree.tabular.table import Table

import_optional("sklearn", "sklearn")

from scipy.sparse import issparse  # noqa: E402
from sklearn.base import BaseEstimator  # noqa: E402
from sklearn.utils.validation import validate_data  # noqa: E402

type AnyNetwork = Network | ConditionalGaussianNetwork


class NetworkEstimator(BaseEstimator):  # type: ignore[misc]
    """Reads cases as `query_batch` does. Fitting sets `columns_`, `network_` and `tree_`."""

    network: AnyNetwork | None
    columns: Sequence[str] | None
    codes: bool
    refit: bool
    prior: float
    on_unknown: str
    on_suspect_missing: str = "raise"  # pickles of 0.1.0 lack the attribute
    threads: int | None
    structure: str | None = None  # pickles of 0.1.0 lack these two
    bins: int = DEFAULT_BIN_COUNT

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def _split_training_columns(self, X: Any) -> dict[str, Any]:
        """Return the columns of `X` by name, for an estimator without a network."""
        if self.codes:
            raise OptionError("codes=True requires a network. Without one, integers become labels or are binned.")
        _reject_sparse(X)
        columns = [self.columns] if isinstance(self.columns, str) else self.columns
        if is_array(X):
            X = _convert_array(X)
            column_count = max(X.shape[1], 1) if X.ndim == 2 else 1
            self._validate_array(X, [f"x{index}" for index in range(column_count)] if columns is None else columns)
        elif isinstance(X, str | PathLike):
            raise EvidenceError("Without a network, X must be in memory. BayesianNetwork.from_data takes a path.")
        named_columns = split_table(X, columns)
        if not any(map(len, named_columns.values())):
            raise EvidenceError("X has 0 rows, but learning a network requires at least 1.")
        return {
            name: column.series if isinstance(column, PolarsColumn) else column
            for name, column in named_columns.items()
        }

    def _learn_network(
        self, columns: dict[str, Any], target: str | None, sample_weight: ArrayLike | None
    ) -> BayesianNetwork:
        _reject_zero_weights(sample_weight)
        return BayesianNetwork.from_data(
            columns,
            structure=self.structure,
            target=target,
            bins=self.bins,
            prior=self.prior,
            weights=sample_weight,
            threads=self.threads,
        )

    def _read_training_cases(self, X: Any, target: str | None = None) -> tuple[Table, list[str]]:
        """Validate the parameters, and return the cases and their column names, which exclude `target`."""
        if not isinstance(self.network, Network | ConditionalGaussianNetwork):
            raise ModelError(f"network must be a jtree network, got {self.network!r:.60}. jtree.read loads a file.")
        if self.refit and not isinstance(self.network, BayesianNetwork | ConditionalGaussianNetwork):
            raise ModelError(
                "refit=True requires a BayesianNetwork or a ConditionalGaussianNetwork. "
                "Pass refit=False to use this network unchanged."
            )
        names = self.network.variables
        columns = self.columns
        if columns is None and is_array(X):
            columns = [name for name in names if name != target]
        cases = self._read_cases(self.network, X, columns)
        column_variables = (*cases.column_variables, *cases.number_variables)
        if cases.column_variables and cases.number_variables:  # a table does not record how the two kinds interleave
            ordered_names = _list_column_names(X) if columns is None else columns
            column_variables = self.network.variable_index.get_indices(ordered_names) or column_variables
        columns = [names[variable] for variable in column_variables]
        reject_target_column(target, columns)
        if self.refit and cases.read_weights() is not None:
            raise EvidenceError("X is a file with row weights. Pass a frame as X and the weights as sample_weight.")
        if self.refit and not cases.row_count:
            raise EvidenceError("X has 0 rows, but refit=True requires at least 1.")
        return cases, columns

    def _read_cases(self, network: AnyNetwork, X: Any, columns: Sequence[str] | None) -> Table:
        _reject_sparse(X)
        if columns is not None and is_array(X):
            X = _convert_array(X)
            self._validate_array(X, [columns] if isinstance(columns, str) else list(columns))
        options = BatchOptions(
            columns=columns, codes=self.codes, on_unknown=self.on_unknown, on_suspect_missing=self.on_suspect_missing
        )
        return read_cases(network, X, options)

    def _validate_array(self, X: NDArray[Any], columns: Sequence[str]) -> None:
        """Reject a wrong dtype or shape, in the wording that scikit-learn's estimator checks require."""
        shape = X.shape
        if X.dtype.kind == "c":
            raise EvidenceError(f"Complex data not supported: X has dtype {X.dtype}.")
        if len(shape) != 2:
            raise EvidenceError(f"X has shape {shape}. Reshape your data to (rows, {len(columns)}).")
        if columns and not shape[1]:
            raise EvidenceError(f"X has 0 feature(s) (shape={shape}) while a minimum of {len(columns)} is required.")
        if shape[1] != len(columns):
            raise EvidenceError(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting {len(columns)} features as input: "
                f"{format_list(columns)}. The parameter columns names an array's columns."
            )

    def _learn_parameters(self, network: AnyNetwork, cases: Table, sample_weight: ArrayLike | None) -> AnyNetwork:
        assert isinstance(network, BayesianNetwork | ConditionalGaussianNetwork)
        _reject_zero_weights(sample_weight)
        return network.fit(cases, self.prior, codes=True, weights=sample_weight, threads=self.threads)

    def _set_fitted_attributes(self, network: AnyNetwork, X: Any, columns: list[str]) -> None:
        tree = network.compile(self.threads)
        if not isinstance(X, dict):
            validate_data(self, X, skip_check_array=True)
        self.columns_ = columns
        self.network_ = network
        self.tree_ = tree


def is_array(data: Any) -> bool:
    """Return whether `data` is array-like and has no column names."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is None
    if isinstance(data, list | tuple):
        return not is_record_list(data)
    return hasattr(data, "__array__") and not hasattr(data, "columns")


def reject_target_column(target: str | None, columns: Container[str]) -> None:
    if target in columns:
        raise EvidenceError(f"The cases hold the target {target!r}. Drop that column from X and pass it as y.")


def _convert_array(X: Any) -> NDArray[Any]:
    return np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asanyarray(X)


def _reject_sparse(X: Any) -> None:
    if issparse(X):
        raise EvidenceError("X is sparse, but only dense input is supported. Convert it with X.toarray().")


def _reject_zero_weights(sample_weight: ArrayLike | None) -> None:
    if sample_weight is not None and np.size(weights := np.asarray(sample_weight)) and not weights.any():
        raise EvidenceError("sample_weight is zero in every row, but learning requires a positive weight.")


def _list_column_names(data: Any) -> list[str]:
    """Return the names of the columns of `data` in their order, or an empty list for a file."""
    if isinstance(data, str | PathLike | Table):
        return []
    if isinstance(data, np.ndarray):
        return list(data.dtype.names or ())
    if is_record_list(data):
        data = dict.fromkeys(chain.from_iterable(data))
    return [str(key) for key in (data if isinstance(data, Mapping) else split_frame(data)[0])]
