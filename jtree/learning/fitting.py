"""`learn`: maximum-likelihood or maximum a posteriori tables for a given graph."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jtree.errors import ConvergenceWarning, EvidenceError, ModelError, OptionError
from jtree.inference.batches import BatchOptions, read_cases
from jtree.inference.gates.lowered_engine import name_gates_in_errors
from jtree.inference.settings import Settings, build_settings
from jtree.learning.em import Estimator, ExpectationMaximization, IterationCallback
from jtree.learning.estimation import compute_log_likelihood, normalize_counts
from jtree.learning.fixed_parameters import ConstrainedEstimator, FixedParameters
from jtree.learning.gates import GateParameters
from jtree.learning.partitions import Cases, DaskPartitions, Partitions, partition_cases
from jtree.learning.priors import Prior, build_pseudo_counts
from jtree.learning.table_em import TableEstimator
from jtree.learning.training_data import TrainingData, read_training_data, summarize_data
from jtree.model.base import copy_metadata
from jtree.model.bayesian import BayesianNetwork, get_gate_set
from jtree.model.gaussian import ConditionalGaussianNetwork
from jtree.model.layout import Layout
from jtree.model.variables import Names
from jtree.native.float_mode import use_standard_float_mode
from jtree.native.jobs import limit_time
from jtree.support.validation import validate_choice, validate_integer, validate_number, validate_timeout
from jtree.support.warning import warn_caller


@dataclass(frozen=True)
class Fit[N]:
    """The result of `learn`.

    Attributes:
        network: The network with the learnt numbers.
        log_likelihoods: ln P(data) under the starting tables and after each iteration. The last is that of `network`.
        converged: Whether EM stopped by `tolerance`. It is true for complete data.
    """

    network: N
    log_likelihoods: tuple[float, ...]
    converged: bool

    @property
    def iterations(self) -> int:
        """The iterations of EM. Complete data needs none."""
        return len(self.log_likelihoods) - 1


@use_standard_float_mode
def learn[N: (BayesianNetwork, ConditionalGaussianNetwork)](
    network: N,
    data: Any,
    prior: Prior = 0.0,
    *,
    columns: Iterable[str] | None = None,
    codes: bool = False,
    on_unknown: str = "raise",
    on_suspect_missing: str = "raise",
    missing: str | Iterable[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    names: Iterable[str] | None = None,
    weights: ArrayLike | None = None,
    fixed: Names | None = None,
    variance_floor: float = 1e-12,
    tolerance: float = 1e-8,
    max_iterations: int = 1000,
    start: str = "tables",
    seed: int | None = 0,
    threads: int | None = None,
    memory_limit: int | None = None,
    work_limit: float | None = None,
    timeout: float | None = None,
    on_iteration: IterationCallback | None = None,
) -> Fit[N]:
    """Learn the numbers of a directed network: by counting and least squares, or where values are missing by EM.

    A table that the data says nothing about keeps its numbers, and without a prior so does a row without counts.

    Args:
        network: Gives the graph, and the tables that EM starts from.
        data, columns, codes, on_unknown, on_suspect_missing, missing, encoding, separator, names: As in `query_batch`.
            The partitions of a Dask frame are read once, and stay on its workers.
        prior: Pseudo-counts: one number for all entries, or `BDeu` or `CurrentTables`. Or for some variables one of
            those, one row for all configurations of the parents, or a table.
        weights: How many cases each row stands for. The default is 1, or what the file states. With a Dask
            frame it is a Dask series.
        fixed: The variables whose tables or distributions must not change.
        variance_floor: The least variance of a continuous variable, as a fraction of the variance of its column.
        tolerance: EM stops when an iteration gains less than this in log-likelihood for each case.
        max_iterations: EM stops here at the latest, with a `ConvergenceWarning`.
        start: "tables" for the network's own, or "random".
        seed: For random or perturbed starts. None differs on each call.
        threads, memory_limit, work_limit: As in `compile`, for the E step.
        timeout: The seconds that the whole call may take. The default is no limit.
        on_iteration: Called after each iteration of EM with the number of iterations so far and the log-likelihood.

    Returns:
        A `Fit`.

    Raises:
        ModelError: `network` is not directed, or `prior` or `fixed` does not fit it.
        EvidenceError: The data or the weights are invalid, or nothing is observed.
        ImpossibleEvidence: EM finds a case that the fixed tables rule out.
        OptionError: Another option is invalid.
        TooLarge: The E step exceeds `memory_limit` or `work_limit`.
        Timeout: The call took longer than `timeout`.

    Example:
        >>> net = jtree.read("examples/clinic.bif")
        >>> jtree.learn(net, {"fever": ["high", None, "mild"], "flu": ["yes", "no", None]}, prior=1).converged
        True
    """
    if not isinstance(network, BayesianNetwork | ConditionalGaussianNetwork):
        raise ModelError(
            f"network must be a BayesianNetwork or a ConditionalGaussianNetwork, got a {type(network).__name__}."
        )
    if not 0 < (variance_floor := validate_number("variance_floor", variance_floor, 0)) <= 1:
        raise OptionError(f"variance_floor must be a fraction above 0 and at most 1, got {variance_floor!r}.")
    tolerance = validate_number("tolerance", tolerance, 0)
    validate_integer("max_iterations", max_iterations, 1)
    validate_choice("start", start, ("tables", "random"))
    if on_iteration is not None and not callable(on_iteration):
        raise OptionError(f"on_iteration must be a function or None, got {on_iteration!r}.")
    rng = np.random.default_rng(None if seed is None else validate_integer("seed", seed, 0))
    options = BatchOptions(
        columns=columns,
        codes=codes,
        on_unknown=on_unknown,
        on_suspect_missing=on_suspect_missing,
        missing=missing,
        encoding=encoding,
        separator=separator,
        names=names,
    )
    settings = build_settings(network.variable_index, threads, memory_limit, work_limit)
    cases = partition_cases(data, weights)
    if isinstance(cases, DaskPartitions):
        # Every partition reads the options, and Dask already runs a task on each core.
        selected_names = (
            None if columns is None else network.variable_index.get_names(network.variable_index.get_indices(columns))
        )
        options = replace(options, columns=selected_names, missing=options.list_missing_markers())
        settings = replace(settings, threads=settings.threads or 1)
    constraints: FixedParameters[Any]
    if isinstance(network, BayesianNetwork) and (gate_set := get_gate_set(network)):
        constraints = GateParameters(network, gate_set, fixed)
    else:
        constraints = FixedParameters(network, fixed)
    with limit_time(validate_timeout(timeout)), name_gates_in_errors():
        inputs = _Inputs(cases, options, prior, constraints, settings, rng)
        estimator: Estimator[N, Any] | Fit[N]
        if isinstance(network, BayesianNetwork):
            estimator = _prepare_tables(network, inputs)
        else:
            estimator = _prepare_gaussians(network, inputs, variance_floor)
        if isinstance(estimator, Fit):
            return estimator
        if constraints.names or isinstance(constraints, GateParameters):
            estimator = ConstrainedEstimator(estimator, constraints)
        em = ExpectationMaximization(estimator, tolerance, on_iteration)
        run = em.find_maximum(max_iterations, random_start=start == "random")
    if not run.converged:
        message = f"EM reached max_iterations={max_iterations} before it converged to tolerance={tolerance}."
        warn_caller(f"{message} Raise either.", ConvergenceWarning)
    return Fit(
        copy_metadata(network, constraints.extract_result(run.network)), tuple(run.log_likelihoods), run.converged
    )


class _Inputs(NamedTuple):
    cases: Partitions[Cases]
    options: BatchOptions
    prior: Prior
    fixed: FixedParameters[Any]
    settings: Settings
    rng: np.random.Generator


def _prepare_tables(
    network: BayesianNetwork, inputs: _Inputs
) -> Estimator[BayesianNetwork, Any] | Fit[BayesianNetwork]:
    """Return the steps of EM, or the result if the data needs no iteration."""
    original, prior = network, inputs.prior
    if isinstance(inputs.fixed, GateParameters):
        network, prior = inputs.fixed.lowered_network, inputs.fixed.lower_prior(prior)
    pseudo_counts = build_pseudo_counts(network, prior)
    partitions = inputs.cases.transform(partial(_read_discrete_cases, original, network.layout, inputs.options))
    summary = partitions.aggregate(summarize_data, add)
    if not summary.has_observation:
        return _keep_network(original, pseudo_counts)
    if not summary.incomplete_weight:
        values = normalize_counts(network, inputs.fixed.clear_counts(network, summary.complete_counts + pseudo_counts))
        fitted = inputs.fixed.extract_result(network.with_flat_values(values))
        return Fit(fitted, (compute_log_likelihood(values, summary.complete_counts),), True)
    pseudo_counts = inputs.fixed.clear_counts(network, pseudo_counts)
    return TableEstimator(network, inputs.settings, partitions, summary, pseudo_counts, inputs.rng)


def _read_discrete_cases(network: BayesianNetwork, layout: Layout, options: BatchOptions, cases: Cases) -> TrainingData:
    return read_training_data(layout, read_cases(network, cases[0], options), cases[1])


def _prepare_gaussians(
    network: ConditionalGaussianNetwork, inputs: _Inputs, variance_floor: float
) -> Estimator[ConditionalGaussianNetwork, Any] | Fit[ConditionalGaussianNetwork]:
    """Return the steps of EM, or the result if the data needs no iteration."""
    from jtree.learning.gaussian.estimator import GaussianEstimator
    from jtree.learning.gaussian.training_data import read_gaussian_cases, summarize_rows

    if isinstance(inputs.prior, Mapping) and (names := [name for name in inputs.prior if name in network.gaussians]):
        raise ModelError(f"prior holds pseudo-counts for discrete variables, but {names[0]!r} is continuous.")
    discrete = network.discrete_network
    pseudo_counts = np.empty(0) if discrete is None else build_pseudo_counts(discrete, inputs.prior)
    partitions = inputs.cases.transform(partial(read_gaussian_cases, network, inputs.options))
    summary = partitions.aggregate(summarize_rows, add)
    if not summary.observed_counts.any():
        return _keep_network(network, pseudo_counts)
    if discrete is not None:
        inputs.fixed.clear_counts(discrete, pseudo_counts)
    estimator = GaussianEstimator(
        network, inputs.settings, partitions, summary, pseudo_counts, variance_floor, inputs.rng
    )
    if (summary.observed_counts < summary.row_count).any():
        return estimator
    fitted_network = copy_metadata(network, inputs.fixed.restore(estimator.fit_complete_rows()))
    return Fit(fitted_network, (estimator.compute_log_likelihood(fitted_network),), True)


def _keep_network[N](network: N, pseudo_counts: NDArray[np.float64]) -> Fit[N]:
    if not pseudo_counts.any():
        raise EvidenceError("There is nothing to learn from: no row of positive weight has an observed cell.")
    return Fit(network, (0.0,), True)
