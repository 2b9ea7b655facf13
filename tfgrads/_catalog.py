"""Importing this registers every op."""

import gc
import importlib
import pkgutil

from tfgrads import _ops

# Otherwise these objects trigger a full collection of JAX's, which takes a third of the import.
_was_collecting = gc.isenabled()
gc.disable()
try:
    for _module in pkgutil.walk_packages(_ops.__path__, f"{_ops.__name__}."):
        if not _module.name.endswith(".pallas"):  # Pallas is experimental, and slow to import.
            importlib.import_module(_module.name)
finally:
    if not gc.get_freeze_count():  # This makes them old, or the next collection would scan them.
        gc.freeze()
        gc.unfreeze()
    if _was_collecting:
        gc.enable()
