"""Shortens the import of Lightning, which is most of a small training job."""

import gc
import sys
from importlib import import_module


def import_lightning() -> None:
    """Imports Lightning without scipy.signal, which takes half a second and 50 MB.

    Lightning imports torchmetrics, which imports scipy.signal only to give it an alias that one audio package wants.
    """
    if "pytorch_lightning" in sys.modules:
        return
    from lightning_utilities.core import imports

    available, collecting = imports.package_available, gc.isenabled()
    imports.package_available = lambda name: name != "scipy" and available(name)  # type: ignore[assignment]
    gc.disable()  # It would walk the million new objects again and again.
    try:
        import_module("pytorch_lightning")
    finally:
        imports.package_available = available
        if collecting:
            gc.enable()
