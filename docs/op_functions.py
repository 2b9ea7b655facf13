"""Finds the function that offers a raw op."""

import functools
import re

from docs.public_names import V1, Entry, by_path, entries

_SUFFIXES = re.compile(r"[Vv]\d$|Grad(?!ient)(Grad)?(Boxes|Image|A)?|Backprop\w+|WithNumSegments")
_RENAMED = {  # The other ops have their function's name, with its family's for a prefix at most.
    "abs": "ComplexAbs",
    "batch_to_space": "BatchToSpaceND",
    "broadcast_dynamic_shape": "BroadcastArgs",
    "compat.v1.setdiff1d": "ListDiff",
    "compat.v1.sparse_matmul": "SparseMatMul",
    "compat.v1.where": "Select",
    "dynamic_stitch": "ParallelDynamicStitch",
    "image.extract_patches": "ExtractImagePatches",
    "image.non_max_suppression_overlaps": "NonMaxSuppressionWithOverlaps",
    "image.non_max_suppression_padded": "NonMaxSuppressionV4",
    "image.non_max_suppression_with_scores": "NonMaxSuppressionV5",
    "image.resize": "ScaleAndTranslate",
    "linalg.det": "MatrixDeterminant",
    "linalg.eigh": "SelfAdjointEig",
    "linalg.inv": "MatrixInverse",
    "linalg.lstsq": "MatrixSolveLs",
    "linalg.slogdet": "LogMatrixDeterminant",
    "linalg.tensor_diag": "Diag",
    "linalg.tensor_diag_part": "DiagPart",
    "math.bincount": "DenseBincount",
    "math.divide_no_nan": "DivNoNan",
    "math.multiply_no_nan": "MulNoNan",
    "math.reciprocal": "Inv",
    "math.reduce_euclidean_norm": "EuclideanNorm",
    "matmul": "BatchMatMul",
    "multiply": "Mul",
    "negative": "Neg",
    "nn.approx_max_k": "ApproxTopK",
    "nn.depthwise_conv2d": "DepthwiseConv2dNative",
    "pad": "MirrorPad",
    "random.stateless_gamma": "StatelessRandomGamma",
    "realdiv": "Div",
    "reduce_all": "All",
    "reduce_any": "Any",
    "reduce_max": "Max",
    "reduce_mean": "Mean",
    "reduce_min": "Min",
    "reduce_prod": "Prod",
    "reduce_sum": "Sum",
    "searchsorted": "LowerBound UpperBound",
    "sparse.add": "SparseTensorDenseAdd",
    "sparse.maximum": "SparseSparseMaximum",
    "sparse.minimum": "SparseSparseMinimum",
    "sparse.reduce_max": "SparseReduceMaxSparse",
    "sparse.reduce_sum": "SparseReduceSumSparse",
    "sparse.sparse_dense_matmul": "SparseTensorDenseMatMul",
    "sparse.to_dense": "SparseToDense",
    "split": "SplitV",
    "stack": "Pack",
    "subtract": "Sub",
    "tensor_scatter_nd_add": "TensorScatterAdd ScatterNdNonAliasingAdd",
    "tensor_scatter_nd_max": "TensorScatterMax",
    "tensor_scatter_nd_min": "TensorScatterMin",
    "tensor_scatter_nd_sub": "TensorScatterSub",
    "tensor_scatter_nd_update": "TensorScatterUpdate",
    "transpose": "ConjugateTranspose",
    "truncatemod": "Mod",
    "unstack": "Unpack",
    "where": "SelectV2",
}


@functools.cache
def _functions() -> dict[str, Entry]:
    """By an op's name in lower case. A later one replaces an earlier one."""
    paths = [(path, entry) for entry in entries() for path in entry.paths]
    paths.sort(key=lambda pair: (pair[0].startswith(V1), pair[0].count(".")), reverse=True)
    found: dict[str, Entry] = {}
    for path, entry in paths:
        module, _, name = path.removeprefix(V1).replace("_", "").lower().rpartition(".")
        prefixes = {"sparse": ["sparse"], "random": ["", "random"], "linalg": ["", "matrix"]}
        found |= {prefix + name: entry for prefix in prefixes.get(module, [""])}
    for path, ops in _RENAMED.items():
        found |= dict.fromkeys(ops.lower().split(), by_path()[path])
    return found


def function_of(op: str) -> Entry | None:
    """For an op that computes a gradient, this is the function whose gradient it is."""
    names = op, re.sub(r"[Vv]\d$", "", op), _SUFFIXES.sub("", op)
    return next(filter(None, (_functions().get(name.lower()) for name in names)), None)
