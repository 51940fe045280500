from collections.abc import Callable
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")

def use_standard_float_mode(function: Callable[_P, _R]) -> Callable[_P, _R]: ...
