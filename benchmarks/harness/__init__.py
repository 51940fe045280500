"""What the regression suite and the comparisons share: inputs, timing, subprocesses and reports."""
