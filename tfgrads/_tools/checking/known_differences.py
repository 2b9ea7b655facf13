"""What a TensorFlow graph may hold that the obvious JAX spelling does differently."""

import collections

from tfgrads._importer.graph.graphs import Graph

_DIFFERENCES = {
    "Maximum Minimum": "at a tie the first argument gets the whole gradient; jnp splits it. "
    "tf.clip_by_value and hinge losses are made of these",
    "ClipByValue": "the gradient passes at the bounds; jnp.clip halves it, and lax.clamp drops it",
    "Abs": "the gradient at 0 is 0; jnp.abs gives 1",
    "Relu": "the gradient at 0 is 0, as for jax.nn.relu; jnp.maximum(x, 0) gives 0.5",
    "LeakyRelu": "the slope defaults to 0.2, and is the gradient at 0; jax.nn has 0.01 and 1",
    "Selu": "the gradient at 0 is 1.051; jax.nn.selu gives 1.758",
    "Erf Erfc": "tf.nn.gelu is exact by default; jax.nn.gelu is the tanh approximation",
    "Pow": "a negative base gives the exponent a gradient of 0; jnp.power gives NaN",
    "Sqrt EuclideanNorm": "where no gradient comes in, 0 gets none; jnp.sqrt and norm give NaN",
    "Rsqrt": "tf.math.l2_normalize bounds the squared norm below; dividing by a zero norm is NaN",
    "Log1p": "sigmoid cross-entropy picks its branch with where; max and abs go wrong at 0",
    "DivNoNan MulNoNan Xlogy Xdivy Xlog1py": "the gradient is masked too; jnp.where leaks NaN",
    "MaxPool MaxPoolV2": "a tie goes to the first maximum; a reshape and max splits it",
    "MaxPool3D": "on CPU every tied maximum gets the gradient; JAX gives it to the first",
    "AvgPool AvgPool3D": "SAME padding is left out of the mean; Flax counts it by default",
    "TopKV2": "ties keep their order, also in a descending tf.sort; a flipped jnp.sort reverses it",
    "Conv2DBackpropInput Conv3DBackpropInputV2": "a transposed convolution mirrors its kernel; "
    "lax.conv_transpose needs transpose_kernel=True",
    "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3": "the returned variance has Bessel's "
    "correction, and layers default to an epsilon of 1e-3; Flax has none, and 1e-5",
    "LRN": "alpha is not divided by the size of the window",
    "SoftmaxCrossEntropyWithLogits": "the gradient is softmax - labels even if the labels do not "
    "sum to 1, and the compat.v1 function gives the labels none",
    "SparseSoftmaxCrossEntropyWithLogits Gather GatherV2 GatherNd ResourceGather": "an index out "
    "of range is an error; JAX wraps a negative one, and clamps or fills the others",
    "TensorScatterUpdate": "duplicate indices all get the gradient; .at[].set gives it to one",
    "SegmentMax SegmentMin UnsortedSegmentMax UnsortedSegmentMin": "an empty segment is 0, or if "
    "unsorted the dtype's last finite number; jax.ops gives an infinity",
    "SegmentProd UnsortedSegmentProd": "jax.ops.segment_prod has no gradient",
    "ResizeBilinear ResizeBicubic": "there is no antialiasing, and compat.v1 has other pixel "
    "centres; jax.image.resize antialiases by default",
    "ResizeNearestNeighbor": "compat.v1 picks other pixels than jax.image.resize",
    "FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel "
    "QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4": "the gradient "
    "passes straight through; jnp.round gives 0",
    "SelfAdjointEigV2 Svd": "repeated values give a finite gradient; jnp.linalg gives NaN",
    "RandomUniform RandomStandardNormal TruncatedNormal StatelessRandomUniformV2 "
    "StatelessRandomNormalV2": "JAX draws other numbers, so turn dropout and noise off to compare",
    "StopGradient": "the port needs lax.stop_gradient in the same place",
}
_BY_OP = {op: text for ops, text in _DIFFERENCES.items() for op in ops.split()}


def hints(graph: Graph) -> list[str]:
    """Replaced gradients first, since no JAX spelling has those by itself."""
    replaced: dict[str, list[str]] = collections.defaultdict(list)
    ops = set()
    for node in graph.all_nodes():
        ops.add(node.op)
        if node.override and node.op == "IdentityN":
            replaced["tf.custom_gradient replaces a gradient"].append(node.name)
        elif node.override:
            text = f"gradient_override_map gives {node.op} the gradient {node.override!r}"
            replaced[text].append(node.name)
    return [
        *(
            f"{text}, at {', '.join(names[:3])}{', ...' * (len(names) > 3)}."
            for text, names in replaced.items()
        ),
        *(f"{op}: {_BY_OP[op]}." for op in sorted(ops & _BY_OP.keys())),
    ]
