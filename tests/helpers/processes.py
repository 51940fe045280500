"""Running a check in a subprocess, and measuring the memory of the current process."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers.shared_data import REPOSITORY_ROOT

HAS_ADDRESS_SANITIZER = "asan" in os.environ.get("LD_PRELOAD", "")
# AddressSanitizer reserves terabytes of address space and retains freed memory.
MEMORY_IS_MEASURABLE = sys.platform == "linux" and not HAS_ADDRESS_SANITIZER
requires_memory_measurement = pytest.mark.skipif(
    not MEMORY_IS_MEASURABLE, reason="requires Linux, without AddressSanitizer"
)


def run_in_subprocess(function, *arguments, timeout=300, launcher=()):
    """Call a module-level `function` in a new interpreter, which `launcher` starts if given, and assert success.

    `arguments` must be literals. `timeout`, in seconds, only turns a hang into a failure.
    """
    code = f"from {function.__module__} import {function.__name__} as function; function(*{arguments!r})"
    command = [*launcher, sys.executable, "-X", "faulthandler", "-c", code]
    process = subprocess.run(command, cwd=REPOSITORY_ROOT, capture_output=True, text=True, timeout=timeout)
    assert process.returncode == 0, f"{function.__name__} exited with status {process.returncode}:\n{process.stderr}"


def read_process_memory(field):
    """Return a size in bytes: "VmRSS" is the resident set, "VmHWM" its peak, and "VmSize" the address space."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def measure_peak_growth(function):
    """Return the result of `function()`, and the peak growth of the resident set during the call, in bytes."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    initial_size = read_process_memory("VmRSS")
    result = function()
    return result, read_process_memory("VmHWM") - initial_size
