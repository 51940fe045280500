"""Network generators, checks and fixtures that the tests and the stress command share."""
