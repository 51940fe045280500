"""Detection of a file's format: by its suffix and, to explain a parse error, by its content."""

import os
import re

from jtree.errors import ModelError
from jtree.support.messages import format_list

SUFFIXES = {
    "bif": ("bif",),
    "xmlbif": ("xmlbif", "bifxml", "xbif", "xml"),
    "net": ("net", "oobn"),
    "xdsl": ("xdsl",),
    "dne": ("dne", "dnet"),
    "dsc": ("dsc",),
    "uai": ("uai",),
    "fg": ("fg",),
    "json": ("json",),
}
_FORMATS_BY_SUFFIX = {suffix: format for format, suffixes in SUFFIXES.items() for suffix in suffixes}
_UNSUPPORTED_SUFFIXES = {
    "neta": "Netica's binary format cannot be read. In Netica, save the network as .dne.",
    "hkb": "Hugin's binary knowledge base cannot be read. In Hugin, save the network as .net.",
    "dsl": "GeNIe's old DSL format cannot be read. In GeNIe, save the network as .xdsl.",
    "cmpx": "The format of AgenaRisk (agena.ai) cannot be read. Convert the network to .net, .xdsl or .bif.",
}
_SIGNATURES = {
    "xdsl": r"\A\s*+(?=<)(?s:.*?)<smile\b",
    "xmlbif": r"\A\s*+(?=<)(?s:.*?)<(?i:BIF|NETWORK)\b",
    "uai": r"\A(?:\s*+#.*+)*+\s*+(?:MARKOV|BAYES)\s",
    "fg": r"\A(?:\s*+#.*+)*+\s*+\d++ *+\n *+\n\d++ *+\n",
    "json": r'\A\s*+\{\s*+"',
    "dne": r"~->\[DNET-1\]->~|^bnet\s",
    "dsc": r"^belief network\b|\btype *+: *+discrete\b",
    "bif": r"\btype\s++discrete\s*+\[",
    "net": r"^net\s*+\{|^potential *+\(",
}
MAX_SIGNATURE_OFFSET = 8192


def resolve_format(file_name: str, format: str | None, is_reading: bool) -> str:
    """Return the key in SUFFIXES that `format` names or, by default, that the suffix of `file_name` implies."""
    name = f".{format}" if format else os.path.basename(file_name)
    _, dot, suffix = name.lower().removesuffix(".gz").rpartition(".")
    if dot and suffix in _FORMATS_BY_SUFFIX:
        return _FORMATS_BY_SUFFIX[suffix]
    if is_reading and not format and suffix in _UNSUPPORTED_SUFFIXES:
        raise ModelError(f"{file_name}: {_UNSUPPORTED_SUFFIXES[suffix]}")
    cause = f"There is no format {format!r}" if format else "The suffix does not identify the format"
    choices = format_list(list(SUFFIXES))
    raise ModelError(f"{file_name}: {cause}. The formats are {choices}; name one as the suffix or as format=.")


def format_mismatch_hint(text: str, format: str) -> str:
    """Return a sentence that names the format whose signature `text` has, or "" if that is `format` or none."""
    prefix = text[:MAX_SIGNATURE_OFFSET]
    matches = (name for name, signature in _SIGNATURES.items() if re.search(signature, prefix, re.MULTILINE))
    detected = next(matches, format)
    if detected == format:
        return ""
    remedy = f"use the suffix .{detected} or format={detected!r}"
    return f" The content looks like {detected.upper()}, not {format.upper()}: {remedy}."
