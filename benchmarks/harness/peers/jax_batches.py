"""Batches as a JAX user would write them: variable elimination by einsum, marginals by reverse mode, and jit(vmap).

Like jtree it computes ln P(e) for each row. Unlike jtree it has no input checks and no protection from underflow.
"""

from itertools import combinations, permutations
from math import inf, prod
from statistics import median

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.harness.peers.single_queries import Timing
from benchmarks.harness.timing import measure_seconds

BATCH_SIZES = (128, 512, 4096)  # each divides the row count of a workload

jax.config.update("jax_enable_x64", True)


def time_batches(plain_model, workload):
    """Return the median time per row at the best of BATCH_SIZES."""
    run_batch = build_batch_function(plain_model, workload.warm_up_codes, workload.targets)
    medians = []
    for size in BATCH_SIZES:
        run_batch(workload.warm_up_codes[:size])
        batches = np.split(workload.codes, len(workload.codes) // size)
        medians.append(median(measure_seconds(run_batch, batch) for batch in batches) / size)
    return Timing(len(workload.codes), inf, min(medians), run_batch(batches[0])[0])


def build_batch_function(plain_model, sample_codes, target_names):
    """Return a function from codes to marginals. It slices by the columns that `sample_codes` always observes."""
    indices = {name: index for index, name in enumerate(plain_model.states)}
    cards = [len(labels) for labels in plain_model.states.values()]
    targets = [indices[name] for name in target_names or indices]
    sliced = set(np.flatnonzero((sample_codes >= 0).all(axis=0)).tolist())
    relevant = {*targets, *np.flatnonzero((sample_codes >= 0).any(axis=0)).tolist()}
    factors = [([indices[name] for name in scope], jnp.asarray(table)) for scope, table in plain_model.factors]
    if plain_model.is_bayesian:
        factors = _prune_barren_variables(factors, relevant)
    free_scopes = [[variable for variable in scope if variable not in sliced] for scope, _ in factors]
    order = _compute_elimination_order(free_scopes, cards)

    def compute_log_evidence(indicators, codes):
        tables = [
            table[tuple(codes[variable] if variable in sliced else slice(None) for variable in scope)]
            for scope, table in factors
        ]
        pending = list(zip(free_scopes, tables, strict=True))
        pending += [([variable], indicator) for variable, indicator in indicators.items()]
        for variable in order:
            pending = _eliminate_variable(pending, variable)
        return sum(jnp.log(table) for _, table in pending)

    def compute_marginals(codes):
        def build_indicator(variable):
            return ((codes[variable] < 0) | (codes[variable] == jnp.arange(cards[variable]))).astype(float)

        indicators = {variable: build_indicator(variable) for variable in order if variable in relevant}
        log_evidence, gradients = jax.value_and_grad(compute_log_evidence)(indicators, codes)
        marginals = [
            build_indicator(target) if target in sliced else gradients[target] * indicators[target]
            for target in targets
        ]
        return jnp.concatenate(marginals), log_evidence

    compiled = jax.jit(jax.vmap(compute_marginals))
    return lambda codes: np.asarray(jax.block_until_ready(compiled(codes))[0])


def _prune_barren_variables(factors, relevant):
    """Return the conditional tables of the `relevant` variables and their ancestors."""
    families = {scope[-1]: scope for scope, _ in factors}
    ancestors, frontier = set(), set(relevant)
    while frontier:
        ancestors |= frontier
        frontier = {parent for child in frontier for parent in families[child]} - ancestors
    return [(scope, table) for scope, table in factors if scope[-1] in ancestors]


def _compute_elimination_order(scopes, cards):
    """Return the greedy order by weighted min-fill."""
    neighbors = {variable: set() for scope in scopes for variable in scope}
    for scope in scopes:
        for first, second in permutations(scope, 2):
            neighbors[first].add(second)

    def score_variable(variable):
        pairs = combinations(neighbors[variable], 2)
        fill = sum(cards[first] * cards[second] for first, second in pairs if second not in neighbors[first])
        return fill, prod(cards[neighbor] for neighbor in neighbors[variable])

    order = []
    while neighbors:
        order.append(variable := min(neighbors, key=score_variable))
        clique = neighbors.pop(variable)
        for neighbor in clique:
            neighbors[neighbor] = (neighbors[neighbor] | clique) - {neighbor, variable}
    return order


def _eliminate_variable(factors, variable):
    bucket = [(scope, table) for scope, table in factors if variable in scope]
    separator = sorted({other for scope, _ in bucket for other in scope} - {variable})
    axes = {other: axis for axis, other in enumerate([*separator, variable])}
    operands = [item for scope, table in bucket for item in (table, [axes[other] for other in scope])]
    message = jnp.einsum(*operands, [axes[other] for other in separator], optimize="greedy")
    return [*(factor for factor in factors if variable not in factor[0]), (separator, message)]
