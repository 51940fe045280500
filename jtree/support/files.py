"""Atomic replacement of output files."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO


@contextmanager
def open_atomic(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a binary file that replaces `path` only if the block succeeds. A device or a pipe is written directly."""
    path = os.fspath(path)
    mode = os.stat(path).st_mode if os.path.exists(path) else None
    is_descriptor = os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    if is_descriptor or (mode and not stat.S_ISREG(mode)):
        with open(path, "ab") as stream:  # appending respects a shell's >>
            yield stream
        return
    if mode:
        os.close(os.open(path, os.O_WRONLY))  # a rename would override write protection
    target = os.path.realpath(path)
    temporary_path = os.path.join(os.path.dirname(target), f".jtree-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary_path, "xb") as stream:
            if mode:
                os.chmod(temporary_path, stat.S_IMODE(mode))
            yield stream
        os.replace(temporary_path, target)
    except BaseException as error:
        with suppress(OSError):
            os.unlink(temporary_path)
        if isinstance(error, OSError) and error.filename == temporary_path:
            raise OSError(error.errno, error.strerror, path) from None
        raise
