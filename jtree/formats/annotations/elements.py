"""XML elements as plain data, `(tag, attributes, *children)`, in which a child is an element or text."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from jtree.errors import ModelError
from jtree.formats.annotations.collector import UNWRITABLE_XML
from jtree.formats.parsing.xml_tree import Element, XmlDocument
from jtree.formats.writing.text import escape_xml

type Node = tuple[Any, ...]

_NAME = re.compile(r"[^\W\d][\w.:\u00b7-]*")


def export_element(
    document: XmlDocument,
    element: Element,
    skipped_attributes: Iterable[str] = (),
    children: Iterable[Any] | None = None,
) -> Node:
    """Convert `element`. `children` replaces its content."""
    attributes: dict[str, str] = {}
    tag = _resolve_name(element, element.tag, attributes)
    for key in element.attrib:
        if key not in skipped_attributes:
            attributes[_resolve_name(element, key, attributes)] = document.get_attribute(element, key)
    if children is None:
        children = [document.restore_bytes(element.text)] if element.text and element.text.strip() else []
        for child in element:
            children.append(export_element(document, child))
            if child.tail and child.tail.strip():
                children.append(document.restore_bytes(child.tail))
    return tag, attributes, *children


def validate_element(node: Any) -> Node:
    """Return `node` if it can be written as one well-formed element, since metadata may come from anywhere."""
    match node:
        case (str(tag), Mapping() as attributes, *children) if all(map(_NAME.fullmatch, (tag, *attributes))):
            texts = [*attributes.values(), *(child for child in children if not isinstance(child, tuple))]
            if all(isinstance(text, str) and not UNWRITABLE_XML.search(text) for text in texts):
                return (
                    tag,
                    attributes,
                    *(validate_element(child) if type(child) is tuple else child for child in children),
                )
    raise ModelError(f"The metadata under 'xdsl' has the invalid element {node!r:.80}.")


def list_children(node: Node, *tags: str, excludes: bool = False) -> list[Node]:
    """Return the child elements with one of `tags`, or with `excludes` the others."""
    return [child for child in node[2:] if not isinstance(child, str) and (child[0].lower() in tags) != excludes]


def format_element(node: Node, indentation: str | None = "") -> str:
    """Return an element, with its child elements on lines of their own unless `indentation` is None."""
    tag, attributes, *children = node
    opening = format_start_tag(tag, attributes)
    if not children:
        return f"{opening[:-1]}/>"
    if indentation is None or any(isinstance(child, str) for child in children):
        parts = [escape_xml(child) if isinstance(child, str) else format_element(child, None) for child in children]
        return f"{opening}{''.join(parts)}</{tag}>"
    inner = indentation + "  "
    return (
        f"{opening}{''.join(f'\n{inner}{format_element(child, inner)}' for child in children)}\n{indentation}</{tag}>"
    )


def format_start_tag(tag: str, attributes: Mapping[str, str]) -> str:
    return f"<{tag}{''.join([f' {key}="{escape_xml(value)}"' for key, value in attributes.items()])}>"


def _resolve_name(element: Element, name: str, attributes: dict[str, str]) -> str:
    """Return a name with its prefix, and add the declaration of that prefix to `attributes`."""
    if name[0] != "{":
        return name
    namespace, _, local_name = name[1:].rpartition("}")
    if namespace == "http://www.w3.org/XML/1998/namespace":
        return f"xml:{local_name}"
    if (prefix := next((key for key, value in element.nsmap.items() if key and value == namespace), None)) is None:
        return local_name
    attributes[f"xmlns:{prefix}"] = namespace
    return f"{prefix}:{local_name}"
