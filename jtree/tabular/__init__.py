"""Reads cases from arrays, dicts of columns, frames and files, and converts results to frames and files."""
