"""The example service, started on the loopback address, agrees with enumeration and explains bad requests."""

import json
import re
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.helpers.assertions import assert_close
from tests.helpers.clinic import CLINIC, CLINIC_PATH
from tests.oracles.enumeration import EnumerationOracle

pytest.importorskip("starlette")
pytest.importorskip("uvicorn")


@pytest.fixture(scope="module")
def port():
    command = [sys.executable, CLINIC_PATH.with_name("scoring_service.py"), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            log = ""
            while not (match := re.search(r"running on http://127\.0\.0\.1:(\d+)", log)):
                line = process.stderr.readline()
                assert line, log
                log += line
            yield int(match[1])
        finally:
            process.terminate()


def post_body(port, body):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request("POST", "/score", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return response.status, response.read().decode()


@pytest.mark.parametrize(
    "evidence",
    [{}, {"fever": "high"}, {"season": "winter", "smoker": "no", "fever": "mild", "cough": "yes", "xray": "shadow"}],
)
def test_posteriors_agree_with_enumeration(port, evidence):
    status, text = post_body(port, json.dumps({"xray": None} | evidence))
    answer, oracle = json.loads(text), EnumerationOracle(CLINIC, evidence)
    assert status == 200
    assert_close(answer["log_evidence"], oracle.log_evidence)
    for name in ("flu", "pneumonia"):
        assert_close([answer["posteriors"][name][label] for label in ("yes", "no")], oracle.compute_posterior(name))


@pytest.mark.parametrize(
    ("body", "expected_status", "expected_text"),
    [
        ('{"fever": "hgih"}', 422, "'hgih'"),
        ('{"fevre": "high"}', 422, "'fevre'"),
        ('{"bronchitis": "yes"}', 422, "'bronchitis'"),
        ('{"fever": {"high": 1}}', 422, "'fever'"),
        ('{"fever": [["high"]]}', 422, "'fever'"),
        ('{"fever": 1.5}', 422, "'fever'"),
        ('{"fever": "\\ud800"}', 422, "'fever'"),
        ('["high"]', 400, "must be an object"),
        ('{"fever": ', 400, "not valid JSON"),
        (b'{"fever": "\xff"}', 400, "not valid JSON"),
        pytest.param(" " * 70_000, 413, "Too Large", id="long"),
    ],
)
def test_a_bad_request_names_its_cause(port, body, expected_status, expected_text):
    status, text = post_body(port, body)
    assert status == expected_status
    assert expected_text in text
