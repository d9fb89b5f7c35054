"""Sets libraries up before their first use."""

import gc
import os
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
    """Imports Lightning without scipy.signal, which takes half a second and 50 MB of a small training job.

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


def keep_few_compiled_shapes() -> None:
    """Keeps a long prediction job's memory level. It must come before the process's first product.

    oneDNN, and torch's layer over it, keep the code for 1,024 shapes of product, and batches of text keep bringing
    new ones. Each takes a third of a megabyte, and pins the heap between the large blocks that were freed around it.
    """
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "64")
