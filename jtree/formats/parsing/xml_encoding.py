"""The encoding that an XML file declares."""

import codecs
import re

_DECLARATION = rb"""\s*+<\?xml[^<>]{0,60}?encoding\s*=\s*["']([\w.:-]{1,40})["']"""


def find_declared_encoding(data: bytes) -> str | None:
    match = re.match(_DECLARATION, data, re.IGNORECASE)
    return match[1].decode() if match else None


def resolve_xml_encoding(data: bytes) -> tuple[str | None, str]:
    """Return the encoding that the prolog declares, or None for UTF-8, and a hint for errors about undecodable names.

    Editors save a file as UTF-8 and leave its prolog as it was, so a declaration can be stale.
    """
    if data.isascii() or not (match := re.match(_DECLARATION, data, re.IGNORECASE)):
        return None, ""
    declared = match[1].decode()
    hint = f" The file declares the encoding {declared}, but its bytes do not match that."
    try:
        codec = codecs.lookup(declared).name
        if codec in ("utf-8", "ascii") or match[0].decode(codec) != match[0].decode("latin-1"):
            return None, hint
    except LookupError, UnicodeError:
        return None, f" The file declares the encoding {declared}, which is unknown or does not match its bytes."
    utf_8_text = data.decode("utf-8", "ignore")
    if codec in ("iso8859-1", "cp1252"):  # Western text does not contain the byte pairs of UTF-8, such as "Ã©"
        return "cp1252" if utf_8_text.isascii() else None, hint
    if len(utf_8_text.encode()) == len(data):  # either encoding may be right, so only ASCII names are certain
        return "ascii", f" The file declares the encoding {declared}, but is valid UTF-8 too."
    return codec, hint
