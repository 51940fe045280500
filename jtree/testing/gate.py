"""Saves a baseline of a model's answers, cost and times, and checks the model against one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from jtree.errors import OptionError, TooLarge
from jtree.formats import read
from jtree.inference.batches import BatchOptions
from jtree.model.base import strip_metadata
from jtree.model.variables import Names
from jtree.support.messages import format_list
from jtree.support.validation import validate_number
from jtree.testing.answers import compare_answers, find_incompatibility, list_columns, record_answers
from jtree.testing.baseline import Baseline, BaselineError, read_baseline, reject_foreign_file, write_baseline
from jtree.testing.cases import AnyTree, draw_sample, generate_sample, open_table, read_evidence
from jtree.testing.costs import compare_costs, record_costs
from jtree.testing.report import Report, Row, Verdict
from jtree.testing.slowdown import DEFAULT_TOLERANCE
from jtree.testing.times import compare_times, record_times, skip_times
from jtree.testing.worker import Job, ModelFile


@dataclass(frozen=True)
class Subject:
    """What a baseline is about. In a check, None for `cases` or `targets` means those of the baseline."""

    model: ModelFile
    cases: Any = None
    targets: Names | None = None
    read_options: BatchOptions = field(default_factory=BatchOptions)

    def compile_model(self) -> AnyTree:
        tree: AnyTree = read(self.model.path, self.model.format, self.model.encoding).compile(threads=1)
        return tree


@contextmanager
def open_model_file(model: Any) -> Iterator[ModelFile]:
    """Yield the file of a model that is given as a path, or as a network."""
    if isinstance(model, str | os.PathLike):
        yield ModelFile(os.fsdecode(model))
        return
    if not hasattr(model, "compile"):
        raise OptionError(f"model must be a path or a network, got a {type(model).__name__}.")
    with TemporaryDirectory() as directory:
        strip_metadata(model).write(path := os.path.join(directory, "model.json"))
        yield ModelFile(path)


def get_default_baseline_path(model_path: str | os.PathLike[str]) -> Path:
    return Path(f"{os.fsdecode(model_path)}.baseline.json")


def save_baseline(subject: Subject, path: Path) -> Baseline:
    reject_foreign_file(path)
    tree = subject.compile_model()
    columns = list_columns(tree, subject.targets)
    targets = None if subject.targets is None else [target.name for target in columns]
    if subject.cases is None:
        sample = generate_sample(tree, targets)
    else:
        sample = draw_sample(tree.network, open_table(tree.network, subject.cases, subject.read_options))
    cases = record_answers(tree, sample, targets)
    possible_cases = [case for case in cases if case.log_evidence is not None]
    plans = record_costs(tree, possible_cases, targets)
    times = record_times(Job(subject.model, [case.evidence for case in possible_cases], targets, None))
    baseline = Baseline(targets, subject.cases is not None, columns, cases, plans, times)
    write_baseline(baseline, path)
    return baseline


def check_baseline(
    subject: Subject, path: Path, tolerance: float = DEFAULT_TOLERANCE, accepts_answers: bool = False
) -> Report:
    start_seconds = perf_counter()
    tolerance = validate_number("tolerance", tolerance, 0)
    baseline, report = read_baseline(path), Report()
    tree = subject.compile_model()
    _reject_other_targets(subject.targets, baseline, path)
    if cause := find_incompatibility(tree, baseline):
        if accepts_answers:
            raise BaselineError(f"{cause} Save a new baseline.")
        return _report_unanswered(baseline, cause, report)
    _reject_other_cases(tree, subject, baseline, path)
    try:
        possible_cases = compare_answers(tree, baseline, accepts_answers, report)
    except TooLarge as error:
        compare_costs(tree, baseline, report)
        return _report_unanswered(baseline, str(error), report)
    compare_costs(tree, baseline, report)
    if not possible_cases:
        skip_times(baseline.times, "no case is possible any more", report)
        return report
    job = Job(subject.model, [case.evidence for case in possible_cases], baseline.targets, baseline.times.schedule)
    compare_times(job, baseline.times, tolerance, start_seconds, report)
    return report


def _report_unanswered(baseline: Baseline, cause: str, report: Report) -> Report:
    report.rows.insert(0, Row("answers: cases answered", "count", len(baseline.cases), 0, None, Verdict.CHANGED))
    report.notes.insert(0, cause)
    skip_times(baseline.times, "the cases have no answers", report)
    return report


def _reject_other_targets(targets: Names | None, baseline: Baseline, path: Path) -> None:
    if targets is None:
        return
    names = [targets] if isinstance(targets, str) else list(targets)
    if set(names) != {target.name for target in baseline.columns}:
        stored = "all variables" if baseline.targets is None else format_list(baseline.targets)
        raise BaselineError(
            f"The targets are {format_list(names)}, but the baseline {path} is for {stored}. "
            "Omit the targets to check those of the baseline, or save a new one."
        )


def _reject_other_cases(tree: AnyTree, subject: Subject, baseline: Baseline, path: Path) -> None:
    """Raise unless the baseline's sample is still in the user's cases, to which rows may have been appended."""
    if subject.cases is None:
        return
    table = open_table(tree.network, subject.cases, subject.read_options)
    remedy = "Omit the cases to check those of the baseline, or save a new one."
    if not baseline.has_user_cases:
        raise BaselineError(f"The baseline {path} was saved without a table of cases. {remedy}")
    for case in sorted(baseline.cases, key=lambda case: case.number):
        if (
            not 0 < case.number <= table.row_count
            or read_evidence(tree.network, table, case.number - 1) != case.evidence
        ):
            raise BaselineError(f"Case {case.number} is not the one that the baseline {path} was saved with. {remedy}")
