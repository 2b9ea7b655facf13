"""Complex numbers go in and come out as pairs of parts, along an added first axis."""

import numpy as np

from tests.cases.case import Case, sample


def on_parts(op):
    def call(raw_ops, input, **args):
        is_double = input.dtype == np.float64
        real, whole = (np.float64, np.complex128) if is_double else (np.float32, np.complex64)
        if op.startswith("RFFT"):
            args["Tcomplex"] = whole
        else:
            input = raw_ops.Complex(real=input[0], imag=input[1], Tout=whole)
        if op.startswith("IRFFT"):
            return getattr(raw_ops, op)(input=input, **args, Treal=real)
        y = getattr(raw_ops, op)(input=input, **args)
        return raw_ops.Real(input=y, Tout=real), raw_ops.Imag(input=y, Tout=real)

    return call


def one_axis_at_a_time(op):
    """For the kernels and gradients that TensorFlow's CPU lacks."""

    def oracle(tf, input, fft_length, axes=(-3, -2, -1)):
        def transformed(x, transform, axis, size):
            x = tf.experimental.numpy.swapaxes(x, axis, -1)[..., :size]
            x = tf.pad(x, [(0, 0)] * (len(x.shape) - 1) + [(0, size - x.shape[-1])])
            return tf.experimental.numpy.swapaxes(transform(x), axis, -1)

        x, steps = input, list(zip(axes, fft_length))
        axis, length = steps.pop() if "RFFT" in op else steps[-1]
        if op.startswith("RFFT"):
            x = transformed(x, tf.signal.rfft, axis, length)
        else:
            x = tf.complex(x[0], x[1])
        for step in steps:
            x = transformed(x, tf.signal.ifft if op[0] == "I" else tf.signal.fft, *step)
        if op.startswith("IRFFT"):
            return transformed(x, lambda x: tf.signal.irfft(x, [length]), axis, length // 2 + 1)
        return tf.math.real(x), tf.math.imag(x)

    return oracle


def case(op, shape, label="", by_axis=False, **args):
    parts = () if op.startswith("RFFT") else (2,)
    return Case(
        op,
        {"input": sample(*parts, *shape), **args},
        label,
        call=on_parts(op),
        oracle=one_axis_at_a_time(op) if by_axis else None,
        empty={"input": np.zeros((*parts, 0, *shape[1:]))},
        wide_output=True,
    )


CASES = [
    *[case(op, (2, 5)) for op in ("FFT", "IFFT")],
    *[case(op, (2, 3, 4)) for op in ("FFT2D", "IFFT2D", "FFT3D", "IFFT3D")],
    case("RFFT", (2, 6), fft_length=[6]),
    case("IRFFT", (2, 4), fft_length=[6]),
    case("RFFT2D", (2, 3, 4), fft_length=[3, 4]),
    case("IRFFT2D", (2, 4, 3), fft_length=[4, 4]),
    case("RFFT3D", (3, 3, 6), by_axis=True, fft_length=[2, 3, 5]),
    case("IRFFT3D", (2, 4, 4), by_axis=True, fft_length=[2, 3, 5]),
    *[
        case(op, (2, 3, 2, 4), by_axis=True, fft_length=[3, 4], axes=[-1, 1])
        for op in ("FFTND", "IFFTND", "RFFTND", "IRFFTND")
    ],
]
