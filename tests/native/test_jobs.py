"""Nesting of job contexts, and their isolation between threads."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from math import inf

import pytest

from jtree.errors import Timeout
from jtree.native.jobs import Progress, enter_step, get_remaining_seconds, limit_time, track_progress


def test_the_earlier_deadline_holds():
    with limit_time(1000):
        with limit_time(5000), limit_time(None):
            assert 100 < get_remaining_seconds() <= 1000
        with limit_time(100):
            assert get_remaining_seconds() <= 100
        with pytest.raises(Timeout, match="timeout=1e-12"), limit_time(1e-12):
            pass
        assert 100 < get_remaining_seconds() <= 1000
    assert get_remaining_seconds() == inf


def test_a_thread_that_inherits_context_variables_has_no_deadline():
    with limit_time(1000), ThreadPoolExecutor(1) as executor:
        assert executor.submit(copy_context().run, get_remaining_seconds).result() == inf


def test_steps_subdivide_the_enclosing_step():
    progress = Progress()
    with track_progress(progress):
        with enter_step(2, 4, 8), limit_time(1000):
            assert progress.fraction == 0.25
            with enter_step(1, 3, 4):
                assert progress.fraction == 0.3125
            assert progress.fraction == 0.4375
        assert progress.fraction == 0.5
    assert progress.fraction == 1
