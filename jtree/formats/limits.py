"""Limits on the time and memory that a small file can demand."""

MAX_DECOMPRESSED_BYTES = 1 << 28
MAX_DEPTH = 200  # of brackets and of XML elements
MAX_XML_ELEMENTS = 1 << 22
MAX_DTD_ATTRIBUTES = 200
MAX_NETICA_WORD_LENGTH = 255  # inheritance repeats a word without enlarging the file
MAX_ENTRIES = 1 << 26  # in all tables together, after expanding defaults
MAX_IMPLICIT_STATES = 1 << 20  # states that are counted or inherited, so that the file has no label for each
MAX_EXPRESSION_DEPTH = 100  # of parentheses, calls and operators
# An equation is expanded once for each configuration of its discrete parents. One step visits one node of its syntax
# tree. An equation that lists its configurations needs only the free steps, which are proportional to its text.
FREE_STEPS_PER_NODE = 64
MAX_EXPANSION_STEPS = 1 << 22  # in all equations together, beyond the free steps
