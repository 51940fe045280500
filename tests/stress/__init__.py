"""Long-running checks, separate from the test suite: `python -m tests.stress`."""
