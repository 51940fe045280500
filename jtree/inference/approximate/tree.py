"""A network compiled for approximate answers: the queries of `JunctionTree`, with a report on each result."""

from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from jtree.errors import OptionError
from jtree.inference.approximate.engine import ApproximateEngine
from jtree.inference.approximate.options import ApproximationOptions, build_options
from jtree.inference.approximate.reports import collect_reports
from jtree.inference.approximate.results import (
    ApproximateExplanation,
    ApproximateExplanations,
    ApproximatePosterior,
    ApproximatePosteriors,
)
from jtree.inference.results import Explanations, Posteriors
from jtree.inference.settings import Settings, build_settings
from jtree.inference.tree import JunctionTree, create_engine
from jtree.model.evidence import Evidence, Likelihood
from jtree.model.network import Network
from jtree.model.variables import Names
from jtree.support.text import format_count

if TYPE_CHECKING:
    from jtree.inference.prepared import PreparedQuery
    from jtree.native.dispatch import BatchKeywords

DEFAULT_WORK_LIMIT = 1e10  # a few seconds


class ApproximateTree(JunctionTree):
    """What `compile_approximate` returns. It is immutable, it pickles, and threads may share it.

    An answer that its diagnostics do not support gives an `ApproximationWarning`.

    Args:
        network: The network to answer queries about.
        settings: The validated options that it shares with `compile`.
        options: The others.
    """

    def __init__(self, network: Network, settings: Settings, options: ApproximationOptions) -> None:
        engine = create_engine(network, settings, partial(ApproximateEngine, options=options), compares_costs=False)
        super().__init__(network, settings, engine)
        self._options = options

    def query(
        self, evidence: Evidence | None = None, targets: Names | None = None, *, likelihood: Likelihood | None = None
    ) -> ApproximatePosterior:
        """Estimate the posterior of each target.

        Args:
            evidence, targets, likelihood: As in `JunctionTree.query`.

        Returns:
            An `ApproximatePosterior`.

        Raises:
            EvidenceError, TooLarge, Timeout: As in `JunctionTree.query`.
            ImpossibleEvidence: The evidence is proven to have probability zero.
        """
        with collect_reports() as reports:
            posterior = super().query(evidence, targets, likelihood=likelihood)
        return ApproximatePosterior(posterior._targets, posterior.flat, posterior.log_evidence, reports[-1])

    def mpe(self, evidence: Evidence | None = None, *, likelihood: Likelihood | None = None) -> ApproximateExplanation:
        """Search for the most probable assignment of all unobserved variables.

        Args:
            evidence, likelihood: As in `query`.

        Returns:
            An `ApproximateExplanation`.

        Raises:
            EvidenceError, ImpossibleEvidence, Timeout: As in `query`.
            TooLarge: No assignment of positive weight was found, or the limits are too low.
        """
        with collect_reports() as reports:
            explanation = super().mpe(evidence, likelihood=likelihood)
        return ApproximateExplanation(explanation.assignment, explanation.log_joint, reports[-1])

    def marginal_map(
        self, variables: Names, evidence: Evidence | None = None, *, likelihood: Likelihood | None = None
    ) -> ApproximateExplanation:
        """Search for the most probable assignment of some variables, with the others summed out.

        Args:
            variables: The variables to maximize.
            evidence, likelihood: As in `query`.

        Returns:
            An `ApproximateExplanation`.

        Raises:
            EvidenceError, ImpossibleEvidence, Timeout: As in `query`.
            TooLarge: As in `mpe`, or the others are too wide to sum out exactly.
        """
        with collect_reports() as reports:
            explanation = super().marginal_map(variables, evidence, likelihood=likelihood)
        return ApproximateExplanation(explanation.assignment, explanation.log_joint, reports[-1])

    def query_batch(self, data: Any, targets: Names | None = None, **options: Unpack[BatchKeywords]) -> Any:
        """Estimate the posteriors of each row of a table. A row gets the answer that it would get alone.

        Args:
            data, targets, options: As in `JunctionTree.query_batch`.

        Returns:
            `ApproximatePosteriors`, or for a Dask frame a lazy frame.

        Raises:
            EvidenceError, ImpossibleEvidence, OptionError, TooLarge, Timeout: As in `JunctionTree.query_batch`.
        """
        with collect_reports() as reports:
            result = super().query_batch(data, targets, **options)
        if not isinstance(result, Posteriors):
            return result
        return ApproximatePosteriors(**vars(result), _reports=tuple(reports))

    def mpe_batch(self, data: Any, **options: Unpack[BatchKeywords]) -> Any:
        """Search for the most probable assignment in each row of a table.

        Args:
            data, options: As in `JunctionTree.mpe_batch`.

        Returns:
            `ApproximateExplanations`, or for a Dask frame a lazy frame.

        Raises:
            EvidenceError, ImpossibleEvidence, OptionError, TooLarge, Timeout: As in `mpe`.
        """
        with collect_reports() as reports:
            result = super().mpe_batch(data, **options)
        if not isinstance(result, Explanations):
            return result
        return ApproximateExplanations(**vars(result), _reports=tuple(reports))

    def prepare(self, observed: Names | None = None, targets: Names | None = None) -> PreparedQuery:
        """Refuse, since an approximation is fitted to each case.

        Args:
            observed, targets: Not used.

        Returns:
            Never.

        Raises:
            OptionError: Always.
        """
        raise OptionError("An approximation is fitted to each case, so it cannot be prepared. Use query or compile.")

    def __reduce__(self) -> tuple[Any, ...]:
        return ApproximateTree, (self.network, self.settings, self._options)

    def __repr__(self) -> str:
        variable_count = format_count(len(self.network.variables), "variable")
        return f"ApproximateTree: {variable_count}, method {self._options.method}"

    def _repr_html_(self) -> None:
        return None


def build_approximate_tree(
    network: Network,
    method: str,
    max_table_size: int | None,
    sample_count: int | None,
    seed: int | None,
    threads: int | None,
    memory_limit: int | None,
    work_limit: float | None,
    timeout: float | None,
) -> ApproximateTree:
    work_limit = DEFAULT_WORK_LIMIT if work_limit is None else work_limit
    settings = build_settings(network.variable_index, threads, memory_limit, work_limit, timeout=timeout)
    return ApproximateTree(network, settings, build_options(method, max_table_size, sample_count, seed))
