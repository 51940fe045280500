"""An HTTP service that scores one patient for each request. It needs `pip install starlette uvicorn`.

python examples/scoring_service.py --port 8000
curl http://127.0.0.1:8000/score --json '{"fever": "high", "cough": "yes"}'
"""

from argparse import ArgumentParser
from http import HTTPStatus
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

import jtree

MAX_BODY_BYTES = 1 << 16

tree = jtree.read(Path(__file__).with_name("clinic.bif")).compile(threads=1)
prepared = tree.prepare(observed=["season", "smoker", "fever", "cough", "xray"], targets=["flu", "pneumonia"])


async def score_patient(request: Request) -> JSONResponse:
    """Answer a JSON object that maps each observed variable to its label, or to null."""
    try:
        evidence = await request.json()
    except (ValueError, RecursionError) as error:
        return JSONResponse({"error": f"The body is not valid JSON: {error}"}, HTTPStatus.BAD_REQUEST)
    if not isinstance(evidence, dict):
        return JSONResponse({"error": 'The body must be an object, such as {"fever": "high"}.'}, HTTPStatus.BAD_REQUEST)
    try:
        # This takes microseconds, so it runs in the event loop. A slow model belongs in `asyncio.to_thread`.
        posterior = prepared.query(evidence)
    except (jtree.EvidenceError, jtree.ImpossibleEvidence) as error:
        return JSONResponse({"error": str(error)}, HTTPStatus.UNPROCESSABLE_CONTENT)
    return JSONResponse({"posteriors": posterior.to_dict(), "log_evidence": posterior.log_evidence})


app = Starlette(routes=[Route("/score", score_patient, methods=["POST"])], max_body_size=MAX_BODY_BYTES)

if __name__ == "__main__":
    parser = ArgumentParser(description="Score patients over HTTP, on the loopback address.")
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free port (default: 8000)")
    uvicorn.run(app, host="127.0.0.1", port=parser.parse_args().port)
