"""Model files. Each format is a module with `parse(text)` and, if it is writable, `serialize(network)`."""

from importlib import import_module
from typing import Any

from jtree.errors import ModelError
from jtree.formats.annotations.undecoded import filter_chunks, mark_undecoded
from jtree.formats.detection import SUFFIXES, format_mismatch_hint, resolve_format
from jtree.formats.parsing.errors import ParseError, format_file_error
from jtree.formats.parsing.undecodable import explain_undecodable
from jtree.formats.parsing.xml_encoding import find_declared_encoding, resolve_xml_encoding
from jtree.formats.streams import PathOrFile, decode_content, get_file_name, read_content, write_text
from jtree.formats.writing.validation import get_continuous_names, require_discrete
from jtree.model.base import Model
from jtree.model.bayesian import BayesianNetwork
from jtree.native.float_mode import use_standard_float_mode
from jtree.support.decoding import find_undecodable, validate_encoding
from jtree.support.messages import format_list

__all__ = ["SUFFIXES", "WRITABLE_FORMATS", "read", "read_model", "write"]

WRITABLE_FORMATS = ("bif", "xmlbif", "net", "xdsl", "uai", "fg", "json")
_GAUSSIAN_FORMATS = ("net", "xdsl", "json")


# `Any` stands for the other models, so that a caller's type checker allows `.tables` without an isinstance test.
def read(source: PathOrFile, format: str | None = None, encoding: str | None = None) -> BayesianNetwork | Any:
    """Read a network from a model file, which may be compressed with gzip.

    Args:
        source: A path, or a file that is open in binary or text mode.
        format: The name of the format, such as "bif" or "xdsl". The default follows the suffix.
        encoding: The name of a Python codec. The default is UTF-8, or the encoding that an XML file declares. A
            byte-order mark overrides both.

    Returns:
        A `MarkovNetwork` for FG, for UAI's MARKOV and for JSON of the kind "markov". A `ConditionalGaussianNetwork`
        for a file with continuous variables. Otherwise a `BayesianNetwork`.

    Raises:
        ModelError: The format or the encoding is unknown, or the file is invalid, unsupported or exceeds a limit.
        OptionError: `encoding` is not a string. It is a `jtree.Error` and a `ValueError`.
        OSError: The file cannot be read.
        TypeError: `source` is neither a path nor an open file.

    Example:
        >>> jtree.read("examples/clinic.bif").states["flu"]
        ('yes', 'no')
    """
    return read_model(source, format, encoding)


@use_standard_float_mode
def read_model(source: PathOrFile, format: str | None, encoding: str | None, allow_weights: bool = False) -> Model[Any]:
    """Implement `read`. With `allow_weights`, a UAI BAYES file whose rows do not sum to 1 gives a Markov network."""
    validate_encoding(encoding)
    file_name = get_file_name(source)
    format = resolve_format(file_name, format, is_reading=True)
    text = encoding_hint = ""
    declared_encoding = None
    try:
        content = read_content(source)
        if format in ("xmlbif", "xdsl") and isinstance(content, bytes) and not encoding:
            encoding, encoding_hint = resolve_xml_encoding(content)
            if encoding == "ascii":  # every other byte stays undecoded, and is only valid under this declaration
                declared_encoding = find_declared_encoding(content)
        text = decode_content(content, encoding)
        if not text or text.isspace():
            raise ParseError("The file is empty.")
        parse = import_module(f"{__name__}.{format}").parse
        network: Model[Any] = parse(text, allow_weights) if format == "uai" else parse(text)
    except ModelError as error:
        hint = format_mismatch_hint(text, format)
        if decoding_error := explain_undecodable(error, text):
            hint += encoding_hint
        raise ModelError(format_file_error(decoding_error or error, file_name) + hint) from None
    return network if find_undecodable(text) is None else mark_undecoded(network, format, declared_encoding)


@use_standard_float_mode
def write(network: Model[Any], target: PathOrFile, format: str | None = None) -> None:
    """Implement `Model.write`."""
    file_name = get_file_name(target)
    format = resolve_format(file_name, format, is_reading=False)
    try:
        if format not in WRITABLE_FORMATS:
            choices = format_list(WRITABLE_FORMATS)
            raise ModelError(f"The format {format!r} is read-only. The writable formats are {choices}.")
        if format not in _GAUSSIAN_FORMATS or not get_continuous_names(network):
            remedy = f"The formats that can are {format_list(_GAUSSIAN_FORMATS)}."
            network = require_discrete(network, format.upper(), remedy)
        chunks = import_module(f"{__name__}.{format}").serialize(network)
        write_text(filter_chunks(chunks, network, format), target)
    except ModelError as error:
        raise ModelError(format_file_error(error, file_name)) from None
