"""The pytest-benchmark suite, and the command that compares its times with a baseline."""
