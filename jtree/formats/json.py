"""jtree's JSON format, which holds every kind of network, any names and labels, and every bit of every number."""

import json
import re
from collections.abc import Callable, Container, Iterable, Iterator
from math import isinf, prod
from typing import Any

import numpy as np

from jtree.errors import ModelError
from jtree.formats.annotations.undecoded import reject_undecoded
from jtree.formats.gate_objects import decode_gate, encode_gate
from jtree.formats.parsing.assembly import reject_continuous_parents
from jtree.formats.parsing.errors import ParseError, format_excerpt
from jtree.formats.parsing.normalization import FloatArray
from jtree.formats.parsing.undecodable import UndecodableNameError
from jtree.formats.writing.text import format_rows
from jtree.model.base import Model, has_metadata
from jtree.model.bayesian import BayesianNetwork, expand_gates, get_gate_set
from jtree.model.gates import Gate
from jtree.model.gaussian import ConditionalGaussianNetwork, build_gaussian_network
from jtree.model.gaussian_layout import GaussianLayout
from jtree.model.graph import build_family_layout, build_family_scopes
from jtree.model.intervals import Intervals
from jtree.model.layout import MAX_AXES, Layout
from jtree.model.linear_gaussian import FIRST_COEFFICIENT, INTERCEPT, VARIANCE
from jtree.model.markov import MarkovNetwork
from jtree.model.network import Network, build_network
from jtree.model.variables import MixedVariables, Variables
from jtree.support.decoding import find_undecodable
from jtree.support.messages import format_list
from jtree.support.validation import find_duplicate

LATEST_VERSION = 2
EXTENSIONS_VERSION = 2  # the first with the optional members "gate", "intervals", "metadata" and "annotations"

type Schema = dict[str, type]  # the type of each member of an object

_BAYESIAN_SCHEMA: Schema = {"format": str, "version": int, "kind": str, "variables": list}
_MARKOV_SCHEMA: Schema = _BAYESIAN_SCHEMA | {"factors": list}
_GAUSSIAN_SCHEMA: Schema = _BAYESIAN_SCHEMA | {"continuous_variables": list}
_VARIABLE_SCHEMA: Schema = {"name": str, "states": list}
_FAMILY_SCHEMA: Schema = _VARIABLE_SCHEMA | {"parents": list, "table": list}
_FACTOR_SCHEMA: Schema = {"variables": list, "table": list}
# The columns of a continuous variable's parameters that each key lists.
_PARAMETER_COLUMNS = {
    "intercept": slice(INTERCEPT, INTERCEPT + 1),
    "coefficients": slice(FIRST_COEFFICIENT, None),
    "variance": slice(VARIANCE, VARIANCE + 1),
}
_DISTRIBUTION_SCHEMA: Schema = {"name": str, "parents": list} | dict.fromkeys(_PARAMETER_COLUMNS, list)
_INTERVAL_KEYS = ("ranges", "closed", "inclusive", "means", "variances")
_TYPE_NAMES = {str: "a string", int: "an integer", list: "a list"}


def parse(text: str) -> Model[Any]:
    if (index := find_undecodable(text)) is not None:  # the format has no text that is ignored
        name = text[text.rfind('"', 0, index) + 1 :].partition('"')[0]
        raise UndecodableNameError(name, text.count("\n", 0, index) + 1)
    document = _decode_json(text)
    if not isinstance(document, dict) or document.get("format") != "jtree":
        raise ParseError('This JSON is not a jtree network: it lacks "format": "jtree".')
    if type(version := document.get("version")) is not int or version < 1:
        raise ParseError("The network must have a positive integer as its 'version'.")
    if version > LATEST_VERSION:
        supported = f"versions 1 to {LATEST_VERSION}"
        raise ParseError(f"The file has version {version}, but this jtree reads {supported}. Upgrade jtree.")
    kinds = [kind for kind, (first_version, _) in _KINDS.items() if first_version <= version]
    if (kind := document.get("kind")) not in kinds:
        raise ParseError(f'The "kind" is {kind!r:.60}, but in version {version} this jtree reads {format_list(kinds)}.')
    if version < EXTENSIONS_VERSION:
        return _KINDS[kind][1](document)
    metadata, annotations = document.pop("metadata", None), document.pop("annotations", None)
    if isinstance(document.get("variables"), list):
        for item in document["variables"]:
            _parse_intervals(item)
            _parse_gate(item)
    network = _KINDS[kind][1](document)
    return network if metadata is None and annotations is None else network.with_metadata(metadata, annotations)


def _parse_intervals(item: Any) -> None:
    """Move the member "intervals" of a variable into its "states"."""
    if not isinstance(item, dict) or "intervals" not in item or not isinstance(item.get("states"), list):
        return
    subject, members = f"The 'intervals' of {item.get('name')!r}", item.pop("intervals")
    if not isinstance(members, dict) or "ranges" not in members or not members.keys() <= set(_INTERVAL_KEYS):
        raise ParseError(f"{subject} must be an object with 'ranges', and no keys but {format_list(_INTERVAL_KEYS)}.")
    pairs = members.pop("ranges")
    if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise ParseError(f"{subject} must have a list of pairs as its 'ranges'.")
    ranges = [[float(bound) if bound in ("inf", "-inf") else bound for bound in pair] for pair in pairs]
    try:
        item["states"] = Intervals(ranges, item["states"], **members)
    except ModelError as error:
        raise ParseError(f"{subject} are invalid. {error}") from None


def _parse_gate(item: Any) -> None:
    """Move the member "gate" of a variable into its "table"."""
    if isinstance(item, dict) and "gate" in item and "table" not in item and isinstance(item.get("parents"), list):
        name = item.get("name")
        parents = _validate_scope(item["parents"], f"Variable {name!r}", has_gate=True)
        item["table"] = decode_gate(item.pop("gate"), str(name), parents)


def _decode_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_build_object)
    except json.JSONDecodeError as error:
        is_truncated = error.pos >= len(text.rstrip()) or "Unterminated" in error.msg
        hint = "; the file may be truncated" if is_truncated else ""
        raise ParseError(f"The JSON is not valid at column {error.colno}: {error.msg}{hint}.", error.lineno) from None
    except RecursionError:
        raise ParseError("The JSON is nested too deeply.") from None
    except ValueError as error:
        raise ParseError(str(error)) from None


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ParseError(f"An object has the key {format_excerpt(find_duplicate(key for key, _ in pairs))} twice.")
    return members


def _parse_bayesian(document: dict[str, Any]) -> BayesianNetwork:
    _validate_object(document, _BAYESIAN_SCHEMA, "The network")
    return _parse_families(document["variables"])


def _parse_families(items: list[Any], continuous_names: Container[str] = ()) -> BayesianNetwork:
    variables = _parse_variables(items, _FAMILY_SCHEMA)
    gates = {item["name"]: item["table"] for item in items if isinstance(item["table"], Gate)}
    parents = {
        item["name"]: _validate_scope(item["parents"], f"Variable {item['name']!r}", item["name"] in gates)
        for item in items
    }
    if continuous_names:
        for name, parent_names in parents.items():
            reject_continuous_parents(name, parent_names, continuous_names)
    tables = {
        f"The table of {name!r}": [1, *[0] * (len(item["states"]) - 1)] if name in gates else item["table"]
        for name, item in zip(parents, items, strict=True)
    }
    layout = build_family_layout(variables, parents | dict.fromkeys(gates, ()))
    network = _assemble_tables(BayesianNetwork, layout, tables)
    return BayesianNetwork(variables.states, parents, {**network.tables, **gates}) if gates else network


def _parse_markov(document: dict[str, Any]) -> MarkovNetwork:
    _validate_object(document, _MARKOV_SCHEMA, "The network")
    variables = _parse_variables(document["variables"], _VARIABLE_SCHEMA)
    scopes = []
    tables = {}
    for index, factor in enumerate(document["factors"]):
        subject = f"Factor {index}"
        _validate_object(factor, _FACTOR_SCHEMA, subject)
        names = _validate_scope(factor["variables"], subject)
        scopes.append(tuple([variables.require_declared(name, f"{subject} covers") for name in names]))
        tables[subject] = factor["table"]
    return _assemble_tables(MarkovNetwork, Layout(variables, scopes), tables)


def _parse_gaussian(document: dict[str, Any]) -> ConditionalGaussianNetwork:
    _validate_object(document, _GAUSSIAN_SCHEMA, "The network")
    items = document["continuous_variables"]
    parents = _collect_members(items, _DISTRIBUTION_SCHEMA, "parents", "Continuous variable")
    discrete = expand_gates(_parse_families(document["variables"], parents)) if document["variables"] else None
    variables = MixedVariables(None if discrete is None else discrete.variable_index, parents)
    scopes = build_family_scopes(variables, parents)[variables.discrete_count :]
    layout = GaussianLayout(variables, [scope[:-1] for scope in scopes])
    entries = []
    for item, (*cards, width) in zip(items, layout.shapes, strict=True):
        for key, columns in _PARAMETER_COLUMNS.items():
            count = prod(cards) * len(range(width)[columns])
            entries += _validate_numbers(item[key], count, f"The {key!r} of {item['name']!r}")
    numbers, offset = _convert_numbers(entries), 0
    parameters = np.empty(layout.parameter_count)
    for index in range(len(items)):
        for columns in _PARAMETER_COLUMNS.values():
            block = layout.get_parameters(parameters, index)[..., columns]
            block[...] = numbers[offset : offset + block.size].reshape(block.shape)
            offset += block.size
    return build_gaussian_network(discrete, layout, parameters)


# For each kind, the first version that has it, which is the one that is written, and its parser.
_KINDS: dict[str, tuple[int, Callable[[dict[str, Any]], Model[Any]]]] = {
    "bayesian": (1, _parse_bayesian),
    "markov": (1, _parse_markov),
    "conditional_gaussian": (2, _parse_gaussian),
}


def _parse_variables(items: list[Any], schema: Schema) -> Variables:
    return Variables(_collect_members(items, schema, "states", "Variable"))


def _collect_members(items: list[Any], schema: Schema, key: str, noun: str) -> dict[str, Any]:
    """Validate the objects of variables, and return the member `key` of each by name. `noun` starts errors."""
    for index, item in enumerate(items):
        _validate_object(item, schema, f"{noun} {index}")
    members = {item["name"]: item[key] for item in items}
    if len(members) < len(items):
        raise ParseError(f"Variable {find_duplicate(item['name'] for item in items)!r} is declared twice.")
    return members


def _validate_object(value: Any, schema: Schema, subject: str) -> None:
    """Require exactly the members in `schema`, since a misspelled one would be lost. `subject` starts errors."""
    if not isinstance(value, dict):
        raise ParseError(f"{subject} must be an object.")
    if isinstance(value.get("name"), str):
        subject = f"Variable {value['name']!r}"
    if value.keys() != schema.keys():
        expected = format_list(list(schema))
        raise ParseError(f"{subject} must have the keys {expected}, but has {format_list(list(value))}.")
    for key, member_type in schema.items():
        if type(value[key]) is not member_type and not isinstance(value[key], Intervals | Gate):
            raise ParseError(f"{subject} must have {_TYPE_NAMES[member_type]} as its {key!r}.")
    if not {str, int}.issuperset(map(type, value.get("states", ()))):
        raise ParseError(f"{subject} has a label that is neither a string nor an integer.")


def _validate_scope(names: list[Any], subject: str, has_gate: bool = False) -> list[str]:
    is_too_long = len(names) > MAX_AXES and not has_gate
    if is_too_long or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise ParseError(
            f"{subject} must list {'' if has_gate else f'at most {MAX_AXES} '}variables by name, each once."
        )
    return names


def _assemble_tables[N: Network](network_type: type[N], layout: Layout, tables: dict[str, list[Any]]) -> N:
    """Return the network. The key of each table is the subject of errors about it."""
    entries = []
    for (subject, table), shape in zip(tables.items(), layout.shapes, strict=True):
        entries += _validate_numbers(table, prod(shape), subject)
    return build_network(network_type, layout, _convert_numbers(entries))


def _validate_numbers(numbers: list[Any], count: int, subject: str) -> list[Any]:
    if not {int, float}.issuperset(map(type, numbers)):
        raise ParseError(f"{subject} must be a flat list of numbers.")
    if len(numbers) != count:
        raise ParseError(f"{subject} has {len(numbers):,} numbers, but needs {count:,}.")
    return numbers


def _convert_numbers(numbers: list[Any]) -> FloatArray:
    try:
        return np.array(numbers, np.float64)
    except OverflowError:
        raise ParseError("A list of numbers has an integer that is too large for a double.") from None


def serialize(network: Network | ConditionalGaussianNetwork) -> Iterator[str]:
    if isinstance(network, ConditionalGaussianNetwork):
        kind, discrete = "conditional_gaussian", network.discrete_network
        members = {
            "variables": () if discrete is None else _format_families(discrete),
            "continuous_variables": _format_distributions(network),
        }
    elif isinstance(network, BayesianNetwork):
        kind, members = "bayesian", {"variables": _format_families(network)}
    else:
        factors = (
            _format_table(network, index, "variables", scope) for index, scope in enumerate(network.layout.scopes)
        )
        kind, members = "markov", {"variables": _format_variables(network), "factors": factors}
    is_extended = has_metadata(network) or any(isinstance(labels, Intervals) for labels in network.states.values())
    version = max(_KINDS[kind][0], EXTENSIONS_VERSION if is_extended or get_gate_set(network) else 1)
    yield f'{{\n  "format": "jtree",\n  "version": {version},\n  "kind": "{kind}"'
    for key, bodies in members.items():
        yield from _format_objects(key, bodies)
    if lines := [
        f"\n    {_encode_json(name)}: {_encode_entry(entry)}" for name, entry in network.metadata.items() if entry
    ]:
        yield f',\n  "metadata": {{{",".join(lines)}\n  }}'
    if network.annotations:
        yield f',\n  "annotations": {_encode_entry(network.annotations)}'
    yield "\n}\n"


def _encode_entry(entry: object) -> str:
    reject_undecoded(json.dumps(entry, ensure_ascii=False))
    return _encode_json(entry)


def _format_intervals(intervals: Intervals) -> str:
    members = {key: value for key in _INTERVAL_KEYS if (value := getattr(intervals, key))}
    members["ranges"] = [[str(bound) if isinf(bound) else bound for bound in pair] for pair in intervals.ranges]
    return f', "intervals": {_encode_json(members)}'


def _format_variables(network: Network) -> Iterator[str]:
    for name, labels in network.states.items():
        intervals = _format_intervals(labels) if isinstance(labels, Intervals) else ""
        yield f'"name": {_encode_json(name)}, "states": {_encode_json(labels)}{intervals}'


def _format_families(network: BayesianNetwork) -> Iterator[str]:
    base = gate_set.base if (gate_set := get_gate_set(network)) else network
    for index, (name, variable) in enumerate(zip(network.variables, _format_variables(network), strict=True)):
        if (gate := network.gates.get(name)) is None:
            yield f"{variable}, {_format_table(base, index, 'parents', base.layout.scopes[index][:-1])}"
        else:
            members = encode_gate(gate, (*network.parents[name], name), lambda label: label)
            yield f'{variable}, "parents": {_encode_json(network.parents[name])}, "gate": {_encode_json(members)}'


def _format_table(network: Network, index: int, scope_key: str, scope: tuple[int, ...]) -> str:
    numbers = ", ".join(format_rows(network.layout.get_table(network.flat_values, index), ", "))
    return f'"{scope_key}": {_encode_json(network.variable_index.get_names(scope))}, "table": [{numbers}]'


def _format_distributions(network: ConditionalGaussianNetwork) -> Iterator[str]:
    for index, name in enumerate(network.variable_index.continuous_names):
        parameters = network.gaussian_layout.get_parameters(network.flat_parameters, index)
        lists = (f'"{key}": {parameters[..., columns].ravel().tolist()}' for key, columns in _PARAMETER_COLUMNS.items())
        yield f'"name": {_encode_json(name)}, "parents": {_encode_json(network.parents[name])}, {", ".join(lists)}'


def _format_objects(key: str, bodies: Iterable[str]) -> Iterator[str]:
    """Yield a member that lists objects, one on each line, so that a changed table is one line of a diff."""
    yield f',\n  "{key}": ['
    yield from (f"{',' if index else ''}\n    {{{body}}}" for index, body in enumerate(bodies))
    yield "\n  ]"


def _encode_json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if not text.isascii() and re.search(r"[\ud800-\udbff][\udc00-\udfff]", text):
        raise ModelError(f"JSON cannot hold {value!r}: its two surrogates would be read as one character.")
    return text.encode("utf-8", "backslashreplace").decode()
