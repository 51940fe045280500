"""The exceptions and warnings that jtree raises."""


class Error(Exception):
    """The base class of every error that jtree raises."""


class ModelError(Error, ValueError):
    """A network or a model file is not valid."""


class EvidenceError(Error, ValueError):
    """A query or a table of cases has an unknown variable or label, or an invalid likelihood."""


class ImpossibleEvidence(Error, ValueError):
    """The evidence has probability exactly zero."""


class TooLarge(Error):
    """The job would exceed `memory_limit` or `work_limit`."""


class Timeout(Error, TimeoutError):
    """A call did not finish within `timeout`."""


class OptionError(Error, ValueError):
    """An option has an invalid value."""


class ConvergenceWarning(UserWarning):
    """An iterative algorithm reached its limit on iterations before it converged."""


class ApproximationWarning(UserWarning):
    """The diagnostics of an approximate method do not support its answer."""
