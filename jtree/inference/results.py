"""Results: flat arrays, with labelled views built on demand. Stored pickles name these classes and their fields."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jtree.errors import EvidenceError
from jtree.inference.result_summaries import MAX_SHOWN_COLUMNS, MAX_SHOWN_ROWS, summarize_posterior, summarize_rows
from jtree.model.factor import Factor
from jtree.model.labels import Label
from jtree.model.variables import Variables
from jtree.native.results import ExplanationBase, PosteriorBase, TargetsBase
from jtree.support.messages import format_list, format_suggestion
from jtree.support.summary import Summary
from jtree.support.text import format_probability, shorten_text
from jtree.tabular.origin import Origin, build_label_array
from jtree.tabular.table import DEFAULT_ORIGIN


class UnknownTarget(EvidenceError, KeyError):
    """A result was indexed by a variable that it does not hold."""

    __str__ = EvidenceError.__str__


class Targets(TargetsBase):
    """The variables that a result holds, and the columns of each."""

    variables: Variables

    def __init__(self, variables: Variables, indices: tuple[int, ...]) -> None:
        super().__init__(variables, indices, Factor)

    @cached_property
    def state_names(self) -> tuple[str, ...]:
        """The name "variable=state" of each column of marginals."""
        return tuple(self.iter_state_names())

    def iter_state_names(self) -> Iterator[str]:
        return (f"{name}={label}" for name, labels in zip(self.names, self.labels, strict=True) for label in labels)

    def _build_unknown_error(self, name: str) -> UnknownTarget:
        names = list(self.columns)
        return UnknownTarget(
            f"The result has no {name!r}.{format_suggestion(name, names)} It holds {format_list(names)}."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Targets, (self.variables, self.indices)


class _Result[T](Mapping[str, T]):
    """A read-only mapping from each target's name."""

    __slots__ = ()
    _targets: Targets

    def __iter__(self) -> Iterator[str]:
        return iter(self._targets.columns)

    def __len__(self) -> int:
        return len(self._targets.indices)

    def __contains__(self, name: object) -> bool:
        return name in self._targets.columns

    @property
    def states(self) -> Mapping[str, tuple[Label, ...]]:
        """The labels of each variable in the result."""
        return MappingProxyType({name: self._targets.variables.states[name] for name in self})

    def __repr__(self) -> str:
        return self._summarize().to_text()

    def _repr_html_(self) -> str | None:
        from jtree.display.notebook import render_summary

        return render_summary(self._summarize())

    def _summarize(self) -> Summary:
        raise NotImplementedError


class Posterior(PosteriorBase[Factor], _Result[Factor]):
    """The result of `query`: a mapping from each target to its posterior `Factor`.

    Indexing by another name raises an `EvidenceError` that is also a `KeyError`.

    Attributes:
        flat: The probabilities of all targets' states, end to end.
        log_evidence: ln P(e).
    """

    __slots__ = ()

    def to_frame(self) -> Any:
        """Convert to a pandas frame.

        Returns:
            A frame with a row for each state of each target, and the columns "variable", "state" and "probability".
        """
        targets = self._targets
        columns = {
            "variable": [name for name, labels in zip(targets.names, targets.labels, strict=True) for _ in labels],
            "state": list(chain.from_iterable(targets.labels)),
            "probability": self.flat,
        }
        return DEFAULT_ORIGIN.build_frame(columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return Posterior, (self._targets, self.flat, self.log_evidence)

    def _summarize(self) -> Summary:
        return summarize_posterior(self, self.log_evidence)


class _BatchResult[T](_Result[T]):
    """A dataclass whose arrays are read-only, also after unpickling."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()


@dataclass(frozen=True, eq=False, repr=False)
class Posteriors(_BatchResult[NDArray[np.float64]]):
    """The result of `query_batch`: a mapping from each target to an array of (rows, states).

    Attributes:
        flat: One row for each case, with the probabilities of all targets' states end to end.
        log_evidence: ln P(e) of each case.
    """

    _targets: Targets
    flat: NDArray[np.float64]
    log_evidence: NDArray[np.float64]
    _origin: Origin

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        return self.flat[:, self._targets.get_state_range(name)]

    def to_frame(self) -> Any:
        """Convert to the kind of frame that the cases came in, by default pandas.

        Returns:
            A frame with a column "variable=state" for each state, and then "log_evidence".

        Raises:
            EvidenceError: Two columns would have the same name.
        """
        return self._origin.build_number_frame(self._targets.state_names, self.flat, self._get_scores())

    def _get_scores(self) -> dict[str, NDArray[Any]]:
        return {"log_evidence": self.log_evidence}

    def _format_cell(self, value: float) -> str:
        return format_probability(value)

    def _summarize(self) -> Summary:
        cells = [list(map(self._format_cell, row)) for row in self.flat[:MAX_SHOWN_ROWS, :MAX_SHOWN_COLUMNS].tolist()]
        return summarize_rows(self, self._targets.iter_state_names(), cells, self.flat.shape, self._get_scores())


@dataclass(frozen=True, eq=False, repr=False)
class Samples(_BatchResult[NDArray[Any]]):
    """The result of `sample`: a mapping from each variable to an array of labels.

    Attributes:
        codes: The state indices, as (rows, variables).
    """

    _targets: Targets
    codes: NDArray[np.int32]
    _origin: Origin

    def __getitem__(self, name: str) -> NDArray[Any]:
        codes = self.codes[:, self._targets.get_column(name)]
        return build_label_array(self._targets.variables.states[name], codes)

    def to_frame(self) -> Any:
        """Convert to the kind of frame that the cases came in, by default pandas.

        Returns:
            A frame with a column of labels for each variable, and then "log_joint" if the result has it.

        Raises:
            EvidenceError: Two columns would have the same name.
        """
        return self._origin.build_label_frame(self.states, self.codes, self._get_scores())

    def _get_scores(self) -> dict[str, NDArray[np.float64]]:
        return {}

    def _summarize(self) -> Summary:
        labels = [self._targets.variables.states[name] for name in islice(self, MAX_SHOWN_COLUMNS)]
        cells = [
            [shorten_text(states[code]) if code >= 0 else "-" for states, code in zip(labels, row, strict=True)]
            for row in self.codes[:MAX_SHOWN_ROWS, :MAX_SHOWN_COLUMNS].tolist()
        ]
        return summarize_rows(self, self, cells, self.codes.shape, self._get_scores())


@dataclass(frozen=True, eq=False, repr=False)
class Explanations(Samples):
    """The result of `mpe_batch`: a mapping from each variable, observed ones too, to its label in each row.

    Attributes:
        codes: The state indices, as (rows, variables), with -1 in an impossible row.
        log_joint: ln P(x, e) of each row.
    """

    log_joint: NDArray[np.float64]

    def _get_scores(self) -> dict[str, NDArray[np.float64]]:
        return {"log_joint": self.log_joint}


class Explanation(ExplanationBase):
    """The result of `mpe` or `marginal_map`: one assignment of labels.

    Attributes:
        assignment: The label of each variable, as a new dict.
        log_joint: ln P(x, e).
    """

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Explanation):
            return NotImplemented
        return (self.assignment, self.log_joint) == (other.assignment, other.log_joint)

    def __reduce__(self) -> tuple[Any, ...]:
        return Explanation, (self.assignment, self.log_joint)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Load a pickle of version 0.1."""
        super().__init__(state["_assignment"], state["log_joint"])

    def __repr__(self) -> str:
        return f"Explanation(assignment={self.assignment}, log_joint={self.log_joint})"
