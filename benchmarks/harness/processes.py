"""Calls in a subprocess, under a timeout and a memory limit."""

import multiprocessing
import resource
from contextlib import contextmanager
from textwrap import shorten
from typing import NamedTuple

MAX_ADDRESS_SPACE = 12 << 30
SETUP_TIMEOUT_SECONDS = 60

_CONTEXT = multiprocessing.get_context("forkserver")
# No measured time should include an import.
_CONTEXT.set_forkserver_preload(
    ["pyagrum.markov_random_field", "jtree.inference.tree", "jtree.formats.bif", "jtree.formats.uai", "jtree.learning"]
)
_parent_connection = None  # set in a subprocess only


class Failure(NamedTuple):
    """Replaces the result of a call that has none. `reason` is printed in the call's table cell."""

    reason: str

    @classmethod
    def from_exception(cls, error):
        return cls(f"{type(error).__name__}: {shorten(str(error), 60, placeholder='...')}")

    @classmethod
    def from_timeout(cls, timeout):
        return cls(f"over {timeout:g} s")


NOT_MEASURED = Failure("")
CRASHED = Failure("crashed")


class _TimeoutReset(NamedTuple):
    timeout: float | None  # None for the timeout passed to `run_in_subprocess`


def run_in_subprocess(timeout, function, *arguments, max_address_space=MAX_ADDRESS_SPACE):
    """Return `function(*arguments)` from a new process, or a Failure if it raises, crashes or exceeds `timeout`."""
    receiver, sender = _CONTEXT.Pipe(duplex=False)
    process = _CONTEXT.Process(target=_send_result, args=(sender, max_address_space, function, arguments))
    process.start()
    sender.close()
    try:
        message = _TimeoutReset(SETUP_TIMEOUT_SECONDS)
        while isinstance(message, _TimeoutReset):
            current_timeout = message.timeout or timeout
            if not receiver.poll(current_timeout):
                return Failure.from_timeout(current_timeout)
            message = receiver.recv()
        return message
    except EOFError:
        return CRASHED
    finally:
        process.kill()
        process.join()


def reset_timeout(timeout=None):
    """Restart the calling subprocess's timer, with `timeout` seconds or by default its original timeout."""
    if _parent_connection:
        _parent_connection.send(_TimeoutReset(timeout))


@contextmanager
def use_setup_timeout():
    """Run the block under SETUP_TIMEOUT_SECONDS, then restart the calling subprocess's timer."""
    reset_timeout(SETUP_TIMEOUT_SECONDS)
    yield
    reset_timeout()


def limit_address_space(byte_count):
    resource.setrlimit(resource.RLIMIT_AS, (byte_count, byte_count))


def _send_result(connection, max_address_space, function, arguments):
    global _parent_connection
    _parent_connection = connection
    limit_address_space(max_address_space)
    reset_timeout()
    try:
        connection.send(function(*arguments))
    except Exception as error:
        connection.send(Failure.from_exception(error))
