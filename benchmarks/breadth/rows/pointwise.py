"""Functions of each element alone."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy import special

from benchmarks.breadth.inputs import (
    Input,
    complex_normal,
    fixed,
    flags,
    half,
    ids,
    many,
    normal,
    uniform,
)
from benchmarks.breadth.row import Function, Row, call

_SHAPE, _COSTLY_SHAPE = (many(2048), 1000), (many(256), 500)
_ANY, _ROW, _FIXED = normal(*_SHAPE), normal(1000), fixed(normal(*_SHAPE))
_POSITIVE, _UNIT = uniform(*_SHAPE, low=0.1, high=5), uniform(*_SHAPE, low=0.02, high=0.98)
_ORDER, _FRACTION = uniform(*_COSTLY_SHAPE, low=0.5, high=8), uniform(*_COSTLY_SHAPE, low=0.02)
_FLAGS, _BITS, _COMPLEX = flags(*_SHAPE), ids(31, *_SHAPE), complex_normal(*_SHAPE)
_TAILS = "Digits in the tails"


def _each(module: str, inputs: list[Input], **plain: Function | None) -> list[Row]:
    return [Row(name, inputs, call(f"{module}.{name}"), f) for name, f in plain.items()]


def _unless_zero(y: jax.Array, result: jax.Array) -> jax.Array:
    return jnp.where(y == 0, 0, result)


def _fake_quant(x: jax.Array) -> jax.Array:
    x = jnp.clip(x, 0, 2.55)
    return x + lax.stop_gradient(jnp.floor(x * 100 + 0.5) / 100 - x)


def _quantized(name: str, *shape: int) -> list[Row]:
    ranges = [uniform(*shape, low=-2, high=-1), uniform(*shape, low=1, high=2)]
    given = [_FIXED, _FIXED, *map(fixed, ranges)]
    return [
        Row(name, [_ANY, *ranges], call(f"quantization.{name}")),
        Row(f"{name}_gradient", given, call(f"quantization.{name}_gradient")),
    ]


def _polynomial(m: Any, x: Any) -> Any:
    return m.math.polyval([0.5, -1.0, 2.0, 0.25, 3.0], x)


ROWS = [
    *_each("math", [_ANY], abs=jnp.abs, negative=jnp.negative, square=jnp.square, exp=jnp.exp),
    *_each("math", [_ANY], expm1=jnp.expm1, sin=jnp.sin, cos=jnp.cos, atan=jnp.arctan),
    *_each("math", [_ANY], sinh=jnp.sinh, cosh=jnp.cosh, asinh=jnp.arcsinh),
    Row("erf", [_ANY], call("math.erf"), lax.erf, _TAILS),
    *_each("math", [_ANY], softplus=jax.nn.softplus, log_sigmoid=jax.nn.log_sigmoid),
    Row("sigmoid", [_ANY], call("sigmoid"), jax.nn.sigmoid, _TAILS),
    Row("tanh", [_ANY], call("tanh"), jnp.tanh, _TAILS),
    Row("erfc", [_ANY], call("math.erfc"), lax.erfc, _TAILS),
    *_each("math", [_POSITIVE], log=jnp.log, log1p=jnp.log1p, sqrt=jnp.sqrt, rsqrt=lax.rsqrt),
    *_each("math", [_POSITIVE], reciprocal=jnp.reciprocal),
    *_each("math", [_POSITIVE], reciprocal_no_nan=lambda x: _unless_zero(x, 1 / x)),
    *_each("math", [_POSITIVE.then(lambda x: x + 1)], acosh=jnp.arccosh),
    *_each("math", [_UNIT], asin=jnp.arcsin, acos=jnp.arccos, atanh=jnp.arctanh, tan=jnp.tan),
    *_each("math", [_UNIT], ndtri=special.ndtri),
    Row("erfinv", [_UNIT], call("math.erfinv"), lax.erf_inv, _TAILS),
    Row("erfcinv", [_UNIT], call("math.erfcinv"), lambda x: lax.erf_inv(1 - x), _TAILS),
    *_each("math", [_FIXED], ceil=jnp.ceil, floor=jnp.floor, rint=jnp.rint, round=jnp.round),
    *_each("math", [_FIXED], sign=jnp.sign, is_finite=jnp.isfinite),
    *_each("math", [_FIXED], is_inf=jnp.isinf, is_nan=jnp.isnan),
    *_each("math", [_ANY, _ROW], add=jnp.add, subtract=jnp.subtract, multiply=jnp.multiply),
    *_each("math", [_ANY, _ANY], maximum=jnp.maximum, minimum=jnp.minimum, atan2=jnp.arctan2),
    *_each("math", [_ANY, _ROW], squared_difference=lambda x, y: (x - y) ** 2),
    *_each("math", [_ANY, _POSITIVE], divide=jnp.divide, truediv=jnp.divide, floormod=jnp.mod),
    *_each("math", [_ANY, _POSITIVE], divide_no_nan=lambda x, y: _unless_zero(y, x / y)),
    *_each("math", [_ANY, _POSITIVE], multiply_no_nan=lambda x, y: _unless_zero(y, x * y)),
    *_each("math", [_ANY, _POSITIVE], xdivy=lambda x, y: _unless_zero(x, x / y)),
    *_each("math", [_ANY, _POSITIVE], xlogy=special.xlogy, xlog1py=special.xlog1py),
    *_each("math", [_POSITIVE, _ANY], pow=jnp.power),
    *_each("math", [_FIXED, fixed(_POSITIVE)], floordiv=jnp.floor_divide, nextafter=jnp.nextafter),
    *_each("math", [_FIXED] * 2, equal=jnp.equal, not_equal=jnp.not_equal, less=jnp.less),
    *_each("math", [_FIXED] * 2, less_equal=jnp.less_equal, greater=jnp.greater),
    *_each("math", [_FIXED] * 2, greater_equal=jnp.greater_equal),
    *_each("math", [_FLAGS] * 2, logical_and=jnp.logical_and, logical_or=jnp.logical_or),
    *_each("math", [_FLAGS] * 2, logical_xor=jnp.logical_xor),
    *_each("math", [_FLAGS], logical_not=jnp.logical_not),
    *_each("bitwise", [_BITS] * 2, bitwise_and=jnp.bitwise_and, bitwise_or=jnp.bitwise_or),
    *_each("bitwise", [_BITS] * 2, bitwise_xor=jnp.bitwise_xor, left_shift=jnp.left_shift),
    *_each("bitwise", [_BITS] * 2, right_shift=jnp.right_shift),
    *_each("bitwise", [_BITS], invert=jnp.invert),
    *_each("math", [_COMPLEX], real=jnp.real, imag=jnp.imag, conj=jnp.conj, angle=jnp.angle),
    Row("abs, complex", [_COMPLEX], call("abs"), jnp.abs),
    Row("complex", [_ANY, _ANY], call("complex"), lax.complex),
    Row("realdiv", [_ANY, _POSITIVE], call("realdiv"), jnp.divide),
    Row("truncatediv", [_BITS, _BITS.then(lambda x: x + 1)], call("truncatediv"), lax.div),
    Row("truncatemod", [_BITS, _BITS.then(lambda x: x + 1)], call("truncatemod"), lax.rem),
    Row("pow, to 2.2", [_POSITIVE], call("pow", 2.2), lambda x: x**2.2),
    Row("pow, to 3", [_ANY], call("pow", 3.0), lambda x: x**3),
    Row("scalar_mul", [_ANY], lambda m, x: m.scalar_mul(2.5, x), lambda x: 2.5 * x),
    Row("add_n", [_ANY] * 4, lambda m, *x: m.add_n(list(x)), lambda *x: sum(x)),
    Row("accumulate_n", [_ANY] * 4, lambda m, *x: m.math.accumulate_n(list(x)), lambda *x: sum(x)),
    Row("polyval", [_ANY], _polynomial, lambda x: jnp.polyval(jnp.array([0.5, -1, 2, 0.25, 3]), x)),
    Row("clip_by_value", [_ANY], call("clip_by_value", -1.0, 1.0), lambda x: jnp.clip(x, -1, 1)),
    Row("where", [_FLAGS, _ANY, _ANY], call("where"), jnp.where),
    Row("cast", [_ANY], call("cast", "bfloat16"), lambda x: x.astype(jnp.bfloat16)),
    Row(
        "saturate_cast",
        [_FIXED.then(lambda x: 100 * x)],
        call("saturate_cast", "uint8"),
        lambda x: jnp.clip(x, 0, 255).astype(jnp.uint8),
    ),
    Row(
        "dequantize",
        [_FIXED.then(lambda x: (20 * abs(x)).astype("uint8"))],
        call("quantization.dequantize", -1.0, 2.0),
        lambda x: x * (3 / 255) - 1,
        tensorflow=lambda m, x: m.quantization.dequantize(m.bitcast(x, m.quint8), -1.0, 2.0),
    ),
    Row("check_numerics", [_ANY], call("debugging.check_numerics", "x")),
    Row("assert_all_finite", [_ANY], call("debugging.assert_all_finite", "x")),
    # Activations
    *_each("nn", [_ANY], relu=jax.nn.relu, relu6=jax.nn.relu6, elu=jax.nn.elu, selu=jax.nn.selu),
    *_each("nn", [_ANY], softsign=jax.nn.soft_sign, leaky_relu=lambda x: jax.nn.leaky_relu(x, 0.2)),
    *_each("nn", [_ANY], crelu=lambda x: jax.nn.relu(jnp.concat([x, -x], axis=-1))),
    Row("silu", [_ANY], call("nn.silu"), jax.nn.silu, _TAILS),
    Row("gelu", [_ANY], call("nn.gelu"), lambda x: jax.nn.gelu(x, False), _TAILS),
    Row("gelu, tanh", [_ANY], call("nn.gelu", True), jax.nn.gelu, _TAILS),
    Row("gelu, bfloat16", [half(_ANY)], call("nn.gelu"), lambda x: jax.nn.gelu(x, False), _TAILS),
    # Special functions
    *_each("math", [_ORDER], lgamma=lax.lgamma, digamma=lax.digamma),
    *_each("math", [_ORDER], lbeta=lambda x: lax.lgamma(x).sum(-1) - lax.lgamma(x.sum(-1))),
    *_each("math", [_ORDER], bessel_i0=special.i0, bessel_i0e=special.i0e),
    *_each("math", [_ORDER], bessel_i1=special.i1, bessel_i1e=special.i1e),
    *_each("math", [_ORDER] * 2, igamma=lax.igamma, igammac=lax.igammac),
    *_each("math", [fixed(_ORDER), fixed(_ORDER), _FRACTION], betainc=lax.betainc),
    *_each("math", [fixed(_ORDER).then(jnp.ceil), _ORDER], polygamma=lax.polygamma),
    *_each("math", [fixed(_ORDER).then(lambda x: x + 1), _ORDER], zeta=special.zeta),
    *_each("math.special", [_ORDER], bessel_j0=None, bessel_j1=None, bessel_y0=None),
    *_each("math.special", [_ORDER], bessel_y1=None, bessel_k0=None, bessel_k0e=None),
    *_each("math.special", [_ORDER], bessel_k1=None, bessel_k1e=None, dawsn=None, expint=None),
    *_each("math.special", [_ORDER], spence=None),
    *_each("math.special", [_ORDER], fresnel_sin=lambda x: special.fresnel(x)[0]),
    *_each("math.special", [_ORDER], fresnel_cos=lambda x: special.fresnel(x)[1]),
    # Quantization
    Row(
        "fake_quant_with_min_max_args",
        [_ANY],
        call("quantization.fake_quant_with_min_max_args", 0.0, 2.55),
        _fake_quant,
    ),
    *_each("quantization", [_FIXED] * 2, fake_quant_with_min_max_args_gradient=None),
    *_quantized("fake_quant_with_min_max_vars"),
    *_quantized("fake_quant_with_min_max_vars_per_channel", 1000),
    *(
        Row(name, [_ANY], call(f"quantization.{name}", -2.0, 2.0))
        for name in ("quantize_and_dequantize", "quantize_and_dequantize_v2")
    ),
]
