"""The results of an approximate engine: those of the exact one, with a report. Stored pickles name these classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.inference.approximate.mini_buckets import widen_bounds
from jtree.inference.approximate.reports import Report
from jtree.inference.results import Explanation, Explanations, Posterior, Posteriors, Targets
from jtree.model.labels import Label
from jtree.support.summary import Summary


def _get_bounds(report: Report, log_evidence: float) -> tuple[float, float]:
    if report.method != "exact":
        return report.log_evidence_bounds
    return (-inf, -inf) if log_evidence == -inf else widen_bounds(log_evidence, log_evidence)


def _label_diagnostics(report: Report, targets: Targets) -> Mapping[str, Any]:
    diagnostics = dict(report.diagnostics)
    if "standard_errors" in diagnostics:
        errors = diagnostics["standard_errors"].view()
        errors.flags.writeable = False
        diagnostics["standard_errors"] = {name: errors[targets.get_state_range(name)] for name in targets.names}
    if report.doubt:
        diagnostics["reason"] = report.doubt
    return MappingProxyType(diagnostics)


class _RowReport:
    _report: Report

    @property
    def method(self) -> str:
        """The method that gave the answer, or "exact"."""
        return self._report.method

    @property
    def is_reliable(self) -> bool:
        """Whether the diagnostics support the answer."""
        return self._report.doubt is None


class _BatchReports:
    _reports: tuple[Report, ...]

    @cached_property
    def method(self) -> tuple[str, ...]:
        """The method that gave each row."""
        return tuple([report.method for report in self._reports])

    @property
    def is_reliable(self) -> NDArray[np.bool_]:
        """Whether the diagnostics support each row."""
        return np.array([report.doubt is None for report in self._reports], np.bool_)

    def _get_scores(self) -> dict[str, NDArray[Any]]:
        return super()._get_scores() | {"is_reliable": self.is_reliable}  # type: ignore[misc, no-any-return]


class ApproximatePosterior(Posterior, _RowReport):
    """A `Posterior` with the diagnostics of the method that gave it.

    Attributes:
        flat: As in `Posterior`.
        log_evidence: The estimate of ln P(e).
    """

    def __init__(self, targets: Targets, flat: NDArray[np.float64], log_evidence: float, report: Report) -> None:
        super().__init__(targets, flat, log_evidence)
        self._report = report

    @property
    def log_evidence_bounds(self) -> tuple[float, float]:
        """A proven lower and upper bound on the true `log_evidence`. An unknown side is infinite."""
        return _get_bounds(self._report, self.log_evidence)

    @cached_property
    def diagnostics(self) -> Mapping[str, Any]:
        """The method's own measures, and in an unreliable answer the "reason"."""
        return _label_diagnostics(self._report, self._targets)

    def __reduce__(self) -> tuple[Any, ...]:
        return ApproximatePosterior, (self._targets, self.flat, self.log_evidence, self._report)

    def _summarize(self) -> Summary:
        summary = super()._summarize()
        return summary._replace(title=f"{summary.title}, {self.method}{'' if self.is_reliable else ', NOT RELIABLE'}")


class ApproximateExplanation(Explanation, _RowReport):
    """An `Explanation` that is reliable if it is proven to be the most probable.

    Attributes:
        assignment: As in `Explanation`.
        log_joint: The true ln P(x, e) of that assignment.
    """

    def __init__(self, assignment: dict[str, Label], log_joint: float, report: Report) -> None:
        super().__init__(assignment, log_joint)
        self._report = report

    def __reduce__(self) -> tuple[Any, ...]:
        return ApproximateExplanation, (self.assignment, self.log_joint, self._report)


@dataclass(frozen=True, eq=False, repr=False)
class ApproximatePosteriors(_BatchReports, Posteriors):
    """`Posteriors` with the diagnostics of each row. Its frame ends with the column "is_reliable".

    Attributes:
        flat: As in `Posteriors`.
        log_evidence: The estimate of ln P(e) for each case.
    """

    _reports: tuple[Report, ...]

    @property
    def log_evidence_bounds(self) -> NDArray[np.float64]:
        """A proven lower and upper bound for each row, as (rows, 2)."""
        return np.array(list(map(_get_bounds, self._reports, self.log_evidence.tolist(), strict=True))).reshape(-1, 2)

    @property
    def diagnostics(self) -> tuple[Mapping[str, Any], ...]:
        """The diagnostics of each row."""
        return tuple([_label_diagnostics(report, self._targets) for report in self._reports])


@dataclass(frozen=True, eq=False, repr=False)
class ApproximateExplanations(_BatchReports, Explanations):
    """`Explanations` that say which rows are proven. Its frame ends with the column "is_reliable".

    Attributes:
        codes: As in `Explanations`.
        log_joint: The true ln P(x, e) of each row.
    """

    _reports: tuple[Report, ...]
