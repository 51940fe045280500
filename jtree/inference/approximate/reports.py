"""What a method says about its answer for one row, and how that reaches the caller of an `Engine`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

from numpy.typing import NDArray

from jtree.errors import ApproximationWarning
from jtree.support.messages import format_list
from jtree.support.warning import warn_caller

_collected_reports: ContextVar[list[Report] | None] = ContextVar("jtree.approximation_reports", default=None)


@dataclass(frozen=True)
class Report:
    """Stored pickles name these fields."""

    method: str
    log_evidence_bounds: tuple[float, float] = (-inf, inf)
    doubt: str | None = None  # why the answer is not reliable
    diagnostics: Mapping[str, Any] = field(default_factory=dict)


class Estimate(NamedTuple):
    values: NDArray[Any]  # one row of a `Solution`
    log_weight: float
    report: Report
    expected_error: float = inf  # ranks the answers of samplers


@contextmanager
def collect_reports() -> Iterator[list[Report]]:
    """Gather the report of each row that is solved in the block, and warn once about the unreliable ones."""
    reports: list[Report] = []
    token = _collected_reports.set(reports)
    try:
        yield reports
    finally:
        _collected_reports.reset(token)
    _warn_if_unreliable(reports)


def publish_reports(reports: list[Report]) -> None:
    if (collected := _collected_reports.get()) is None:
        _warn_if_unreliable(reports)
    else:
        collected += reports


def _warn_if_unreliable(reports: list[Report]) -> None:
    rows = [row for row, report in enumerate(reports) if report.doubt]
    if not rows:
        return
    first = reports[rows[0]]
    subject = f"The answer of {first.method} is not reliable"
    if len(reports) > 1:
        subject = (
            f"{len(rows):,} of {len(reports):,} answers are not reliable (rows {format_list(rows)}). "
            f"The first is from {first.method}"
        )
    warn_caller(f"{subject}: {first.doubt}.", ApproximationWarning)
