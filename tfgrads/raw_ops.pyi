# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

def Abs(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""|x| of real numbers. The gradient at 0 is 0. """
def AccumulateNV2(inputs: TensorLike, *, shape: typing.Any, name: str | None = ...) -> jax.Array:
    r"""As AddN, for arrays of this shape. None stands for any size, or any shape. """
def Acos(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The inverse cosine, in [0, π] for real x. """
def Acosh(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The inverse hyperbolic cosine. """
def Add(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x + y, with broadcasting. """
def AddN(inputs: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The sum of a list of arrays of one shape and dtype. """
def AddV2(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x + y, with broadcasting. """
def AdjustContrastv2(images: TensorLike, contrast_factor: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Scales each pixel's distance from its channel's mean. The last axes are HWC. """
def AdjustHue(images: TensorLike, delta: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Turns the hue of a last axis of red, green and blue by `delta` of a circle. """
def AdjustSaturation(images: TensorLike, scale: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Multiplies the saturation of a last axis of red, green and blue, and clips it to [0, 1]. """
def All(input: TensorLike, axis: TensorLike, *, keep_dims: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Whether every entry along the axes is true. """
def Angle(input: TensorLike, *, Tout: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The angle of complex numbers, in [-π, π] and in the dtype `Tout`. """
def Any(input: TensorLike, axis: TensorLike, *, keep_dims: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Whether some entry along the axes is true. """
def ApproxTopK(input: TensorLike, *, k: int, reduction_dimension: int = ..., recall_target: float = ..., is_max_k: builtins.bool = ..., reduction_input_size_override: int = ..., aggregate_to_topk: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""About the `k` largest or smallest entries along an axis, and their indices. """
def ArgMax(input: TensorLike, dimension: TensorLike, *, output_type: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The first position of the largest entry along an axis, or of a NaN. """
def ArgMin(input: TensorLike, dimension: TensorLike, *, output_type: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The first position of the smallest entry along an axis, or of a NaN. """
def Asin(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The inverse sine, in [-π/2, π/2] for real x. """
def Asinh(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The inverse hyperbolic sine. """
def Atan(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The inverse tangent, in [-π/2, π/2] for real x. """
def Atan2(y: TensorLike, x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The angle of the point (x, y), in [-π, π], with broadcasting. """
def Atanh(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The inverse hyperbolic tangent. """
def AudioSpectrogram(input: TensorLike, *, window_size: int, stride: int, magnitude_squared: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The magnitudes of [samples, channels] under a Hann window, as [channels, frames, bins]. """
def AvgPool(value: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: str, data_format: str = ..., name: str | None = ...) -> jax.Array:
    r"""The mean of each window of a batch of images. Padding does not count towards it. """
def AvgPool3D(input: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: str, data_format: str = ..., name: str | None = ...) -> jax.Array:
    r"""The mean of each window of a batch of volumes. Padding does not count towards it. """
def AvgPool3DGrad(orig_input_shape: TensorLike, grad: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: str, data_format: str = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of AvgPool3D: shares each entry of `grad` equally within its window. """
def AvgPoolGrad(orig_input_shape: TensorLike, grad: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: str, data_format: str = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of AvgPool: shares each entry of `grad` equally among its window's elements. """
def BandedTriangularSolve(matrix: TensorLike, rhs: TensorLike, *, lower: builtins.bool = ..., adjoint: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Solves a triangular system, or its adjoint, whose matrix is given as bands, highest first. """
def BatchMatMul(x: TensorLike, y: TensorLike, *, adj_x: typing.Any = ..., adj_y: typing.Any = ..., grad_x: typing.Any = ..., grad_y: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""Matrix products over equal batch axes. `adj_x` and `adj_y` transpose and conjugate. """
def BatchMatMulV2(x: TensorLike, y: TensorLike, *, adj_x: typing.Any = ..., adj_y: typing.Any = ..., grad_x: typing.Any = ..., grad_y: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""BatchMatMul with batch axes that broadcast. """
def BatchMatMulV3(x: TensorLike, y: TensorLike, *, Tout: typing.Any, adj_x: typing.Any = ..., adj_y: typing.Any = ..., grad_x: typing.Any = ..., grad_y: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""BatchMatMulV2 of factors whose dtypes may differ, with a result of dtype `Tout`. """
def BatchNormWithGlobalNormalization(t: TensorLike, m: TensorLike, v: TensorLike, beta: TensorLike, gamma: TensorLike, *, variance_epsilon: float, scale_after_normalization: builtins.bool, name: str | None = ...) -> jax.Array:
    r"""(t - m) / sqrt(v + variance_epsilon) * gamma + beta, for NHWC `t` and vectors per channel. """
def BatchNormWithGlobalNormalizationGrad(t: TensorLike, m: TensorLike, v: TensorLike, gamma: TensorLike, backprop: TensorLike, *, variance_epsilon: float, scale_after_normalization: builtins.bool, name: str | None = ...) -> typing.Any:
    r"""The gradients of BatchNormWithGlobalNormalization for t, m, v, beta and gamma. """
def BatchToSpace(input: TensorLike, crops: TensorLike, *, block_size: int, name: str | None = ...) -> jax.Array:
    r"""BatchToSpaceND for NHWC images and square blocks. """
def BatchToSpaceND(input: TensorLike, block_shape: TensorLike, crops: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Undoes SpaceToBatchND: interleaves the batches into blocks, and crops the spatial axes. """
def BesselI0(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The modified Bessel function of the first kind of order 0. """
def BesselI0e(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""exp(-|x|) I0(x), which does not overflow. """
def BesselI1(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The modified Bessel function of the first kind of order 1. """
def BesselI1e(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""exp(-|x|) I1(x), which does not overflow. """
def BesselJ0(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The Bessel function of the first kind of order 0. """
def BesselJ1(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The Bessel function of the first kind of order 1. """
def BesselK0(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The modified Bessel function of the second kind of order 0. NaN for negative x. """
def BesselK0e(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""exp(x) K0(x), which does not underflow. NaN for negative x. """
def BesselK1(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The modified Bessel function of the second kind of order 1. NaN for negative x. """
def BesselK1e(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""exp(x) K1(x), which does not underflow. NaN for negative x. """
def BesselY0(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The Bessel function of the second kind of order 0. NaN for negative x. """
def BesselY1(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The Bessel function of the second kind of order 1. NaN for negative x. """
def Betainc(a: TensorLike, b: TensorLike, x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The integral of t^(a-1) (1 - t)^(b-1) / B(a, b) from 0 to x, with broadcasting. """
def BiasAdd(value: TensorLike, bias: TensorLike, *, data_format: str = ..., name: str | None = ...) -> jax.Array:
    r"""Adds `bias` along the last axis of `value` (NHWC) or along axis 1 (NCHW), at any rank. """
def BiasAddGrad(out_backprop: TensorLike, *, data_format: str = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of a bias: sums `out_backprop` over all axes but the channels. """
def BiasAddV1(value: TensorLike, bias: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Adds `bias` along the last axis of `value`. """
def Bincount(arr: TensorLike, size: TensorLike, weights: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The sum of the weights of each integer below `size`. Empty weights stand for ones. """
def Bitcast(input: TensorLike, *, type: typing.Any, name: str | None = ...) -> jax.Array:
    r"""The bits of `input`, read as another dtype. It has no gradient. """
def BitwiseAnd(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x & y, with broadcasting. """
def BitwiseOr(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x | y, with broadcasting. """
def BitwiseXor(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x ^ y, with broadcasting. """
def BlockLSTM(seq_len_max: TensorLike, x: TensorLike, cs_prev: TensorLike, h_prev: TensorLike, w: TensorLike, wci: TensorLike, wcf: TensorLike, wco: TensorLike, b: TensorLike, *, forget_bias: float = ..., cell_clip: float = ..., use_peephole: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""LSTMBlockCell along x, which is [time, batch, features]. It gives 0 after `seq_len_max`. """
def BlockLSTMGrad(seq_len_max: TensorLike, x: TensorLike, cs_prev: TensorLike, h_prev: TensorLike, w: TensorLike, wci: TensorLike, wcf: TensorLike, wco: TensorLike, b: TensorLike, i: TensorLike, cs: TensorLike, f: TensorLike, o: TensorLike, ci: TensorLike, co: TensorLike, h: TensorLike, cs_grad: TensorLike, h_grad: TensorLike, *, use_peephole: builtins.bool, name: str | None = ...) -> typing.Any:
    r"""The gradients of a block LSTM's inputs, from its outputs and those of `cs` and `h`. """
def BlockLSTMGradV2(seq_len_max: TensorLike, x: TensorLike, cs_prev: TensorLike, h_prev: TensorLike, w: TensorLike, wci: TensorLike, wcf: TensorLike, wco: TensorLike, b: TensorLike, i: TensorLike, cs: TensorLike, f: TensorLike, o: TensorLike, ci: TensorLike, co: TensorLike, h: TensorLike, cs_grad: TensorLike, h_grad: TensorLike, *, use_peephole: builtins.bool, name: str | None = ...) -> typing.Any:
    r"""The gradients of a block LSTM's inputs, from its outputs and those of `cs` and `h`. """
def BlockLSTMV2(seq_len_max: TensorLike, x: TensorLike, cs_prev: TensorLike, h_prev: TensorLike, w: TensorLike, wci: TensorLike, wcf: TensorLike, wco: TensorLike, b: TensorLike, *, cell_clip: float = ..., use_peephole: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""BlockLSTM with no forget bias, and the gates in Keras' order: input, forget, cell, output. """
def BroadcastArgs(s0: TensorLike, s1: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""The shape that two concrete shapes broadcast to, as a NumPy vector. """
def BroadcastGradientArgs(s0: TensorLike, s1: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""The axes over which to sum a gradient, for each of two shapes that were broadcast together. """
def BroadcastTo(input: TensorLike, shape: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Copies `input` along new leading axes, and along its axes of size 1, to fill `shape`. """
def Bucketize(input: TensorLike, *, boundaries: Sequence[float], name: str | None = ...) -> jax.Array:
    r"""For each value, how many of the sorted float32 `boundaries` are not above it. """
def CTCGreedyDecoder(inputs: TensorLike, sequence_length: TensorLike, *, merge_repeated: builtins.bool = ..., blank_index: int = ..., name: str | None = ...) -> typing.Any:
    r"""The parts of what `nn.ctc_greedy_decoder` returns. The shape is a NumPy array. """
def CTCLoss(inputs: TensorLike, labels_indices: TensorLike, labels_values: TensorLike, sequence_length: TensorLike, *, preprocess_collapse_repeated: builtins.bool = ..., ctc_merge_repeated: builtins.bool = ..., ignore_longer_outputs_than_inputs: builtins.bool = ..., size: int | None = ..., name: str | None = ...) -> typing.Any:
    r"""The CTC loss of logits whose last class is the blank, and its gradient. """
def CTCLossV2(inputs: TensorLike, labels_indices: TensorLike, labels_values: TensorLike, sequence_length: TensorLike, *, preprocess_collapse_repeated: builtins.bool = ..., ctc_merge_repeated: builtins.bool = ..., ignore_longer_outputs_than_inputs: builtins.bool = ..., size: int | None = ..., name: str | None = ...) -> typing.Any:
    r"""CTCLoss with class 0 as the blank. """
def Cast(x: TensorLike, *, DstT: typing.Any, Truncate: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""x in the dtype `DstT`; see `cast`. `Truncate` narrows floats by rounding towards zero. """
def Ceil(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The smallest whole number that is not below x. It has no gradient. """
def CheckNumerics(tensor: TensorLike, *, message: str, name: str | None = ...) -> jax.Array:
    r"""Returns `tensor`, and reports Inf or NaN in it or its gradient; see `check_numerics`. """
def CheckNumericsV2(tensor: TensorLike, *, message: str, name: str | None = ...) -> jax.Array:
    r"""As CheckNumerics, but its error tells -Inf from +Inf. """
def Cholesky(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The lower triangular L with L Lᴴ = `input`, of which only the lower triangle is read. """
def CholeskyGrad(l: TensorLike, grad: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The Hermitian gradient of the matrix whose Cholesky factor `l` has the gradient `grad`. """
def ClipByValue(t: TensorLike, clip_value_min: TensorLike, clip_value_max: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""t, kept between two bounds that broadcast to it. On a bound, t takes the gradient. """
def CombinedNonMaxSuppression(boxes: TensorLike, scores: TensorLike, max_output_size_per_class: TensorLike, max_total_size: TensorLike, iou_threshold: TensorLike, score_threshold: TensorLike, *, pad_per_class: builtins.bool = ..., clip_boxes: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""Suppression within each image and class; see `image.combined_non_max_suppression`. """
def Complex(real: TensorLike, imag: TensorLike, *, Tout: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""real + i imag, with broadcasting, in the dtype `Tout`. """
def ComplexAbs(x: TensorLike, *, Tout: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""|x| of complex numbers, in the dtype `Tout`. The gradient at 0 is 0. """
def Concat(concat_dim: TensorLike, values: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Joins arrays along an axis that they already have. """
def ConcatOffset(concat_dim: TensorLike, shape: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""Where arrays of these concrete shapes start in their concatenation, as NumPy vectors. """
def ConcatV2(values: TensorLike, axis: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Joins arrays along an axis that they already have. """
def Conj(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The complex conjugate. """
def ConjugateTranspose(x: TensorLike, perm: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Permutes the axes as Transpose does, and takes the complex conjugate. """
def Conv2D(input: TensorLike, filter: TensorLike, *, strides: typing.Any, padding: typing.Any, use_cudnn_on_gpu: typing.Any = ..., explicit_paddings: typing.Any = ..., data_format: typing.Any = ..., dilations: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""Cross-correlates images with a filter of shape (height, width, inputs, outputs). """
def Conv2DBackpropFilter(input: TensorLike, filter_sizes: TensorLike, out_backprop: TensorLike, *, strides: typing.Any, padding: typing.Any, use_cudnn_on_gpu: typing.Any = ..., explicit_paddings: typing.Any = ..., data_format: typing.Any = ..., dilations: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of Conv2D's filter, whose concrete shape is `filter_sizes`. """
def Conv2DBackpropInput(input_sizes: TensorLike, filter: TensorLike, out_backprop: TensorLike, *, strides: typing.Any, padding: typing.Any, use_cudnn_on_gpu: typing.Any = ..., explicit_paddings: typing.Any = ..., data_format: typing.Any = ..., dilations: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of Conv2D's input, whose concrete shape is `input_sizes`. Without groups, that may be just its (height, width). """
def Conv3D(input: TensorLike, filter: TensorLike, *, strides: typing.Any, padding: typing.Any, data_format: typing.Any = ..., dilations: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""Cross-correlates volumes with a filter of shape (depth, height, width, inputs, outputs). """
def Conv3DBackpropFilterV2(input: TensorLike, filter_sizes: TensorLike, out_backprop: TensorLike, *, strides: typing.Any, padding: typing.Any, data_format: typing.Any = ..., dilations: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of Conv3D's filter, whose concrete shape is `filter_sizes`. """
def Conv3DBackpropInputV2(input_sizes: TensorLike, filter: TensorLike, out_backprop: TensorLike, *, strides: typing.Any, padding: typing.Any, data_format: typing.Any = ..., dilations: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of Conv3D's input, whose concrete shape is `input_sizes`. """
def Cos(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The cosine of x, in radians. """
def Cosh(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The hyperbolic cosine. """
def CropAndResize(image: TensorLike, boxes: TensorLike, box_ind: TensorLike, crop_size: TensorLike, *, method: str = ..., extrapolation_value: float = ..., name: str | None = ...) -> jax.Array:
    r"""Samples a grid of `crop_size` in each box of the NHWC images; see `image.crop_and_resize`. """
def CropAndResizeGradBoxes(grads: TensorLike, image: TensorLike, boxes: TensorLike, box_ind: TensorLike, *, method: str = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of CropAndResize's boxes. """
def CropAndResizeGradImage(grads: TensorLike, boxes: TensorLike, box_ind: TensorLike, image_size: TensorLike, *, T: typing.Any, method: str = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of CropAndResize's image, which has shape `image_size` and dtype `T`. """
def Cross(a: TensorLike, b: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The cross products of the vectors along the last axis, which has size 3. """
def Cumprod(x: TensorLike, axis: TensorLike, *, exclusive: builtins.bool = ..., reverse: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The running product along an axis. Its gradient never divides, so it is right at zeros. """
def Cumsum(x: TensorLike, axis: TensorLike, *, exclusive: builtins.bool = ..., reverse: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The running sum along an axis; see `cumsum`. """
def CumulativeLogsumexp(x: TensorLike, axis: TensorLike, *, exclusive: builtins.bool = ..., reverse: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The running log Σ exp(x) along an axis, without overflow. """
def Dawsn(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Dawson's integral: exp(-x²) times the integral of exp(t²) from 0 to x. """
def DeepCopy(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Returns x. """
def DenseBincount(input: TensorLike, size: TensorLike, weights: TensorLike, *, binary_output: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""As Bincount, for a vector or each row of a matrix. `binary_output` gives 1 for any count. """
def DepthToSpace(input: TensorLike, *, block_size: int, data_format: str = ..., name: str | None = ...) -> jax.Array:
    r"""Undoes SpaceToDepth: spreads the channels of each pixel over a square block. """
def DepthwiseConv2dNative(input: TensorLike, filter: TensorLike, *, strides: typing.Any, padding: typing.Any, explicit_paddings: typing.Any = ..., data_format: typing.Any = ..., dilations: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""Filters each channel on its own, with a filter of shape (height, width, channels, copies). """
def DepthwiseConv2dNativeBackpropFilter(input: TensorLike, filter_sizes: TensorLike, out_backprop: TensorLike, *, strides: typing.Any, padding: typing.Any, explicit_paddings: typing.Any = ..., data_format: typing.Any = ..., dilations: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of DepthwiseConv2dNative's filter, whose concrete shape is `filter_sizes`. """
def DepthwiseConv2dNativeBackpropInput(input_sizes: TensorLike, filter: TensorLike, out_backprop: TensorLike, *, strides: typing.Any, padding: typing.Any, explicit_paddings: typing.Any = ..., data_format: typing.Any = ..., dilations: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of DepthwiseConv2dNative's input, whose concrete shape is `input_sizes`. """
def Dequantize(input: TensorLike, min_range: TensorLike, max_range: TensorLike, *, mode: str = ..., narrow_range: builtins.bool = ..., axis: int = ..., dtype: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The floats in a range that these integers stand for; see `quantization.dequantize`. """
def Diag(diagonal: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""An array of twice the rank, with `diagonal[i, j, ...]` at `[i, j, ..., i, j, ...]`. """
def DiagPart(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The elements `input[i, j, ..., i, j, ...]`, in an array of half the rank. """
def Digamma(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""ψ(x), the derivative of `lgamma`. It is -inf at 0, and NaN at the negative integers. """
def Dilation2D(input: TensorLike, filter: TensorLike, *, strides: typing.Any, rates: typing.Any, padding: typing.Any, name: str | None = ...) -> typing.Any:
    r"""The maximum of `input + filter` over each window of NHWC images, channel by channel. """
def Dilation2DBackpropFilter(input: TensorLike, filter: TensorLike, out_backprop: TensorLike, *, strides: typing.Any, rates: typing.Any, padding: typing.Any, name: str | None = ...) -> typing.Any:
    r"""The gradient of Dilation2D's filter: sums `out_backprop` by the tap that won each window. """
def Dilation2DBackpropInput(input: TensorLike, filter: TensorLike, out_backprop: TensorLike, *, strides: typing.Any, rates: typing.Any, padding: typing.Any, name: str | None = ...) -> typing.Any:
    r"""The gradient of Dilation2D's input: adds `out_backprop` to the winner of each window. """
def Div(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x / y, with broadcasting. A quotient of integers is rounded towards zero. """
def DivNoNan(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x / y, with broadcasting, but 0 wherever y is 0. There both gradients are 0 too. """
def DynamicPartition(data: TensorLike, partitions: TensorLike, *, num_partitions: int, size: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""For each partition, the rows of `data` that belong to it; see `dynamic_partition`. """
def DynamicStitch(indices: TensorLike, data: TensorLike, *, size: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""An array whose row `indices[m][i]` is `data[m][i]`; see `dynamic_stitch`. """
def Eig(input: TensorLike, *, Tout: typing.Any, compute_v: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""Eigenvalues by ascending magnitude, and eigenvectors or else 0, of the complex dtype `Tout`. """
def Einsum(inputs: TensorLike, *, equation: str, name: str | None = ...) -> jax.Array:
    r"""Multiplies the inputs, and sums over each label that the equation's output lacks. """
def Elu(features: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""exp(features) - 1 below zero, and `features` elsewhere. """
def EluGrad(gradients: TensorLike, outputs: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Backpropagates through Elu, given its outputs: the slope is `outputs + 1` below zero. """
def Empty(shape: TensorLike, *, dtype: typing.Any, init: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Zeros, with or without `init`. """
def EnsureShape(input: TensorLike, *, shape: Sequence[int | None] | None, name: str | None = ...) -> jax.Array:
    r"""Returns `input` if it has this shape. None or -1 matches any size, and None any shape. """
def Equal(x: TensorLike, y: TensorLike, *, incompatible_shape_error: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""x == y, with broadcasting. Shapes that do not fit raise, or else give one False. """
def Erf(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The error function: 2/√π times the integral of exp(-t²) from 0 to x. """
def Erfc(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""1 - erf(x), with all its digits even when it is tiny. """
def Erfinv(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The inverse of the error function. NaN outside [-1, 1]. """
def EuclideanNorm(input: TensorLike, axis: TensorLike, *, keep_dims: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""sqrt(Σ |x|²) along the axes, in the input's dtype. That of integers is rounded down. """
def Exp(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""e to the power x. """
def ExpandDims(input: TensorLike, axis: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Inserts an axis of size 1, which becomes axis `axis` of the result. """
def Expint(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The exponential integral Ei: that of exp(t) / t up to x. NaN for negative x. """
def Expm1(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""exp(x) - 1, which keeps its digits near 0. """
def ExtractImagePatches(images: TensorLike, *, ksizes: typing.Any, strides: typing.Any, rates: typing.Any, padding: str, name: str | None = ...) -> jax.Array:
    r"""Copies each window of NHWC images into the channels; see `image.extract_patches`. """
def ExtractVolumePatches(input: TensorLike, *, ksizes: typing.Any, strides: typing.Any, padding: str, name: str | None = ...) -> jax.Array:
    r"""Copies each window of NDHWC volumes into the channels; see `extract_volume_patches`. """
def FFT(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The discrete Fourier transform over the last axes, as many as the name says. """
def FFT2D(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The discrete Fourier transform over the last axes, as many as the name says. """
def FFT3D(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The discrete Fourier transform over the last axes, as many as the name says. """
def FFTND(input: TensorLike, fft_length: TensorLike, axes: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The discrete Fourier transform over `axes`, cropped or padded to `fft_length` first. """
def FakeQuantWithMinMaxArgs(inputs: TensorLike, *, min: float = ..., max: float = ..., num_bits: int = ..., narrow_range: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Rounds to levels that span a fixed range; see `fake_quant_with_min_max_args`. """
def FakeQuantWithMinMaxArgsGradient(gradients: TensorLike, inputs: TensorLike, *, min: float = ..., max: float = ..., num_bits: int = ..., narrow_range: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""`gradients` where `inputs` lie within the levels, and 0 elsewhere. """
def FakeQuantWithMinMaxVars(inputs: TensorLike, min: TensorLike, max: TensorLike, *, num_bits: int = ..., narrow_range: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Rounds to levels that span a trainable range; see `fake_quant_with_min_max_vars`. """
def FakeQuantWithMinMaxVarsGradient(gradients: TensorLike, inputs: TensorLike, min: TensorLike, max: TensorLike, *, num_bits: int = ..., narrow_range: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""`gradients` where `inputs` lie within the levels, and their sums below and above. """
def FakeQuantWithMinMaxVarsPerChannel(inputs: TensorLike, min: TensorLike, max: TensorLike, *, num_bits: int = ..., narrow_range: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Rounds to levels that span a trainable range; see `fake_quant_with_min_max_vars`. """
def FakeQuantWithMinMaxVarsPerChannelGradient(gradients: TensorLike, inputs: TensorLike, min: TensorLike, max: TensorLike, *, num_bits: int = ..., narrow_range: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""`gradients` where `inputs` lie within the levels, and their sums below and above. """
def Fill(dims: TensorLike, value: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""An array of shape `dims` that holds the scalar `value` everywhere. """
def Floor(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The largest whole number that is not above x. It has no gradient. """
def FloorDiv(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x / y rounded down, with broadcasting. It has no gradient. """
def FloorMod(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The remainder of x / y that has the sign of y, with broadcasting. """
def FractionalAvgPool(value: TensorLike, *, pooling_ratio: typing.Any, pseudo_random: typing.Any = ..., overlapping: typing.Any = ..., deterministic: typing.Any = ..., seed: typing.Any = ..., seed2: typing.Any = ..., key: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""The average of each random region, and the regions' bounds; see `nn.fractional_avg_pool`. """
def FractionalAvgPoolGrad(orig_input_tensor_shape: TensorLike, out_backprop: TensorLike, row_pooling_sequence: TensorLike, col_pooling_sequence: TensorLike, *, overlapping: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Shares each entry of `out_backprop` evenly over its region. Integers truncate toward zero. """
def FractionalMaxPool(value: TensorLike, *, pooling_ratio: typing.Any, pseudo_random: typing.Any = ..., overlapping: typing.Any = ..., deterministic: typing.Any = ..., seed: typing.Any = ..., seed2: typing.Any = ..., key: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""The maximum of each random region, and the regions' bounds; see `nn.fractional_max_pool`. """
def FractionalMaxPoolGrad(orig_input: TensorLike, orig_output: TensorLike, out_backprop: TensorLike, row_pooling_sequence: TensorLike, col_pooling_sequence: TensorLike, *, overlapping: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""Sends each entry of `out_backprop` to the first maximum of its region in `orig_input`. """
def FresnelCos(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The integral of cos(πt²/2) from 0 to x. """
def FresnelSin(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The integral of sin(πt²/2) from 0 to x. """
def FusedBatchNorm(x: TensorLike, scale: TensorLike, offset: TensorLike, mean: TensorLike, variance: TensorLike, *, epsilon: float = ..., exponential_avg_factor: float = ..., data_format: str = ..., is_training: builtins.bool = ..., axis_name: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""Batch normalisation; see `nn.fused_batch_norm`. """
def FusedBatchNormGrad(y_backprop: TensorLike, x: TensorLike, scale: TensorLike, reserve_space_1: TensorLike, reserve_space_2: TensorLike, *, epsilon: typing.Any = ..., data_format: typing.Any = ..., is_training: typing.Any = ..., axis_name: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""The gradients of batch normalisation for x, scale and offset, then two empty arrays. """
def FusedBatchNormGradV2(y_backprop: TensorLike, x: TensorLike, scale: TensorLike, reserve_space_1: TensorLike, reserve_space_2: TensorLike, *, epsilon: typing.Any = ..., data_format: typing.Any = ..., is_training: typing.Any = ..., axis_name: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""The gradients of batch normalisation for x, scale and offset, then two empty arrays. """
def FusedBatchNormGradV3(y_backprop: TensorLike, x: TensorLike, scale: TensorLike, reserve_space_1: TensorLike, reserve_space_2: TensorLike, reserve_space_3: TensorLike, *, epsilon: typing.Any = ..., data_format: typing.Any = ..., is_training: typing.Any = ..., axis_name: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""As `FusedBatchNormGrad`. It ignores `reserve_space_3`. """
def FusedBatchNormV2(x: TensorLike, scale: TensorLike, offset: TensorLike, mean: TensorLike, variance: TensorLike, *, epsilon: float = ..., exponential_avg_factor: float = ..., data_format: str = ..., is_training: builtins.bool = ..., axis_name: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""Batch normalisation; see `nn.fused_batch_norm`. """
def FusedBatchNormV3(x: TensorLike, scale: TensorLike, offset: TensorLike, mean: TensorLike, variance: TensorLike, *, epsilon: float = ..., exponential_avg_factor: float = ..., data_format: str = ..., is_training: builtins.bool = ..., axis_name: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""Batch normalisation; see `nn.fused_batch_norm`. """
def GRUBlockCell(x: TensorLike, h_prev: TensorLike, w_ru: TensorLike, w_c: TensorLike, b_ru: TensorLike, b_c: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""One step of a GRU: its reset and update gates, its candidate c, and (1 - u) c + u h_prev. """
def GRUBlockCellGrad(x: TensorLike, h_prev: TensorLike, w_ru: TensorLike, w_c: TensorLike, b_ru: TensorLike, b_c: TensorLike, r: TensorLike, u: TensorLike, c: TensorLike, d_h: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""One GRU step's gradients of x and `h_prev`, and of the sums that its activations took. """
def Gather(params: TensorLike, indices: TensorLike, *, validate_indices: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The rows of `params` at `indices`, which are always validated. """
def GatherNd(params: TensorLike, indices: TensorLike, *, bad_indices_policy: str = ..., name: str | None = ...) -> jax.Array:
    r"""The slices of `params` at the vectors along the last axis of `indices`; see `gather_nd`. """
def GatherV2(params: TensorLike, indices: TensorLike, axis: TensorLike, *, batch_dims: int = ..., name: str | None = ...) -> jax.Array:
    r"""The slices of `params` at `indices` along `axis`; see `gather`. """
def Greater(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x > y, with broadcasting. """
def GreaterEqual(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x >= y, with broadcasting. """
def HSVToRGB(images: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Converts a last axis of hue, saturation and value, all in [0, 1], to red, green and blue. """
def HistogramFixedWidth(values: TensorLike, value_range: TensorLike, nbins: TensorLike, *, dtype: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""How many values lie in each of `nbins` equal parts of `value_range`. """
def IFFT(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The inverse Fourier transform over the last axes, as many as the name says. """
def IFFT2D(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The inverse Fourier transform over the last axes, as many as the name says. """
def IFFT3D(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The inverse Fourier transform over the last axes, as many as the name says. """
def IFFTND(input: TensorLike, fft_length: TensorLike, axes: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The inverse Fourier transform over `axes`, cropped or padded to `fft_length` first. """
def IRFFT(input: TensorLike, fft_length: TensorLike, *, Treal: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The real signal with this half spectrum, whose last axes have the sizes `fft_length`. """
def IRFFT2D(input: TensorLike, fft_length: TensorLike, *, Treal: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The real signal with this half spectrum, whose last axes have the sizes `fft_length`. """
def IRFFT3D(input: TensorLike, fft_length: TensorLike, *, Treal: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The real signal with this half spectrum, whose last axes have the sizes `fft_length`. """
def IRFFTND(input: TensorLike, fft_length: TensorLike, axes: TensorLike, *, Treal: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The inverse of RFFTND: a real signal with the sizes `fft_length` along `axes`. """
def Identity(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Returns `input`. It is the usual place to attach an override. """
def IdentityN(input: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""Returns a list of arrays as it is. """
def Igamma(a: TensorLike, x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""P(a, x): the integral of t^(a-1) exp(-t) / Γ(a) from 0 to x. NaN unless a > 0 and x >= 0. """
def IgammaGradA(a: TensorLike, x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The derivative of `Igamma` by a. """
def Igammac(a: TensorLike, x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Q(a, x) = 1 - P(a, x), with all its digits. NaN unless a > 0 and x >= 0. """
def Imag(input: TensorLike, *, Tout: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The imaginary part of complex numbers, in the dtype `Tout`. """
def ImageProjectiveTransformV2(images: TensorLike, transforms: TensorLike, output_shape: TensorLike, *, interpolation: str, fill_mode: str = ..., name: str | None = ...) -> jax.Array:
    r"""As ImageProjectiveTransformV3, with a `fill_value` of 0. """
def ImageProjectiveTransformV3(images: TensorLike, transforms: TensorLike, output_shape: TensorLike, fill_value: TensorLike, *, interpolation: str, fill_mode: str = ..., name: str | None = ...) -> jax.Array:
    r"""Warps NHWC images by a projective map each, or by one for all. """
def InTopK(predictions: TensorLike, targets: TensorLike, *, k: int, name: str | None = ...) -> jax.Array:
    r"""InTopKV2 with k as an attribute. """
def InTopKV2(predictions: TensorLike, targets: TensorLike, k: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Whether fewer than k of each row's predictions exceed its target's; see `nn.in_top_k`. """
def InplaceAdd(x: TensorLike, i: TensorLike, v: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""A copy of x, with its rows i increased by v. """
def InplaceUpdate(x: TensorLike, i: TensorLike, v: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""A copy of x, with its rows i replaced by v. """
def Inv(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""1 / x. An incoming gradient of 0 stays 0, even at 0. """
def InvGrad(y: TensorLike, dy: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Backpropagates through Inv, given its output: -dy y², and 0 wherever dy is 0. """
def Invert(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""~x: every bit flipped. """
def InvertPermutation(x: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""The permutation that undoes `x`; see `math.invert_permutation`. """
def IsFinite(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Whether x is neither infinite nor NaN. """
def IsInf(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Whether x is infinite, of either sign. """
def IsNan(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Whether x is NaN. """
def IsotonicRegression(input: TensorLike, *, output_dtype: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""The non-increasing sequence nearest to each row in least squares, and its segments. """
def L2Loss(t: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Half the sum of the squares of all elements: Σ t² / 2. """
def LRN(input: TensorLike, *, depth_radius: int = ..., bias: float = ..., alpha: float = ..., beta: float = ..., name: str | None = ...) -> jax.Array:
    r"""input / (bias + alpha Σ input²)^beta, summing the channels within `depth_radius`. """
def LRNGrad(input_grads: TensorLike, input_image: TensorLike, output_image: TensorLike, *, depth_radius: int = ..., bias: float = ..., alpha: float = ..., beta: float = ..., name: str | None = ...) -> jax.Array:
    r"""Backpropagates `input_grads` through LRN, trusting `output_image` to be its output. """
def LSTMBlockCell(x: TensorLike, cs_prev: TensorLike, h_prev: TensorLike, w: TensorLike, wci: TensorLike, wcf: TensorLike, wco: TensorLike, b: TensorLike, *, forget_bias: float = ..., cell_clip: float = ..., use_peephole: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""One step of an LSTM, whose input, cell, forget and output gates are [x, h_prev] @ w + b. """
def LSTMBlockCellGrad(x: TensorLike, cs_prev: TensorLike, h_prev: TensorLike, w: TensorLike, wci: TensorLike, wcf: TensorLike, wco: TensorLike, b: TensorLike, i: TensorLike, cs: TensorLike, f: TensorLike, o: TensorLike, ci: TensorLike, co: TensorLike, cs_grad: TensorLike, h_grad: TensorLike, *, use_peephole: builtins.bool, name: str | None = ...) -> typing.Any:
    r"""One LSTM step's gradients of `cs_prev`, of [x, h_prev] @ w + b, and of the peepholes. """
def LeakyRelu(features: TensorLike, *, alpha: float = ..., name: str | None = ...) -> jax.Array:
    r"""`features` where positive, and `alpha * features` elsewhere. The gradient at 0 is `alpha`. """
def LeakyReluGrad(gradients: TensorLike, features: TensorLike, *, alpha: float = ..., name: str | None = ...) -> jax.Array:
    r"""`gradients` where `features` is positive, and `alpha * gradients` elsewhere. """
def LeftShift(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x << y, with broadcasting. A y below 0 or beyond the width shifts every bit out. """
def Less(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x < y, with broadcasting. """
def LessEqual(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x <= y, with broadcasting. """
def Lgamma(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""log |Γ(x)|, which is infinite at 0 and at the negative integers. """
def LinSpace(start: TensorLike, stop: TensorLike, num: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""`num` evenly spaced numbers from the scalar `start` to the scalar `stop`, both included. """
def LinearCrossEntropy(inputs: TensorLike, weights: TensorLike, biases: TensorLike, labels: TensorLike, *, ignore_index: int | None = ..., label_smoothing: float = ..., z_loss: float = ..., soft_cap: float | None = ..., reduction: str = ..., axis_name: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""Sparse cross-entropy of `inputs @ weights.T + biases`; see `nn.linear_cross_entropy`. """
def ListDiff(x: TensorLike, y: TensorLike, *, out_idx: typing.Any = ..., size: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""The entries of the vector x that y lacks, and their positions; see `compat.v1.setdiff1d`. """
def Log(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The natural logarithm. """
def Log1p(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""log(1 + x), which keeps its digits near 0. """
def LogMatrixDeterminant(input: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""The sign and the log of the magnitude of each determinant: 0 and -inf if it is singular. """
def LogSoftmax(logits: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""logits - log Σ exp(logits) over the last axis. """
def LogicalAnd(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Whether both x and y are true, with broadcasting. """
def LogicalNot(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Whether x is false. """
def LogicalOr(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Whether x or y or both are true, with broadcasting. """
def LowerBound(sorted_inputs: TensorLike, values: TensorLike, *, out_type: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""For each value, how many entries in its row of `sorted_inputs` are below it. """
def Lu(input: TensorLike, *, output_idx_type: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""L and U in one matrix, without L's diagonal of ones, and the p with `input[p] = L @ U`. """
def MatMul(a: TensorLike, b: TensorLike, *, transpose_a: builtins.bool = ..., transpose_b: builtins.bool = ..., grad_a: builtins.bool = ..., grad_b: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The product of two matrices. `grad_a` and `grad_b` are hints, and are ignored. """
def MatrixBandPart(input: TensorLike, num_lower: TensorLike, num_upper: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""`input`, with zeros outside a band round each main diagonal; see `linalg.band_part`. """
def MatrixDeterminant(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The determinant of each matrix. """
def MatrixDiag(diagonal: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Square matrices with the last axis of `diagonal` on their main diagonals. """
def MatrixDiagPart(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The main diagonal of each matrix. """
def MatrixDiagPartV2(input: TensorLike, k: TensorLike, padding_value: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The diagonals `k` of each matrix, all aligned left; see `linalg.diag_part`. """
def MatrixDiagPartV3(input: TensorLike, k: TensorLike, padding_value: TensorLike, *, align: str = ..., name: str | None = ...) -> jax.Array:
    r"""The diagonals `k` of each matrix; see `linalg.diag_part`. """
def MatrixDiagV2(diagonal: TensorLike, k: TensorLike, num_rows: TensorLike, num_cols: TensorLike, padding_value: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Matrices with the given diagonals, which are all aligned left; see `linalg.diag`. """
def MatrixDiagV3(diagonal: TensorLike, k: TensorLike, num_rows: TensorLike, num_cols: TensorLike, padding_value: TensorLike, *, align: str = ..., name: str | None = ...) -> jax.Array:
    r"""Matrices with the given diagonals, and `padding_value` elsewhere; see `linalg.diag`. """
def MatrixInverse(input: TensorLike, *, adjoint: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The inverse of each matrix, or of its adjoint. """
def MatrixSetDiag(input: TensorLike, diagonal: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""`input`, with the main diagonal of each matrix replaced. """
def MatrixSetDiagV2(input: TensorLike, diagonal: TensorLike, k: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""`input`, with its diagonals `k` replaced by ones aligned left; see `linalg.set_diag`. """
def MatrixSetDiagV3(input: TensorLike, diagonal: TensorLike, k: TensorLike, *, align: str = ..., name: str | None = ...) -> jax.Array:
    r"""`input`, with its diagonals `k` replaced; see `linalg.set_diag`. """
def MatrixSolve(matrix: TensorLike, rhs: TensorLike, *, adjoint: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""Solves `matrix @ x = rhs`, or the adjoint system. """
def MatrixSolveLs(matrix: TensorLike, rhs: TensorLike, l2_regularizer: TensorLike, *, fast: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The shortest x that minimises |matrix @ x - rhs|² + l2_regularizer |x|². """
def MatrixSquareRoot(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The X with `X @ X = input` whose eigenvalues have no negative real part. """
def MatrixTriangularSolve(matrix: TensorLike, rhs: TensorLike, *, lower: builtins.bool = ..., adjoint: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Solves `matrix @ x = rhs`, or the adjoint system, reading one triangle of `matrix`. """
def Max(input: TensorLike, axis: TensorLike, *, keep_dims: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The largest entry along the axes, or NaN if there is one. Ties share the gradient. """
def MaxPool(input: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: str, explicit_paddings: typing.Any = ..., data_format: str = ..., name: str | None = ...) -> typing.Any:
    r"""The maximum of each window of a batch of images. NaN counts as the largest value. """
def MaxPool3D(input: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: str, data_format: str = ..., name: str | None = ...) -> typing.Any:
    r"""MaxPool over volumes. At a tie, the first maximum takes the whole gradient. """
def MaxPool3DGrad(orig_input: TensorLike, orig_output: TensorLike, grad: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: str, data_format: str = ..., name: str | None = ...) -> typing.Any:
    r"""MaxPoolGrad over volumes. `grad`, and so the result, may have a dtype of its own. """
def MaxPool3DGradGrad(orig_input: TensorLike, orig_output: TensorLike, grad: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: str, data_format: str = ..., name: str | None = ...) -> typing.Any:
    r"""The transpose of MaxPool3DGrad: reads `grad` at the winner of each window. """
def MaxPoolGrad(orig_input: TensorLike, orig_output: TensorLike, grad: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: str, explicit_paddings: typing.Any = ..., data_format: str = ..., name: str | None = ...) -> typing.Any:
    r"""The gradient of MaxPool: adds each entry of `grad` to the winner of its window. """
def MaxPoolGradGrad(orig_input: TensorLike, orig_output: TensorLike, grad: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: str, data_format: str = ..., name: str | None = ...) -> typing.Any:
    r"""The transpose of MaxPoolGrad: reads `grad` at the winner of each window of `orig_input`. """
def MaxPoolGradGradV2(orig_input: TensorLike, orig_output: TensorLike, grad: TensorLike, ksize: TensorLike, strides: TensorLike, *, padding: typing.Any, data_format: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""MaxPoolGradGrad with `ksize` and `strides` as inputs, which must be concrete. """
def MaxPoolGradGradWithArgmax(input: TensorLike, grad: TensorLike, argmax: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: typing.Any, include_batch_in_index: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The transpose of MaxPoolGradWithArgmax: reads `grad`, shaped like `input`, at `argmax`. """
def MaxPoolGradV2(orig_input: TensorLike, orig_output: TensorLike, grad: TensorLike, ksize: TensorLike, strides: TensorLike, *, padding: typing.Any, data_format: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""MaxPoolGrad with `ksize` and `strides` as inputs, which must be concrete. """
def MaxPoolGradWithArgmax(input: TensorLike, grad: TensorLike, argmax: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: typing.Any, include_batch_in_index: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""Adds each entry of `grad` at its index in `argmax`, in an array shaped like `input`. """
def MaxPoolV2(input: TensorLike, ksize: TensorLike, strides: TensorLike, *, padding: typing.Any, data_format: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""MaxPool with `ksize` and `strides` as inputs, which must be concrete. """
def MaxPoolWithArgmax(input: TensorLike, *, ksize: typing.Any, strides: typing.Any, padding: str, Targmax: typing.Any = ..., include_batch_in_index: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""MaxPool of NHWC images, and where each maximum lies. """
def Maximum(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The larger of x and y, with broadcasting, or NaN if either is. """
def Mean(input: TensorLike, axis: TensorLike, *, keep_dims: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The mean along the axes. That of integers is rounded towards zero. """
def Mfcc(spectrogram: TensorLike, sample_rate: TensorLike, *, upper_frequency_limit: float = ..., lower_frequency_limit: float = ..., filterbank_channel_count: int = ..., dct_coefficient_count: int = ..., name: str | None = ...) -> jax.Array:
    r"""Mel-frequency cepstral coefficients of squared magnitudes, [channels, frames, bins]. """
def Min(input: TensorLike, axis: TensorLike, *, keep_dims: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The smallest entry along the axes, or NaN if there is one. Ties share the gradient. """
def Minimum(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The smaller of x and y, with broadcasting, or NaN if either is. """
def MirrorPad(input: TensorLike, paddings: TensorLike, *, mode: str, name: str | None = ...) -> jax.Array:
    r"""Pads with mirror images, which repeat the edge in mode "SYMMETRIC" but not in "REFLECT". """
def MirrorPadGrad(input: TensorLike, paddings: TensorLike, *, mode: str, name: str | None = ...) -> jax.Array:
    r"""The gradient of MirrorPad: folds the padding of `input` back onto what it mirrors. """
def Mod(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The remainder of x / y that has the sign of x, with broadcasting. """
def Mul(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x * y, with broadcasting. """
def MulNoNan(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x * y, with broadcasting, but 0 wherever y is 0, even if x is infinite or NaN. """
def Ndtri(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The quantile of the standard normal distribution at probability x. NaN outside [0, 1]. """
def Neg(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The negative of each entry, -x. """
def NextAfter(x1: TensorLike, x2: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The float next to x1 in the direction of x2, with broadcasting. x1 takes the gradient. """
def NonMaxSuppression(boxes: TensorLike, scores: TensorLike, max_output_size: TensorLike, *, iou_threshold: float = ..., size: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""As NonMaxSuppressionV2, with the threshold as an attribute. """
def NonMaxSuppressionV2(boxes: TensorLike, scores: TensorLike, max_output_size: TensorLike, iou_threshold: TensorLike, *, size: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""As NonMaxSuppressionV3, with no threshold for the scores. """
def NonMaxSuppressionV3(boxes: TensorLike, scores: TensorLike, max_output_size: TensorLike, iou_threshold: TensorLike, score_threshold: TensorLike, *, size: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The positions of the best boxes that overlap little; see `image.non_max_suppression`. """
def NonMaxSuppressionV4(boxes: TensorLike, scores: TensorLike, max_output_size: TensorLike, iou_threshold: TensorLike, score_threshold: TensorLike, *, pad_to_max_output_size: builtins.bool = ..., size: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""As NonMaxSuppressionV3, and how many were chosen. Padded with zeros, it needs no `size`. """
def NonMaxSuppressionV5(boxes: TensorLike, scores: TensorLike, max_output_size: TensorLike, iou_threshold: TensorLike, score_threshold: TensorLike, soft_nms_sigma: TensorLike, *, pad_to_max_output_size: builtins.bool = ..., size: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""As NonMaxSuppressionV4, with soft suppression and the scores that it leaves. """
def NonMaxSuppressionWithOverlaps(overlaps: TensorLike, scores: TensorLike, max_output_size: TensorLike, overlap_threshold: TensorLike, score_threshold: TensorLike, *, size: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""As NonMaxSuppressionV3, where box j suppresses box i by `overlaps[i, j]`. """
def NotEqual(x: TensorLike, y: TensorLike, *, incompatible_shape_error: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""x != y, with broadcasting. Shapes that do not fit raise, or else give one True. """
def NthElement(input: TensorLike, n: TensorLike, *, reverse: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The entry at position `n` if the last axis were sorted ascending, or descending if `reverse`. """
def OneHot(indices: TensorLike, depth: TensorLike, on_value: TensorLike, off_value: TensorLike, *, axis: int = ..., name: str | None = ...) -> jax.Array:
    r"""`on_value` at each index along a new axis of size `depth`, and `off_value` elsewhere. """
def OnesLike(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Ones of the shape and dtype of `x`. """
def Pack(values: TensorLike, *, axis: int = ..., name: str | None = ...) -> jax.Array:
    r"""Stacks arrays of one shape along a new axis. """
def Pad(input: TensorLike, paddings: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Pads with zeros: `paddings` says for each axis how many go before and after. """
def PadV2(input: TensorLike, paddings: TensorLike, constant_values: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Pads with a scalar: `paddings` says for each axis how many copies go before and after. """
def ParallelDynamicStitch(indices: TensorLike, data: TensorLike, *, size: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""An array whose row `indices[m][i]` is `data[m][i]`; see `dynamic_stitch`. """
def Polygamma(a: TensorLike, x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The a-th derivative of `digamma` at x, with broadcasting. NaN unless a is 0, 1, 2 and so on. """
def PopulationCount(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""How many bits are set, as uint8. """
def Pow(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x to the power y, with broadcasting. The gradient of y is 0 unless a real x is positive. """
def PreventGradient(input: TensorLike, *, message: str = ..., name: str | None = ...) -> jax.Array:
    r"""Returns `input`, and raises LookupError with `message` if backpropagation reaches it. """
def Prod(input: TensorLike, axis: TensorLike, *, keep_dims: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The product along the axes. Its gradient never divides, so it is right at zeros. """
def Qr(input: TensorLike, *, full_matrices: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""Orthonormal columns q and an upper triangular r, with `input = q @ r`. """
def QuantizeAndDequantize(input: TensorLike, *, signed_input: builtins.bool = ..., num_bits: int = ..., range_given: builtins.bool = ..., input_min: float = ..., input_max: float = ..., name: str | None = ...) -> jax.Array:
    r"""As QuantizeAndDequantizeV2, with the range in attributes. """
def QuantizeAndDequantizeV2(input: TensorLike, input_min: TensorLike, input_max: TensorLike, *, signed_input: builtins.bool = ..., num_bits: int = ..., range_given: builtins.bool = ..., round_mode: str = ..., narrow_range: builtins.bool = ..., axis: int = ..., name: str | None = ...) -> jax.Array:
    r"""Rounds to `num_bits` of precision; see `quantize_and_dequantize`. An `axis` of -1 means none. """
def QuantizeAndDequantizeV3(input: TensorLike, input_min: TensorLike, input_max: TensorLike, num_bits: TensorLike, *, signed_input: builtins.bool = ..., range_given: builtins.bool = ..., narrow_range: builtins.bool = ..., axis: int = ..., name: str | None = ...) -> jax.Array:
    r"""As QuantizeAndDequantizeV2, with `num_bits` as an input, which may be traced. """
def QuantizeAndDequantizeV4(input: TensorLike, input_min: TensorLike, input_max: TensorLike, *, signed_input: builtins.bool = ..., num_bits: int = ..., range_given: builtins.bool = ..., round_mode: str = ..., narrow_range: builtins.bool = ..., axis: int = ..., name: str | None = ...) -> jax.Array:
    r"""As QuantizeAndDequantizeV2, but no gradient flows outside [input_min, input_max]. """
def QuantizeAndDequantizeV4Grad(gradients: TensorLike, input: TensorLike, input_min: TensorLike, input_max: TensorLike, *, axis: int = ..., name: str | None = ...) -> typing.Any:
    r"""`gradients` where `input` is in [input_min, input_max], and zeros for the two ends. """
def RFFT(input: TensorLike, fft_length: TensorLike, *, Tcomplex: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The half spectrum of real input, with its last axes cropped or padded to `fft_length`. """
def RFFT2D(input: TensorLike, fft_length: TensorLike, *, Tcomplex: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The half spectrum of real input, with its last axes cropped or padded to `fft_length`. """
def RFFT3D(input: TensorLike, fft_length: TensorLike, *, Tcomplex: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The half spectrum of real input, with its last axes cropped or padded to `fft_length`. """
def RFFTND(input: TensorLike, fft_length: TensorLike, axes: TensorLike, *, Tcomplex: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""FFTND of real input, without the negative frequencies along the last of `axes`. """
def RGBToHSV(images: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Converts a last axis of red, green and blue to hue, saturation and value, all in [0, 1]. """
def RandomGamma(shape: TensorLike, alpha: TensorLike, *, seed: int = ..., seed2: int = ..., key: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""Gamma numbers of each concentration. The shape of `alpha` follows `shape`. """
def RandomGammaGrad(alpha: TensorLike, sample: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The derivative of a gamma sample by its concentration. """
def RandomPoisson(shape: TensorLike, rate: TensorLike, *, seed: int = ..., seed2: int = ..., key: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""As RandomPoissonV2, in the dtype of `rate`. """
def RandomPoissonV2(shape: TensorLike, rate: TensorLike, *, seed: int = ..., seed2: int = ..., dtype: typing.Any = ..., key: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""Poisson counts of each rate. The shape of `rate` follows `shape`; see `random.poisson`. """
def Range(start: TensorLike, limit: TensorLike, delta: TensorLike, *, name: str | None = ..., size: int | None = ...) -> typing.Any:
    r"""The numbers from `start` up to but not including `limit`, `delta` apart; see `range`. """
def Rank(input: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""The number of axes of `input`, as a NumPy array of rank 0. """
def Real(input: TensorLike, *, Tout: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The real part of complex numbers, in the dtype `Tout`. """
def RealDiv(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x / y, with broadcasting. A quotient of integers is rounded towards zero. """
def Reciprocal(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""1 / x. An incoming gradient of 0 stays 0, even at 0. """
def ReciprocalGrad(y: TensorLike, dy: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Backpropagates through Reciprocal, given its output: -dy y², and 0 wherever dy is 0. """
def Relu(features: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""max(features, 0). NaN passes through; the gradient is 0 at 0 and at NaN. """
def Relu6(features: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""min(max(features, 0), 6). NaN passes through; the gradient is 0 at 0, at 6 and at NaN. """
def Relu6Grad(gradients: TensorLike, features: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""`gradients` where `features` lies strictly between 0 and 6, and 0 elsewhere. """
def ReluGrad(gradients: TensorLike, features: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""`gradients` where `features` is positive, and 0 elsewhere, even for a NaN gradient. """
def Reshape(tensor: TensorLike, shape: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The elements of `tensor`, in row-major order, in a new shape. """
def ResizeArea(images: TensorLike, size: TensorLike, *, align_corners: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Resizes NHWC images to `size` by averaging the area that each output pixel covers. """
def ResizeBicubic(images: TensorLike, size: TensorLike, *, align_corners: builtins.bool = ..., half_pixel_centers: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Resizes NHWC images to `size` by cubic convolution over 4 x 4 pixels. """
def ResizeBicubicGrad(grads: TensorLike, original_image: TensorLike, *, align_corners: builtins.bool = ..., half_pixel_centers: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of ResizeBicubic, with the shape and dtype of `original_image`. """
def ResizeBilinear(images: TensorLike, size: TensorLike, *, align_corners: builtins.bool = ..., half_pixel_centers: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Resizes NHWC images to `size` by interpolating between 2 x 2 pixels. """
def ResizeBilinearGrad(grads: TensorLike, original_image: TensorLike, *, align_corners: builtins.bool = ..., half_pixel_centers: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of ResizeBilinear, with the shape and dtype of `original_image`. """
def ResizeNearestNeighbor(images: TensorLike, size: TensorLike, *, align_corners: builtins.bool = ..., half_pixel_centers: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Resizes NHWC images of any dtype to `size` by copying one pixel for each output. """
def ResizeNearestNeighborGrad(grads: TensorLike, size: TensorLike, *, align_corners: builtins.bool = ..., half_pixel_centers: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of ResizeNearestNeighbor for images whose height and width were `size`. """
def Reverse(tensor: TensorLike, dims: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Reverses each axis whose entry in `dims` is True. """
def ReverseSequence(input: TensorLike, seq_lengths: TensorLike, *, seq_dim: int, batch_dim: int = ..., name: str | None = ...) -> jax.Array:
    r"""Reverses the first `seq_lengths[i]` steps along `seq_dim` of each example `i`. """
def ReverseV2(tensor: TensorLike, axis: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Reverses the listed axes. """
def RightShift(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x >> y, with broadcasting, keeping any sign. A y out of range shifts every bit out. """
def Rint(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""As `round`, for floats only. """
def Roll(input: TensorLike, shift: TensorLike, axis: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Moves the elements `shift[i]` places along `axis[i]`, wrapping round at the end. """
def Round(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The nearest whole number, and the even one at a tie. It has no gradient. """
def Rsqrt(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""1 / sqrt(x). An incoming gradient of 0 stays 0, even at 0 and below. """
def RsqrtGrad(y: TensorLike, dy: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Backpropagates through Rsqrt, given its output: -dy y³ / 2, and 0 wherever dy is 0. """
def ScaleAndTranslate(images: TensorLike, size: TensorLike, scale: TensorLike, translation: TensorLike, *, kernel_type: str = ..., antialias: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Resamples NHWC images so that the point p lands at `p * scale + translation`. """
def ScaleAndTranslateGrad(grads: TensorLike, original_image: TensorLike, scale: TensorLike, translation: TensorLike, *, kernel_type: str = ..., antialias: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of ScaleAndTranslate's images, with the shape and dtype of `original_image`. """
def ScatterNd(indices: TensorLike, updates: TensorLike, shape: TensorLike, *, bad_indices_policy: str = ..., name: str | None = ...) -> jax.Array:
    r"""Zeros of this `shape`, with `updates` added at `indices`; see `scatter_nd`. """
def ScatterNdNonAliasingAdd(input: TensorLike, indices: TensorLike, updates: TensorLike, *, bad_indices_policy: str = ..., name: str | None = ...) -> jax.Array:
    r"""`input`, with its slices at `indices` increased by `updates`. """
def SegmentMax(data: TensorLike, segment_ids: TensorLike, *, num_segments: int | None = ..., name: str | None = ...) -> jax.Array:
    r"""The maximum over the rows of each segment; 0 for one with none. Ties share the gradient. """
def SegmentMean(data: TensorLike, segment_ids: TensorLike, *, num_segments: int | None = ..., name: str | None = ...) -> jax.Array:
    r"""The mean of the rows of each segment; 0 for one with none. Integers round towards zero. """
def SegmentMin(data: TensorLike, segment_ids: TensorLike, *, num_segments: int | None = ..., name: str | None = ...) -> jax.Array:
    r"""The minimum over the rows of each segment; 0 for one with none. Ties share the gradient. """
def SegmentProd(data: TensorLike, segment_ids: TensorLike, *, num_segments: int | None = ..., name: str | None = ...) -> jax.Array:
    r"""The product of the rows of each segment; 1 for one with none. """
def SegmentSum(data: TensorLike, segment_ids: TensorLike, *, num_segments: int | None = ..., name: str | None = ...) -> jax.Array:
    r"""The sum of the rows of each segment; 0 for one with none. """
def Select(condition: TensorLike, x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x where the condition holds, and y, of the same shape, elsewhere. """
def SelectV2(condition: TensorLike, t: TensorLike, e: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""t where the condition holds, and e elsewhere. All three broadcast together. """
def SelfAdjointEigV2(input: TensorLike, *, compute_v: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""Ascending eigenvalues, and eigenvectors or else 0. Only the lower triangle is read. """
def Selu(features: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""1.7581 (exp(features) - 1) below zero, and 1.0507 `features` elsewhere, 0 included. """
def SeluGrad(gradients: TensorLike, outputs: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Backpropagates through Selu, given its outputs: the slope is `outputs + 1.7581` below 0. """
def Shape(input: TensorLike, *, out_type: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""The shape of `input`, as a NumPy vector. """
def ShapeN(input: TensorLike, *, out_type: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""The shape of each array in a list, as NumPy vectors. """
def Sigmoid(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""1 / (1 + exp(-x)). The gradient keeps its digits in both tails. """
def SigmoidGrad(y: TensorLike, dy: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Backpropagates through Sigmoid, given its output: dy y (1 - y). """
def Sign(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x / |x|, and 0 at 0. The gradient is 0, except for complex numbers other than 0. """
def Sin(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The sine of x, in radians. """
def Sinh(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The hyperbolic sine. """
def Size(input: TensorLike, *, out_type: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""The number of elements of `input`, as a NumPy array of rank 0. """
def Slice(input: TensorLike, begin: TensorLike, size: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The box of shape `size` that starts at `begin`; see `slice`. """
def Snapshot(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Returns `input`. JAX's arrays never change, so there is nothing to copy. """
def Softmax(logits: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""exp(logits) / Σ exp(logits) over the last axis. """
def SoftmaxCrossEntropyWithLogits(features: TensorLike, labels: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""-Σ labels log softmax(features) over the last axis, and softmax(features) - labels. """
def Softplus(features: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""log(1 + exp(features)), without overflow. """
def SoftplusGrad(gradients: TensorLike, features: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Backpropagates through Softplus: `gradients * sigmoid(features)`. """
def Softsign(features: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""features / (1 + |features|), which is 1 or -1 at the infinities. """
def SoftsignGrad(gradients: TensorLike, features: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Backpropagates through Softsign: `gradients / (1 + |features|)²`. """
def SpaceToBatch(input: TensorLike, paddings: TensorLike, *, block_size: int, name: str | None = ...) -> jax.Array:
    r"""SpaceToBatchND for NHWC images and square blocks. """
def SpaceToBatchND(input: TensorLike, block_shape: TensorLike, paddings: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Pads the spatial axes, and gives each position in a block a batch of its own. """
def SpaceToDepth(input: TensorLike, *, block_size: int, data_format: str = ..., name: str | None = ...) -> jax.Array:
    r"""Makes one pixel of each square block, with channels ordered by row, column and channel. """
def SparseAdd(a_indices: TensorLike, a_values: TensorLike, a_shape: TensorLike, b_indices: TensorLike, b_values: TensorLike, b_shape: TensorLike, thresh: TensorLike, *, name: str | None = ..., num_entries: typing.Any = ...) -> typing.Any:
    r"""a + b in row-major order. Where both have an entry, a sum below `thresh` in size goes. """
def SparseAddGrad(backprop_val_grad: TensorLike, a_indices: TensorLike, b_indices: TensorLike, sum_indices: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""For each entry of a and of b, the gradient of the sum's entry there, or 0 if it has none. """
def SparseConcat(indices: TensorLike, values: TensorLike, shapes: TensorLike, *, concat_dim: int, name: str | None = ...) -> typing.Any:
    r"""Joins sparse tensors along an axis. The result is in row-major order. """
def SparseDenseCwiseAdd(sp_indices: TensorLike, sp_values: TensorLike, sp_shape: TensorLike, dense: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Add of each value and the element of `dense`, which broadcasts, there. """
def SparseDenseCwiseDiv(sp_indices: TensorLike, sp_values: TensorLike, sp_shape: TensorLike, dense: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Div of each value and the element of `dense`, which broadcasts, there. """
def SparseDenseCwiseMul(sp_indices: TensorLike, sp_values: TensorLike, sp_shape: TensorLike, dense: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Mul of each value and the element of `dense`, which broadcasts, there. """
def SparseFillEmptyRows(indices: TensorLike, values: TensorLike, dense_shape: TensorLike, default_value: TensorLike, *, name: str | None = ..., num_entries: typing.Any = ...) -> typing.Any:
    r"""Gives each row with no entry `default_value` at its start, and sorts the entries by row. """
def SparseFillEmptyRowsGrad(reverse_index_map: TensorLike, grad_values: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""The gradient at each place that an entry went to, and the sum of it over the other places. """
def SparseMatMul(a: TensorLike, b: TensorLike, *, transpose_a: builtins.bool = ..., transpose_b: builtins.bool = ..., a_is_sparse: builtins.bool = ..., b_is_sparse: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The product of two dense float matrices, whose dtypes may differ, in float32 or wider. """
def SparseReduceMax(input_indices: TensorLike, input_values: TensorLike, input_shape: TensorLike, reduction_axes: TensorLike, *, keep_dims: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The max of the stored values over some axes, or 0 if there is none. """
def SparseReduceMaxSparse(input_indices: TensorLike, input_values: TensorLike, input_shape: TensorLike, reduction_axes: TensorLike, *, keep_dims: builtins.bool = ..., name: str | None = ..., num_entries: typing.Any = ...) -> typing.Any:
    r"""SparseReduceMax as a sparse tensor, in row-major order. """
def SparseReduceSum(input_indices: TensorLike, input_values: TensorLike, input_shape: TensorLike, reduction_axes: TensorLike, *, keep_dims: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The sum of the stored values over some axes, or 0 if there is none. """
def SparseReduceSumSparse(input_indices: TensorLike, input_values: TensorLike, input_shape: TensorLike, reduction_axes: TensorLike, *, keep_dims: builtins.bool = ..., name: str | None = ..., num_entries: typing.Any = ...) -> typing.Any:
    r"""SparseReduceSum as a sparse tensor, in row-major order. """
def SparseReorder(input_indices: TensorLike, input_values: TensorLike, input_shape: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""The entries in row-major order. Duplicates keep their order, and padding comes last. """
def SparseReshape(input_indices: TensorLike, input_shape: TensorLike, new_shape: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""The indices of the same entries in a new shape, and that shape with its -1 worked out. """
def SparseSegmentMean(data: TensorLike, indices: TensorLike, segment_ids: TensorLike, *, sparse_gradient: builtins.bool = ..., num_segments: int | None = ..., name: str | None = ...) -> jax.Array:
    r"""The mean of the rows `data[indices]` in each sorted segment. """
def SparseSegmentMeanGrad(grad: TensorLike, indices: TensorLike, segment_ids: TensorLike, output_dim0: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The gradient of SparseSegmentMean for `data` with `output_dim0` rows. """
def SparseSegmentMeanGradV2(grad: TensorLike, indices: TensorLike, segment_ids: TensorLike, dense_output_dim0: TensorLike, *, name: str | None = ..., size: int | None = ...) -> typing.Any:
    r"""The rows of SparseSegmentMeanGrad that `indices` names, and their numbers. """
def SparseSegmentMeanWithNumSegments(data: TensorLike, indices: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, *, sparse_gradient: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""SparseSegmentMean with a given number of segments. """
def SparseSegmentSqrtN(data: TensorLike, indices: TensorLike, segment_ids: TensorLike, *, sparse_gradient: builtins.bool = ..., num_segments: int | None = ..., name: str | None = ...) -> jax.Array:
    r"""The sum, over the root of their number, of the rows `data[indices]` in each sorted segment. """
def SparseSegmentSqrtNGrad(grad: TensorLike, indices: TensorLike, segment_ids: TensorLike, output_dim0: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The gradient of SparseSegmentSqrtN for `data` with `output_dim0` rows. """
def SparseSegmentSqrtNGradV2(grad: TensorLike, indices: TensorLike, segment_ids: TensorLike, dense_output_dim0: TensorLike, *, name: str | None = ..., size: int | None = ...) -> typing.Any:
    r"""The rows of SparseSegmentSqrtNGrad that `indices` names, and their numbers. """
def SparseSegmentSqrtNWithNumSegments(data: TensorLike, indices: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, *, sparse_gradient: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""SparseSegmentSqrtN with a given number of segments. """
def SparseSegmentSum(data: TensorLike, indices: TensorLike, segment_ids: TensorLike, *, sparse_gradient: builtins.bool = ..., num_segments: int | None = ..., name: str | None = ...) -> jax.Array:
    r"""The sum of the rows `data[indices]` in each sorted segment. """
def SparseSegmentSumGrad(grad: TensorLike, indices: TensorLike, segment_ids: TensorLike, output_dim0: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The gradient of SparseSegmentSum for `data` with `output_dim0` rows. """
def SparseSegmentSumGradV2(grad: TensorLike, indices: TensorLike, segment_ids: TensorLike, dense_output_dim0: TensorLike, *, name: str | None = ..., size: int | None = ...) -> typing.Any:
    r"""The rows of SparseSegmentSumGrad that `indices` names, and their numbers. """
def SparseSegmentSumWithNumSegments(data: TensorLike, indices: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, *, sparse_gradient: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""SparseSegmentSum with a given number of segments. """
def SparseSlice(indices: TensorLike, values: TensorLike, shape: TensorLike, start: TensorLike, size: TensorLike, *, name: str | None = ..., num_entries: typing.Any = ...) -> typing.Any:
    r"""The entries of a box, in their order. The box is cut off where the tensor ends. """
def SparseSliceGrad(backprop_val_grad: TensorLike, input_indices: TensorLike, input_start: TensorLike, output_indices: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""For each entry, the gradient of the slice's entry that it became, or 0. """
def SparseSoftmax(sp_indices: TensorLike, sp_values: TensorLike, sp_shape: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The softmax of the values along the last axis. Elements with no entry take no part. """
def SparseSoftmaxCrossEntropyWithLogits(features: TensorLike, labels: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""Returns the loss of each row of logits, and its gradient: softmax minus the one-hot label. """
def SparseSparseMaximum(a_indices: TensorLike, a_values: TensorLike, a_shape: TensorLike, b_indices: TensorLike, b_values: TensorLike, b_shape: TensorLike, *, name: str | None = ..., num_entries: typing.Any = ...) -> typing.Any:
    r"""Maximum of a and b, in row-major order. At a tie a takes the gradient. """
def SparseSparseMinimum(a_indices: TensorLike, a_values: TensorLike, a_shape: TensorLike, b_indices: TensorLike, b_values: TensorLike, b_shape: TensorLike, *, name: str | None = ..., num_entries: typing.Any = ...) -> typing.Any:
    r"""Minimum of a and b, in row-major order. At a tie a takes the gradient. """
def SparseSplit(split_dim: TensorLike, indices: TensorLike, values: TensorLike, shape: TensorLike, *, num_split: int, name: str | None = ..., num_entries: int | None = ...) -> typing.Any:
    r"""Three lists: the indices, the values and the shape of each piece; see `sparse.split`. """
def SparseTensorDenseAdd(a_indices: TensorLike, a_values: TensorLike, a_shape: TensorLike, b: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The dense sum of a sparse tensor and an array of its shape. """
def SparseTensorDenseMatMul(a_indices: TensorLike, a_values: TensorLike, a_shape: TensorLike, b: TensorLike, *, adjoint_a: builtins.bool = ..., adjoint_b: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The dense product of a sparse and a dense matrix, either as its conjugate transpose. """
def SparseToDense(sparse_indices: TensorLike, output_shape: TensorLike, sparse_values: TensorLike, default_value: TensorLike, *, validate_indices: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""An array of `default_value`, with a value, or the same one, at each index. """
def Spence(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Spence's integral of log(t) / (1 - t) from 1 to x: the dilogarithm of 1 - x. """
def Split(axis: TensorLike, value: TensorLike, *, num_split: int, name: str | None = ...) -> typing.Any:
    r"""Cuts `value` into `num_split` equal parts along an axis. """
def SplitV(value: TensorLike, size_splits: TensorLike, axis: TensorLike, *, num_split: int, name: str | None = ...) -> typing.Any:
    r"""Cuts `value` into parts of the given sizes along an axis. One may be -1, for the rest. """
def Sqrt(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The square root. An incoming gradient of 0 stays 0, even at 0 and below. """
def SqrtGrad(y: TensorLike, dy: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Backpropagates through Sqrt, given its output: dy / 2y, and 0 wherever dy is 0. """
def Square(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The square of each entry, x * x. """
def SquaredDifference(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""|x - y|², with broadcasting, in the dtype of the inputs. """
def Squeeze(input: TensorLike, *, axis: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""Removes the listed axes, which must have size 1, or if none is listed all those that do. """
def StatelessParameterizedTruncatedNormal(shape: TensorLike, seed: TensorLike, means: TensorLike, stddevs: TensorLike, minvals: TensorLike, maxvals: TensorLike, *, name: str | None = ...) -> typing.Any:
    r"""Normal numbers between `minvals` and `maxvals`, other than TensorFlow's for this seed. """
def StatelessRandomGammaV2(shape: TensorLike, seed: TensorLike, alpha: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""TensorFlow's gamma numbers for this seed, up to rounding. `shape` ends with alpha's. """
def StatelessRandomGammaV3(shape: TensorLike, key: TensorLike, counter: TensorLike, alg: TensorLike, alpha: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""As StatelessRandomGammaV2, from Philox's key of one uint64 and its counter of two. """
def StopGradient(input: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Returns `input`, through which no gradient flows. """
def StridedSlice(input: TensorLike, begin: TensorLike, end: TensorLike, strides: TensorLike, *, begin_mask: typing.Any = ..., end_mask: typing.Any = ..., ellipsis_mask: typing.Any = ..., new_axis_mask: typing.Any = ..., shrink_axis_mask: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""Python's basic indexing, spelled as lists and bit masks; see `strided_slice`. """
def StridedSliceGrad(shape: TensorLike, begin: TensorLike, end: TensorLike, strides: TensorLike, dy: TensorLike, *, begin_mask: typing.Any = ..., end_mask: typing.Any = ..., ellipsis_mask: typing.Any = ..., new_axis_mask: typing.Any = ..., shrink_axis_mask: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The gradient of StridedSlice: zeros of the given shape, with `dy` in the slice. """
def Sub(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x - y, with broadcasting. """
def Sum(input: TensorLike, axis: TensorLike, *, keep_dims: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""The sum along the axes. """
def Svd(input: TensorLike, *, compute_uv: builtins.bool = ..., full_matrices: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""Descending s, and u and v, with `input = u diag(s) vᴴ`. Unless computed, u and v are 0. """
def Tan(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The tangent of x, in radians. """
def Tanh(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The hyperbolic tangent. The gradient keeps its digits in both tails. """
def TanhGrad(y: TensorLike, dy: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Backpropagates through Tanh, given its output: dy (1 - y²). """
def TensorScatterAdd(tensor: TensorLike, indices: TensorLike, updates: TensorLike, *, bad_indices_policy: str = ..., name: str | None = ...) -> jax.Array:
    r"""`tensor`, with its slices at `indices` increased by `updates`. """
def TensorScatterMax(tensor: TensorLike, indices: TensorLike, updates: TensorLike, *, bad_indices_policy: str = ..., name: str | None = ...) -> jax.Array:
    r"""`tensor`, with its slices at `indices` raised to at least `updates`. """
def TensorScatterMin(tensor: TensorLike, indices: TensorLike, updates: TensorLike, *, bad_indices_policy: str = ..., name: str | None = ...) -> jax.Array:
    r"""`tensor`, with its slices at `indices` lowered to at most `updates`. """
def TensorScatterSub(tensor: TensorLike, indices: TensorLike, updates: TensorLike, *, bad_indices_policy: str = ..., name: str | None = ...) -> jax.Array:
    r"""`tensor`, with its slices at `indices` decreased by `updates`. """
def TensorScatterUpdate(tensor: TensorLike, indices: TensorLike, updates: TensorLike, *, bad_indices_policy: str = ..., name: str | None = ...) -> jax.Array:
    r"""`tensor`, with its slices at `indices` replaced by `updates`. """
def TensorStridedSliceUpdate(input: TensorLike, begin: TensorLike, end: TensorLike, strides: TensorLike, value: TensorLike, *, begin_mask: typing.Any = ..., end_mask: typing.Any = ..., ellipsis_mask: typing.Any = ..., new_axis_mask: typing.Any = ..., shrink_axis_mask: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""`input` with the slice that StridedSlice would take replaced by `value`, which broadcasts. """
def Tile(input: TensorLike, multiples: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Lays `multiples[i]` copies of `input` end to end along each axis `i`. """
def TopK(input: TensorLike, *, k: int, sorted: builtins.bool = ..., name: str | None = ...) -> typing.Any:
    r"""TopKV2 with `k` as an attribute and int32 indices. """
def TopKV2(input: TensorLike, k: TensorLike, *, sorted: builtins.bool = ..., index_type: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""The `k` largest entries along the last axis, in descending order, and their indices. """
def Transpose(x: TensorLike, perm: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Permutes the axes: axis `i` of the result is axis `perm[i]` of `x`. """
def TridiagonalMatMul(superdiag: TensorLike, maindiag: TensorLike, subdiag: TensorLike, rhs: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Multiplies `rhs` by the matrix with these diagonals, each [..., 1, M] and aligned by row. """
def TridiagonalSolve(diagonals: TensorLike, rhs: TensorLike, *, partial_pivoting: builtins.bool = ..., perturb_singular: builtins.bool = ..., name: str | None = ...) -> jax.Array:
    r"""Solves with the matrix whose upper, main and lower diagonals are the rows of `diagonals`. """
def TruncateDiv(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x / y rounded towards zero, with broadcasting. It has no gradient. """
def TruncateMod(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The remainder of x / y that has the sign of x, with broadcasting. """
def Unique(x: TensorLike, *, out_idx: typing.Any = ..., size: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""The distinct entries of a vector, and where each entry is among them; see `unique`. """
def UniqueV2(x: TensorLike, axis: TensorLike, *, out_idx: typing.Any = ..., size: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""As Unique, for the slices along the one axis in the list `axis`. A vector needs none. """
def UniqueWithCounts(x: TensorLike, *, out_idx: typing.Any = ..., size: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""As Unique, and how often each distinct entry occurs. """
def UniqueWithCountsV2(x: TensorLike, axis: TensorLike, *, out_idx: typing.Any = ..., size: typing.Any = ..., name: str | None = ...) -> typing.Any:
    r"""As UniqueV2, and how often each distinct slice occurs. """
def Unpack(value: TensorLike, *, num: int, axis: int = ..., name: str | None = ...) -> typing.Any:
    r"""The `num` slices of `value` along an axis, each without that axis. """
def UnsortedSegmentMax(data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The maximum over the rows of each segment and the dtype's lowest finite value. """
def UnsortedSegmentMin(data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The minimum over the rows of each segment and the dtype's highest finite value. """
def UnsortedSegmentProd(data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The product of the rows of each segment. A negative id drops its row. """
def UnsortedSegmentSum(data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""The sum of the rows of each segment. A negative id drops its row. """
def UpperBound(sorted_inputs: TensorLike, values: TensorLike, *, out_type: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""For each value, how many entries in its row of `sorted_inputs` are not above it. """
def Where(condition: TensorLike, *, size: typing.Any = ..., name: str | None = ...) -> jax.Array:
    r"""The coordinates of the nonzero elements of the condition, one a row; see `where`. """
def Xdivy(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x / y, with broadcasting, but 0 wherever x is 0. There both gradients are 0 too. """
def Xlog1py(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x * log1p(y), with broadcasting, but 0 wherever x is 0. There the gradient of y is 0 too. """
def Xlogy(x: TensorLike, y: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""x * log(y), with broadcasting, but 0 wherever x is 0. There the gradient of y is 0 too. """
def ZerosLike(x: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Zeros of the shape and dtype of `x`. """
def Zeta(x: TensorLike, q: TensorLike, *, name: str | None = ...) -> jax.Array:
    r"""Hurwitz's zeta function: the sum of (q + k)^-x over k = 0, 1, 2 and so on. """

__all__ = ['Abs', 'AccumulateNV2', 'Acos', 'Acosh', 'Add', 'AddN', 'AddV2', 'AdjustContrastv2',
    'AdjustHue', 'AdjustSaturation', 'All', 'Angle', 'Any', 'ApproxTopK', 'ArgMax', 'ArgMin',
    'Asin', 'Asinh', 'Atan', 'Atan2', 'Atanh', 'AudioSpectrogram', 'AvgPool', 'AvgPool3D',
    'AvgPool3DGrad', 'AvgPoolGrad', 'BandedTriangularSolve', 'BatchMatMul', 'BatchMatMulV2',
    'BatchMatMulV3', 'BatchNormWithGlobalNormalization', 'BatchNormWithGlobalNormalizationGrad',
    'BatchToSpace', 'BatchToSpaceND', 'BesselI0', 'BesselI0e', 'BesselI1', 'BesselI1e', 'BesselJ0',
    'BesselJ1', 'BesselK0', 'BesselK0e', 'BesselK1', 'BesselK1e', 'BesselY0', 'BesselY1', 'Betainc',
    'BiasAdd', 'BiasAddGrad', 'BiasAddV1', 'Bincount', 'Bitcast', 'BitwiseAnd', 'BitwiseOr',
    'BitwiseXor', 'BlockLSTM', 'BlockLSTMGrad', 'BlockLSTMGradV2', 'BlockLSTMV2', 'BroadcastArgs',
    'BroadcastGradientArgs', 'BroadcastTo', 'Bucketize', 'CTCGreedyDecoder', 'CTCLoss', 'CTCLossV2',
    'Cast', 'Ceil', 'CheckNumerics', 'CheckNumericsV2', 'Cholesky', 'CholeskyGrad', 'ClipByValue',
    'CombinedNonMaxSuppression', 'Complex', 'ComplexAbs', 'Concat', 'ConcatOffset', 'ConcatV2',
    'Conj', 'ConjugateTranspose', 'Conv2D', 'Conv2DBackpropFilter', 'Conv2DBackpropInput', 'Conv3D',
    'Conv3DBackpropFilterV2', 'Conv3DBackpropInputV2', 'Cos', 'Cosh', 'CropAndResize',
    'CropAndResizeGradBoxes', 'CropAndResizeGradImage', 'Cross', 'Cumprod', 'Cumsum',
    'CumulativeLogsumexp', 'Dawsn', 'DeepCopy', 'DenseBincount', 'DepthToSpace',
    'DepthwiseConv2dNative', 'DepthwiseConv2dNativeBackpropFilter',
    'DepthwiseConv2dNativeBackpropInput', 'Dequantize', 'Diag', 'DiagPart', 'Digamma', 'Dilation2D',
    'Dilation2DBackpropFilter', 'Dilation2DBackpropInput', 'Div', 'DivNoNan', 'DynamicPartition',
    'DynamicStitch', 'Eig', 'Einsum', 'Elu', 'EluGrad', 'Empty', 'EnsureShape', 'Equal', 'Erf',
    'Erfc', 'Erfinv', 'EuclideanNorm', 'Exp', 'ExpandDims', 'Expint', 'Expm1',
    'ExtractImagePatches', 'ExtractVolumePatches', 'FFT', 'FFT2D', 'FFT3D', 'FFTND',
    'FakeQuantWithMinMaxArgs', 'FakeQuantWithMinMaxArgsGradient', 'FakeQuantWithMinMaxVars',
    'FakeQuantWithMinMaxVarsGradient', 'FakeQuantWithMinMaxVarsPerChannel',
    'FakeQuantWithMinMaxVarsPerChannelGradient', 'Fill', 'Floor', 'FloorDiv', 'FloorMod',
    'FractionalAvgPool', 'FractionalAvgPoolGrad', 'FractionalMaxPool', 'FractionalMaxPoolGrad',
    'FresnelCos', 'FresnelSin', 'FusedBatchNorm', 'FusedBatchNormGrad', 'FusedBatchNormGradV2',
    'FusedBatchNormGradV3', 'FusedBatchNormV2', 'FusedBatchNormV3', 'GRUBlockCell',
    'GRUBlockCellGrad', 'Gather', 'GatherNd', 'GatherV2', 'Greater', 'GreaterEqual', 'HSVToRGB',
    'HistogramFixedWidth', 'IFFT', 'IFFT2D', 'IFFT3D', 'IFFTND', 'IRFFT', 'IRFFT2D', 'IRFFT3D',
    'IRFFTND', 'Identity', 'IdentityN', 'Igamma', 'IgammaGradA', 'Igammac', 'Imag',
    'ImageProjectiveTransformV2', 'ImageProjectiveTransformV3', 'InTopK', 'InTopKV2', 'InplaceAdd',
    'InplaceUpdate', 'Inv', 'InvGrad', 'Invert', 'InvertPermutation', 'IsFinite', 'IsInf', 'IsNan',
    'IsotonicRegression', 'L2Loss', 'LRN', 'LRNGrad', 'LSTMBlockCell', 'LSTMBlockCellGrad',
    'LeakyRelu', 'LeakyReluGrad', 'LeftShift', 'Less', 'LessEqual', 'Lgamma', 'LinSpace',
    'LinearCrossEntropy', 'ListDiff', 'Log', 'Log1p', 'LogMatrixDeterminant', 'LogSoftmax',
    'LogicalAnd', 'LogicalNot', 'LogicalOr', 'LowerBound', 'Lu', 'MatMul', 'MatrixBandPart',
    'MatrixDeterminant', 'MatrixDiag', 'MatrixDiagPart', 'MatrixDiagPartV2', 'MatrixDiagPartV3',
    'MatrixDiagV2', 'MatrixDiagV3', 'MatrixInverse', 'MatrixSetDiag', 'MatrixSetDiagV2',
    'MatrixSetDiagV3', 'MatrixSolve', 'MatrixSolveLs', 'MatrixSquareRoot', 'MatrixTriangularSolve',
    'Max', 'MaxPool', 'MaxPool3D', 'MaxPool3DGrad', 'MaxPool3DGradGrad', 'MaxPoolGrad',
    'MaxPoolGradGrad', 'MaxPoolGradGradV2', 'MaxPoolGradGradWithArgmax', 'MaxPoolGradV2',
    'MaxPoolGradWithArgmax', 'MaxPoolV2', 'MaxPoolWithArgmax', 'Maximum', 'Mean', 'Mfcc', 'Min',
    'Minimum', 'MirrorPad', 'MirrorPadGrad', 'Mod', 'Mul', 'MulNoNan', 'Ndtri', 'Neg', 'NextAfter',
    'NonMaxSuppression', 'NonMaxSuppressionV2', 'NonMaxSuppressionV3', 'NonMaxSuppressionV4',
    'NonMaxSuppressionV5', 'NonMaxSuppressionWithOverlaps', 'NotEqual', 'NthElement', 'OneHot',
    'OnesLike', 'Pack', 'Pad', 'PadV2', 'ParallelDynamicStitch', 'Polygamma', 'PopulationCount',
    'Pow', 'PreventGradient', 'Prod', 'Qr', 'QuantizeAndDequantize', 'QuantizeAndDequantizeV2',
    'QuantizeAndDequantizeV3', 'QuantizeAndDequantizeV4', 'QuantizeAndDequantizeV4Grad', 'RFFT',
    'RFFT2D', 'RFFT3D', 'RFFTND', 'RGBToHSV', 'RandomGamma', 'RandomGammaGrad', 'RandomPoisson',
    'RandomPoissonV2', 'Range', 'Rank', 'Real', 'RealDiv', 'Reciprocal', 'ReciprocalGrad', 'Relu',
    'Relu6', 'Relu6Grad', 'ReluGrad', 'Reshape', 'ResizeArea', 'ResizeBicubic', 'ResizeBicubicGrad',
    'ResizeBilinear', 'ResizeBilinearGrad', 'ResizeNearestNeighbor', 'ResizeNearestNeighborGrad',
    'Reverse', 'ReverseSequence', 'ReverseV2', 'RightShift', 'Rint', 'Roll', 'Round', 'Rsqrt',
    'RsqrtGrad', 'ScaleAndTranslate', 'ScaleAndTranslateGrad', 'ScatterNd',
    'ScatterNdNonAliasingAdd', 'SegmentMax', 'SegmentMean', 'SegmentMin', 'SegmentProd',
    'SegmentSum', 'Select', 'SelectV2', 'SelfAdjointEigV2', 'Selu', 'SeluGrad', 'Shape', 'ShapeN',
    'Sigmoid', 'SigmoidGrad', 'Sign', 'Sin', 'Sinh', 'Size', 'Slice', 'Snapshot', 'Softmax',
    'SoftmaxCrossEntropyWithLogits', 'Softplus', 'SoftplusGrad', 'Softsign', 'SoftsignGrad',
    'SpaceToBatch', 'SpaceToBatchND', 'SpaceToDepth', 'SparseAdd', 'SparseAddGrad', 'SparseConcat',
    'SparseDenseCwiseAdd', 'SparseDenseCwiseDiv', 'SparseDenseCwiseMul', 'SparseFillEmptyRows',
    'SparseFillEmptyRowsGrad', 'SparseMatMul', 'SparseReduceMax', 'SparseReduceMaxSparse',
    'SparseReduceSum', 'SparseReduceSumSparse', 'SparseReorder', 'SparseReshape',
    'SparseSegmentMean', 'SparseSegmentMeanGrad', 'SparseSegmentMeanGradV2',
    'SparseSegmentMeanWithNumSegments', 'SparseSegmentSqrtN', 'SparseSegmentSqrtNGrad',
    'SparseSegmentSqrtNGradV2', 'SparseSegmentSqrtNWithNumSegments', 'SparseSegmentSum',
    'SparseSegmentSumGrad', 'SparseSegmentSumGradV2', 'SparseSegmentSumWithNumSegments',
    'SparseSlice', 'SparseSliceGrad', 'SparseSoftmax', 'SparseSoftmaxCrossEntropyWithLogits',
    'SparseSparseMaximum', 'SparseSparseMinimum', 'SparseSplit', 'SparseTensorDenseAdd',
    'SparseTensorDenseMatMul', 'SparseToDense', 'Spence', 'Split', 'SplitV', 'Sqrt', 'SqrtGrad',
    'Square', 'SquaredDifference', 'Squeeze', 'StatelessParameterizedTruncatedNormal',
    'StatelessRandomGammaV2', 'StatelessRandomGammaV3', 'StopGradient', 'StridedSlice',
    'StridedSliceGrad', 'Sub', 'Sum', 'Svd', 'Tan', 'Tanh', 'TanhGrad', 'TensorScatterAdd',
    'TensorScatterMax', 'TensorScatterMin', 'TensorScatterSub', 'TensorScatterUpdate',
    'TensorStridedSliceUpdate', 'Tile', 'TopK', 'TopKV2', 'Transpose', 'TridiagonalMatMul',
    'TridiagonalSolve', 'TruncateDiv', 'TruncateMod', 'Unique', 'UniqueV2', 'UniqueWithCounts',
    'UniqueWithCountsV2', 'Unpack', 'UnsortedSegmentMax', 'UnsortedSegmentMin',
    'UnsortedSegmentProd', 'UnsortedSegmentSum', 'UpperBound', 'Where', 'Xdivy', 'Xlog1py', 'Xlogy',
    'ZerosLike', 'Zeta']
