"""The exact engine: junction tree plans, compiled to the C kernels."""
