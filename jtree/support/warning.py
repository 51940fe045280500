"""Warnings that point at the user's own line."""

import contextlib
import os
import warnings

# A prefix must be shorter than the path that it matches.
_SKIPPED_FILES = (os.path.dirname(os.path.dirname(__file__)) + os.sep, contextlib.__file__.removesuffix(".py"))


def warn_caller(message: str, category: type[Warning]) -> None:
    warnings.warn(message, category, skip_file_prefixes=_SKIPPED_FILES)
