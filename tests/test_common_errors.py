"""Each message on the page of common errors is one that a user can get."""

import pathlib
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads

ROOT = pathlib.Path(__file__).parent.parent
DIGITS = ROOT / "notebooks/digits_tf1"
X = np.ones(3, np.float32)


def train_without_choosing():
    apply, variables = tfgrads.load(DIGITS, input_names="images", output_names="logits")
    images = jnp.ones((1, 28, 28, 1))
    jax.grad(lambda v: apply(variables | {"trainable": v}, images)[0].sum())(variables["trainable"])


MISTAKES = {
    "key is needed under jit": lambda: jax.jit(lambda x: tfgrads.nn.dropout(x, 0.5))(X),
    "must be concrete, got a traced value": lambda: jax.jit(tfgrads.reduce_sum)(X, 0),
    "Pass size=": lambda: jax.jit(tfgrads.where)(X > 0),
    "Pass num_segments=": lambda: jax.jit(tfgrads.math.segment_sum)(X, np.arange(3)),
    "must have the dtype of x": lambda: tfgrads.add(X, np.int32(X)),
    "without JAX's x64 mode": lambda: tfgrads.constant(np.int64(2**40)),
    "leaves tf.Variable to JAX": lambda: tfgrads.Variable,
    "key<fry>": lambda: jax.tree.map(lambda x: 2 * x, tfgrads.IndexedSlices(X, np.arange(3), (3,))),
    "a graph needs output_names and input_names": lambda: tfgrads.load(DIGITS),
    "choose how the variables are to be trained": train_without_choosing,
    "A gradient is already registered": lambda: tfgrads.no_gradient("Relu"),
}


def test_the_page_lists_these_messages():
    cells = re.findall(r"(?m)^\| (.*?) \|", (ROOT / "docs/errors.md").read_text())
    assert re.findall("`(.*?)`", "".join(cells)) == [*MISTAKES]


@pytest.mark.parametrize("message", MISTAKES)
def test_the_mistake_gives_its_message(message):
    with pytest.raises(Exception, match=re.escape(message)):
        MISTAKES[message]()
