"""The compiled network: labels in, labelled results out, and an `Engine` in between."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from jtree.errors import ImpossibleEvidence
from jtree.inference.batches import BatchOptions, build_impossible_rows_error, solve_cases
from jtree.inference.engine import Engine, EngineFactory, Solution
from jtree.inference.evidence import encode_row
from jtree.inference.exact.engine import ExactEngine
from jtree.inference.exact.triangulation import build_structure
from jtree.inference.lost_labels import reject_lost_labels
from jtree.inference.results import Explanation, Explanations, Posterior, Posteriors, Samples
from jtree.inference.settings import Settings
from jtree.inference.solver import Cost
from jtree.inference.structure import Structure, format_largest_cliques
from jtree.model.bayesian import BayesianNetwork
from jtree.model.evidence import ConditionedModel, Evidence, Likelihood, build_impossible_error
from jtree.model.factor import Factor
from jtree.model.network import Network
from jtree.model.variables import Names
from jtree.native.dispatch import Dispatcher
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.jobs import limit_time
from jtree.native.queries import QuerySpec, Task
from jtree.support.resources import Limits
from jtree.support.summary import Summary, format_omitted
from jtree.support.text import format_count, format_number
from jtree.support.validation import validate_choice, validate_integer
from jtree.tabular.export import export_table
from jtree.tabular.table import DEFAULT_ORIGIN, CodeArray

if TYPE_CHECKING:
    from jtree.inference.prepared import PreparedQuery
    from jtree.native.dispatch import BatchKeywords
    from jtree.textbook.calibration import Calibration

RESULT_TYPES = Posterior, Explanation, Posteriors, Explanations
MAX_SHOWN_CLIQUES = 10
MAX_QUICK_VARIABLES = 80  # a summary may triangulate a network of this size


def create_engine(
    network: Network, settings: Settings, create_plain_engine: EngineFactory = ExactEngine, compares_costs: bool = True
) -> Engine:
    """Return an engine from `create_plain_engine`, behind the lowering of gates if the network needs that."""
    if isinstance(network, BayesianNetwork) and network.gates:
        from jtree.inference.gates.engine import GateEngine, needs_lowering

        if needs_lowering(network, settings):
            return GateEngine(network, settings, create_plain_engine, compares_costs)
    return create_plain_engine(network, settings)


class JunctionTree(Dispatcher[Posterior, Factor, Explanation, Posteriors, Explanations]):
    """A compiled network, as `compile` returns it. It is immutable, it pickles, and threads may share it.

    The frequent queries come from the native base class, since on a small network a Python frame would cost as much as
    the answer.

    Args:
        network: The network to answer queries about.
        settings: The validated options of `compile`.
        engine: What answers the queries. The default is the exact engine, and a pickle always loads with that.
    """

    def __init__(self, network: Network, settings: Settings, engine: Engine | None = None) -> None:
        self._network, self._settings, self._variables = network, settings, network.variable_index
        self._engine: Engine = create_engine(network, settings) if engine is None else engine
        super().__init__(self._variables, self._engine.queries, self._engine.plan_cache, RESULT_TYPES, DEFAULT_ORIGIN)

    @property
    def network(self) -> Network:
        """The network that was compiled."""
        return self._network

    @property
    def settings(self) -> Settings:
        """The options of `compile`, with None for a default that follows the machine."""
        return self._settings

    @property
    def engine(self) -> Engine:
        """What answers the queries, in terms of indices."""
        return self._engine

    @property
    def memory_limit(self) -> int:
        """The bytes that plans and workspaces may take together."""
        return self._engine.memory_limit

    @property
    def limits(self) -> Limits:
        """`memory_limit`, `work_limit` and `thread_count`, with their defaults resolved."""
        return Limits(self.memory_limit, self._settings.work_limit, self._engine.thread_count)

    @cached_property
    def structure(self) -> Structure:
        """The whole tree and the graphs behind it. It is built on first use, and allocates no tables."""
        return build_structure(get_tabular_network(self).layout, self._settings)

    @property
    def cliques(self) -> tuple[tuple[str, ...], ...]:
        """The maximal cliques."""
        return self.structure.cliques

    @property
    def edges(self) -> tuple[tuple[int, int], ...]:
        """Pairs of indices into `cliques` that form one tree. Empty separators join the components."""
        return self.structure.edges

    @property
    def width(self) -> int:
        """The number of variables in the widest clique, minus one."""
        return self.structure.width

    @property
    def total_size(self) -> int:
        """The sum of the cliques' table sizes."""
        return self.structure.total_size

    def cost(self, observed: Names | None = None, targets: Names | None = None) -> Cost:
        """Count the work of one query. The counts are the same on every run.

        Args:
            observed: The variables with hard evidence. The default is a plan that takes any evidence.
            targets: As in `query`.

        Returns:
            A `Cost`, with `multiply_adds` and `bytes`.

        Raises:
            EvidenceError: A variable is unknown.
            TooLarge: Even the estimate needs more than `memory_limit`.
        """
        indices = None if observed is None else self._variables.get_indices(observed)
        return self._engine.estimate_cost(self._engine.queries.get_marginals(targets), indices)

    def prepare(self, observed: Names | None = None, targets: Names | None = None) -> PreparedQuery:
        """Plan one query at full effort, so that no later call has to. On a large network this takes seconds.

        Args:
            observed: The variables that may have evidence. The default is all of them.
            targets: As in `query`.

        Returns:
            A `PreparedQuery`, with `query`, `query_batch` and `cost`.

        Raises:
            EvidenceError: A variable is unknown.
            TooLarge: One plan for all such evidence exceeds `memory_limit` or `work_limit`.

        Example:
            >>> prepared = jtree.read("examples/clinic.bif").compile().prepare(["cough", "fever"], "pneumonia")
            >>> round(prepared.query({"cough": "yes", "fever": "high"})["pneumonia"]["yes"], 3)
            0.581
        """
        from jtree.inference.prepared import PreparedQuery

        return PreparedQuery(self._network, self._settings, observed, targets)

    def most_probable(
        self, k: int, evidence: Evidence | None = None, *, likelihood: Likelihood | None = None
    ) -> list[Explanation]:
        """Find the k most probable explanations.

        Args:
            k: The number of assignments, at least 1.
            evidence, likelihood: As in `query`.

        Returns:
            The explanations, best first; fewer than `k` if fewer are possible.

        Raises:
            EvidenceError, ImpossibleEvidence, TooLarge, Timeout: As in `query`.
            OptionError: `k` is not a positive integer.
        """
        row = self._encode(evidence, likelihood)
        assignments, log_joints = self._engine.find_top_k(row, validate_integer("k", k, 1))
        if not len(assignments):
            raise build_impossible_error(evidence, likelihood)
        return [
            self._build_explanation(row, states, log_joint)
            for states, log_joint in zip(assignments, log_joints.tolist(), strict=True)
        ]

    def sample(
        self,
        count: int,
        evidence: Evidence | None = None,
        seed: int | None = None,
        *,
        likelihood: Likelihood | None = None,
    ) -> Samples:
        """Draw exact, independent samples from the posterior.

        Args:
            count: The number of draws.
            evidence, likelihood: As in `query`.
            seed: Gives the same draws on any number of threads. None differs on each call.

        Returns:
            `Samples` of every variable.

        Raises:
            EvidenceError, ImpossibleEvidence, TooLarge, Timeout: As in `query`.
            OptionError: `count` or `seed` is not a non-negative integer.
        """
        seeds = np.random.SeedSequence(None if seed is None else validate_integer("seed", seed, 0))
        row = self._encode(evidence, likelihood)
        states = self._engine.sample(row, validate_integer("count", count, 0), seeds)
        if states is None:
            raise build_impossible_error(evidence, likelihood)
        return Samples(self._engine.queries.get_for_all(Task.SAMPLE).targets, states, DEFAULT_ORIGIN)

    def calibrate(
        self, evidence: Evidence | None = None, *, likelihood: Likelihood | None = None, method: str = "hugin"
    ) -> Calibration:
        """Compute the posterior of every clique and separator of the whole junction tree.

        Args:
            evidence, likelihood: As in `query`.
            method: "hugin" for absorption, or "shafer-shenoy" for messages without division.

        Returns:
            A `Calibration`.

        Raises:
            EvidenceError, ImpossibleEvidence, Timeout: As in `query`.
            OptionError: The method is unknown.
            TooLarge: All cliques together exceed `memory_limit` or `work_limit`.
        """
        from jtree.textbook.calibration import METHODS, calibrate

        validate_choice("method", method, tuple(METHODS))
        with limit_time(self._settings.timeout):
            model = ConditionedModel(get_tabular_network(self), evidence, likelihood)
            return calibrate(model, self.structure, self.limits, method)

    def __reduce__(self) -> tuple[Any, ...]:
        return JunctionTree, (self._network, self._settings)

    def __repr__(self) -> str:
        return summarize_tree(self).to_text()

    def _repr_html_(self) -> str | None:
        from jtree.display.notebook import render_tree

        return render_tree(self)

    def _build_explanation(self, row: EvidenceBatch, states: NDArray[np.int32], log_joint: float) -> Explanation:
        names, labels, codes = self._variables.names, self._variables.labels, row.codes[0].tolist()
        pairs = enumerate(states.tolist())
        assignment = {names[variable]: labels[variable][state] for variable, state in pairs if codes[variable] < 0}
        return Explanation(assignment, log_joint)

    # The native base class calls the following methods.

    def _encode_fallback(self, evidence: Evidence | None, likelihood: Likelihood | None) -> EvidenceBatch:
        return encode_row(ConditionedModel(self._network, evidence, likelihood))

    def _query_fallback(self, query: QuerySpec, batch: EvidenceBatch, out: tuple[Any, Any] | None = None) -> Solution:
        return self._engine.solve(query, batch, out and Solution(*out))

    def _batch_fallback(self, query: QuerySpec, data: Any, **keywords: Unpack[BatchKeywords]) -> Any:
        options = BatchOptions(**keywords)
        if type(data).__module__.startswith("dask"):
            from jtree.interop.dask import explain_partitions, query_partitions

            if query.properties.outputs_states:
                return explain_partitions(self, data, options)
            return query_partitions(self, data, query.targets.names, options)
        with limit_time(self._settings.timeout):
            solution, origin = solve_cases(self._engine, query, data, options)
        if query.properties.outputs_states:
            return Explanations(query.targets, solution.values, origin, solution.log_weights)
        return Posteriors(query.targets, solution.values, solution.log_weights, origin)

    _export_table = staticmethod(export_table)

    def _reject_lost_labels(self, frame: Any, batch: EvidenceBatch) -> None:
        assert batch.columns is not None
        reject_lost_labels(self._network, frame, CodeArray(batch.codes, tuple(batch.columns)))

    def _build_impossible_error(self, evidence: Evidence | None, likelihood: Likelihood | None) -> ImpossibleEvidence:
        return build_impossible_error(evidence, likelihood)

    def _build_impossible_rows_error(self, log_weights: NDArray[np.float64]) -> ImpossibleEvidence:
        return build_impossible_rows_error(log_weights)


def get_tabular_network(tree: JunctionTree) -> Network:
    """Return the network that `tree.structure` belongs to, in which large gates have auxiliary variables."""
    return getattr(tree.engine, "lowered_network", tree.network)


def has_quick_structure(tree: JunctionTree) -> bool:
    """Test whether reading `tree.structure` starts no long search."""
    is_small = len(tree.network.variables) <= MAX_QUICK_VARIABLES and tree.settings.effort <= 1
    return is_small or "structure" in vars(tree)


def summarize_tree(tree: JunctionTree) -> Summary:
    title = f"JunctionTree: {format_count(len(tree.network.variables), 'variable')}"
    if not has_quick_structure(tree):
        return Summary(title, [], [], "", "The cliques are found when .cliques, .width or .total_size is first read.")
    clique_count = len(tree.structure.sizes)
    title += (
        f", {format_count(clique_count, 'clique')}, width {tree.width}, total size {format_number(tree.total_size)}"
    )
    rows = format_largest_cliques(tree.structure, MAX_SHOWN_CLIQUES)
    return Summary(title, ["size", "clique"], rows, "><", format_omitted(clique_count - len(rows), "clique"))
