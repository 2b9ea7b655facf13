"""What the layout functions say of bad input."""

import re

import jax
import numpy as np
import pytest

import tfgrads
from tests.support import normal
from tfgrads import raw_ops

X, IMAGE = normal(2, 3, 4), normal(2, 4, 2, 4)

m = tfgrads
BAD_VALUES = {
    "Reshape: shape must hold the 24 elements": lambda: m.reshape(X, [5, -1]),
    "only one size of -1": lambda: m.reshape(X, [-1, -1]),
    "each entry of shape must be at least -1": lambda: m.reshape(X, [-2, -12]),
    "axis must be in [-4, 4)": lambda: m.expand_dims(X, 4),
    "axes of size 1 in input (2, 3, 4)": lambda: m.squeeze(X, 0),
    "perm must have one entry for each axis": lambda: m.transpose(X, [1, 0]),
    "perm must not name an axis twice": lambda: m.transpose(X, [0, 0, 1]),
    "adjoint: matrix must have rank 2": lambda: m.linalg.adjoint([1.0]),
    "input must have shape (None, 4)": lambda: m.ensure_shape(X[:, :, 0], [None, 4]),
    "values[1] must match values[0] (2, 3, 4)": lambda: m.concat([X, X[:, 1:]], 0),
    "Use stack": lambda: m.concat([1.0, 2.0], 0),
    "values[1] must have shape (2, 3, 4)": lambda: m.stack([X, X[0]]),
    "num must be the size of axis 0": lambda: m.unstack(X, 3),
    "num_split must divide axis 1": lambda: m.split(X, 2, 1),
    "size_splits must add up": lambda: m.split(X, [3, -1]),
    "[before, after] pairs": lambda: m.pad(X, [1, 1, 1]),
    "each entry of paddings must be at least 0": lambda: m.pad([1], [[-1, 0]]),
    "less than the unpadded sizes (2,)": lambda: m.pad([1, 2], [[2, 0]], "REFLECT"),
    "at most the unpadded sizes (-1,)": lambda: raw_ops.MirrorPadGrad(
        [1], [[1, 1]], mode="SYMMETRIC"
    ),
    "pad: mode must be one of": lambda: m.pad([1], [[0, 0]], "wrap"),
    "constant_values must have rank 0": lambda: m.pad([1], [[0, 0]], constant_values=[1]),
    "seq_lengths must be in [0, 4), got -1": lambda: m.reverse_sequence(X, [1, -1], 1),
    "seq_lengths must have shape (2,)": lambda: m.reverse_sequence(X, [1], 1),
    "seq_dim and batch_dim must differ": lambda: m.reverse_sequence(X, [1, 1], 0),
    "dims must have one entry": lambda: raw_ops.Reverse(X, [True]),
    "shift must have one entry": lambda: m.roll(X, [1, 1], 0),
    "input must broadcast to shape (3, 4)": lambda: m.broadcast_to(X, [3, 4]),
    "multiples must have one entry": lambda: m.tile(X, [2]),
    "one for each of 2 slices": lambda: m.repeat(X, [1, 1, 1], 0),
    "total number of copies, 4": lambda: m.repeat(X, 2, 0, size=3),
    "indexing must be one of": lambda: m.meshgrid([1], indexing="ji"),
    "value must have rank 0": lambda: m.fill([2], [1, 2]),
    "layout must be None": lambda: m.zeros_like(X, layout="sharded"),
    "depth must be at least 0": lambda: m.one_hot([0], -1),
    "block (2,) must divide": lambda: m.space_to_batch(X, [2], [[0, 0]]),
    "must be a multiple of 3": lambda: m.batch_to_space(X, [3], [[0, 0]]),
    "crops must fit": lambda: m.batch_to_space(X, [2], [[4, 3]]),
    "must divide the height 4 and width 2": lambda: m.nn.space_to_depth(IMAGE, 4),
    "must divide the 4 channels": lambda: m.nn.depth_to_space(IMAGE, 3),
    "multiple of 4 in NCHW_VECT_C": lambda: m.nn.depth_to_space(IMAGE[:, None], 2, "NCHW_VECT_C"),
}
BAD_TYPES = {
    "shape must be concrete": lambda: jax.jit(m.reshape)(X, np.int32([24])),
    "each entry of multiples must be an integer": lambda: m.tile([1], [1.5]),
    "values[1] must have the dtype of values[0]": lambda: m.concat([X, np.int32(X)], 0),
    "values must be a list of one or more": lambda: m.stack([]),
    "indices must have an integer dtype": lambda: m.one_hot([0.5], 2),
    "on_value must have the dtype of dtype": lambda: m.one_hot([0], 2, 0.5, dtype=np.int32),
    "dtype must be a numeric or boolean dtype": lambda: m.zeros([1], "text"),
    "pass its total as size=": lambda: jax.jit(m.repeat)(X, 2),
    "pass maxlen=": lambda: jax.jit(m.sequence_mask)(2),
}


@pytest.mark.parametrize("message", BAD_VALUES | BAD_TYPES)
def test_errors(message):
    with pytest.raises(
        ValueError if message in BAD_VALUES else TypeError, match=re.escape(message)
    ):
        (BAD_VALUES | BAD_TYPES)[message]()
