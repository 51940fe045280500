"""The belief of every clique and separator of the whole junction tree."""

from dataclasses import dataclass

from jtree.model.evidence import ConditionedModel
from jtree.model.factor import Factor
from jtree.model.layout import Scope
from jtree.native.float_mode import use_standard_float_mode
from jtree.support.resources import Limits
from jtree.textbook.hugin import propagate_hugin
from jtree.textbook.interfaces import CliqueTree
from jtree.textbook.potentials import ENTRY_BYTES, Edge, Potential, compute_log
from jtree.textbook.shafer_shenoy import propagate_shafer_shenoy
from jtree.textbook.sliced_model import ResourceEstimate, SlicedModel

METHODS = {"hugin": propagate_hugin, "shafer-shenoy": propagate_shafer_shenoy}


@dataclass(frozen=True, repr=False)
class Calibration:
    """The result of `calibrate`.

    Attributes:
        cliques: The posterior of each clique, in the order of the tree's `cliques`.
        separators: The posterior of each separator, in the order of `edges`.
        edges: The tree's (child, parent) pairs of clique indices.
        log_evidence: ln P(e).
    """

    cliques: tuple[Factor, ...]
    separators: tuple[Factor, ...]
    edges: tuple[tuple[int, int], ...]
    log_evidence: float

    def __repr__(self) -> str:
        return f"Calibration({len(self.cliques):,} cliques, log_evidence={self.log_evidence})"


@use_standard_float_mode
def calibrate(conditioned: ConditionedModel, tree: CliqueTree, limits: Limits, method: str) -> Calibration:
    model, cliques, separators = SlicedModel(conditioned, limits), tree.clique_scopes, tree.separator_scopes
    remedy = "query and joint answer without holding every clique's table."
    model.require_resources("Calibration", _estimate_resources(model, tree), max(cliques, key=len), remedy)

    beliefs = _build_clique_potentials(model, cliques)
    edges = [Edge(*pair, model.drop_known(separator)) for pair, separator in zip(tree.edges, separators, strict=True)]
    beliefs += METHODS[method](model.algebra, beliefs, edges)
    total = model.compute_total(beliefs[len(cliques) - 1])
    # Popping frees each belief as its posterior is built.
    posteriors = [model.build_posterior(scope, beliefs.pop(), total) for scope in reversed(cliques + separators)][::-1]
    return Calibration(
        tuple(posteriors[: len(cliques)]), tuple(posteriors[len(cliques) :]), tree.edges, compute_log(total)
    )


def _build_clique_potentials(model: SlicedModel, cliques: tuple[Scope, ...]) -> list[Potential]:
    # Of the topmost cliques that hold each of a table's variables, the lowest holds them all.
    topmost_clique = {variable: index for index, clique in enumerate(cliques) for variable in clique}
    assigned: list[list[Potential]] = [[] for _ in cliques]
    for potential in model.iter_potentials():
        assigned[min((topmost_clique[variable] for variable in potential.scope), default=-1)].append(potential)
    return [
        model.multiply_over(model.drop_known(clique), tables) for clique, tables in zip(cliques, assigned, strict=True)
    ]


def _estimate_resources(model: SlicedModel, tree: CliqueTree) -> ResourceEstimate:
    sizes = [model.count_entries(model.drop_known(clique)) for clique in tree.clique_scopes]
    message_size = 2 * sum(model.count_entries(model.drop_known(separator)) for separator in tree.separator_scopes)
    degrees = [0] * len(sizes)
    for child, parent in tree.edges:
        degrees[child] += 1
        degrees[parent] += 1
    scratch_size = max(size * (2 + degree.bit_length()) for size, degree in zip(sizes, degrees, strict=True))
    result_bytes = 8 * sum(map(model.count_entries, tree.clique_scopes + tree.separator_scopes))
    belief_bytes = ENTRY_BYTES * (sum(sizes) + message_size)
    return ResourceEstimate(
        bytes=max(belief_bytes, result_bytes) + ENTRY_BYTES * scratch_size + result_bytes // 2,
        multiply_adds=sum(size * (2 + 2 * degree) for size, degree in zip(sizes, degrees, strict=True)),
    )
