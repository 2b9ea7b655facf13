"""Keeps pickles open, wherever our files move. A pickle names a class or function by its module.

A public name has its public path as its module, and a private one that gets into pickles is
`lasting`. Releases f882918 and 66f9b8e wrote private paths instead, which the tables here lead on.
They hold only those old paths and public ones, so they never change.
"""

import functools
import pkgutil
import sys
import types
from typing import Any, TypeVar

_Named = TypeVar("_Named", bound=Any)

# Each public module, with the old ones whose names it has. A name with a version is in its twin
# under `compat.v1`, where `softmax_v1` is `softmax`.
_OLD_MODULES = {
    "": """_acceleration.accelerate _acceleration.explain _core.forms _core.op _core.operation
        _core.overrides _core.registry _importer.compare _importer.from_tf _importer.load
        _native.dispatch _ops._common.containers _ops._common.sparse_tensor _ops.array.blocks
        _ops.array.boolean_mask _ops.array.constants _ops.array.dtype_names _ops.array.filling
        _ops.array.gather _ops.array.identity _ops.array.joining _ops.array.padding
        _ops.array.partition _ops.array.ranges _ops.array.reordering _ops.array.reshaping
        _ops.array.scatter _ops.array.shapes _ops.array.slicing _ops.array.stitch
        _ops.array.tiling _ops.math.bins _ops.math.clamping _ops.math.einsum _ops.math.sorting
        _ops.math.trigonometric _ops.math.where _tools.gradients _tools.indexed_slices
        _tools.override_gradients _tools.recompute _tools.reversible _tools.scopes
        _tools.surgery""",
    "_stored": "_core.outputs _core.reports",
    "bitwise": "_ops.math.bitwise",
    "compat.v1": """_ops.array.patches _ops.array.sets _ops.math.casts _ops.math.complex_numbers
        _ops.math.division _ops.sparse.v1 _tools.clipping""",
    "compat.v1.image": "_ops.image.resize_functions",
    "compat.v1.nn": "_ops.nn.convolution.v1 _ops.nn.dense_layers _ops.nn.pooling.v1",
    "compat.v1.random": "_ops.random.stateless",
    "compat.v1.sparse": "_ops.sparse.conversions",
    "debugging": "_ops.array.check_numerics",
    "flax": """_extras.flax_batch_norm _extras.flax_convolution _extras.flax_imported
        _extras.flax_layers""",
    "image": """_ops.image.adjustments _ops.image.color _ops.image.crop_and_resize
        _ops.image.hue_and_saturation _ops.image.suppression.functions""",
    "linalg": """_ops.array.band_part _ops.array.diagonals _ops.array.tensor_diagonal
        _ops.linalg.banded _ops.linalg.determinants _ops.linalg.eigen _ops.linalg.exponential
        _ops.linalg.least_squares _ops.linalg.lu _ops.linalg.pseudo_inverse _ops.linalg.qr
        _ops.linalg.square_root _ops.linalg.svd _ops.linalg.triangular _ops.linalg.tridiagonal
        _ops.math.matmul _ops.math.norms""",
    "linen": "_extras.convolution_arithmetic _extras.linen_layers",
    "math": """_ops.math.arithmetic _ops.math.comparisons _ops.math.exponentials _ops.math.powers
        _ops.math.reduction_functions _ops.math.rounding _ops.math.scans
        _ops.math.segments.functions _ops.math.special.error_function _ops.math.special.gamma
        _ops.math.special.incomplete_beta _ops.math.special.incomplete_gamma
        _ops.math.special.zeta _ops.math.squared_difference _ops.math.statistics _ops.nn.softmax
        _ops.nn.softmax.functions _ops.nn.top_k""",
    "math.special": "_ops.math.special.bessel _ops.math.special.integrals",
    "nn": """_ops.nn.activations _ops.nn.bias_add _ops.nn.convolution.depthwise
        _ops.nn.convolution.functions _ops.nn.ctc.functions _ops.nn.ctc.greedy
        _ops.nn.dense_cross_entropy _ops.nn.dropout _ops.nn.fractional.functions
        _ops.nn.fused_batch_norm _ops.nn.fused_batch_norm.functions _ops.nn.gated_activations
        _ops.nn.global_normalization _ops.nn.isotonic _ops.nn.l2
        _ops.nn.linear_cross_entropy.functions _ops.nn.lrn _ops.nn.moments
        _ops.nn.pooling.functions _ops.nn.pooling.morphology _ops.nn.sigmoid_cross_entropy
        _ops.nn.sparse_cross_entropy _ops.nn.sparse_cross_entropy.functions _tools.embedding
        _tools.sparse_embedding""",
    "optimizers": "_extras.optimizers _extras.slots",
    "quantization": "_ops.array.fake_quant _ops.array.quantize",
    "random": "_ops._common.keys _ops.random.stateful",
    "rules": "_tools.rules",
    "saliency": "_tools.saliency",
    "signal": """_ops.signal.cosine _ops.signal.fourier_functions _ops.signal.frames
        _ops.signal.mel _ops.signal.short_time _ops.signal.windows""",
    "sparse": "_ops.math.segments.sparse _ops.sparse.functions _ops.sparse.layout_functions",
    "test": "_tools.assert_gradients _tools.checker",
}
_EXCEPTIONS = {
    "_acceleration.explain.Explanation": "_stored.Explanation",
    "_extras.convolution_arithmetic.conv_general_dilated": "linen.Conv.conv_general_dilated",
    "_extras.flax_convolution._conv_general_dilated": "linen.Conv.conv_general_dilated",
    "_ops.array.blocks.depth_to_space": "nn.depth_to_space",
    "_ops.array.blocks.space_to_depth": "nn.space_to_depth",
    "_ops.array.dtype_names.DType": "_stored.DType",
    "_ops.array.patches.extract_patches": "image.extract_patches",
    "_ops.array.reshaping.adjoint": "linalg.adjoint",
    "_ops.array.reshaping.matrix_transpose": "linalg.matrix_transpose",
    "_ops.array.shapes.invert_permutation": "math.invert_permutation",
    "_ops.image.resize_functions.ResizeMethod": "image.ResizeMethod",
    "_ops.image.resize_functions.ResizeMethodV1": "compat.v1.image.ResizeMethod",
    "_ops.image.resize_functions.resize": "image.resize",
    "_ops.math.bins.bincount": "math.bincount",
    "_ops.math.division.divide_no_nan": "math.divide_no_nan",
    "_ops.math.division.reciprocal_no_nan": "math.reciprocal_no_nan",
    "_ops.math.division.xdivy": "math.xdivy",
    "_ops.math.matmul.sparse_matmul": "compat.v1.sparse_matmul",
    "_ops.nn.activations.log_sigmoid": "math.log_sigmoid",
    "_ops.random.stateful.multinomial": "compat.v1.multinomial",
    "_ops.sparse.conversions.sparse_to_dense": "compat.v1.sparse_to_dense",
    "_tools.checker.compute_gradient_error": "compat.v1.test.compute_gradient_error",
}


def lasting(named: _Named) -> _Named:
    """Has pickles find a private class or function here, under a name that it must then keep."""
    named.__module__ = __name__
    globals()[named.__name__] = named
    return named


def lead_old_paths_on() -> None:
    """Call it last, when those old modules that still exist have been imported."""
    for home, modules in _OLD_MODULES.items():
        for old in modules.split():
            for path in (f"tfgrads.{old}".rpartition(".")[0], f"tfgrads.{old}"):
                module = sys.modules.setdefault(path, types.ModuleType(path))
            vars(module)["__getattr__"] = functools.partial(_found, old, home)


def _found(old: str, home: str, name: str) -> Any:
    if name.startswith("__"):  # Tools that look through all modules must not load an extra.
        raise AttributeError(name)
    twin = "compat.v1" if name.endswith(("_v1", "_v2")) and not home.startswith("compat") else ""
    usual = ".".join(filter(None, [twin, home, name.removesuffix("_v1")]))
    return pkgutil.resolve_name(f"tfgrads:{_EXCEPTIONS.get(f'{old}.{name}', usual)}")
