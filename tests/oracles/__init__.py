"""Reference implementations of inference. They use NumPy and none of the engine."""
