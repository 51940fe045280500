"""The hierarchy of exceptions."""

import jtree


def test_errors_share_a_base_class():
    for error_type in (jtree.ModelError, jtree.EvidenceError, jtree.ImpossibleEvidence):
        assert issubclass(error_type, jtree.Error)
        assert issubclass(error_type, ValueError)
    assert issubclass(jtree.TooLarge, jtree.Error)
