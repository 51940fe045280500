"""The standard floating-point mode for Python code. A host that flushes subnormals to zero would lose small entries."""

from functools import wraps

from jtree.native.core cimport jt_enter_standard_float_mode, jt_restore_float_mode


def use_standard_float_mode(function):
    """Decorate `function` to run with gradual underflow, rounding to nearest and masked traps.

    The caller's mode is restored on return. The wrapper adds no Python frame, so `stacklevel` is unaffected.
    """

    @wraps(function)
    def call_in_standard_mode(*args, **kwargs):
        host_mode = jt_enter_standard_float_mode()
        try:
            return function(*args, **kwargs)
        finally:
            jt_restore_float_mode(host_mode)

    return call_in_standard_mode
