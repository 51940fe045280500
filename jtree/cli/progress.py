"""The timeout of a command, and its progress bar on a terminal."""

import os
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from jtree.native.jobs import Progress, limit_time, track_progress
from jtree.support.validation import validate_timeout

DELAY_SECONDS = 0.5  # a shorter job shows no bar, and does not import tqdm
REFRESH_SECONDS = 0.1
DEFAULT_SIZE = os.terminal_size((80, 24))  # for a terminal that reports none


class ProgressBar:
    """While it is entered, a thread draws it on standard error, so that it moves during one long native call too.

    Attributes:
        description: The text beside the bar, which the job may change.
    """

    def __init__(self) -> None:
        self.progress, self.description = Progress(), ""
        self._is_finished = threading.Event()
        self._thread = threading.Thread(target=self._draw_until_finished, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_exception: object) -> None:
        self._is_finished.set()
        self._thread.join()

    def _draw_until_finished(self) -> None:
        start_seconds = time.monotonic()
        if self._is_finished.wait(DELAY_SECONDS):
            return
        from tqdm import tqdm

        tqdm.set_lock(threading.RLock())  # the default is a semaphore, which a terminating signal would leak
        size = os.get_terminal_size(sys.stderr.fileno())
        with tqdm(
            total=1.0,
            bar_format="{percentage:3.0f}%|{bar}| {desc}",
            leave=False,
            ncols=(size.columns or DEFAULT_SIZE.columns) - 1,
            nrows=DEFAULT_SIZE.lines,
        ) as bar:
            while not self._is_finished.wait(REFRESH_SECONDS):
                bar.n = self.progress.fraction
                elapsed = tqdm.format_interval(time.monotonic() - start_seconds)
                bar.set_description_str(f"{self.description or ('computing' if bar.n else 'planning')} [{elapsed}]")


@contextmanager
def monitor_job(arguments: Namespace, writes_to_terminal: bool = False) -> Iterator[ProgressBar]:
    """Run the block under --timeout, with a bar that is erased at its end.

    There is no bar if standard error is not a terminal, or if it would mix with the block's output or typed input.
    """
    bar = ProgressBar()
    reads_terminal = "-" in (arguments.model, getattr(arguments, "cases", None)) and os.isatty(0)
    is_visible = bool(sys.stderr) and sys.stderr.isatty() and not writes_to_terminal and not reads_terminal
    with (
        limit_time(validate_timeout(arguments.timeout)),
        track_progress(bar.progress) if is_visible else nullcontext(),
        bar if is_visible else nullcontext(),
    ):
        yield bar
