"""Metadata and intervals in model files. Each module reads and writes one kind of annotation."""
