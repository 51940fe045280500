"""Conversion of evidence, and the variables that it depends on."""


def decode_evidence(network, codes):
    """Return one row of `codes` as a mapping from the observed variables to their labels."""
    cells = zip(network.states.items(), codes.tolist(), strict=True)
    return {name: labels[code] for (name, labels), code in cells if code >= 0}


def find_evidence_ancestors(network, observed_variables):
    """Return `observed_variables` and their ancestors in a Bayesian network. All other variables are barren."""
    ancestors = set(observed_variables)
    for _ in network.variables:
        ancestors |= {parent for name in ancestors for parent in network.parents[name]}
    return ancestors
