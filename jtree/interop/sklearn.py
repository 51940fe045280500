"""A scikit-learn classifier and imputer that wrap a network. Stored pickles name both classes and their attributes."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jtree.errors import EvidenceError, ImpossibleEvidence, OptionError
from jtree.inference.batches import BatchOptions, read_cases
from jtree.inference.prepared import PreparedQuery
from jtree.inference.results import Posteriors
from jtree.interop.class_encoding import (
    CLASS_LABELS_HINT,
    align_network,
    detect_class_indices,
    sort_classes,
    validate_label_mapping,
)
from jtree.interop.estimator_base import AnyNetwork, NetworkEstimator, is_array, reject_target_column
from jtree.interop.imputation import build_value_column, find_value_columns, impute_cells, replace_codes
from jtree.learning.building import DEFAULT_BIN_COUNT
from jtree.model.bayesian import BayesianNetwork
from jtree.model.gaussian import ConditionalGaussianNetwork
from jtree.model.intervals import Intervals
from jtree.model.labels import Label
from jtree.model.network import Network
from jtree.model.variables import MISSING, is_missing
from jtree.support.messages import format_list
from jtree.support.optional import import_optional
from jtree.support.validation import is_unordered, validate_choice
from jtree.tabular.frames import split_frame
from jtree.tabular.origin import build_label_array
from jtree.tabular.reading import is_record_list, split_table
from jtree.tabular.table import Table

import_optional("sklearn", "sklearn")

from sklearn.base import ClassifierMixin, TransformerMixin  # noqa: E402
from sklearn.utils.validation import check_is_fitted, column_or_1d  # noqa: E402

type ClassLabels = Sequence[Label] | NDArray[Any]


class NetworkClassifier(ClassifierMixin, NetworkEstimator):  # type: ignore[misc]
    """Predicts one variable of a network from the others. Any cell may be missing.

    Args:
        network: The model. Its variables outside `X` and `target` are hidden. With None, `fit` learns one as
            `BayesianNetwork.from_data` does.
        target: The name of the discrete variable to predict. Without a network, the default is that of `y`.
        structure, bins: As in `from_data`, if there is no network. The default structure is "tan".
        columns: Selects a frame's columns or names an array's. By default an array has every variable except
            `target`, in declared order.
        codes: Whether the discrete columns of `X` hold state indices instead of labels.
        class_labels: The target's label for each class index. If given, a numeric `y` holds indices into it.
        refit: Whether `fit` learns the parameters, starting from those of `network`.
        prior: The pseudo-count added to each count of a discrete variable when learning.
        on_unknown: "raise", or "missing" to treat an unknown label in `X` as not observed.
        on_suspect_missing: "raise", or "missing" to accept NaN in a pandas column where it is probably a label
            that `read_csv` converted.
        prepare: Whether `fit` plans the prediction at full effort, so that no copy of the estimator plans again.
            It has no effect with a `ConditionalGaussianNetwork`.
        threads: The maximum thread count; by default the usable CPU count.

    Attributes:
        classes_: The distinct values in `y`, sorted; all of the target's labels if every value is missing.
        columns_: The names of the variables read from `X`.
        network_: The network in use. Its target has the labels 0, 1, ... if `y` holds class indices and
            `class_labels` is None.
        target_: The name of the target in `network_`.
        tree_: The junction tree of `network_`.
        prepared_: The `PreparedQuery` that predicts, or None unless `prepare` is true and the network is discrete.
        n_features_in_: The column count of `X`, unless it is a dict.
        feature_names_in_: The column names of `X`, if it is a frame.

    Example:
        >>> from jtree.interop.sklearn import NetworkClassifier
        >>> network = jtree.read("examples/clinic.bif")
        >>> X, y = {"xray": ["shadow", "clear"]}, ["yes", "no"]
        >>> NetworkClassifier(network, "pneumonia").fit(X, y).predict(X).tolist()
        ['yes', 'no']
    """

    # Pickles of 0.1.0 lack these attributes.
    class_labels: ClassLabels | None = None
    prepare: bool = False

    def __init__(
        self,
        network: AnyNetwork | None = None,
        target: str | None = None,
        *,
        structure: str | None = None,
        bins: int = DEFAULT_BIN_COUNT,
        columns: Sequence[str] | None = None,
        codes: bool = False,
        class_labels: ClassLabels | None = None,
        refit: bool = True,
        prior: float = 1.0,
        on_unknown: str = "raise",
        on_suspect_missing: str = "raise",
        prepare: bool = False,
        threads: int | None = None,
    ) -> None:
        self.network = network
        self.target = target
        self.structure = structure
        self.bins = bins
        self.columns = columns
        self.codes = codes
        self.class_labels = class_labels
        self.refit = refit
        self.prior = prior
        self.on_unknown = on_unknown
        self.on_suspect_missing = on_suspect_missing
        self.prepare = prepare
        self.threads = threads

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Record the columns and classes and, if `refit` is true, learn the parameters.

        Args:
            X: The cases: a frame, an array, a dict of columns or a list of dicts.
            y: The target's label or class index in each row. A row with a missing value is still learned from.
            sample_weight: The weight of each row when learning.

        Returns:
            This estimator.

        Raises:
            EvidenceError: `X` or `y` does not match the network, or `y` is ambiguous between labels and indices.
            ModelError: `network` is not a network, or `refit` is true and it is not directed.
            OptionError: `target` is continuous, or another parameter has an invalid value.
            TooLarge: `prepare` is true, and one plan for these columns exceeds the limits.
        """
        if self.network is None:
            network, target, columns, values = self._fit_new_network(X, y, sample_weight)
            states = self._read_states(network, target, values)
        elif self.target is None:
            raise OptionError("target must name the variable of network to predict.")
        else:
            cases, columns = self._read_training_cases(X, target := self.target)
            network, values, states = self._fit_given_network(self.network, target, cases, y, sample_weight)
        classes, class_states = sort_classes(values, states, network.states[target])
        prepared = None
        if self.prepare and isinstance(network, Network):
            has_all_classes = len(class_states) == len(network.states[target])
            observed = columns if has_all_classes else [*columns, target]  # a likelihood excludes the others
            prepared = network.compile(self.threads).prepare(observed, target)
        self._set_fitted_attributes(network, X, columns)
        self.target_ = target
        self.prepared_ = prepared
        self.classes_ = classes
        self._states = class_states  # the target's state index for each class
        return self

    def _fit_new_network(
        self, X: Any, y: Any, sample_weight: ArrayLike | None
    ) -> tuple[AnyNetwork, str, list[str], NDArray[Any]]:
        """Return the learnt network, the names of its target and of its other variables, and the values of `y`."""
        if self.class_labels is not None:
            raise OptionError("class_labels requires a network. Without one, the values in y are the labels.")
        columns = self._split_training_columns(X)
        values = _convert_targets(y, len(next(iter(columns.values()))))
        if values.dtype.kind == "f" and (np.isinf(values).any() or (np.modf(values)[0] > 0).any()):
            raise EvidenceError("y must hold labels, not continuous values or infinity.")
        target = self.target or (name if isinstance(name := getattr(y, "name", None), str) and name else None)
        reject_target_column(target, columns)
        target = target or next(
            name for count in range(len(columns) + 1) if (name := "target" + "_" * count) not in columns
        )
        return self._learn_network(columns | {target: values}, target, sample_weight), target, list(columns), values

    def _fit_given_network(
        self, network: AnyNetwork, target: str, cases: Table, y: Any, sample_weight: ArrayLike | None
    ) -> tuple[AnyNetwork, NDArray[Any], NDArray[np.int32]]:
        """Return the network to use, the values of `y`, and their states."""
        variables = network.variable_index
        if (target_index := variables.get_index(target)) >= variables.discrete_count:
            raise OptionError(
                f"target must be a discrete variable, but {target!r} is continuous. "
                "For its posterior mean, use query_batch of the compiled network, or NetworkImputer."
            )
        values = _convert_targets(y, cases.row_count)
        if self.class_labels is not None and not any(isinstance(value, str) for value in values):
            states = self._decode_class_indices(network, target, values, self.class_labels)
        else:
            network = self._match_network(network, target, values, cases)
            # The check for suspect missing values applies to a pandas series, not to its array.
            states = self._read_states(network, target, y if hasattr(y, "iloc") and y.ndim == 1 else values)
            if isinstance(network.states[target], Intervals):  # many numbers share a state, so its label is the class
                values = build_label_array(network.states[target], states)
        if self.refit:
            codes = np.column_stack([cases.read_codes(0, cases.row_count), states])
            labelled_cases = replace_codes(cases, codes, (*cases.column_variables, target_index))
            network = self._learn_parameters(network, labelled_cases, sample_weight)
        return network, values, states

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Compute the target's posterior, given that it is one of `classes_`.

        Args:
            X: The cases, with the columns in `columns_`.

        Returns:
            An array of shape (rows, classes), in the order of `classes_`.

        Raises:
            EvidenceError: A column is absent or a label is unknown.
            ImpossibleEvidence: A row has probability zero under every class.
            NotFittedError: `fit` has not been called.
        """
        check_is_fitted(self)
        target = getattr(self, "target_", self.target)  # pickles of 0.1.0 lack the attribute
        assert target is not None
        is_class = np.isin(np.arange(len(self.network_.states[target])), self._states)
        prepared: PreparedQuery | None = getattr(self, "prepared_", None)  # pickles of 0.1.0 lack the attribute
        query_batch = partial(self.tree_.query_batch, targets=target) if prepared is None else prepared.query_batch
        posteriors: Posteriors = query_batch(
            self._read_cases(self.network_, X, self.columns_),
            likelihood=None if is_class.all() else {target: is_class.astype(np.float64)},
            on_impossible="nan",
        )
        if impossible_rows := np.flatnonzero(posteriors.log_evidence == -np.inf).tolist():
            raise ImpossibleEvidence(
                f"X has probability zero under each of the classes {format_list(self.classes_.tolist())} "
                f"at the row indices {format_list(impossible_rows)}."
            )
        return np.take(posteriors.flat, self._states, axis=1)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the most probable class of each row.

        Args:
            X: The cases, with the columns in `columns_`.

        Returns:
            An array with one of `classes_` for each row.

        Raises:
            EvidenceError, ImpossibleEvidence, NotFittedError: As in `predict_proba`.
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])

    def _read_states(self, network: AnyNetwork, target: str, labels: Any) -> NDArray[np.int32]:
        options = BatchOptions(on_suspect_missing=self.on_suspect_missing)
        table = read_cases(network, {target: labels}, options)
        try:
            return table.read_codes(0, table.row_count)[:, 0]
        except EvidenceError as error:
            if (values := np.asarray(labels)).dtype.kind == "f" and (np.modf(values)[0] > 0).any():
                raise EvidenceError(f"y must hold labels, not continuous values. {error}") from None
            raise

    def _decode_class_indices(
        self, network: AnyNetwork, target: str, values: NDArray[Any], class_labels: ClassLabels
    ) -> NDArray[np.int32]:
        """Return the target's state for each index into `class_labels`."""
        if is_unordered(class_labels) or np.ndim(class_labels) != 1:
            raise OptionError(f"class_labels must be a list of labels, got {class_labels!r:.60}.")
        states = self._read_states(network, target, list(class_labels)).tolist()
        if MISSING in states or len(set(states)) < len(states):
            raise OptionError(f"class_labels must be distinct labels of {target!r}, got {class_labels!r:.60}.")
        state_by_index = dict(enumerate(states))
        try:
            codes = [MISSING if is_missing(value) else state_by_index[value] for value in values.tolist()]
        except KeyError as error:
            raise EvidenceError(f"y holds {error}, but class_labels has the indices 0 to {len(states) - 1}.") from None
        return np.array(codes, np.int32)

    def _match_network(self, network: AnyNetwork, target: str, values: NDArray[Any], cases: Table) -> AnyNetwork:
        """Return `network`, or the variant of it to learn from if `values` are class indices."""
        variables = network.variable_index
        indices = detect_class_indices(target, variables.labels[variables.get_index(target)], values)
        if indices is None:
            return network
        tree = network.compile(self.threads)
        if not self.refit:
            validate_label_mapping(indices, tree, cases)
            return network
        assert isinstance(network, BayesianNetwork | ConditionalGaussianNetwork)
        aligned = align_network(indices, network, tree, cases)
        prior: object = self.prior
        if aligned is not network and isinstance(prior, Mapping):
            for name, pseudo_counts in prior.items():
                if target in (name, *network.parents.get(name, ())) and not np.isscalar(pseudo_counts):
                    raise EvidenceError(f"prior[{name!r}] depends on the labels of the target. {CLASS_LABELS_HINT}")
        return aligned


def _convert_targets(y: Any, row_count: int) -> NDArray[Any]:
    if y is None:
        raise EvidenceError("NetworkClassifier requires y to be passed, but the target y is None.")
    values: NDArray[Any] = column_or_1d(np.array(y, dtype=object) if isinstance(y, list | tuple) else y, warn=True)
    if len(values) != row_count:
        raise EvidenceError(f"y has {len(values):,} rows, but X has {row_count:,}.")
    return values


class NetworkImputer(TransformerMixin, NetworkEstimator):  # type: ignore[misc]
    """Fills missing cells from a network.

    Args:
        network: The model. Its variables outside `X` are hidden. With None, `fit` learns a Chow-Liu tree as
            `BayesianNetwork.from_data` does.
        bins: As in `from_data`, if there is no network.
        strategy: "mpe" takes the cells from the row's most probable assignment, so they are jointly possible.
            "marginal" uses the most probable state of each cell, which minimizes the expected error count.
            A missing number gets its posterior mean, which with "mpe" is conditional on that assignment. In a
            numeric column with `Intervals`, it gets the mean of the chosen interval.
        columns: Selects a frame's columns or names an array's. By default an array has every variable, in declared
            order.
        codes: Whether the discrete columns of `X` and of the result hold state indices instead of labels.
        refit: Whether `fit` learns the parameters, starting from those of `network`.
        prior: The pseudo-count added to each count of a discrete variable when learning.
        on_unknown: "raise", or "missing" to impute an unknown label.
        on_suspect_missing: "raise", or "missing" to impute NaN in a pandas column where it is probably a label
            that `read_csv` converted.
        threads: The maximum thread count; by default the usable CPU count.

    Attributes:
        columns_: The names of the variables read from `X`.
        network_: The network in use.
        tree_: The junction tree of `network_`.
        n_features_in_: The column count of `X`, unless it is a dict.
        feature_names_in_: The column names of `X`, if it is a frame.

    Example:
        >>> from jtree.interop.sklearn import NetworkImputer
        >>> network = jtree.read("examples/clinic.bif")
        >>> NetworkImputer(network, columns=["smoker", "fever"]).fit_transform([["no", None]]).tolist()
        [['no', 'none']]
    """

    def __init__(
        self,
        network: AnyNetwork | None = None,
        *,
        bins: int = DEFAULT_BIN_COUNT,
        strategy: str = "mpe",
        columns: Sequence[str] | None = None,
        codes: bool = False,
        refit: bool = False,
        prior: float = 1.0,
        on_unknown: str = "raise",
        on_suspect_missing: str = "raise",
        threads: int | None = None,
    ) -> None:
        self.network = network
        self.bins = bins
        self.strategy = strategy
        self.columns = columns
        self.codes = codes
        self.refit = refit
        self.prior = prior
        self.on_unknown = on_unknown
        self.on_suspect_missing = on_suspect_missing
        self.threads = threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []  # the result holds labels or codes
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Record the columns and, if `refit` is true, learn the parameters.

        Args:
            X: The cases: a frame, an array, a dict of columns or a list of dicts.
            y: Ignored.
            sample_weight: The weight of each row when learning.

        Returns:
            This estimator.

        Raises:
            EvidenceError: `X` does not match the network.
            ModelError: `network` is not a network, or `refit` is true and it is not directed.
            OptionError: A parameter has an invalid value.
        """
        validate_choice("strategy", self.strategy, ("mpe", "marginal"))
        network = self.network
        if network is None:
            named_columns = self._split_training_columns(X)
            network, columns = self._learn_network(named_columns, None, sample_weight), list(named_columns)
        else:
            cases, columns = self._read_training_cases(X)
        if self.refit and self.network is not None:
            codes = cases.read_codes(0, cases.row_count)
            network = self._learn_parameters(
                network, replace_codes(cases, codes, cases.column_variables), sample_weight
            )
        self._set_fitted_attributes(network, X, columns)
        self._value_types = {}
        has_intervals = any(isinstance(labels, Intervals) for labels in network.states.values())
        if (has_intervals or self.network is None) and not self.codes:
            self._value_types = find_value_columns(network.variable_index, self._split_columns(X), self.network is None)
        return self

    def _split_columns(self, X: Any) -> dict[str, Any]:
        """Return the columns in `columns_`, or none for a file."""
        if isinstance(X, str | PathLike):
            return {}
        if is_record_list(X):
            return {name: [record.get(name) for record in X] for name in self.columns_}
        return split_table(np.asanyarray(X) if is_array(X) and not isinstance(X, list | tuple) else X, self.columns_)

    def transform(self, X: Any) -> Any:
        """Fill the missing cells.

        Args:
            X: The cases, with the columns in `columns_`.

        Returns:
            The columns in `columns_`, as a frame of the same library, or as an array if `X` is one. With a
            `ConditionalGaussianNetwork`, that array holds floats unless it has labels.

        Raises:
            EvidenceError: A column is absent or a label is unknown.
            ImpossibleEvidence: A row has probability zero.
            NotFittedError: `fit` has not been called.
        """
        check_is_fitted(self)
        cases = self._read_cases(self.network_, X, self.columns_)
        codes, numbers = impute_cells(self.tree_, cases, self.strategy)
        variables = self.network_.variable_index
        states = {name: variables.states[name] for name in variables.get_names(cases.column_variables)}
        if self.codes:
            states = {name: tuple(range(len(labels))) for name, labels in states.items()}
        number_columns = dict(zip(variables.get_names(cases.number_variables), numbers.T, strict=True))
        if value_types := getattr(self, "_value_types", None):  # pickles of 0.1.0 lack the attribute
            sources, is_observed = self._split_columns(X), cases.read_codes(0, cases.row_count) != MISSING
            for column, (name, labels) in enumerate(states.items()):
                if name in value_types:
                    source = sources.get(name, [None] * cases.row_count)
                    number_columns[name] = build_value_column(
                        value_types[name], labels, source, codes[:, column], is_observed[:, column]
                    )
            codes = codes[:, [name not in value_types for name in states]]
            states = {name: labels for name, labels in states.items() if name not in value_types}
        if not is_array(X):
            frame = cases.origin.build_label_frame(states, codes, number_columns)
            if [*states, *number_columns] == self.columns_:
                return frame
            # Polars' select would interpret a name such as "*" as a pattern.
            series = split_frame(frame)[0]
            return cases.origin.build_frame({name: series[name] for name in self.columns_})
        columns = {name: build_label_array(states[name], codes[:, column]) for column, name in enumerate(states)}
        columns |= number_columns
        dtype: Any = None
        if isinstance(self.network_, ConditionalGaussianNetwork):
            dtype = object if states and not self.codes else np.float64  # integer labels must not become floats
        elif value_types and not all(column.dtype.kind in "if" for column in columns.values()):
            dtype = object
        return np.stack([columns[name] for name in self.columns_], axis=1, dtype=dtype)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Return the names of the columns that `transform` returns.

        Args:
            input_features: Ignored.

        Returns:
            `columns_`, as an array.

        Raises:
            NotFittedError: `fit` has not been called.
        """
        check_is_fitted(self)
        return np.array(self.columns_, dtype=object)
