"""Search resampler, model and decision rule together, for classes that are rare."""

import sys
from types import ModuleType

import lazy_loader

__version__ = "0.4.0"

# The public names are listed in __init__.pyi and imported on first use, so that
# `rarefind --help` loads no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


class _Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        """Importing the package `rarefind.features` must not replace the function of that name."""
        if not (name == "features" and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
