"""`query_batch`: code arrays, likelihoods, impossible rows and chunking."""

from math import log

import numpy as np
import pytest

import jtree
from jtree.inference import evidence as inference_evidence
from tests.helpers.assertions import assert_close
from tests.helpers.checks import BATCH_CHECKS, build_row_oracles
from tests.helpers.networks import build_banded_network, build_sprinkler, sample_codes
from tests.helpers.policies import compile_with_backend
from tests.helpers.random_models import RandomBatch, iter_random_networks

CODES = np.array([[-1, -1, 0], [0, -1, -1], [-1, -1, -1], [1, 0, 1]])
EXPECTED_RAIN = [[0.164 / 0.524, 0.36 / 0.524], [1, 0], [0.2, 0.8], [0, 1]]
EXPECTED_LOG_EVIDENCE = np.log([0.524, 0.2, 1, 0.04])
IMPOSSIBLE_ROW = [1, 1, 0]


def test_random_batches_match_enumeration(backend, instruction_set):
    for rng, style, network in iter_random_networks(8):
        batch = RandomBatch(rng, network, rng.choice([1, 3, 9, 17, 35]), style)
        tree = compile_with_backend(network, backend)
        oracles = build_row_oracles(network, batch)
        for check in BATCH_CHECKS:
            check(rng, tree, batch, oracles)


@pytest.mark.parametrize("has_zeros", [False, True])
def test_results_do_not_depend_on_row_count(backend, instruction_set, has_zeros):
    network = build_banded_network(12, window=4, has_zeros=has_zeros)
    codes = sample_codes(network, 131, missing_rate=0.6)
    expected = compile_with_backend(network, "per_row").query_batch(codes, codes=True)
    tree = compile_with_backend(network, backend)
    for row_count in (*range(35), 63, 64, 65, 127, 128, 131):
        result = tree.query_batch(codes[:row_count], codes=True)
        assert_close(result.flat, expected.flat[:row_count])
        assert_close(result.log_evidence, expected.log_evidence[:row_count])


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64, ">i4"])
@pytest.mark.parametrize(
    "convert_layout",
    [
        np.ascontiguousarray,
        np.asfortranarray,
        lambda codes: np.repeat(codes, 2, axis=1)[:, ::2],
        lambda codes: codes[::-1].copy()[::-1],
    ],
    ids=["row-major", "column-major", "strided", "reversed"],
)
def test_codes_accept_any_integer_dtype_and_memory_layout(dtype, convert_layout):
    codes = convert_layout(CODES.astype(dtype))
    codes.flags.writeable = False
    result = build_sprinkler().compile().query_batch(codes, ["rain"], codes=True)
    assert_close(result["rain"], EXPECTED_RAIN)
    assert_close(result.log_evidence, EXPECTED_LOG_EVIDENCE)


def test_dict_of_label_columns(backend):
    columns = {"wet": ["yes", None, np.nan, "no"], "rain": [None, "yes", None, "no"], "sprinkler": [None] * 3 + ["on"]}
    result = compile_with_backend(build_sprinkler(), backend).query_batch(columns)
    assert_close(result["rain"], EXPECTED_RAIN)
    assert_close(result.log_evidence, EXPECTED_LOG_EVIDENCE)


def test_unknown_label_follows_on_unknown():
    tree = build_sprinkler().compile()
    columns = {"rain": ["no", "hail"]}
    with pytest.raises(jtree.EvidenceError, match=r"(?i)row 1.*'rain'.*'yes', 'no'"):
        tree.query_batch(columns)
    assert_close(tree.query_batch(columns, on_unknown="missing").log_evidence, [log(0.8), 0])


@pytest.mark.parametrize(("code", "dtype"), [(2, "i1"), (-2, "i4"), (255, "u1"), (2**32, "i8"), (2**64 - 1, "u8")])
def test_out_of_range_code_error_names_row_and_column(code, dtype):
    codes = np.zeros((40, 3), dtype)
    codes[37, 1] = code
    with pytest.raises(jtree.EvidenceError, match=rf"(?i)row 37.*'sprinkler'.*{code}"):
        build_sprinkler().compile().query_batch(codes, codes=True)


def test_impossible_rows_are_reported_and_do_not_affect_other_rows(backend, instruction_set):
    tree = compile_with_backend(build_sprinkler(), backend)
    codes = np.tile(CODES, (9, 1))
    expected_rain = np.tile(EXPECTED_RAIN, (9, 1))
    expected_log_evidence = np.tile(EXPECTED_LOG_EVIDENCE, 9)
    codes[[6, 35]] = IMPOSSIBLE_ROW
    expected_rain[[6, 35]] = np.nan
    expected_log_evidence[[6, 35]] = -np.inf
    with pytest.raises(jtree.ImpossibleEvidence, match="rows 6, 35"):
        tree.query_batch(codes, codes=True)
    result = tree.query_batch(codes, codes=True, on_impossible="nan")
    assert_close(result["rain"], expected_rain)
    assert_close(result.log_evidence, expected_log_evidence)
    scores = tree.query_batch(codes, [], codes=True)
    assert scores.flat.shape == (36, 0)
    assert_close(scores.log_evidence, expected_log_evidence)


def test_per_row_and_shared_likelihoods(backend, instruction_set):
    odds = np.arange(1.0, 22)
    likelihood = {"rain": np.asfortranarray(np.column_stack([4 * odds, np.ones(21)])), "wet": [3, 3]}
    tree = compile_with_backend(build_sprinkler(), backend)
    result = tree.query_batch(np.full((21, 3), -1), codes=True, likelihood=likelihood)
    assert_close(result["rain"][:, 0], odds / (odds + 1))
    assert_close(result.log_evidence, np.log(3 * 0.8 * (odds + 1)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"likelihood": {"rain": np.ones((3, 2))}}, "'rain'.*shape"),
        ({"likelihood": {"rain": [[1, 1], [1, 1], [1, -1], [1, 1]]}}, "'rain'.*row 2"),
        ({"on_impossible": "skip"}, "on_impossible.*'nan'"),
        ({"columns": ["rain", "sprinkler", "wett"]}, "Did you mean 'wet'"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(jtree.Error, match=message):
        build_sprinkler().compile().query_batch(CODES, codes=True, **options)


def test_row_indices_are_preserved_across_chunks(backend, monkeypatch):
    monkeypatch.setattr(inference_evidence, "CHUNK_CELLS", 1)
    tree = compile_with_backend(build_sprinkler(), backend)
    codes = np.tile(CODES, (50, 1))
    scale = np.arange(1.0, 201)
    result = tree.query_batch(codes, codes=True, likelihood={"wet": np.column_stack([scale, scale])})
    assert_close(result["rain"], np.tile(EXPECTED_RAIN, (50, 1)))
    assert_close(result.log_evidence, np.tile(EXPECTED_LOG_EVIDENCE, 50) + np.log(scale))
    codes[170, 0] = 5
    with pytest.raises(jtree.EvidenceError, match=r"(?i)row 170"):
        tree.query_batch(codes, codes=True)
