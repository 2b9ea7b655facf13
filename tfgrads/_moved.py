"""Pickles name a function by its module. This lets those of earlier releases find what moved."""

import functools
import importlib
import sys
import types

_MOVES = {
    "math.broadcasting": "array.shapes",
    "math.exponentials": "nn.activations",
    "math.squared_difference": "math.powers",
    "nn.fused_batch_norm": "nn.fused_batch_norm.functions",
    "nn.softmax": "nn.softmax.functions",
    "nn.sparse_cross_entropy": "nn.sparse_cross_entropy.functions",
}

for _old, _new in _MOVES.items():
    _module = sys.modules.setdefault(f"tfgrads._ops.{_old}", types.ModuleType(_old))
    _home = importlib.import_module(f"tfgrads._ops.{_new}")
    vars(_module)["__getattr__"] = functools.partial(getattr, _home)
