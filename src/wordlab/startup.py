"""Shortens the import of Lightning, which is most of a small training job."""

import gc
import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _Postponed(ModuleType):
    """Stands in for scipy.signal, and gives way to it if anything but `hamming` is wanted."""

    hamming = __file__ = None

    def __getattr__(self, name: str) -> Any:
        self.give_way()
        return getattr(import_module(self.__name__), name)

    def give_way(self) -> None:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]


def import_lightning() -> None:
    """Imports Lightning without scipy.signal, which takes half a second and 50 MB.

    Lightning imports torchmetrics, which imports scipy.signal only to see whether it has an old alias, `hamming`.
    """
    if "pytorch_lightning" in sys.modules:
        return
    signal, collecting = _Postponed("scipy.signal"), gc.isenabled()
    sys.modules.setdefault(signal.__name__, signal)
    gc.disable()  # It would walk the million new objects again and again.
    try:
        import_module("pytorch_lightning")
    finally:
        signal.give_way()
        if collecting:
            gc.enable()
