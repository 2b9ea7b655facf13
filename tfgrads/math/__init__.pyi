# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._ops.math.complex_numbers import abs as abs
from tfgrads._ops.math.arithmetic import accumulate_n as accumulate_n
def acos(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The inverse cosine, in [0, π] for real x.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def acosh(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The inverse hyperbolic cosine.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def add(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x + y, with broadcasting.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
from tfgrads import add_n as add_n
from tfgrads._ops.math.complex_numbers import angle as angle
from tfgrads.nn import approx_max_k as approx_max_k
from tfgrads.nn import approx_min_k as approx_min_k
from tfgrads._ops.math.reduction_functions import argmax as argmax
from tfgrads._ops.math.reduction_functions import argmin as argmin
def asin(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The inverse sine, in [-π/2, π/2] for real x.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def asinh(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The inverse hyperbolic sine.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def atan(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The inverse tangent, in [-π/2, π/2] for real x.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def atan2(y: TensorLike, x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The angle of the point (x, y), in [-π, π], with broadcasting.

    Args:
        y, x: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def atanh(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The inverse hyperbolic tangent.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def bessel_i0(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The modified Bessel function of the first kind of order 0.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def bessel_i0e(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""exp(-|x|) I0(x), which does not overflow.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def bessel_i1(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The modified Bessel function of the first kind of order 1.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def bessel_i1e(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""exp(-|x|) I1(x), which does not overflow.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def betainc(a: TensorLike, b: TensorLike, x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The integral of t^(a-1) (1 - t)^(b-1) / B(a, b) from 0 to x, with broadcasting.

    NaN for a negative a or b, or x outside [0, 1]. As in TensorFlow, only x gets a gradient.

    Args:
        a, b, x: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
from tfgrads._ops.math.bins import bincount as bincount
def ceil(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The smallest whole number that is not below x. It has no gradient.

    Args:
        x: Floats or integers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
from tfgrads._ops.math.complex_numbers import conj as conj
def cos(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The cosine of x, in radians.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def cosh(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The hyperbolic cosine.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
from tfgrads._ops.math.reduction_functions import count_nonzero as count_nonzero
from tfgrads._ops.math.scans import cumprod as cumprod
from tfgrads._ops.math.scans import cumsum as cumsum
from tfgrads._ops.math.scans import cumulative_logsumexp as cumulative_logsumexp
def digamma(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""ψ(x), the derivative of `lgamma`. It is -inf at 0, and NaN at the negative integers.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
from tfgrads._ops.math.division import divide as divide
from tfgrads._ops.math.division import divide_no_nan as divide_no_nan
from tfgrads._ops.math.comparisons import equal as equal
def erf(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The error function: 2/√π times the integral of exp(-t²) from 0 to x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def erfc(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""1 - erf(x), with all its digits even when it is tiny.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
from tfgrads._ops.math.special.error_function import erfcinv as erfcinv
def erfinv(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The inverse of the error function. NaN outside [-1, 1].

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def exp(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""e to the power x.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def expm1(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""exp(x) - 1, which keeps its digits near 0.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def floor(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The largest whole number that is not above x. It has no gradient.

    Args:
        x: Floats or integers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def floordiv(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x / y rounded down, with broadcasting. It has no gradient.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def floormod(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The remainder of x / y that has the sign of y, with broadcasting.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def greater(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x > y, with broadcasting.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
def greater_equal(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x >= y, with broadcasting.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
def igamma(a: TensorLike, x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""P(a, x): the integral of t^(a-1) exp(-t) / Γ(a) from 0 to x. NaN unless a > 0 and x >= 0.

    Args:
        a, x: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def igammac(a: TensorLike, x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Q(a, x) = 1 - P(a, x), with all its digits. NaN unless a > 0 and x >= 0.

    Args:
        a, x: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
from tfgrads._ops.math.complex_numbers import imag as imag
from tfgrads.nn import in_top_k as in_top_k
from tfgrads._ops.array.shapes import invert_permutation as invert_permutation
def is_finite(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Whether x is neither infinite nor NaN.

    Args:
        x: Floats of any shape.

    Returns:
        Booleans in the shape of `x`.
    """
def is_inf(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Whether x is infinite, of either sign.

    Args:
        x: Floats of any shape.

    Returns:
        Booleans in the shape of `x`.
    """
def is_nan(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Whether x is NaN.

    Args:
        x: Floats of any shape.

    Returns:
        Booleans in the shape of `x`.
    """
from tfgrads.nn import l2_normalize as l2_normalize
from tfgrads._ops.math.special.gamma import lbeta as lbeta
def less(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x < y, with broadcasting.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
def less_equal(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x <= y, with broadcasting.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
def lgamma(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""log |Γ(x)|, which is infinite at 0 and at the negative integers.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def log(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The natural logarithm.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def log1p(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""log(1 + x), which keeps its digits near 0.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
from tfgrads._ops.nn.activations import log_sigmoid as log_sigmoid
from tfgrads.nn import log_softmax as log_softmax
def logical_and(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Whether both x and y are true, with broadcasting.

    Args:
        x, y: Booleans that broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
def logical_not(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Whether x is false.

    Args:
        x: Booleans of any shape.

    Returns:
        Booleans in the shape of `x`.
    """
def logical_or(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Whether x or y or both are true, with broadcasting.

    Args:
        x, y: Booleans that broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
from tfgrads._ops.math.comparisons import logical_xor as logical_xor
def maximum(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The larger of x and y, with broadcasting, or NaN if either is.

    At a tie x takes the whole gradient, and at a NaN y does.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def minimum(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The smaller of x and y, with broadcasting, or NaN if either is.

    At a tie x takes the whole gradient, and at a NaN y does.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
from tfgrads.math import floormod as mod
def multiply(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x * y, with broadcasting.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def multiply_no_nan(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x * y, with broadcasting, but 0 wherever y is 0, even if x is infinite or NaN.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def ndtri(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The quantile of the standard normal distribution at probability x. NaN outside [0, 1].

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def negative(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The negative of each entry, -x.

    Args:
        x: Numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def nextafter(x1: TensorLike, x2: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The float next to x1 in the direction of x2, with broadcasting. x1 takes the gradient.

    Args:
        x1, x2: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
from tfgrads._ops.math.comparisons import not_equal as not_equal
def polygamma(a: TensorLike, x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The a-th derivative of `digamma` at x, with broadcasting. NaN unless a is 0, 1, 2 and so on.

    As in TensorFlow, `a` gets no gradient.

    Args:
        a, x: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
from tfgrads._ops.math.arithmetic import polyval as polyval
def pow(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x to the power y, with broadcasting. The gradient of y is 0 unless a real x is positive.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
from tfgrads._ops.math.complex_numbers import real as real
def reciprocal(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""1 / x. An incoming gradient of 0 stays 0, even at 0.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
from tfgrads._ops.math.division import reciprocal_no_nan as reciprocal_no_nan
from tfgrads._ops.math.reduction_functions import reduce_all as reduce_all
from tfgrads._ops.math.reduction_functions import reduce_any as reduce_any
from tfgrads._ops.math.reduction_functions import reduce_euclidean_norm as reduce_euclidean_norm
from tfgrads._ops.math.statistics import reduce_logsumexp as reduce_logsumexp
from tfgrads._ops.math.reduction_functions import reduce_max as reduce_max
from tfgrads._ops.math.reduction_functions import reduce_mean as reduce_mean
from tfgrads._ops.math.reduction_functions import reduce_min as reduce_min
from tfgrads._ops.math.reduction_functions import reduce_prod as reduce_prod
from tfgrads._ops.math.statistics import reduce_std as reduce_std
from tfgrads._ops.math.reduction_functions import reduce_sum as reduce_sum
from tfgrads._ops.math.statistics import reduce_variance as reduce_variance
def rint(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""As `round`, for floats only.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def round(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The nearest whole number, and the even one at a tie. It has no gradient.

    Args:
        x: Floats or integers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def rsqrt(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""1 / sqrt(x). An incoming gradient of 0 stays 0, even at 0 and below.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
from tfgrads import scalar_mul as scalar_mul
from tfgrads._ops.math.segments.functions import segment_max as segment_max
from tfgrads._ops.math.segments.functions import segment_mean as segment_mean
from tfgrads._ops.math.segments.functions import segment_min as segment_min
from tfgrads._ops.math.segments.functions import segment_prod as segment_prod
from tfgrads._ops.math.segments.functions import segment_sum as segment_sum
def sigmoid(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""1 / (1 + exp(-x)). The gradient keeps its digits in both tails.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def sign(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x / |x|, and 0 at 0. The gradient is 0, except for complex numbers other than 0.

    Args:
        x: Numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def sin(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The sine of x, in radians.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def sinh(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The hyperbolic sine.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
from tfgrads.nn import softmax as softmax
from tfgrads.nn import softplus as softplus
from tfgrads.nn import softsign as softsign
from tfgrads.math import special as special
def sqrt(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The square root. An incoming gradient of 0 stays 0, even at 0 and below.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def square(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The square of each entry, x * x.

    Args:
        x: Numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def squared_difference(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""|x - y|², with broadcasting, in the dtype of the inputs.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def subtract(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x - y, with broadcasting.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def tan(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The tangent of x, in radians.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def tanh(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The hyperbolic tangent. The gradient keeps its digits in both tails.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
from tfgrads.nn import top_k as top_k
from tfgrads._ops.math.division import truediv as truediv
from tfgrads._ops.math.segments.functions import unsorted_segment_max as unsorted_segment_max
from tfgrads._ops.math.segments.functions import unsorted_segment_mean as unsorted_segment_mean
from tfgrads._ops.math.segments.functions import unsorted_segment_min as unsorted_segment_min
from tfgrads._ops.math.segments.functions import unsorted_segment_prod as unsorted_segment_prod
from tfgrads._ops.math.segments.functions import unsorted_segment_sqrt_n as unsorted_segment_sqrt_n
from tfgrads._ops.math.segments.functions import unsorted_segment_sum as unsorted_segment_sum
def xdivy(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x / y, with broadcasting, but 0 wherever x is 0. There both gradients are 0 too.

    Args:
        x, y: Floats or complex numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def xlog1py(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x * log1p(y), with broadcasting, but 0 wherever x is 0. There the gradient of y is 0 too.

    Args:
        x, y: Floats or complex numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def xlogy(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x * log(y), with broadcasting, but 0 wherever x is 0. There the gradient of y is 0 too.

    Args:
        x, y: Floats or complex numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def zeta(x: TensorLike, q: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Hurwitz's zeta function: the sum of (q + k)^-x over k = 0, 1, 2 and so on.

    NaN for x < 1, and for a negative q unless x is whole. As in TensorFlow, x gets no gradient.

    Args:
        x, q: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """

__all__ = ['abs', 'accumulate_n', 'acos', 'acosh', 'add', 'add_n', 'angle', 'approx_max_k',
    'approx_min_k', 'argmax', 'argmin', 'asin', 'asinh', 'atan', 'atan2', 'atanh', 'bessel_i0',
    'bessel_i0e', 'bessel_i1', 'bessel_i1e', 'betainc', 'bincount', 'ceil', 'conj', 'cos', 'cosh',
    'count_nonzero', 'cumprod', 'cumsum', 'cumulative_logsumexp', 'digamma', 'divide',
    'divide_no_nan', 'equal', 'erf', 'erfc', 'erfcinv', 'erfinv', 'exp', 'expm1', 'floor',
    'floordiv', 'floormod', 'greater', 'greater_equal', 'igamma', 'igammac', 'imag', 'in_top_k',
    'invert_permutation', 'is_finite', 'is_inf', 'is_nan', 'l2_normalize', 'lbeta', 'less',
    'less_equal', 'lgamma', 'log', 'log1p', 'log_sigmoid', 'log_softmax', 'logical_and',
    'logical_not', 'logical_or', 'logical_xor', 'maximum', 'minimum', 'mod', 'multiply',
    'multiply_no_nan', 'ndtri', 'negative', 'nextafter', 'not_equal', 'polygamma', 'polyval', 'pow',
    'real', 'reciprocal', 'reciprocal_no_nan', 'reduce_all', 'reduce_any', 'reduce_euclidean_norm',
    'reduce_logsumexp', 'reduce_max', 'reduce_mean', 'reduce_min', 'reduce_prod', 'reduce_std',
    'reduce_sum', 'reduce_variance', 'rint', 'round', 'rsqrt', 'scalar_mul', 'segment_max',
    'segment_mean', 'segment_min', 'segment_prod', 'segment_sum', 'sigmoid', 'sign', 'sin', 'sinh',
    'softmax', 'softplus', 'softsign', 'special', 'sqrt', 'square', 'squared_difference',
    'subtract', 'tan', 'tanh', 'top_k', 'truediv', 'unsorted_segment_max', 'unsorted_segment_mean',
    'unsorted_segment_min', 'unsorted_segment_prod', 'unsorted_segment_sqrt_n',
    'unsorted_segment_sum', 'xdivy', 'xlog1py', 'xlogy', 'zeta']
