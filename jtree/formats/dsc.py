"""DSC, Microsoft's format, as bnlearn and GeNIe write it."""

from jtree.formats.annotations.attributes import accept_standard_attribute, read_value
from jtree.formats.parsing.blocks import BlockParser, parse_discrete_type, parse_variable_name
from jtree.formats.parsing.scanner import Scanner
from jtree.model.bayesian import BayesianNetwork

_STANDARD_KEYS = {"name": "title", "description": "comment", "position": "position"}


def parse(text: str) -> BayesianNetwork:
    scanner = Scanner(text, punctuation="{}()[],;|:=", comment_prefix="/")
    parser = BlockParser(has_index_keys=True)
    scanner.accept("belief")
    if scanner.accept("network"):
        if scanner.peek() not in ("{", "node"):
            parser.declarations.collector.set_network_name(scanner.read_name("the network's name"))
        if scanner.accept("{"):
            scanner.skip_block()
    while scanner.peek():
        if scanner.accept("node"):
            _parse_node(scanner, parser)
        elif scanner.accept("probability"):
            parser.defer_block(scanner)
        elif scanner.accept("properties"):
            scanner.expect("{")
            scanner.skip_block()
        elif not scanner.accept(";"):
            raise scanner.build_token_error("'node' or 'probability'")
        scanner.variable_name = None
    return parser.build_network(text)


def _parse_node(scanner: Scanner, parser: BlockParser) -> None:
    line = scanner.line
    name = parse_variable_name(scanner)
    labels: list[str] = []
    while not scanner.accept("}"):
        if scanner.accept(";"):
            continue
        key = scanner.read_name("an attribute or '}'").lower()
        if not any(map(scanner.accept, (":", "=", "is"))):
            raise scanner.build_token_error("':'")
        if key != "type":
            collector, value = parser.declarations.collector, read_value(scanner, "dsc")
            if not accept_standard_attribute(collector, name, key, value, _STANDARD_KEYS):
                collector.get_section(name, "dsc")[key] = value
        elif labels:
            raise scanner.build_error("The type is specified twice")
        else:
            labels = parse_discrete_type(scanner, name)
    parser.declarations.add_variable(name, labels, line)
