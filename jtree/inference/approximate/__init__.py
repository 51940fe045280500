"""Approximate inference for networks that are too wide for a junction tree."""
