"""Random models against an oracle, with every kind of query, backend, instruction set and limit."""

import os
import traceback
from contextlib import suppress

import numpy as np

import jtree
from jtree.native import plans
from tests.helpers.checks import BATCH_CHECKS, SINGLE_ROW_CHECKS, build_row_oracles, generate_oracle
from tests.helpers.diagnosis_checks import DIAGNOSIS_CHECKS
from tests.helpers.long_checks import check_long_batch, check_long_queries, check_long_tables
from tests.helpers.long_models import generate_consistent_evidence, generate_long_network
from tests.helpers.policies import BACKEND_NAMES, compile_with_backend
from tests.helpers.random_models import WEIGHT_STYLES, RandomBatch, generate_network
from tests.helpers.textbook_checks import TEXTBOOK_CHECKS
from tests.oracles.elimination import EliminationOracle

SEEDS_PER_LONG_MODEL = 50


def generate_small_cases(rng, style):
    """Return a network and its stress cases, each a check with its arguments."""
    network = generate_network(rng, style, max_variables=12)
    oracle = generate_oracle(rng, network, style)
    batch = RandomBatch(rng, network, rng.choice([1, 2, 5, 9, 19]), style)
    row_oracles = build_row_oracles(network, batch)
    stress_cases = [(check, oracle) for check in SINGLE_ROW_CHECKS + DIAGNOSIS_CHECKS + TEXTBOOK_CHECKS]
    return network, stress_cases + [(check, batch, row_oracles) for check in BATCH_CHECKS]


def generate_long_cases(rng, style):
    """Like `generate_small_cases`, for a network that is too long to enumerate."""
    network = generate_long_network(rng, style)
    oracles = [EliminationOracle(network, *generate_consistent_evidence(rng, network, style)) for _ in range(2)]
    oracles.append(EliminationOracle(network, {}, {}))
    stress_cases = [(check, oracle) for check in (check_long_queries, check_long_tables) for oracle in oracles]
    return network, [*stress_cases, (check_long_batch, oracles)]


def check_model(seed):
    rng = np.random.default_rng(seed)
    is_long = seed % SEEDS_PER_LONG_MODEL == 0
    generate_cases = generate_long_cases if is_long else generate_small_cases
    network, stress_cases = generate_cases(rng, WEIGHT_STYLES[rng.integers(len(WEIGHT_STYLES))])

    os.environ["JTREE_VECTORS"] = rng.choice(plans.list_instruction_sets())
    log2_limit_range = (17, 22) if is_long else (13, 19)
    memory_limit = int(2 ** rng.uniform(*log2_limit_range)) if rng.random() < 0.3 else None
    backend = BACKEND_NAMES[rng.integers(len(BACKEND_NAMES))]
    thread_count = int(rng.integers(1, 3))
    if memory_limit:
        tree = network.compile(threads=thread_count, memory_limit=memory_limit, work_limit=1e7)
    else:
        tree = compile_with_backend(network, backend, threads=thread_count)

    allowed_errors = [jtree.TooLarge] if memory_limit else []
    for index in rng.permutation(len(stress_cases)):
        check, *arguments = stress_cases[index]
        with suppress(*allowed_errors):
            check(rng, tree, *arguments)


def check_models(seeds):
    """Return a message for each model that fails."""
    failures = []
    for seed in seeds:
        try:
            check_model(seed)
        except KeyboardInterrupt:
            raise
        except BaseException:  # the failure of `pytest.raises` does not derive from Exception
            failures.append(f"tests.stress.models.check_model({seed}) failed:\n{traceback.format_exc()}")
    return failures
