"""Tables of cases through any engine."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import ImpossibleEvidence
from jtree.inference.engine import Engine, Solution, allocate_solution
from jtree.inference.evidence import iter_batches
from jtree.inference.lost_labels import reject_lost_labels
from jtree.model.evidence import Likelihood, parse_likelihood
from jtree.model.network import Network
from jtree.native.jobs import enter_step
from jtree.native.queries import QuerySpec, Task
from jtree.support.messages import format_list
from jtree.support.validation import validate_choice
from jtree.tabular.column_table import ColumnTable
from jtree.tabular.options import ReadOptions
from jtree.tabular.origin import Origin
from jtree.tabular.reading import read_table
from jtree.tabular.table import Table

if TYPE_CHECKING:
    from jtree.model.gaussian import ConditionalGaussianNetwork


@dataclass(frozen=True, kw_only=True)
class BatchOptions(ReadOptions):
    """What every batch call takes besides its cases."""

    likelihood: Likelihood | None = None
    on_impossible: str = "raise"

    def __post_init__(self) -> None:
        validate_choice("on_impossible", self.on_impossible, ("raise", "nan"))
        validate_choice("on_unknown", self.on_unknown, ("raise", "missing"))
        validate_choice("on_suspect_missing", self.on_suspect_missing, ("raise", "missing"))


def read_cases(network: Network | ConditionalGaussianNetwork, data: Any, options: BatchOptions) -> Table:
    """Read any table of cases for `network`."""
    table = read_table(network.variable_index, data, options)
    if options.on_suspect_missing == "raise" and not options.codes and isinstance(table, ColumnTable):
        discrete_network = network if isinstance(network, Network) else network.discrete_network
        if discrete_network is not None:
            reject_lost_labels(discrete_network, data, table)
    return table


def solve_cases(engine: Engine, query: QuerySpec, data: Any, options: BatchOptions) -> tuple[Solution, Origin]:
    """Solve each row of `data`, and return the results with the kind of frame that they belong in."""
    variables = engine.network.variable_index
    table = read_cases(engine.network, data, options)
    soft = {}
    if options.likelihood is not None:
        soft = parse_likelihood(variables, options.likelihood, table.row_count)
        check_likelihood_rows(table, options.likelihood)
    solution = allocate_solution(query, table.row_count, table.origin.by_column)
    for rows, batch in iter_batches(variables, table, soft):
        with enter_step(rows.start, rows.stop, table.row_count):
            out = Solution(solution.values[rows], solution.log_weights[rows])
            engine.solve(query, batch, out, table.row_count - rows.start)
    log_weights = solution.log_weights  # argmin has a far lower fixed cost than min
    if options.on_impossible == "raise" and solution.values.size and log_weights[log_weights.argmin()] == -np.inf:
        raise build_impossible_rows_error(log_weights, table)
    return solution, table.origin


def compute_expected_counts(
    engine: Engine, table: Table, row_weights: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the weighted sum over rows of every table's posterior, laid out like the tables, and each row's ln P(e).

    An impossible row gets -inf and adds nothing.
    """
    query = engine.queries.get(Task.COUNTS)
    counts, log_evidence = allocate_solution(query, table.row_count)
    for rows, batch in iter_batches(engine.network.variable_index, table, {}):
        batch.row_weights = np.ascontiguousarray(row_weights[rows], np.float64)
        with enter_step(rows.start, rows.stop, table.row_count):
            engine.solve(query, batch, Solution(counts, log_evidence[rows]), table.row_count - rows.start)
    return counts[0], log_evidence


def check_likelihood_rows(table: Table, likelihood: Likelihood) -> None:
    """Reject a frame or a dict of series whose index is that of the cases in another order."""
    for name, weights in likelihood.items():
        if isinstance(weights, Mapping):
            for column in weights.values():
                table.origin.validate_row_order(f"The likelihood of {name!r}", column)
        elif hasattr(weights, "columns"):
            table.origin.validate_row_order(f"The likelihood of {name!r}", weights)


def build_impossible_rows_error(log_weights: NDArray[np.float64], table: Table | None = None) -> ImpossibleEvidence:
    """Return the error for the rows whose log weight is -inf. A `table` from a file adds the line."""
    rows = np.flatnonzero(log_weights == -np.inf).tolist()
    location = table and table.format_location(rows[0])
    source = f", first at {location}" if location else ""
    return ImpossibleEvidence(
        f"The evidence has probability zero in {'row' if len(rows) == 1 else 'rows'} {format_list(rows)} "
        f'(counted from 0){source}. Pass on_impossible="nan" to get NaN there.'
    )
