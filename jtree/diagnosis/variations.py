"""Batches whose rows each vary one set of evidence slightly."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jtree.inference.engine import Engine, Solution
from jtree.model.evidence import ConditionedModel, SoftEvidence
from jtree.model.variables import MISSING
from jtree.native.evidence_batch import EvidenceBatch
from jtree.native.queries import Task
from jtree.support.chunking import iter_chunks

CHUNK_BYTES = 1 << 23


def iter_conditioned(
    engine: Engine,
    model: ConditionedModel,
    variables: tuple[int, ...],
    configurations: NDArray[np.intp],
    targets: tuple[int, ...],
) -> Iterator[tuple[slice, Solution]]:
    """Yield chunks of the targets' marginals when `variables` are also observed in each of `configurations`."""
    for rows in _iter_row_chunks(engine, model, len(configurations), targets):
        codes = model.build_codes(rows.stop - rows.start)
        codes[:, list(variables)] = configurations[rows]
        yield rows, _solve_marginals(engine, codes, model.soft, targets)


def iter_leave_one_out(
    engine: Engine, model: ConditionedModel, targets: tuple[int, ...]
) -> Iterator[tuple[int, NDArray[np.float64], float]]:
    """Yield each observed variable, with the targets' marginals and the ln P(e) that the other evidence gives."""
    observed_variables = model.observed_variables
    for rows in _iter_row_chunks(engine, model, len(observed_variables), targets):
        retracted = observed_variables[rows]
        codes, soft = model.build_codes(len(retracted)), dict(model.soft)
        codes[np.arange(len(retracted)), retracted] = MISSING
        for row, variable in enumerate(retracted):
            if variable in soft:
                soft[variable] = np.tile(soft[variable], (len(retracted), 1))
                soft[variable][row] = 1.0
        values, log_evidence = _solve_marginals(engine, codes, soft, targets)
        yield from zip(retracted, values, log_evidence.tolist(), strict=True)


def sort_by_score(scores: dict[str, float]) -> dict[str, float]:
    """Sort largest first. Ties keep their order."""
    return dict(sorted(scores.items(), key=lambda item: -item[1]))


def _solve_marginals(
    engine: Engine, codes: NDArray[np.int32], soft: SoftEvidence, targets: tuple[int, ...]
) -> Solution:
    batch = EvidenceBatch(engine.network.variable_index.cards, codes, None, soft)
    return engine.solve(engine.queries.get(Task.MARGINALS, targets), batch)


def _iter_row_chunks(
    engine: Engine, model: ConditionedModel, row_count: int, targets: tuple[int, ...]
) -> Iterator[slice]:
    row_bytes = 4 * len(model.variables) + 16 * int(model.variables.cards[[*targets, *model.soft]].sum())
    return iter_chunks(row_count, row_bytes, min(CHUNK_BYTES, engine.memory_limit // 16))
