"""The parameters of someone else's function."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping


def parameters_of(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    """Its annotations may name what it imports only for a type checker, so they stay text."""
    return inspect.signature(function, annotation_format=Format.STRING).parameters
