"""Lets the command remove its temporary files before a signal terminates it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_TERMINATION_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def unwind_on_termination() -> Iterator[None]:
    """On SIGTERM or SIGHUP, unwind the block with an exception, then terminate the process with that signal.

    A signal that is ignored, as under `nohup`, or that has a handler is not changed.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    handled_signals = [
        number for number in _TERMINATION_SIGNALS if is_main_thread and signal.getsignal(number) == signal.SIG_DFL
    ]
    received_signals: list[int] = []

    def raise_exit(number: int, frame: object) -> None:
        if not received_signals:  # a second signal must not interrupt the cleanup
            received_signals.append(number)
            raise SystemExit(128 + number)

    try:
        for number in handled_signals:
            signal.signal(number, raise_exit)
        yield
    finally:
        for number in handled_signals:
            signal.signal(number, signal.SIG_DFL)
        if received_signals:
            signal.raise_signal(received_signals[0])
